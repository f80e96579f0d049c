"""Logistic weights for several opinions on each pair, which has two outcomes or three.

The three are that i wins, that j wins, and a tie.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from rankabstain._data.targets import Targets
from rankabstain._relations.batches import from_pairs
from rankabstain._types import Array


def logistic_losses(margins: Array) -> tuple[Array, Array]:
    """Each margin's log loss and its chance of being wrong.

    A margin is the log-odds that a model gives to what really happened.
    """
    # The odds of the less likely side are at most 1, so they cannot overflow.
    odds = np.exp(-abs(margins))
    losses = np.log1p(odds) - np.minimum(margins, 0)
    chances_wrong = np.where(margins > 0, odds, 1) / (1 + odds)
    return losses, chances_wrong


def fit_blend(
    inputs: Array,
    signs: Array,
    weights: Array,
    default: Array,
    penalty: float,
    lowest: float = -np.inf,
) -> Array:
    """Coefficients (k,) of at least `lowest`, drawn toward `default`, for the pairs' log-odds.

    `inputs` is (n, pairs, k) and `signs` (n, pairs), with 0 for an unknown pair. There is no
    intercept, so swapping two labels mirrors the result.
    """
    rows, pairs = np.nonzero(signs)
    # Each known pair is turned so that its winner comes first.
    for_winner = inputs[rows, pairs] * signs[rows, pairs, None]
    pair_weights = weights[rows] / weights.mean()
    total_weight = 1 + pair_weights.sum()

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        losses, chances_wrong = logistic_losses(for_winner @ coefficients)
        shift = coefficients - default
        pull = penalty * shift
        loss = pair_weights @ losses + pull @ shift / 2
        gradient = pull - (pair_weights * chances_wrong) @ for_winner
        return loss / total_weight, gradient / total_weight

    bounds = [(lowest, np.inf)] * len(default)
    options = {"gtol": 1e-7}
    result = minimize(
        loss_and_gradient, default, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return result.x


def log_chances(values: Array, limit: float) -> Array:
    """(3, n, pairs) from a relation (n, m, m), for the pairs i < j. They stop at -limit."""
    i, j = np.triu_indices(values.shape[1], 1)
    ahead = values[:, i, j]
    behind = values[:, j, i]
    tied = 1 - (ahead + behind)
    return np.log(np.maximum([ahead, behind, tied], np.exp(-limit)))


def observed(targets: Targets) -> Array:
    """Boolean (3, n, pairs): the outcome of each pair, if it is known."""
    i, j = np.triu_indices(targets.m, 1)
    signs = targets.signs(i, j)
    return np.array([signs > 0, signs < 0, targets.drawn(i, j)])


def _scores(inputs: Array, coefficients: Array) -> Array:
    """(3, ...): each outcome's log-chance up to a constant, for `inputs` of shape (3, ..., k).

    The coefficients are k for a win, k for a tie, and an offset for a tie. The two wins share
    theirs, so swapping two labels mirrors the result.
    """
    of_wins, of_tie, tie_offset = np.split(coefficients, [inputs.shape[-1], -1])
    return np.array([inputs[0] @ of_wins, inputs[1] @ of_wins, inputs[2] @ of_tie + tie_offset])


def predict_outcomes(inputs: Array, coefficients: Array, m: int) -> Array:
    """The relation (n, m, m) for `inputs` of shape (3, n, pairs, k)."""
    ahead, behind, _ = softmax(_scores(inputs, coefficients), axis=0)
    return from_pairs(ahead, m, behind)


def unchanged(default: Array) -> Array:
    """The coefficients that weigh every outcome's k inputs by `default`, and add nothing."""
    return np.r_[default, default, 0]


def fit_outcomes(
    inputs: Array,
    happened: Array,
    weights: Array,
    default: Array,
    penalty: float,
    lowest: float = -np.inf,
) -> Array:
    """Coefficients (2k + 1,), drawn toward `default`. All but the last are at least `lowest`.

    `inputs` is (3, n, pairs, k), and `happened` is from `observed`.
    """
    is_known = happened.any(axis=0)
    pair_weights = (is_known * weights[:, None] / weights.mean()).ravel()
    total_weight = 1 + pair_weights.sum()
    # From here on, the pairs of all rows form one axis.
    inputs = inputs.reshape(3, len(pair_weights), -1)
    happened = happened.reshape(3, -1)

    def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
        scores = _scores(inputs, coefficients)
        # A common shift changes no chance, and keeps the exponential from overflowing.
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total_odds = odds.sum(axis=0)
        loss = pair_weights @ (np.log(total_odds) - (scores * happened).sum(axis=0))

        residuals = pair_weights * (odds / total_odds - happened)
        of_wins = residuals[0] @ inputs[0] + residuals[1] @ inputs[1]
        of_tie = residuals[2] @ inputs[2]
        gradient = np.r_[of_wins, of_tie, residuals[2].sum()]

        shift = coefficients - default
        pull = penalty * shift
        return (loss + pull @ shift / 2) / total_weight, (gradient + pull) / total_weight

    bounds = [(lowest, np.inf)] * (len(default) - 1) + [(-np.inf, np.inf)]
    options = {"gtol": 1e-6}
    result = minimize(
        loss_and_gradient, default, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return result.x
