"""Log-worths together with the two covariances of their errors."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rankabstain._core.chains import Chains, Votes
from rankabstain._core.jit import chunks
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array
from rankabstain.distributions.plackett_luce import _davidson, _likelihood
from rankabstain.distributions.plackett_luce._fit import require_mle
from rankabstain.distributions.plackett_luce._newton import minimise

# A prior of 0 is computed as this, which changes no digit that matters.
_LEAST_PRIOR = 1e-12


class Estimate(NamedTuple):
    """A fit of all rows. Log-worths have mean 0 within each part, and so have their errors.

    Attributes
    ----------
    log_worths : ndarray of shape (m,)
    tie : float
        Davidson's ν; 0 if no tie counts.
    covariance : ndarray of shape (m, m)
        The model's own, the inverse of the Hessian.
    sandwich : ndarray of shape (m, m)
        From the scatter of the rows, or of the groups, around the fit.
    parts : ndarray of shape (m,)
        Equal for labels that a chain of comparisons joins.
    comparisons : ndarray of shape (m,)
        The weight of the known pairs that each label is in.
    """

    log_worths: Array
    tie: float
    covariance: Array
    sandwich: Array
    parts: Array
    comparisons: Array


def estimate(targets: Targets, weights: Array, groups: Array | None, prior: float) -> Estimate:
    """Fit Plackett-Luce, or Davidson's model if a tie counts. Weights count repeats."""
    few, repeats = targets.condensed(weights)
    votes, m = Votes.pooled(repeats), targets.m
    wins, draws = few.wins(votes), few.draws(votes)
    met = (wins + wins.swapaxes(1, 2) + draws)[0]
    parts = connected_components(sparse.csr_array(met), directed=False)[1]
    if prior == 0:
        require_mle(few, votes)
    prior, with_ties = max(prior, _LEAST_PRIOR), bool(draws.any())
    if with_ties and (shares := _pair_shares(few.chains)).min() < 1:
        wins, draws = (count(Votes.pooled(repeats * shares)) for count in (few.wins, few.draws))
    # Shifting all log-worths of a part changes no likelihood. This penalty pins its mean at 0.
    mean_of_part = (parts[:, None] == parts) / np.bincount(parts)[parts]
    pin = mean_of_part * (1 + met.sum(axis=1).min())
    zeros = np.zeros(m + with_ties)

    def derivatives(sets: Array, batch: Array) -> tuple[Array, Array, Array]:
        u = batch[0, :m]
        if with_ties:
            loss, gradient, hessian = _davidson.penalised(wins, draws, sets, batch, zeros, prior)
        else:
            value, slopes, curvature = _likelihood.derivatives(few.chains, votes, u)
            curvature[np.diag_indices(m)] += prior + 1e-13 * curvature.diagonal()
            loss = np.array([value + prior * u @ u / 2])
            gradient, hessian = (slopes + prior * u)[None], curvature[None]
        gradient[0, :m] += pin @ u
        hessian[0, :m, :m] += pin
        return loss + u @ pin @ u / 2, gradient, hessian

    fitted = minimise(derivatives, zeros[None], 1e-10)
    inverse = np.linalg.inv(derivatives(np.zeros(1, np.int64), fitted)[2][0])[:m]
    # From a change in the gradient to the change in the centred log-worths.
    response = inverse - mean_of_part @ inverse
    if groups is None:
        scores = _scores(few, np.sqrt(repeats), np.arange(len(few)), fitted[0])
    else:
        scores = _scores(targets, weights, groups, fitted[0])
    sandwich = response @ _cross_product(scores) @ response.T
    u = fitted[:, :m].copy()
    _likelihood.merge_close(u, 1e-10)
    tie = float(np.exp(fitted[0, m])) if with_ties else 0.0
    covariance, sandwich = ((c + c.T) / 2 for c in (response[:, :m], sandwich))
    return Estimate(u[0], tie, covariance, sandwich, parts, met.sum(axis=1))


def _pair_shares(chains: Chains) -> Array:
    """What each pair of a ranking of s labels is worth beside a lone comparison: 3 / (s + 1).

    Among equal labels, a label's wins in one ranking vary (s + 1) / 3 times as much as they would
    in separate comparisons.
    """
    return 3 / (np.maximum(np.diff(chains.start[chains.first]), 2) + 1)


def _scores(targets: Targets, factors: Array, units: Array, fitted: Array) -> sparse.csr_array:
    """(units, parameters): the sum of each unit's rows' gradients, each times its factor."""
    shape, pieces = (units.max() + 1, len(fitted)), []
    # The first rows show about how many items a row has, which sets the size of a chunk.
    width = 2 * int(np.diff(targets.take(slice(1000)).chains.start).max(initial=1))
    for rows in chunks(len(targets), width):
        chains = targets.take(rows).chains
        row, column = chains.item_rows(), chains.items
        if len(fitted) > targets.m:
            of_worth, of_tie = _davidson.item_gradients(*chains[1:], fitted)
            values = np.r_[of_worth, of_tie] * np.tile(_pair_shares(chains)[row], 2)
            row, column = np.tile(row, 2), np.r_[column, np.full(len(row), targets.m)]
        else:
            values = _likelihood.item_gradients(chains, fitted)
        cells = units[rows][row], column.astype(np.int64)
        pieces.append(sparse.csr_array((values * factors[rows][row], cells), shape))
        if len(pieces) > 8:
            pieces = [sum(pieces)]
    return sum(pieces)


def _cross_product(scores: sparse.csr_array) -> Array:
    """Sᵀ S. The dense product is far quicker unless nearly all of S is 0."""
    n, size = scores.shape
    if 20 * scores.nnz < n * size:
        return (scores.T @ scores).toarray()
    blocks = (scores[rows].toarray() for rows in chunks(n, size))
    return sum((block.T @ block for block in blocks), np.zeros((size, size)))
