"""A classifier for each pair of labels."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from rankabstain._data.tables import densified
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, draw_seed, generator
from rankabstain._estimators.bootstrap import bootstrap
from rankabstain._estimators.classifiers import Linear, as_linear, read_classifier, write_classifier
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.ranges import tamed
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import serial_blas, thread_map
from rankabstain._types import Array, Features, Seed
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._pairwise._logistic import MOST_FEATURES, Problem, Regressions

# The class of a tie. Class 1 is a win of the pair's first label, and class 0 one of its second.
_TIE = 2


class _Pair(NamedTuple):
    """What is known of one pair: no classifier, one, or a list of them that vote."""

    frequencies: Array
    seen: Array
    model: Any

    def chances(self, X: Features) -> Array:
        """(rows, outcomes). An outcome that training never saw keeps its smoothed frequency."""
        chances = np.tile(self.frequencies, (X.shape[0], 1))
        if self.model is None:
            return chances
        if isinstance(self.model, list):
            shares = np.mean([each.predict(X)[:, None] == self.seen for each in self.model], axis=0)
        else:
            shares = self.model.predict_proba(X)
        chances[:, self.seen] = shares * (1 - np.delete(self.frequencies, self.seen).sum())
        return chances


class PairwiseRanker(Ranker):
    """One classifier for each pair of labels.

    The relation may have cycles, which `predict_order` repairs. A pair that is never observed, or
    always with one outcome, gets its smoothed frequency instead of a classifier.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        By default logistic regression, which needs scaled features. With ties, it gets three
        classes.
    n_estimators : int, optional
        Use the share of votes among this many bootstrapped copies, instead of probabilities.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too.

    References
    ----------
    Hüllermeier, Fürnkranz, Cheng and Brinker, "Label ranking by learning pairwise preferences",
    2008.

    Examples
    --------
    >>> ranker = PairwiseRanker().fit([[0], [1], [4], [5]], [[1, 2], [1, 2], [2, 1], [2, 1]])
    >>> ranker.predict([[0], [5]]).tolist()
    [[1, 2], [2, 1]]
    """

    # Each call to a classifier has a fixed cost, and there are many classifiers.
    _queries_per_chunk = 8192
    _takes_ties = True

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int | None = None,
        *,
        n_jobs: int | None = None,
        random_state: Seed = None,
        ties: str = "unknown",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.ties = ties

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        estimator = LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator
        if self.estimator is None:
            X = tamed(X)
        size = 0 if self.n_estimators is None else check_count(self.n_estimators, "n_estimators")
        if not size and not hasattr(estimator, "predict_proba"):
            raise ValueError("estimator has no predict_proba; set n_estimators to use its votes.")
        i, j = np.triu_indices(targets.m, 1)
        rng, possible = generator(self.random_state), 3 if self.ties == "equal" else 2

        def observed(pairs: slice) -> tuple[Array, Array, Array]:
            """The (pairs, n) outcomes, -1 if unknown, their frequencies, and which occur."""
            signs, drawn = (read(i[pairs], j[pairs]).T for read in (targets.signs, targets.drawn))
            outcomes = np.where(drawn, _TIE, np.where(signs, signs > 0, -1)).astype(np.int8, "C")
            totals = np.column_stack([(outcomes == k) @ weights for k in range(possible)])
            frequencies = (totals + 1 / possible) / (totals.sum(axis=1, keepdims=True) + 1)
            return outcomes, frequencies, totals > 0

        self._pairs: Regressions | list[_Pair]
        if self.estimator is None and not size and X.shape[1] <= MOST_FEATURES:
            problem = Problem(densified(X), weights)

            def fit_pairs(pairs: slice) -> tuple[Array, Array, Array]:
                outcomes, frequencies, seen = observed(pairs)
                return frequencies, seen, problem.solve(outcomes, seen)

            with serial_blas():
                parts = thread_map(
                    fit_pairs, chunks(len(i), len(targets) * X.shape[1]), self.n_jobs
                )
            self._pairs = Regressions(*map(np.concatenate, zip(*parts, strict=True)))
            return
        streams = rng.spawn(len(i))

        def fit_pair(pair: int) -> _Pair:
            every, frequencies, occurs = (own[0] for own in observed(slice(pair, pair + 1)))
            rows, rng = np.flatnonzero(every >= 0), streams[pair]
            outcomes, mass = every[rows].astype(int), weights[rows]
            if len(seen := np.flatnonzero(occurs)) < 2:
                return _Pair(frequencies, seen, None)
            if size:
                copies = [bootstrap(estimator, X[rows], outcomes, mass, rng) for _ in range(size)]
                return _Pair(frequencies, seen, copies)
            fitted = fit_clone(seeded(estimator, draw_seed(rng)), X[rows], outcomes, mass)
            return _Pair(frequencies, seen, fitted)

        with serial_blas():
            self._pairs = thread_map(fit_pair, range(len(i)), self.n_jobs)

    def _predict_block(self, X: Features) -> Array:
        with serial_blas():
            if isinstance(self._pairs, Regressions):
                chances = self._pairs.chances(X)
            else:
                chances = np.stack([pair.chances(X) for pair in self._pairs], axis=1)
        second, first = chances[..., 0], chances[..., 1]
        return from_pairs(first, len(self._labels), second if self._ties == "equal" else None)

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {"estimator": write_classifier(self.estimator)}
        if isinstance(self._pairs, Regressions):
            return fields | self._pairs._asdict() | {"voters": 0, "at_once": True}
        models = [pair.model for pair in self._pairs if pair.model is not None]
        voters = len(models[0]) if models and isinstance(models[0], list) else 0
        scores = [as_linear(each) for model in models for each in (model if voters else [model])]
        outcomes = np.arange(len(self._pairs[0].frequencies))
        return fields | {
            "frequencies": np.array([pair.frequencies for pair in self._pairs]),
            "seen": np.array([np.isin(outcomes, pair.seen) for pair in self._pairs]),
            "voters": voters,
            "scores": np.vstack([np.empty((0, self.n_features_in_ + 1)), *scores]),
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, estimator=read_classifier(record))
        shape = math.comb(len(ranker._labels), 2), 3 if ranker.ties == "equal" else 2
        frequencies, seen = record.array("frequencies", shape, 0, 1), record.flags("seen", shape)
        # The format fixes how many scores a pair has, by the number of its outcomes that occurred.
        voters, sizes = record.count("voters", 0), np.array([0, 0, 1, 3])[seen.sum(axis=1)]
        scores = record.array(
            "scores", (int(sizes.sum()) * max(voters, 1), ranker.n_features_in_ + 1)
        )
        # The two ways to compute the same scores differ in their last digit.
        if record.has("at_once") and record.flag("at_once") and not voters:
            ranker._pairs = Regressions(frequencies, seen, scores)
            return ranker
        ranker._pairs, at = [], 0
        for shares, own, size in zip(
            frequencies, map(np.flatnonzero, seen), sizes.tolist(), strict=True
        ):
            models = []
            for _ in range(max(voters, 1) if size else 0):
                models.append(
                    Linear(scores[at : at + size, :-1].copy(), scores[at : at + size, -1], own)
                )
                at += size
            ranker._pairs.append(
                _Pair(shares, own, (models if voters else models[0]) if size else None)
            )
        return ranker
