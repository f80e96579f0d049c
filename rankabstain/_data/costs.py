"""Costs: targets whose sizes count as well as their order, such as run times."""

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from rankabstain._data.matches import Matches
from rankabstain._data.tables import as_pandas, names_of
from rankabstain._data.target_checks import require_rows_and_labels, require_target
from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.validation import LARGEST_FEATURE, as_floats, check_labels, require
from rankabstain._types import Array, Table

# With gaps in the table, the levels of rows and of labels are fitted in turn, this many times.
_ROUNDS = 50


class Costs(Ranks):
    """Checked costs (n, m). Lower is better, as for ranks, but a single one is already evidence."""

    sizes_count = True

    @cached_property
    def informative(self) -> Array:
        """Boolean (n,): the row measures at least one label."""
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def take(self, rows: Array | slice) -> "Costs":
        return Costs(self.values[rows], self.labels, ties_count=self.ties_count)


def check_costs(Y: Table | Targets, name: str = "Y") -> Costs:
    """Check an (n, m) table of costs, with NaN where a label was not measured.

    `Costs` are returned as they are, and `Ranks` are not parsed again.
    """
    require_target(Y, name)
    if isinstance(Y, Costs):
        return Y
    names: Iterable[Hashable] | None
    if isinstance(Y, Ranks) and not Y.inferred:
        # Ranks that the package itself made may be integers, or a view with gaps between its rows.
        values = np.require(Y.values, float, ["C", "W"])
        names = Y.labels
    else:
        values, names = _parse(Y, name)
    require_rows_and_labels(values, name)
    too_large = abs(values) >= LARGEST_FEATURE
    rule = "finite, with a large cost for a failure and NaN where a label was not measured"
    require(~too_large, values, name, rule)
    return Costs(values, check_labels(names, values.shape[1], name))


def _parse(Y: Table | Targets, name: str) -> tuple[Array, Iterable[Hashable] | None]:
    """The (n, m) numbers of a table, and the names of its labels if it has any."""
    if isinstance(Y, Targets):
        Y = Y.public()
    table = as_pandas(Y)
    if not isinstance(table, Matches):
        values = as_floats(table, name)
        if values.ndim == 2:
            return values, names_of(table)
    raise ValueError(
        f"{name} must be costs of shape (n, m), such as RankingData.costs. For preferences or "
        "matches, use another ranker."
    )


def beyond(scores: Array, higher_is_better: bool) -> float:
    """A score for a failure: worse than the worst finite one, by the range of them all."""
    finite = scores[np.isfinite(scores)]
    if len(finite) == 0:
        finite = np.zeros(1)
    margin = np.ptp(finite)
    if margin == 0:
        # All scores are equal, so only their size can give a scale.
        margin = max(abs(finite[0]), 1)
    if higher_is_better:
        return float(finite.min() - margin)
    return float(finite.max() + margin)


def levels(costs: Array, weights: Array) -> tuple[Array, Array]:
    """Fit each of the (n, m) costs as the sum of its row's level, (n,), and its label's, (m,).

    The fit is by least squares, with the rows' `weights`. A plain mean would flatter a label that
    was measured only on easy rows. A label that was never measured gets NaN.
    """
    measured = ~np.isnan(costs)
    filled = np.where(measured, costs, 0)
    label_weights = weights @ measured
    # The divisors are 1 where nothing was measured, and the sums there are 0.
    label_divisors = np.where(label_weights > 0, label_weights, 1)
    row_counts = np.maximum(measured.sum(axis=1), 1)
    row_sums = filled.sum(axis=1)
    label_sums = weights @ filled

    # Each kind of level is the mean of what the other leaves. Without gaps, one round is exact.
    n_rounds = _ROUNDS
    if measured.all():
        n_rounds = 1
    label_levels = label_sums / label_divisors
    for _ in range(n_rounds):
        row_levels = (row_sums - measured @ label_levels) / row_counts
        label_levels = (label_sums - (weights * row_levels) @ measured) / label_divisors

    residuals = (filled - row_levels[:, None] - label_levels) * measured
    row_levels = _shrunk(row_levels, residuals, row_counts)
    return row_levels, np.where(label_weights > 0, label_levels, np.nan)


def _shrunk(row_levels: Array, residuals: Array, row_counts: Array) -> Array:
    """The rows' levels (n,), drawn toward their mean by the share of their variance that is noise.

    A row with few measurements cannot tell a hard row from labels that do badly there. The noise
    is estimated from the `residuals` (n, m), and falls with each row's count of measurements.
    """
    degrees_of_freedom = (row_counts - 1).sum()
    if degrees_of_freedom:
        noise = (residuals**2).sum() / degrees_of_freedom / row_counts
    else:
        noise = np.full(len(row_levels), np.inf)
    signal = max(row_levels.var() - noise.mean(), 0)
    trust = np.where(noise > 0, signal / np.maximum(signal + noise, 1e-300), 1)
    mean = row_levels.mean()
    return mean + (row_levels - mean) * trust
