"""Correctness against the amount that is asserted."""

import math

import numpy as np
import pandas as pd

from rankabstain._data.targets import Targets, as_signs
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    as_floats,
    check_choice,
    check_same_rows,
    require,
    warn_if_reordered,
)
from rankabstain._relations.batches import Relations
from rankabstain._relations.closure import path_strengths
from rankabstain._relations.scoring import blocks, counts_above
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array, Column, Table
from rankabstain.metrics._inputs import check_truth, row_weights
from rankabstain.metrics._orders import AVERAGES, gamma_sums

# A curve has at most about this many points by default, which is all that a picture can show.
_POINTS = 200
# The default thresholds are quantiles, for which a sample of this many values is plenty.
_SAMPLED_VALUES = 2**20
# `tradeoff_area` averages gamma over this many equal steps of completeness.
_AREA_STEPS = 10


def tradeoff_curve(
    Y: Table,
    P: Table,
    thresholds: Table | None = None,
    average: str = "instances",
    *,
    sample_weight: Column | None = None,
    ties: str = "unknown",
) -> pd.DataFrame:
    """Completeness and gamma of ``threshold(P, q)`` as q rises.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i precedes label j.
    thresholds : array of shape (t,), optional
        By default every q at which an order changes, thinned to 200 evenly in completeness.
    average : {"instances", "pairs"}
        As in `gamma_score`.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and to assert it is wrong.

    Returns
    -------
    DataFrame
        Columns ``threshold``, ``completeness`` and ``gamma``.

    Examples
    --------
    >>> tradeoff_curve([[1, 2], [2, 1]], [[[0, .9], [.1, 0]], [[0, .6], [.4, 0]]])
       threshold  completeness  gamma
    0        0.5           1.0    0.0
    1        0.6           0.5    1.0
    2        0.9           0.0    NaN
    """
    check_choice(average, "average", AVERAGES)
    targets, relations = check_truth(Y, P, ties)
    if thresholds is None:
        thresholds = _default_thresholds(targets, relations)
    wanted = as_floats(thresholds, "thresholds").ravel()
    require((wanted >= 0) & (wanted <= 1), wanted, "thresholds", "between 0 and 1")
    ascending, place = np.unique(wanted, return_inverse=True)
    weights = row_weights(sample_weight, Y, len(targets))

    asserted = np.zeros(len(ascending))
    sums = np.zeros((2, len(ascending)))
    for rows, true, false, values in blocks(targets, relations, len(ascending)):
        # A pair is asserted at just those thresholds that its strongest path exceeds. So one
        # closure serves the whole curve.
        strengths = targets.only_counted(path_strengths(values), rows)
        chunk_weights = weights[rows, None]
        counts = counts_above(strengths, strengths > 0, ascending)
        asserted += (chunk_weights * counts).sum(axis=0)
        right = counts_above(strengths, true, ascending)
        wrong = counts_above(strengths, false, ascending)
        sums += gamma_sums(right, wrong, average, chunk_weights)

    net, scored = sums
    gamma = net / np.where(scored > 0, scored, np.nan)
    completeness = asserted / (_weight_of_pairs(targets, weights) or np.nan)
    return pd.DataFrame(
        {"threshold": wanted, "completeness": completeness[place], "gamma": gamma[place]}
    )


def _weight_of_pairs(targets: Targets, weights: Array) -> float:
    """The weight of all the pairs that count, for the (n,) weights of the rows."""
    if targets.offered is None:
        return weights.sum() * math.comb(targets.m, 2)
    return float(weights @ targets.n_counted)


def _default_thresholds(targets: Targets, relations: Relations) -> Array:
    """Ascending thresholds: one that asserts the most, and then those at which an order changes."""
    stride = 1 + len(targets) * targets.m**2 // _SAMPLED_VALUES
    samples = []
    for _, _, _, values in blocks(targets, relations):
        strengths = path_strengths(values[::stride])
        samples.append(strengths[strengths > 0])
    sample = np.concatenate(samples)
    steps = np.unique(sample)
    if len(steps) > _POINTS:
        steps = np.unique(np.quantile(sample, np.linspace(0, 1, _POINTS), method="lower"))
    # Thresholds usually start at 1/2, but that would skip the pairs that are no stronger.
    if len(steps) and steps[0] <= 0.5:
        return np.r_[0.0, steps]
    return np.r_[0.5, steps]


def tradeoff_area(
    Y: Table, P: Table, *, sample_weight: Column | None = None, ties: str = "unknown"
) -> float:
    """The mean pooled gamma at completeness 0.1, 0.2, ..., 1.

    Pairs are taken by falling ``|P - Pᵀ|``, without repair, and equal ones share pro rata. A pair
    with no margin counts as half right.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i precedes label j.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and to assert it is wrong. Pairs are
        then taken by the falling chance of their likelier direction.

    Examples
    --------
    >>> round(tradeoff_area([[1, 2], [2, 1]], [[[0, .9], [.1, 0]], [[0, .6], [.4, 0]]]), 3)
    0.646
    """
    targets, relations = check_truth(Y, P, ties)
    reading = Ties.of(ties)
    doubts = _all_doubts(targets, relations, reading)
    weights = row_weights(sample_weight, Y, len(targets))

    # Each step of completeness asks for a weight of pairs. Its cut is the doubt that reaches that.
    total_weight = _weight_of_pairs(targets, weights)
    if not total_weight:
        return np.nan
    wanted = total_weight * np.arange(1, _AREA_STEPS + 1) / _AREA_STEPS
    if sample_weight is None:
        step_cuts = _cuts_by_count(doubts, wanted)
    else:
        step_cuts = _cuts_by_weight(doubts, wanted, weights)
    cuts, cut_of_step = np.unique(step_cuts, return_inverse=True)

    # A step takes all pairs below its cut, and of those on the cut as much weight as it lacks.
    sums = _sums_by_bin(targets, relations, reading, weights, cuts)
    below_cut = sums.cumsum(axis=1)[:, 2 * cut_of_step]
    on_cut = sums[:, 2 * cut_of_step + 1]
    lacking = wanted - below_cut[0]
    _, net, scored = below_cut + on_cut * lacking / on_cut[0]
    if not scored.any():
        return np.nan
    return float(np.mean(net[scored > 0] / scored[scored > 0]))


def _both_ways(block: Array) -> tuple[Array, Array]:
    """The entries [i, j] and [j, i] of a (rows, m, m) array for its pairs i < j, row after row."""
    i, j = np.triu_indices(block.shape[-1], 1)
    return block[:, i, j].ravel(), block[:, j, i].ravel()


def _doubts(ahead: Array, behind: Array, ties: Ties) -> Array:
    """How unsure each pair is, from its values in both directions. The surest are taken first."""
    if ties.are_outcomes:
        # Asserting a pair is wrong if it is tied, so only the chance of being right counts.
        strengths = np.maximum(ahead, behind)
    else:
        margins = ahead - behind
        strengths = abs(margins)
    # In single precision, margins that differ only by rounding are equal, and take half the memory.
    return (1 - strengths).astype(np.float32)


def _counted_doubts(targets: Targets, rows: slice, values: Array, ties: Ties) -> Array:
    """The `_doubts` of a chunk. A pair that does not count is put behind all that do."""
    doubts = _doubts(*_both_ways(targets.only_counted(values, rows, np.nan)), ties)
    doubts[np.isnan(doubts)] = np.inf
    return doubts


def _all_doubts(targets: Targets, relations: Relations, ties: Ties) -> Array:
    """(n · pairs,): the `_doubts` of all pairs, row after row."""
    n_pairs = math.comb(targets.m, 2)
    doubts = allocate((len(targets) * n_pairs,), np.float32, "The margins")
    for rows, _, _, values in blocks(targets, relations):
        places = slice(rows.start * n_pairs, rows.stop * n_pairs)
        doubts[places] = _counted_doubts(targets, rows, values, ties)
    return doubts


def _cuts_by_count(doubts: Array, wanted: Array) -> Array:
    """The least doubts that admit each `wanted` number of pairs. It reorders `doubts` in place."""
    places = np.ceil(wanted).astype(int) - 1
    doubts.partition(places)
    return doubts[places]


def _cuts_by_weight(doubts: Array, wanted: Array, weights: Array) -> Array:
    """The least doubts that admit each `wanted` weight of pairs, given the rows' (n,) weights."""
    pairs_per_row = len(doubts) // len(weights)
    surest_first = np.argsort(doubts)
    reached = weights[surest_first // pairs_per_row].cumsum()
    # Rounding can make the last step ask for a little more than there is.
    places = np.searchsorted(reached, np.minimum(wanted, reached[-1]))
    return doubts[surest_first[places]]


def _sums_by_bin(
    targets: Targets, relations: Relations, ties: Ties, weights: Array, cuts: Array
) -> Array:
    """(3, 2 · cuts): the weight of all pairs, of right less wrong ones, and of known ones, by bin.

    Bin 2c holds the pairs whose doubt lies between the previous cut and cut c, and bin 2c + 1 those
    exactly on cut c. Only pairs that do not count lie beyond the last cut.
    """
    n_bins = 2 * len(cuts)
    sums = np.zeros((3, n_bins))
    for rows, true, false, values in blocks(targets, relations):
        ahead, behind = _both_ways(values)
        doubts = _counted_doubts(targets, rows, values, ties)
        bins = np.searchsorted(cuts, doubts, "left") + np.searchsorted(cuts, doubts, "right")

        true_signs = as_signs(*_both_ways(true))
        tied = np.logical_and(*_both_ways(false))
        # To assert either direction of a tie is wrong.
        net = np.where(tied, -1, true_signs * np.sign(ahead - behind))
        known = tied | (true_signs != 0)

        pair_weights = np.repeat(weights[rows], math.comb(targets.m, 2))
        sums[0] += np.bincount(bins, pair_weights, n_bins)[:n_bins]
        sums[1] += np.bincount(bins, net * pair_weights, n_bins)[:n_bins]
        sums[2] += np.bincount(bins, np.where(known, pair_weights, 0), n_bins)[:n_bins]
    return sums


def accuracy_rejection_curve(y: Column, predicted: Table, uncertainty: Column) -> pd.DataFrame:
    """A classifier's accuracy on the rows that are left as the least certain are rejected.

    Parameters
    ----------
    y, predicted : classes of shape (n,)
        The true classes, and the predicted ones.
    uncertainty : array of shape (n,)
        Such as conflict or ignorance. Rows of equal uncertainty are rejected pro rata.

    Returns
    -------
    DataFrame of n rows
        ``rejection`` from 0 to (n - 1) / n, ``accuracy``, and the greatest ``uncertainty`` kept.

    Examples
    --------
    >>> accuracy_rejection_curve(["a", "b"], ["a", "a"], [0.1, 0.7])
       rejection  accuracy  uncertainty
    0        0.0       0.5          0.7
    1        0.5       1.0          0.1
    """
    warn_if_reordered(y=y, predicted=predicted, uncertainty=uncertainty)
    y = np.asarray(y)
    predicted = np.asarray(predicted)
    doubts = as_floats(uncertainty, "uncertainty")
    for name, values in [("y", y), ("predicted", predicted), ("uncertainty", doubts)]:
        if values.ndim != 1 or len(values) == 0:
            raise ValueError(f"{name} must have shape (n,), got {values.shape}.")
    check_same_rows(y=len(y), predicted=len(predicted), uncertainty=len(doubts))
    require(~np.isnan(doubts), doubts, "uncertainty", "a number")

    # Rows of equal uncertainty have no order, so each counts with the accuracy of them all.
    levels, level_of_row, level_sizes = np.unique(doubts, return_inverse=True, return_counts=True)
    level_accuracy = np.bincount(level_of_row, weights=y == predicted) / level_sizes
    # These arrays keep the 1, 2, ..., n surest rows. The curve runs the other way, from all n down.
    n = len(y)
    n_right = np.repeat(level_accuracy, level_sizes).cumsum()
    accuracy = n_right / np.arange(1, n + 1)
    most_uncertain = np.repeat(levels, level_sizes)
    return pd.DataFrame(
        {
            "rejection": np.arange(n) / n,
            "accuracy": accuracy[::-1],
            "uncertainty": most_uncertain[::-1],
        }
    )
