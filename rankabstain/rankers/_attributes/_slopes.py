"""How far differences of scores can be trusted, as held-out comparisons show it."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankabstain._data.chains import Chains
from rankabstain._types import Array

_LABEL_FOLDS = 4
# A steeper slope would only say that the held-out comparisons had no error.
_STEEPEST = 1000.0


def logistic_slope(leads: Array, weights: Array) -> float:
    """The s >= 0 for which expit(s · lead) best fits comparisons.

    `leads` holds each winner's score less the loser's. One imaginary upset of an average size keeps
    the slope finite.
    """
    if not len(leads) or not leads.any():
        return 0.0
    size = float(abs(leads).mean())
    leads = np.r_[leads / size, -1]
    weights = np.r_[weights / weights.mean(), 1]

    def gradient(slope: float) -> float:
        return float((weights * leads) @ expit(-slope * leads))

    if gradient(0) <= 0:
        return 0.0
    if gradient(_STEEPEST) >= 0:
        return _STEEPEST / size
    return brentq(gradient, 0, _STEEPEST) / size


def slope_for_unseen(
    scores_from: Callable[[Chains], Array], chains: Chains, weights: Array, rng: np.random.Generator
) -> float:
    """The logistic slope for pairs with a label that training never saw.

    Each fold of the labels is left out of the `chains` in turn. `scores_from` fits what remains,
    and gives scores (n, m) for all labels. With fewer than three labels nothing would remain, and
    the slope is 0.
    """
    seen = rng.permutation(np.unique(chains.items))
    if len(seen) < 3:
        return 0.0
    row, winner, loser = chains.comparisons()
    leads = []
    lead_weights = []
    for held_out in np.array_split(seen, min(_LABEL_FOLDS, len(seen))):
        scores = scores_from(chains.only(~np.isin(chains.items, held_out)))
        is_tested = np.isin(winner, held_out) | np.isin(loser, held_out)
        leads.append((scores[row, winner] - scores[row, loser])[is_tested])
        lead_weights.append(weights[row[is_tested]])
    return logistic_slope(np.concatenate(leads), np.concatenate(lead_weights))
