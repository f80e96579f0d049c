"""What a table of costs supports, where labels were seldom measured or values are wild.

A label's mean cost can mislead in two ways, and `weigh` guards against both:

- A cost is *wild* if it is vastly larger than the ordinary ones, like 1e30 among seconds. If its
  label has hardly any such costs, it is *stray*: a slip, which is read as not measured.
- A label that was *seldom* measured may have been tried only where it does well. So its costs are
  mixed with a poor *presumed* cost, and the share of that is its *doubt*.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankabstain._data.costs import levels
from rankabstain._data.validation import listed
from rankabstain._types import Array, Labels

# Costs are wild if they are this many times as large as all smaller ones. A time-out is not: even
# ten times an hour is only 36,000 times a second.
_WILD_JUMP = 1e5
# One wild cost, or up to this share of a label's costs, is a slip. More are a code for failure.
_STRAY_SHARE = 0.01
# A label that is nearly always missing is weighed against this many imaginary, poor measurements.
_IMAGINARY = 10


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
    """Weigh (n, m) costs, given each row's weight and the number of its unit, both (n,).

    A unit is a group of rows that depend on each other, or else a single row.
    """
    # Leave out the stray costs.
    used_rows = weights > 0
    measured = ~np.isnan(costs) & used_rows[:, None]
    far_out = _wild_cells(costs, used_rows)
    most_slips = np.maximum(1, _STRAY_SHARE * measured.sum(axis=0))
    only_slips = far_out.sum(axis=0) <= most_slips
    stray = far_out & only_slips
    wild = far_out & ~only_slips
    measured = measured & ~stray
    costs = np.where(stray, np.nan, costs)

    # A wild cost in a row's level would round away the differences between the other costs. So it
    # counts only toward its own label's mean.
    row_levels, usual = levels(np.where(wild, np.nan, costs), weights)
    excess = costs - row_levels[:, None]
    has_wild = wild.any(axis=0)
    for j in np.flatnonzero(has_wild):
        rows = measured[:, j]
        usual[j] = np.average(excess[rows, j], weights=weights[rows])

    # Draw each label toward its presumed cost. Labels with wild costs take no part in this: even a
    # small share of a wild mean would drown the ordinary costs that it was added to.
    counts = _count_measurements(measured, weights, units)
    doubt = _doubt(counts)
    seldom = (doubt > 0.5) & (counts > 0)
    ordinary = ~has_wild & (counts > 0)
    presumed = usual
    if ordinary.any():
        measured_excess = np.where(measured, excess, np.nan)
        presumed = _presumed(measured_excess, usual, np.where(ordinary, counts, 0))
    doubt = np.where(ordinary, doubt, 0)
    excess = (1 - doubt) * excess + doubt * presumed
    usual = (1 - doubt) * usual + doubt * presumed
    return Evidence(costs, stray, wild, row_levels, excess, usual, presumed, seldom)


def _wild_cells(costs: Array, used_rows: Array) -> Array:
    """Boolean (n, m): the costs of the `used_rows` (n,) that lie beyond a vast jump in size."""
    sizes = np.where(used_rows[:, None], abs(costs), np.nan)
    distinct = np.unique(sizes[~np.isnan(sizes)])
    # Beside a rounding error any number looks large, so sizes count as at least 1.
    jumps = distinct[1:] >= _WILD_JUMP * np.maximum(distinct[:-1], 1)
    for last_before_jump in distinct[:-1][jumps]:
        ordinary = sizes <= last_before_jump
        # A few zeros among large costs, or one value throughout, set no scale for the table.
        in_most_rows = 2 * ordinary.any(axis=1).sum() >= used_rows.sum()
        if in_most_rows and np.ptp(costs[ordinary]) > 0:
            return np.asarray(sizes > last_before_jump)
    return np.zeros(costs.shape, bool)


def _count_measurements(measured: Array, weights: Array, units: Array) -> Array:
    """(m,): how many units measured each label.

    A unit whose rows together weigh less than an average row counts for that share. No unit counts
    for more than 1, since its rows are not independent.
    """
    relative_weights = weights / weights[weights > 0].mean()
    by_row = np.where(measured, relative_weights[:, None], 0)
    by_unit = pd.DataFrame(by_row).groupby(units).sum()
    return np.asarray(by_unit.clip(upper=1).sum())


def _doubt(counts: Array) -> Array:
    """(m,): the share of each label's cost that is presumed. It is 0 for the best measured ones.

    The rows that measured a label may be those that suit it. That bias can be large only if most
    rows are missing, so the imaginary measurements grow with the square of the missing share.
    """
    if not counts.any():
        return np.ones(len(counts))
    missing_share = 1 - counts / counts.max()
    imaginary = _IMAGINARY * missing_share**2
    return np.asarray(imaginary / (imaginary + counts))


def _presumed(excess: Array, usual: Array, counts: Array) -> Array:
    """(m,): a poor run of a middling label, or the label's own mean if that is worse.

    The middling label is the median of those that have the larger `counts` of measurements. The
    result lies at least as far behind it as the label's own mean lies ahead of it. So a label that
    is more than half presumed never leads, however well its few runs went.
    """
    well_measured = counts >= np.quantile(counts[counts > 0], 0.5, method="higher")
    # The lower medians keep hopeless labels from setting the scale.
    middling = np.quantile(usual[well_measured], 0.5, method="lower")
    scatter = np.quantile(np.nanstd(excess[:, well_measured], axis=0), 0.5, method="lower")
    lead = middling - usual
    poor_run = middling + np.maximum(scatter, lead)
    return np.asarray(np.maximum(usual, poor_run))


def warn_of_weak_evidence(evidence: Evidence, costs: Array, labels: Labels) -> None:
    """Name the labels that were seldom measured, and those whose `costs` are wild."""
    if evidence.seldom.any():
        n_rows = (~np.isnan(evidence.costs)).sum(axis=0)
        seldom = np.flatnonzero(evidence.seldom)
        named = listed([f"{labels[j]!r} ({n_rows[j]} of {len(costs)} rows)" for j in seldom])
        warnings.warn(
            f"Too few independent measurements of {named}. They count for little, so such "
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
    """The labels that have one of the boolean (n, m) `cells`, each with its largest cost there."""
    # Scores are negated on their way here, so only the size is what the user wrote.
    sizes = np.where(cells, abs(costs), 0).max(axis=0)
    return listed([f"{labels[j]!r} (of size {sizes[j]:g})" for j in np.flatnonzero(sizes)])
