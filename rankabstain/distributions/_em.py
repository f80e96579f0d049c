"""Choose the starts of expectation-maximisation (EM), and the number of a mixture's components.

The rounds of EM themselves differ by family, and are the work of its `Mixer`.
"""

import math
import warnings

import numpy as np
import pandas as pd
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin

from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.validation import draw_seed
from rankabstain._runtime.progress import steps
from rankabstain._types import Array
from rankabstain.distributions._family import Mixed, Mixer

# Each start gets this many rounds, and only the best goes on.
_TRIAL_ROUNDS = 10
# EM has converged once a round adds less than this to the mean log-likelihood.
_GAIN = 1e-6
# The search for the number of components ends after this many that are no better.
_PATIENCE = 2


def distinct_answers(targets: Targets, weights: Array) -> tuple[Targets, Array]:
    """Each answer once, with its total weight. Rankings do not keep the order of their rows."""
    targets, weights = targets.condensed(weights)
    targets = targets.take(np.flatnonzero(weights))
    weights = weights[weights > 0]
    if not targets.ranked:
        return targets, weights

    # The end of a label's tie group serves as its rank, and 0 marks a missing label. Each row is
    # then compared as one string of bytes. Big-endian bytes sort in the same way on every machine.
    chains = targets.chains
    ranks = np.zeros((len(targets), targets.m), ">u4")
    ranks[chains.item_rows(), chains.items] = chains.group_end
    keys = ranks.view(f"V{4 * targets.m}").ravel()
    _, first_row, answer_of_row = np.unique(keys, return_index=True, return_inverse=True)
    answers = np.where(ranks[first_row] > 0, ranks[first_row], np.nan)
    return Ranks(answers, targets.labels), np.bincount(answer_of_row, weights)


def _profiles(targets: Targets) -> Array:
    """(n, m): each label's wins less its losses in each row, scaled to length 1.

    This makes every kind of answer a point, so that rows which lie far apart can be found.
    """
    n = len(targets)
    m = targets.m
    chains = targets.chains
    chain_sizes = np.diff(chains.start)
    # Tied items share the index at which their group ends, so that index names the group.
    tie_group = np.repeat(chains.start[:-1], chain_sizes) + chains.group_end
    wins = np.repeat(chain_sizes, chain_sizes) - chains.group_end
    losses = chains.group_end - np.bincount(tie_group)[tie_group]
    cells = chains.item_rows() * m + chains.items
    margins = np.bincount(cells, wins - losses, n * m).reshape(n, m)
    return margins / np.linalg.norm(margins, axis=1, keepdims=True)


class Search:
    """Fits of any number of components to distinct rows.

    Each fit tries `n_starts` starts.

    Attributes
    ----------
    bic : dict
        The BIC of each number of components that has been fitted.
    """

    def __init__(
        self,
        mixer: Mixer,
        targets: Targets,
        weights: Array,
        n_starts: int,
        rng: np.random.Generator,
    ) -> None:
        self.mixer = mixer
        self.weights = weights
        self.n_starts = n_starts
        self.profiles = _profiles(targets)
        self.seed = draw_seed(rng)
        self.bic: dict[int, float] = {}

    def choose(self, most: int) -> Mixed:
        """The fit of the lowest BIC, among those of up to `most` components."""
        fits = {}
        best = 1
        numbers = range(1, min(most, len(self.weights)) + 1)
        for k in steps(numbers, "numbers of components", alike=2 + _PATIENCE, ends_early=True):
            fits[k] = self.fit(k)
            best = min(self.bic, key=lambda tried: self.bic[tried])
            if k - best >= _PATIENCE:
                break
        if best > 1 and best == most:
            warnings.warn(
                f"The best number of components is the greatest that was tried, {most}. More may "
                "fit better still.",
                stacklevel=3,
            )
        return fits[best]

    def fit(self, k: int) -> Mixed:
        """The best fit of k components. Its BIC is noted."""
        if k > len(self.weights):
            raise ValueError(
                f"n_components is {k}, but Y has only {len(self.weights)} distinct rows."
            )
        total_weight = self.weights.sum()
        gain = _GAIN * total_weight
        log_likelihood, fitted = self.mixer.polish(self._best_start(k, gain), gain)

        # With fewer than e rows, a parameter would cost next to nothing, or even earn a reward.
        n_rows = max(total_weight, math.e)
        penalty = k * self.mixer.penalty(n_rows)
        # The shares sum to 1, which saves one parameter.
        self.bic[k] = 2 * (penalty - log_likelihood) - math.log(n_rows)
        return fitted

    def _best_start(self, k: int, gain: float) -> Mixed:
        """The start that is ahead after a few rounds of EM."""
        # A stream for each k makes its fit the same, whichever other numbers were tried.
        rng = np.random.default_rng([self.seed, k])
        n_starts = self.n_starts
        if k == 1:
            n_starts = 1
        trials = []
        for _ in steps(range(n_starts), "starts"):
            trials.append(self.mixer.finish(self._start(k, rng), _TRIAL_ROUNDS, gain))
        _, best = max(trials, key=lambda trial: trial[0])
        return best

    def _start(self, k: int, rng: np.random.Generator) -> Mixed:
        """Components around k rows that lie far apart."""
        seeds, _ = kmeans_plusplus(
            self.profiles, k, sample_weight=self.weights, random_state=draw_seed(rng)
        )
        nearest = pairwise_distances_argmin(self.profiles, seeds)
        # A tenth of each row is shared among all components, so that none starts out empty.
        memberships = 0.9 * np.eye(k)[nearest] + 0.1 / k
        return self.mixer.start(memberships)

    def table(self) -> pd.Series:
        """The BIC by number of components."""
        return pd.Series(self.bic, name="bic").rename_axis("n_components")
