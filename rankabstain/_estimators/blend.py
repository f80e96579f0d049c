"""Logistic weights for several opinions on each pair."""

import numpy as np
from scipy.optimize import minimize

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
