"""Targets whose sizes count, such as run times."""

from functools import cached_property

import numpy as np

from rankabstain._data.tables import as_pandas, names_of
from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.validation import LARGEST_FEATURE, as_floats, check_labels, require
from rankabstain._types import Array, Table

_ROUNDS = 50


class Costs(Ranks):
    """Lower is better, as for ranks. But a row says something as soon as one label is measured."""

    sizes_count = True

    @cached_property
    def informative(self) -> Array:
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def take(self, rows: Array | slice) -> "Costs":
        return Costs(self.values[rows], self.labels, False, self.ties_count)


def check_costs(Y: Table | Targets, name: str = "Y") -> Costs:
    """Check an (n, m) table of costs, with NaN where a label was not measured."""
    if Y is None:
        raise ValueError(f"A ranker requires y to be passed, but the target y is None ({name}).")
    table = as_pandas(Y.public() if isinstance(Y, Targets) else Y)
    if hasattr(table, "_as_targets") or (values := as_floats(table, name)).ndim != 2:
        raise ValueError(
            f"{name} must be costs of shape (n, m), such as RankingData.costs. For preferences or "
            "matches, use another ranker."
        )
    if len(values) == 0 or values.shape[1] < 2:
        raise ValueError(f"{name} needs at least 1 row and 2 labels, got shape {values.shape}.")
    rule = "finite, with a large cost for a failure and NaN where a label was not measured"
    require(~(abs(values) >= LARGEST_FEATURE), values, name, rule)
    return Costs(values, check_labels(names_of(table), values.shape[1], name))


def beyond(scores: Array, higher_is_better: bool) -> float:
    """A score for a failure: worse than the worst finite one, by the range of them all."""
    finite = scores[np.isfinite(scores)] if np.isfinite(scores).any() else np.zeros(1)
    margin = np.ptp(finite) or max(abs(finite[0]), 1)
    return float(finite.min() - margin if higher_is_better else finite.max() + margin)


def levels(costs: Array, weights: Array) -> tuple[Array, Array]:
    """Each cost as the sum of its row's level, (n,), and its label's, (m,), by least squares.

    A plain mean would flatter a label that was measured only on easy rows. A label that was never
    measured gets NaN.
    """
    measured = ~np.isnan(costs)
    known, mass = np.where(measured, costs, 0), weights @ measured
    per_row = np.maximum(measured.sum(axis=1), 1)
    of_label = (weights @ known) / np.where(mass > 0, mass, 1)
    for _ in range(1 if measured.all() else _ROUNDS):
        of_row = (known.sum(axis=1) - measured @ of_label) / per_row
        of_label = (weights @ known - (weights * of_row) @ measured) / np.where(mass > 0, mass, 1)
    # A row with few measurements cannot tell a hard row from labels that do badly there. So its
    # level is drawn toward the mean, by as much as the costs scatter around their row's level.
    residuals, spare = (known - of_row[:, None] - of_label) * measured, (per_row - 1).sum()
    noise = (residuals**2).sum() / spare / per_row if spare else np.full(len(costs), np.inf)
    signal, mean = max(of_row.var() - noise.mean(), 0), of_row.mean()
    of_row = mean + (of_row - mean) * np.where(
        noise > 0, signal / np.maximum(signal + noise, 1e-300), 1
    )
    return of_row, np.where(mass > 0, of_label, np.nan)
