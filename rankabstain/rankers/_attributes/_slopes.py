"""How far differences of scores can be trusted, as held-out comparisons show it."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankabstain._data.chains import Chains
from rankabstain._types import Array

# New labels may differ from the seen ones in ways that holding some of those out cannot show. So
# their pairs keep at most this share of their log-odds.
MOST_TRUST = 0.9
# A steeper slope would only say that the held-out comparisons had no error.
_STEEPEST = 1000.0
# Comparisons grow with the square of the labels, and a sample of this size settles one slope.
_MOST_COMPARISONS = 200_000
# With this many labels, their slope loses one standard error, and its imaginary upset weighs half
# a label. Twice as many labels quarter both, since it is few labels that fit by luck.
_FEW_LABELS = 4


def some_comparisons(chains: Chains, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """`Chains.comparisons`, or a uniform sample of them if there are very many."""
    sizes = np.diff(chains.start)
    n_beaten = np.repeat(sizes, sizes) - chains.group_end
    if n_beaten.sum() <= _MOST_COMPARISONS:
        return chains.comparisons()
    ends = n_beaten.cumsum()
    drawn = np.sort(rng.integers(ends[-1], size=_MOST_COMPARISONS))
    winners = np.searchsorted(ends, drawn, side="right")
    # An item beats the last ones of its chain, so the loser is counted back from the chain's end.
    losers = np.repeat(chains.start[1:], sizes)[winners] - (ends[winners] - drawn)
    return chains.item_rows()[winners], chains.items[winners], chains.items[losers]


def logistic_slope(leads: Array, weights: Array, n_units: float) -> float:
    """The s >= 0 for which expit(s · lead) best fits comparisons.

    `leads` holds each winner's score less the loser's. However many they are, they stem from only
    `n_units` independent things. So an imaginary upset of an average size weighs as much as half a
    unit, which also keeps the slope finite.
    """
    if not leads.any():
        return 0.0
    size = float(abs(leads).mean())
    leads = np.r_[leads / size, -1]
    weights = np.r_[weights / weights.sum(), 0.5 / n_units]

    def gradient(slope: float) -> float:
        return float((weights * leads * expit(-slope * leads)).sum())

    if gradient(0) <= 0:
        return 0.0
    if gradient(_STEEPEST) >= 0:
        return _STEEPEST / size
    return brentq(gradient, 0, _STEEPEST) / size


def slope_for_unseen(
    scores_from: Callable[[Chains], Array],
    chains: Chains,
    weights: Array,
    rng: np.random.Generator,
    n_folds: int = 4,
) -> float:
    """A cautious logistic slope for pairs with a label that training never saw.

    Each fold of the labels is left out of the `chains` in turn. `scores_from` fits what remains,
    and gives scores (n, m) for all labels. A model that can learn single rows by heart must score
    each row as if it were new. With fewer than three labels nothing would remain, and the slope
    is 0.
    """
    seen = rng.permutation(np.unique(chains.items))
    if len(seen) < 3:
        return 0.0
    row, winner, loser = some_comparisons(chains, rng)
    leads_by_fold = []
    tested_by_fold = []
    for held_out in np.array_split(seen, min(n_folds, len(seen))):
        scores = scores_from(chains.only(~np.isin(chains.items, held_out)))
        tested = np.flatnonzero(np.isin(winner, held_out) | np.isin(loser, held_out))
        leads_by_fold.append((scores[row, winner] - scores[row, loser])[tested])
        tested_by_fold.append(tested)
    leads = np.concatenate(leads_by_fold)
    tested = np.concatenate(tested_by_fold)

    # More rows do not make up for few labels, so the labels are the units.
    caution = (_FEW_LABELS / len(seen)) ** 2
    slope = logistic_slope(leads, weights[row[tested]], len(seen) / caution)
    if slope == 0:
        return 0.0
    error = _relative_error(slope * leads, weights[row[tested]], winner[tested], loser[tested])
    return slope * max(1 - caution * error, 0.0)


def _relative_error(log_odds: Array, weights: Array, winner: Array, loser: Array) -> float:
    """The standard error of a slope as a share of it, if the labels are a random sample.

    It is the sandwich estimate, in which a comparison belongs to both of its labels.
    """
    weights = weights / weights.sum()
    upset = expit(-log_odds)
    curvature = (weights * log_odds**2 * upset * (1 - upset)).sum()
    gradients = weights * log_odds * upset
    gradients -= weights * gradients.sum()
    by_label = np.bincount(np.r_[winner, loser], np.r_[gradients, gradients])
    return float(np.sqrt((by_label**2).sum()) / max(curvature, np.finfo(float).eps))
