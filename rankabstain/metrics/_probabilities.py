"""Scores for pairwise probabilities. Each reads (1 + P - Pᵀ) / 2, which is P if P is reciprocal."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rankabstain._core.relations import Relations
from rankabstain._core.scoring import blocks, ratio
from rankabstain._core.types import Array, Column, Table
from rankabstain._core.validation import check_count
from rankabstain.metrics._inputs import check_truth, row_weights


def _chances_of_truth(
    Y: Table, P: Table | Relations, sample_weight: Column | None
) -> Iterator[tuple[Array, Array]]:
    """In chunks: the probability given to each known pair, and the weight of its row."""
    targets, relations = check_truth(Y, P)
    weights = row_weights(sample_weight, Y, len(targets))
    for rows, known, values in blocks(targets, relations):
        chances = (1 + (values[known] - values.swapaxes(1, 2)[known])) / 2
        yield chances, np.repeat(weights[rows], np.count_nonzero(known, axis=(1, 2)))


def _mean_loss(parts: Iterator[tuple[Array, Array]], loss: Callable[[Array], Array]) -> float:
    return ratio(*np.sum([((loss(p) * mass).sum(), mass.sum()) for p, mass in parts], axis=0))


def brier_score(Y: Table, P: Table | Relations, *, sample_weight: Column | None = None) -> float:
    """The mean squared error of the probabilities, over the known pairs.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> brier_score([[1, 2]], [[[0, 0.75], [0.25, 0]]])
    0.0625
    """
    return _mean_loss(_chances_of_truth(Y, P, sample_weight), lambda p: (1 - p) ** 2)


def log_loss(Y: Table, P: Table | Relations, *, sample_weight: Column | None = None) -> float:
    """The mean of -log P over the known pairs. Probabilities below 1e-15 count as 1e-15.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> round(log_loss([[1, 2]], [[[0, 0.5], [0.5, 0]]]), 3)
    0.693
    """
    return _mean_loss(
        _chances_of_truth(Y, P, sample_weight), lambda p: -np.log(np.maximum(p, 1e-15))
    )


def reliability_curve(
    Y: Table, P: Table | Relations, n_bins: int = 10, *, sample_weight: Column | None = None
) -> pd.DataFrame:
    """How often the likelier direction of a pair is right, by its probability.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    n_bins : int
        The number of equal bins from 1/2 to 1.
    sample_weight : array of shape (n,), optional
        How much each row counts.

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
    for p, mass in _chances_of_truth(Y, P, sample_weight):
        confidence = np.maximum(p, 1 - p)
        # The slack keeps p and 1 - (1 - p) in one bin when p lies on an edge.
        bins = np.minimum(((2 * confidence - 1) * n_bins + 1e-9).astype(int), n_bins - 1)
        for total, values in zip(sums, [confidence, (1 + np.sign(p - 0.5)) / 2, 1], strict=True):
            total += np.bincount(bins, values * mass, n_bins)
    confidence, right, pairs = sums[:, sums[2] > 0]
    counts = pairs.astype(int) if sample_weight is None else pairs
    return pd.DataFrame(
        {"confidence": confidence / pairs, "accuracy": right / pairs, "pairs": counts}
    )


def calibration_error(
    Y: Table, P: Table | Relations, n_bins: int = 10, *, sample_weight: Column | None = None
) -> float:
    """The mean gap between confidence and accuracy in `reliability_curve`, weighted by pairs.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    P : array of shape (n, m, m), or a distribution
        How strongly label i is predicted to precede label j.
    n_bins : int
        The number of equal bins from 1/2 to 1.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Examples
    --------
    >>> calibration_error([[1, 2], [2, 1]], [[[0, 0.9], [0.1, 0]]] * 2)
    0.4
    """
    curve = reliability_curve(Y, P, n_bins, sample_weight=sample_weight)
    return ratio(abs(curve.confidence - curve.accuracy) @ curve.pairs, curve.pairs.sum())
