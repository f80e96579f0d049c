"""Logistic weights for several opinions on each pair."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rankabstain._core.types import Array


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
        z, pull = agreed @ w, penalty * (w - default)
        loss = mass @ np.logaddexp(0, -z) + pull @ (w - default) / 2
        return loss / total, (pull - (mass * expit(-z)) @ agreed) / total

    bounds = [(lowest, np.inf)] * len(default)
    return minimize(
        objective, default, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-7}
    ).x
