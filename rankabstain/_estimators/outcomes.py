"""A multinomial logistic model of a pair's three outcomes: i wins, j wins, and a tie."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from rankabstain._data.targets import Targets
from rankabstain._relations.batches import from_pairs
from rankabstain._types import Array


def log_chances(values: Array, limit: float) -> Array:
    """(3, n, pairs) from a relation (n, m, m), for the pairs i < j. None is below -limit."""
    i, j = np.triu_indices(values.shape[1], 1)
    ahead, behind = values[:, i, j], values[:, j, i]
    return np.log(np.maximum([ahead, behind, 1 - (ahead + behind)], np.exp(-limit)))


def observed(targets: Targets) -> Array:
    """Boolean (3, n, pairs): the outcome of each pair, if it is known."""
    i, j = np.triu_indices(targets.m, 1)
    signs = targets.signs(i, j)
    return np.array([signs > 0, signs < 0, targets.drawn(i, j)])


def _scores(inputs: Array, coefficients: Array) -> Array:
    """The two wins share their coefficients, so swapping two labels mirrors the result."""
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
    mass = (happened.any(axis=0) * weights[:, None] / weights.mean()).ravel()
    inputs, happened = inputs.reshape(3, len(mass), -1), happened.reshape(3, -1)
    total = 1 + mass.sum()

    def objective(w: Array) -> tuple[float, Array]:
        scores, pull = _scores(inputs, w), penalty * (w - default)
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        loss = mass @ (np.log(odds.sum(axis=0)) - (scores * happened).sum(axis=0))
        excess = mass * (odds / odds.sum(axis=0) - happened)
        of_wins = excess[0] @ inputs[0] + excess[1] @ inputs[1]
        gradient = np.r_[of_wins, excess[2] @ inputs[2], excess[2].sum()]
        return (loss + pull @ (w - default) / 2) / total, (gradient + pull) / total

    bounds = [(lowest, np.inf)] * (len(default) - 1) + [(-np.inf, np.inf)]
    return minimize(
        objective, default, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-6}
    ).x
