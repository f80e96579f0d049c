"""Scores for pairwise probabilities. Each reads (1 + P - Pᵀ) / 2, which is P if P is reciprocal."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rankabstain._core.scoring import blocks, ratio
from rankabstain._core.types import Array, Table
from rankabstain._core.validation import check_count
from rankabstain.metrics._inputs import check_truth


def _chances_of_truth(Y: Table, P: Table) -> Iterator[Array]:
    for known, values in blocks(*check_truth(Y, P)):
        yield (1 + (values[known] - values.swapaxes(1, 2)[known])) / 2


def _mean_loss(Y: Table, P: Table, loss: Callable[[Array], Array]) -> float:
    return ratio(*np.sum([(loss(p).sum(), len(p)) for p in _chances_of_truth(Y, P)], axis=0))


def brier_score(Y: Table, P: Table) -> float:
    """The mean squared error of P, (n, m, m) or a distribution, over the known pairs of Y.

    Examples
    --------
    >>> brier_score([[1, 2]], [[[0, 0.75], [0.25, 0]]])
    0.0625
    """
    return _mean_loss(Y, P, lambda p: (1 - p) ** 2)


def log_loss(Y: Table, P: Table) -> float:
    """The mean of -log P, (n, m, m) or a distribution, over the known pairs of Y.

    Probabilities below 1e-15 count as 1e-15.

    Examples
    --------
    >>> round(log_loss([[1, 2]], [[[0, 0.5], [0.5, 0]]]), 3)
    0.693
    """
    return _mean_loss(Y, P, lambda p: -np.log(np.maximum(p, 1e-15)))


def reliability_curve(Y: Table, P: Table, n_bins: int = 10) -> pd.DataFrame:
    """How often the likelier direction of a pair is right, by its probability.

    Parameters
    ----------
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
    P : array of shape (n, m, m), or a distribution
    n_bins : int
        Equal bins from 1/2 to 1.

    Returns
    -------
    DataFrame
        ``confidence``, ``accuracy`` and ``pairs`` for each bin that is not empty.

    Examples
    --------
    >>> reliability_curve([[1, 2], [2, 1]], [[[0, 0.9], [0.1, 0]]] * 2)
       confidence  accuracy  pairs
    0         0.9       0.5      2
    """
    n_bins = check_count(n_bins, "n_bins")
    sums = np.zeros((3, n_bins))
    for p in _chances_of_truth(Y, P):
        confidence = np.maximum(p, 1 - p)
        # The slack keeps p and 1 - (1 - p) in one bin when p lies on an edge.
        bins = np.minimum(((2 * confidence - 1) * n_bins + 1e-9).astype(int), n_bins - 1)
        for total, values in zip(sums, [confidence, (1 + np.sign(p - 0.5)) / 2, None], strict=True):
            total += np.bincount(bins, values, n_bins)
    confidence, right, pairs = sums[:, sums[2] > 0]
    return pd.DataFrame(
        {"confidence": confidence / pairs, "accuracy": right / pairs, "pairs": pairs.astype(int)}
    )


def calibration_error(Y: Table, P: Table, n_bins: int = 10) -> float:
    """The mean gap between confidence and accuracy in `reliability_curve`, weighted by pairs.

    Examples
    --------
    >>> calibration_error([[1, 2], [2, 1]], [[[0, 0.9], [0.1, 0]]] * 2)
    0.4
    """
    curve = reliability_curve(Y, P, n_bins)
    return ratio(abs(curve.confidence - curve.accuracy) @ curve.pairs, curve.pairs.sum())
