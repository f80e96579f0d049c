"""Choose the starts of EM, and the number of components."""

import math
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin

from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.validation import draw_seed
from rankabstain._types import Array
from rankabstain.distributions._family import Mixed, Mixer

# Each start gets this many rounds, and only the best goes on.
_TRIAL_ROUNDS = 10
# EM has converged once a round adds less than this to the mean log-likelihood.
_GAIN = 1e-6
# The search for the number of components ends after this many that are no better.
_PATIENCE = 2


def distinct_answers(targets: Targets, weights: Array) -> tuple[Targets, Array]:
    """Each answer once, with its total weight. Rankings are sorted, so their order is lost."""
    targets, weights = targets.condensed(weights)
    targets, weights = targets.take(np.flatnonzero(weights)), weights[weights > 0]
    if not targets.ranked:
        return targets, weights
    chains, ranks = targets.chains, np.zeros((len(targets), targets.m), ">u4")
    ranks[chains.item_rows(), chains.items] = chains.group_end
    keys = ranks.view(f"V{4 * targets.m}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    kept = Ranks(np.where(ranks[first] > 0, ranks[first], np.nan), targets.labels)
    return kept, np.bincount(which, weights)


def _profiles(targets: Targets) -> Array:
    """(n, m): each label's wins less its losses in each row, scaled to length 1."""
    (n, m), chains = (len(targets), targets.m), targets.chains
    sizes = np.diff(chains.start)
    group = np.repeat(chains.start[:-1], sizes) + chains.group_end
    net = np.repeat(sizes, sizes) - 2 * chains.group_end + np.bincount(group)[group]
    sums = np.bincount(chains.item_rows() * m + chains.items, net, n * m).reshape(n, m)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


class Search:
    """Fits of any number of components to distinct rows. Each start calls `advance`."""

    def __init__(
        self,
        mixer: Mixer,
        targets: Targets,
        weights: Array,
        starts: int,
        rng: np.random.Generator,
        advance: Callable[[], object],
    ) -> None:
        self.mixer, self.weights, self.starts, self.advance = mixer, weights, starts, advance
        self.profiles, self.seed = _profiles(targets), draw_seed(rng)
        self.bic: dict[int, float] = {}

    def _start(self, k: int, rng: np.random.Generator) -> Mixed:
        """Camps around k rows that lie far apart."""
        self.advance()
        seeds = kmeans_plusplus(
            self.profiles, k, sample_weight=self.weights, random_state=draw_seed(rng)
        )[0]
        nearest = pairwise_distances_argmin(self.profiles, seeds)
        return self.mixer.start(0.9 * np.eye(k)[nearest] + 0.1 / k)

    def fit(self, k: int) -> Mixed:
        if k > len(self.weights):
            raise ValueError(
                f"n_components is {k}, but Y has only {len(self.weights)} distinct rows."
            )
        rng, total = np.random.default_rng([self.seed, k]), self.weights.sum()
        starts = (self._start(k, rng) for _ in range(self.starts if k > 1 else 1))
        trials = (self.mixer.finish(state, _TRIAL_ROUNDS, _GAIN * total) for state in starts)
        value, best = self.mixer.polish(max(trials, key=lambda pair: pair[0])[1], _GAIN * total)
        # The shares sum to 1, which saves one parameter.
        rows = max(total, math.e)
        self.bic[k] = 2 * (k * self.mixer.penalty(rows) - value) - math.log(rows)
        return best

    def choose(self, most: int) -> Mixed:
        """The fit of the lowest BIC."""
        fits, best = {}, 1
        for k in range(1, min(most, len(self.weights)) + 1):
            fits[k] = self.fit(k)
            if k - (best := min(self.bic, key=self.bic.__getitem__)) >= _PATIENCE:
                break
        if 1 < best == most:
            warnings.warn(
                f"The best number of components is the greatest that was tried, {most}. More may "
                "fit better still.",
                stacklevel=3,
            )
        return fits[best]

    def table(self) -> pd.Series:
        return pd.Series(self.bic, name="bic").rename_axis("n_components")
