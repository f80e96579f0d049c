"""Logistic weights for several opinions on each pair."""

import numpy as np
from scipy.optimize import minimize

from rankabstain._types import Array


def logistic_losses(margins: Array) -> tuple[Array, Array]:
    """Each margin's log loss and its chance of being wrong."""
    odds = np.exp(-abs(margins))
    return np.log1p(odds) - np.minimum(margins, 0), np.where(margins > 0, odds, 1) / (1 + odds)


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
    row, pair = np.nonzero(signs)
    agreed, mass = inputs[row, pair] * signs[row, pair, None], weights[row] / weights.mean()
    total = 1 + mass.sum()

    def objective(w: Array) -> tuple[float, Array]:
        (losses, miss), pull = logistic_losses(agreed @ w), penalty * (w - default)
        loss = mass @ losses + pull @ (w - default) / 2
        return loss / total, (pull - (mass * miss) @ agreed) / total

    bounds = [(lowest, np.inf)] * len(default)
    return minimize(
        objective, default, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-7}
    ).x
