"""Correctness against the amount that is asserted."""

import math

import numpy as np
import pandas as pd

from rankabstain._data.targets import Targets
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
from rankabstain.metrics._orders import AVERAGES, gamma_parts

_POINTS = 200


def _default_thresholds(targets: Targets, relations: Relations) -> Array:
    stride = 1 + len(targets) * targets.m**2 // 2**20
    sampled = (path_strengths(values[::stride]) for *_, values in blocks(targets, relations))
    found = np.concatenate([strengths[strengths > 0] for strengths in sampled])
    steps = np.unique(found)
    if len(steps) > _POINTS:
        steps = np.unique(np.quantile(found, np.linspace(0, 1, _POINTS), method="lower"))
    start = 0.5 if not len(steps) or steps[0] > 0.5 else 0.0
    return np.r_[start, steps]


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
    given = as_floats(thresholds, "thresholds").ravel()
    require((given >= 0) & (given <= 1), given, "thresholds", "between 0 and 1")
    levels, back = np.unique(given, return_inverse=True)
    asserted, parts = np.zeros(len(levels)), np.zeros((2, len(levels)))
    weights = row_weights(sample_weight, Y, len(targets))
    for rows, true, false, values in blocks(targets, relations, len(levels)):
        strengths, own = path_strengths(values), weights[rows, None]
        asserted += (own * counts_above(strengths, strengths > 0, levels)).sum(axis=0)
        right, wrong = (counts_above(strengths, k, levels) for k in (true, false))
        parts += gamma_parts(right, wrong, average, own)
    gamma = parts[0] / np.where(parts[1] > 0, parts[1], np.nan)
    completeness = asserted / (weights.sum() * math.comb(targets.m, 2))
    return pd.DataFrame(
        {"threshold": given, "completeness": completeness[back], "gamma": gamma[back]}
    )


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
    i, j = np.triu_indices(targets.m, 1)

    def doubts(values: Array) -> Array:
        ahead, behind = values[:, i, j].ravel(), values[:, j, i].ravel()
        strengths = np.maximum(ahead, behind) if ties == "equal" else abs(ahead - behind)
        return (1 - strengths).astype(np.float32)

    # Single precision puts margins that differ by rounding alone together, in half the memory.
    sizes = allocate((len(targets) * len(i),), np.float32, "The margins")
    filled = 0
    for *_, values in blocks(targets, relations):
        block = doubts(values)
        sizes[filled : filled + len(block)] = block
        filled += len(block)
    weights = row_weights(sample_weight, Y, len(targets))
    wanted = weights.sum() * len(i) * np.arange(1, 11) / 10
    if sample_weight is None:
        last = np.ceil(wanted).astype(int) - 1
        sizes.partition(last)
    else:
        ascending = np.argsort(sizes)
        reached = weights[ascending // len(i)].cumsum()
        last = ascending[np.searchsorted(reached, np.minimum(wanted, reached[-1]))]
    cuts, which = np.unique(sizes[last], return_inverse=True)
    # Bin 2c holds the pairs just before cut c, and bin 2c + 1 those on it.
    sums = np.zeros((3, 2 * len(cuts)))
    for rows, true, false, values in blocks(targets, relations):
        margins, doubt = (values[:, i, j] - values[:, j, i]).ravel(), doubts(values)
        truth = (true[:, i, j].astype(int) - true[:, j, i]).ravel()
        tied = (false[:, i, j] & false[:, j, i]).ravel()
        parts = [1, truth * np.sign(margins) - tied, abs(truth) + tied]
        bins = np.searchsorted(cuts, doubt) + np.searchsorted(cuts, doubt, "right")
        mass = np.repeat(weights[rows], len(i))
        for total, terms in zip(sums, parts, strict=True):
            total += np.bincount(bins, terms * mass, len(total))
    before, on = sums.cumsum(axis=1)[:, 2 * which], sums[:, 2 * which + 1]
    _, net, scored = before + on * (wanted - before[0]) / on[0]
    return float(np.mean(net[scored > 0] / scored[scored > 0])) if scored.any() else np.nan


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
    y, predicted, doubt = (
        np.asarray(y),
        np.asarray(predicted),
        as_floats(uncertainty, "uncertainty"),
    )
    for name, values in [("y", y), ("predicted", predicted), ("uncertainty", doubt)]:
        if values.ndim != 1 or not len(values):
            raise ValueError(f"{name} must have shape (n,), got {values.shape}.")
    check_same_rows(y=len(y), predicted=len(predicted), uncertainty=len(doubt))
    require(~np.isnan(doubt), doubt, "uncertainty", "a number")
    levels, level, sizes = np.unique(doubt, return_inverse=True, return_counts=True)
    right = np.repeat(np.bincount(level, y == predicted) / sizes, sizes).cumsum()
    n = len(y)
    return pd.DataFrame(
        {
            "rejection": np.arange(n) / n,
            "accuracy": (right / np.arange(1, n + 1))[::-1],
            "uncertainty": np.repeat(levels, sizes)[::-1],
        }
    )
