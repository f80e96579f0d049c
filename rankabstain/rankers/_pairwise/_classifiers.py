"""A scikit-learn classifier for each pair of labels, or several that vote."""

from typing import Any, NamedTuple, Self

import numpy as np

from rankabstain._data.validation import draw_seed
from rankabstain._estimators.classifiers import Linear, as_linear, bootstrap
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._record import Fields
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.rankers._pairwise._outcomes import PairOutcomes, count_scores


class _Pair(NamedTuple):
    """One pair: its smoothed `frequencies` and the outcomes `seen`, (outcomes,) each.

    It has no `classifiers` if fewer than two outcomes were seen.
    """

    frequencies: Array
    seen: Array
    classifiers: list[Any]

    def chances(self, X: Features, by_vote: bool) -> Array:
        """(rows, outcomes). An outcome that training never saw keeps its smoothed frequency."""
        chances = np.tile(self.frequencies, (X.shape[0], 1))
        if not self.classifiers:
            return chances
        classes = np.flatnonzero(self.seen)
        if by_vote:
            ballots = [classifier.predict(X)[:, None] == classes for classifier in self.classifiers]
            shares = np.mean(ballots, axis=0)
        else:
            shares = self.classifiers[0].predict_proba(X)
        chance_of_seen = 1 - self.frequencies[~self.seen].sum()
        chances[:, classes] = shares * chance_of_seen
        return chances


class Classifiers(NamedTuple):
    """The classifiers of all pairs, on `n_features` features.

    Each pair has `voters` classifiers that vote or, if that is 0, one that gives probabilities.
    """

    pairs: list[_Pair]
    voters: int
    n_features: int

    @classmethod
    def fit(
        cls,
        estimator: Any,
        voters: int,
        X: Features,
        training: PairOutcomes,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> Self:
        """Fit copies of the estimator to each pair, on the rows that compare it."""
        # With a random stream for each pair, the order in which threads take them does not matter.
        streams = rng.spawn(training.n_pairs)

        def fit_pair(pair: int) -> _Pair:
            observed = training.read(slice(pair, pair + 1))
            frequencies = observed.frequencies[0]
            seen = observed.seen[0]
            if seen.sum() < 2:
                return _Pair(frequencies, seen, [])
            rows = np.flatnonzero(observed.outcomes[0] >= 0)
            outcomes = observed.outcomes[0, rows].astype(int)
            weights = training.weights[rows]
            stream = streams[pair]
            if voters:
                classifiers = [
                    bootstrap(estimator, X[rows], outcomes, weights, stream) for _ in range(voters)
                ]
            else:
                with_seed = seeded(estimator, draw_seed(stream))
                classifiers = [fit_clone(with_seed, X[rows], outcomes, weights)]
            return _Pair(frequencies, seen, classifiers)

        pairs = thread_map(fit_pair, range(training.n_pairs), n_jobs, "pairs")
        return cls(pairs, voters, X.shape[1])

    def chances(self, X: Features) -> Array:
        """(rows, pairs, outcomes)."""
        by_vote = self.voters > 0
        return np.stack([pair.chances(X, by_vote) for pair in self.pairs], axis=1)

    def export(self) -> Fields:
        """The saved fields. Only linear classifiers have any: their scores, one below the other."""
        scores = [np.empty((0, self.n_features + 1))]
        for pair in self.pairs:
            scores.extend(as_linear(classifier) for classifier in pair.classifiers)
        return {
            "frequencies": np.array([pair.frequencies for pair in self.pairs]),
            "seen": np.array([pair.seen for pair in self.pairs]),
            "voters": self.voters,
            "scores": np.vstack(scores),
        }

    @classmethod
    def of_scores(cls, frequencies: Array, seen: Array, scores: Array, voters: int) -> Self:
        """Linear classifiers, from the checked fields that `export` wrote."""
        pairs = []
        start = 0
        for pair, n_scores in enumerate(count_scores(seen).tolist()):
            if n_scores == 0:
                pairs.append(_Pair(frequencies[pair], seen[pair], []))
                continue
            classes = np.flatnonzero(seen[pair])
            classifiers = []
            for _ in range(max(voters, 1)):
                block = scores[start : start + n_scores]
                classifiers.append(Linear(block[:, :-1].copy(), block[:, -1], classes))
                start += n_scores
            pairs.append(_Pair(frequencies[pair], seen[pair], classifiers))
        return cls(pairs, voters, scores.shape[1] - 1)
