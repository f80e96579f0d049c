"""Scores for pairwise probabilities.

If ties are "unknown", a pair has two outcomes, and the first has the chance (1 + P - Pᵀ) / 2, which
is P if P is reciprocal. If they are "equal", it has three, with the chances P, Pᵀ and 1 - P - Pᵀ.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rankabstain._data.ties import Ties
from rankabstain._data.validation import check_count
from rankabstain._relations.batches import Relations
from rankabstain._relations.scoring import blocks, confidence_bins, ratio
from rankabstain._types import Array, Column, Table
from rankabstain.metrics._inputs import check_truth, row_weights

# The log loss counts a smaller chance as this, so that one sure mistake does not make it infinite.
_LEAST_CHANCE = 1e-15


def _chances(
    Y: Table, P: Table | Relations, sample_weight: Column | None, ties: str
) -> Iterator[tuple[Array, Array]]:
    """Yield the known pairs in batches: their chances (outcomes, pairs) and weights (pairs,).

    The first of a pair's two or three chances is that of the outcome that really happened.
    """
    targets, relations = check_truth(Y, P, ties)
    weights = row_weights(sample_weight, Y, len(targets))
    ties_are_outcomes = Ties.of(ties).are_outcomes
    for rows, true, false, values in blocks(targets, relations):
        right, wrong, pair_weights = _marked_pairs(values, true, weights[rows])
        if not ties_are_outcomes:
            chance = (1 + (right - wrong)) / 2
            yield np.array([chance, 1 - chance]), pair_weights
            continue
        yield np.array([right, wrong, _tie_chance(right, wrong)]), pair_weights

        # A pair is tied if both of its directions are known to be false.
        tied = np.triu(false & false.swapaxes(1, 2))
        ahead, behind, pair_weights = _marked_pairs(values, tied, weights[rows])
        yield np.array([_tie_chance(ahead, behind), ahead, behind]), pair_weights


def _marked_pairs(values: Array, marked: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For each marked pair (i, j): ``P[i, j]``, ``P[j, i]`` and the weight of its row.

    `values` and the boolean `marked` are (rows, m, m), and `weights` is (rows,).
    """
    pairs_per_row = np.count_nonzero(marked, axis=(1, 2))
    return values[marked], values.swapaxes(1, 2)[marked], np.repeat(weights, pairs_per_row)


def _tie_chance(ahead: Array, behind: Array) -> Array:
    """What the chances of a pair's two directions leave. Only rounding may take them above 1."""
    most = (ahead + behind).max(initial=0)
    if most > 1 + 1e-6:
        raise ValueError(f"With ties='equal', P[i, j] + P[j, i] must be at most 1, got {most:.6g}.")
    return np.maximum(1 - ahead - behind, 0)


def _squared_error(chances: Array) -> Array:
    """(pairs,): half the squared distance of each pair's `_chances` from certainty of the truth."""
    of_truth = (1 - chances[0]) ** 2
    of_others = (chances[1:] ** 2).sum(axis=0)
    return (of_truth + of_others) / 2


def _surprise(chances: Array) -> Array:
    """(pairs,): minus the logarithm of the true outcome's chance."""
    return -np.log(np.maximum(chances[0], _LEAST_CHANCE))


def _mean_loss(batches: Iterator[tuple[Array, Array]], loss: Callable[[Array], Array]) -> float:
    """The weighted mean of a `loss` over all the pairs that `_chances` yields."""
    total_loss = 0.0
    total_weight = 0.0
    for chances, weights in batches:
        total_loss += (loss(chances) * weights).sum()
        total_weight += weights.sum()
    return ratio(total_loss, total_weight)


def brier_score(
    Y: Table, P: Table | Relations, *, sample_weight: Column | None = None, ties: str = "unknown"
) -> float:
    """The mean squared error of the probabilities, over the known pairs.

    It is half the sum over a pair's two or three outcomes, and so runs from 0 to 1.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and 1 - P - Pᵀ is its chance.

    Examples
    --------
    >>> brier_score([[1, 2]], [[[0, 0.75], [0.25, 0]]])
    0.0625
    """
    return _mean_loss(_chances(Y, P, sample_weight, ties), _squared_error)


def log_loss(
    Y: Table, P: Table | Relations, *, sample_weight: Column | None = None, ties: str = "unknown"
) -> float:
    """The mean of -log P over the known pairs. Probabilities below 1e-15 count as 1e-15.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and 1 - P - Pᵀ is its chance.

    Examples
    --------
    >>> round(log_loss([[1, 2]], [[[0, 0.5], [0.5, 0]]]), 3)
    0.693
    """
    return _mean_loss(_chances(Y, P, sample_weight, ties), _surprise)


def reliability_curve(
    Y: Table,
    P: Table | Relations,
    n_bins: int = 10,
    *,
    sample_weight: Column | None = None,
    ties: str = "unknown",
) -> pd.DataFrame:
    """How often the likeliest outcome of a pair is right, by its probability.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    n_bins : int
        The number of equal bins from 1/2 to 1, or from 1/3 with three outcomes.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and 1 - P - Pᵀ is its chance.

    Returns
    -------
    DataFrame
        ``confidence``, ``accuracy`` and the weight of the ``pairs`` in each bin that is not empty.

    Examples
    --------
    >>> reliability_curve([[1, 2], [2, 1]], [[[0, 0.9], [0.1, 0]]] * 2)
       confidence  accuracy  pairs
    0         0.9       0.5      2
    """
    n_bins = check_count(n_bins, "n_bins")
    confidence_sums = np.zeros(n_bins)
    right_sums = np.zeros(n_bins)
    bin_weights = np.zeros(n_bins)
    for chances, weights in _chances(Y, P, sample_weight, ties):
        confidence = chances.max(axis=0)
        # Where several outcomes are equally likely, the true one gets its share of being right.
        is_likeliest = chances == confidence
        right = np.where(is_likeliest[0], 1 / is_likeliest.sum(axis=0), 0)
        bins = confidence_bins(confidence, n_bins, ties)
        confidence_sums += np.bincount(bins, confidence * weights, n_bins)
        right_sums += np.bincount(bins, right * weights, n_bins)
        bin_weights += np.bincount(bins, weights, n_bins)

    filled = bin_weights > 0
    pairs = bin_weights[filled]
    confidence = confidence_sums[filled] / pairs
    accuracy = right_sums[filled] / pairs
    if sample_weight is None:
        pairs = pairs.astype(int)
    return pd.DataFrame({"confidence": confidence, "accuracy": accuracy, "pairs": pairs})


def calibration_error(
    Y: Table,
    P: Table | Relations,
    n_bins: int = 10,
    *,
    sample_weight: Column | None = None,
    ties: str = "unknown",
) -> float:
    """The mean gap between confidence and accuracy in `reliability_curve`, weighted by pairs.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    n_bins : int
        The number of equal bins from 1/2 to 1, or from 1/3 with three outcomes.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ties : {"unknown", "equal"}
        With "equal", a pair of equal ranks in Y is known, and 1 - P - Pᵀ is its chance.

    Examples
    --------
    >>> calibration_error([[1, 2], [2, 1]], [[[0, 0.9], [0.1, 0]]] * 2)
    0.4
    """
    curve = reliability_curve(Y, P, n_bins, sample_weight=sample_weight, ties=ties)
    gaps = abs(curve.confidence - curve.accuracy)
    return ratio(gaps @ curve.pairs, curve.pairs.sum())
