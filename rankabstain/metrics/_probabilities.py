"""Scores for pairwise probabilities.

If ties are "unknown", a pair has two outcomes, and the first has the chance (1 + P - Pᵀ) / 2, which
is P if P is reciprocal. If they are "equal", it has three, with the chances P, Pᵀ and 1 - P - Pᵀ.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rankabstain._data.validation import check_count
from rankabstain._relations.batches import Relations
from rankabstain._relations.scoring import blocks, confidence_bins, ratio
from rankabstain._types import Array, Column, Table
from rankabstain.metrics._inputs import check_truth, row_weights


def _chances(
    Y: Table, P: Table | Relations, sample_weight: Column | None, ties: str
) -> Iterator[tuple[Array, Array]]:
    """In chunks: the chances (outcomes, known pairs), the true outcome's first, and the weights."""
    targets, relations = check_truth(Y, P, ties)
    weights = row_weights(sample_weight, Y, len(targets))
    for rows, true, false, values in blocks(targets, relations):
        right, reverse = values[true], values.swapaxes(1, 2)[true]
        mass = np.repeat(weights[rows], np.count_nonzero(true, axis=(1, 2)))
        if ties != "equal":
            chance = (1 + (right - reverse)) / 2
            yield np.array([chance, 1 - chance]), mass
            continue
        yield np.array([right, reverse, _rest(right, reverse)]), mass
        tied = np.triu(false & false.swapaxes(1, 2))
        ahead, behind = values[tied], values.swapaxes(1, 2)[tied]
        mass = np.repeat(weights[rows], np.count_nonzero(tied, axis=(1, 2)))
        yield np.array([_rest(ahead, behind), ahead, behind]), mass


def _rest(ahead: Array, behind: Array) -> Array:
    """The chance of a tie."""
    if (most := (ahead + behind).max(initial=0)) > 1 + 1e-6:
        raise ValueError(f"With ties='equal', P[i, j] + P[j, i] must be at most 1, got {most:.6g}.")
    return np.maximum(1 - ahead - behind, 0)


def _squared_error(chances: Array) -> Array:
    return ((1 - chances[0]) ** 2 + (chances[1:] ** 2).sum(axis=0)) / 2


def _mean_loss(parts: Iterator[tuple[Array, Array]], loss: Callable[[Array], Array]) -> float:
    return ratio(*np.sum([((loss(p) * mass).sum(), mass.sum()) for p, mass in parts], axis=0))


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
    return _mean_loss(
        _chances(Y, P, sample_weight, ties), lambda p: -np.log(np.maximum(p[0], 1e-15))
    )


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
    sums = np.zeros((3, n_bins))
    for p, mass in _chances(Y, P, sample_weight, ties):
        confidence = p.max(axis=0)
        likeliest, bins = p == confidence, confidence_bins(confidence, n_bins, ties)
        right = likeliest[0] / likeliest.sum(axis=0)
        for total, values in zip(sums, [confidence, right, 1], strict=True):
            total += np.bincount(bins, values * mass, n_bins)
    confidence, right, pairs = sums[:, sums[2] > 0]
    counts = pairs.astype(int) if sample_weight is None else pairs
    return pd.DataFrame(
        {"confidence": confidence / pairs, "accuracy": right / pairs, "pairs": counts}
    )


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
    return ratio(abs(curve.confidence - curve.accuracy) @ curve.pairs, curve.pairs.sum())
