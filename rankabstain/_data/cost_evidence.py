"""What a table of costs supports, where labels were seldom measured or values are wild."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankabstain._data.costs import levels
from rankabstain._types import Array, Labels

# Costs are wild if they are this many times as large as all smaller ones. A time-out is not: even
# ten times an hour is only 36,000 times a second.
_WILD_JUMP = 1e5
# One wild cost, or up to this share of a label's costs, is a slip. More are a code for failure.
_STRAY_SHARE = 0.01
# A label that is nearly always missing is weighed against this many imaginary, poor measurements.
_IMAGINARY = 10
_MOST_NAMED = 5


class Evidence(NamedTuple):
    """A table of costs, split into what is due to the rows and what is due to the labels.

    Attributes
    ----------
    costs : ndarray of shape (n, m)
        The costs, with NaN for the `stray` ones.
    stray, wild : boolean ndarrays of shape (n, m)
        The wild costs that were left out, and those that were kept.
    levels : ndarray of shape (n,)
        How costly each row is.
    excess : ndarray of shape (n, m)
        The costs less the levels. Those of a label with gaps are drawn toward `presumed`.
    usual : ndarray of shape (m,)
        Each label's mean excess, or NaN if it was never measured.
    presumed : ndarray of shape (m,)
        The excess to reckon with where nothing is known of a label.
    seldom : boolean ndarray of shape (m,)
        The label's own measurements count for less than `presumed` does.
    """

    costs: Array
    stray: Array
    wild: Array
    levels: Array
    excess: Array
    usual: Array
    presumed: Array
    seldom: Array

    @property
    def best_label(self) -> int:
        """The column to take in every row, if the features are ignored."""
        return int(np.nan_to_num(self.usual, nan=np.inf).argmin())


def weigh(costs: Array, weights: Array, units: Array) -> Evidence:
    """Weigh (n, m) costs, given each row's weight and the number of its independent unit."""
    wild = _wild_cells(costs, weights > 0)
    measured = ~np.isnan(costs) & (weights > 0)[:, None]
    rare = wild.sum(axis=0) <= np.maximum(1, _STRAY_SHARE * measured.sum(axis=0))
    stray = wild & rare
    wild = wild & ~rare
    measured = measured & ~stray
    costs = np.where(stray, np.nan, costs)

    # A wild cost in a row's level would round away the differences between the other costs.
    of_row, usual = levels(np.where(wild, np.nan, costs), weights)
    excess = costs - of_row[:, None]
    for j in np.flatnonzero(wild.any(axis=0)):
        usual[j] = np.average(excess[measured[:, j], j], weights=weights[measured[:, j]])

    counts = _count_measurements(measured, weights, units)
    doubt = _doubt(counts)
    seldom = (doubt > 0.5) & (counts > 0)
    # Even a small share of a wild mean would drown the ordinary costs that it was added to.
    ordinary = ~wild.any(axis=0) & (counts > 0)
    presumed = usual
    if ordinary.any():
        presumed = _presumed(np.where(measured, excess, np.nan), usual, counts * ordinary)
    doubt = np.where(ordinary, doubt, 0)
    excess = (1 - doubt) * excess + doubt * presumed
    usual = (1 - doubt) * usual + doubt * presumed
    return Evidence(costs, stray, wild, of_row, excess, usual, presumed, seldom)


def _wild_cells(costs: Array, used: Array) -> Array:
    """Boolean (n, m): the costs of the `used` rows that lie beyond a vast jump in size."""
    sizes = np.where(used[:, None], abs(costs), np.nan)
    distinct = np.unique(sizes[~np.isnan(sizes)])
    # Beside a rounding error any number looks large, so sizes count as at least 1.
    jumps = distinct[1:] >= _WILD_JUMP * np.maximum(distinct[:-1], 1)
    for below in distinct[:-1][jumps]:
        ordinary = sizes <= below
        # A few zeros among large costs, or one value throughout, set no scale for the table.
        if 2 * ordinary.any(axis=1).sum() >= used.sum() and np.ptp(costs[ordinary]) > 0:
            return np.asarray(sizes > below)
    return np.zeros(costs.shape, bool)


def _count_measurements(measured: Array, weights: Array, units: Array) -> Array:
    """(m,): the units that measured each label. A light unit counts less, a heavy one no more."""
    relative = weights / weights[weights > 0].mean()
    by_unit = pd.DataFrame(measured * relative[:, None]).groupby(units).sum()
    return np.asarray(by_unit.clip(upper=1).sum())


def _doubt(counts: Array) -> Array:
    """(m,): the share of each label's cost that is presumed. It is 0 for the best measured ones.

    The rows that measured a label may be those that suit it. That bias can be large only if most
    rows are missing, so the imaginary measurements grow with the square of the missing share.
    """
    if not counts.any():
        return np.ones(len(counts))
    imaginary = _IMAGINARY * (1 - counts / counts.max()) ** 2
    return np.asarray(imaginary / (imaginary + counts))


def _presumed(excess: Array, usual: Array, counts: Array) -> Array:
    """(m,): a poor run of a middling label, or the label's own mean if that is worse.

    The middling label is one of those with the larger `counts`.

    The result lies at least as far behind it as the label's own mean lies ahead. So a
    label that is more than half presumed never leads, however well its few runs went.
    """
    well_measured = counts >= np.quantile(counts[counts > 0], 0.5, method="higher")
    # The lower medians keep hopeless labels from setting the scale.
    middling = np.quantile(usual[well_measured], 0.5, method="lower")
    scatter = np.quantile(np.nanstd(excess[:, well_measured], axis=0), 0.5, method="lower")
    return np.asarray(np.maximum(usual, middling + np.maximum(scatter, middling - usual)))


def warn_of_weak_evidence(evidence: Evidence, costs: Array, labels: Labels) -> None:
    """Name the labels that were seldom measured, and those whose `costs` are wild."""
    if evidence.seldom.any():
        rows = (~np.isnan(evidence.costs)).sum(axis=0)
        seldom = np.flatnonzero(evidence.seldom)
        found = [f"{labels[j]!r} ({rows[j]} of {len(costs)} rows)" for j in seldom]
        warnings.warn(
            f"Too few independent measurements of {listed(found)}. They count for little, so such "
            "a label is seldom chosen, however well it did. Measure it on more rows.",
            stacklevel=5,
        )
    if evidence.stray.any():
        warnings.warn(
            f"A value of {_examples(evidence.stray, costs, labels)} is far beyond all others, and "
            "is read as not measured. For a failure, give a value such as ten times the worst.",
            stacklevel=5,
        )
    if evidence.wild.any():
        warnings.warn(
            f"Several values of {_examples(evidence.wild, costs, labels)} are far beyond all "
            "others, and outweigh every other value of that label. If they mark what was not "
            "measured, leave them empty (NaN).",
            stacklevel=5,
        )


def _examples(cells: Array, costs: Array, labels: Labels) -> str:
    # Scores are negated on their way here, so only the size is what the user wrote.
    sizes = np.where(cells, abs(costs), 0).max(axis=0)
    return listed([f"{labels[j]!r} (of size {sizes[j]:g})" for j in np.flatnonzero(sizes)])


def listed(names: list[str]) -> str:
    """The first few names, and how many more there are."""
    text = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        text += f" and {len(names) - _MOST_NAMED} more"
    return text
