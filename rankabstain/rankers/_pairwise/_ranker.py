"""Ranking by a classifier for each pair of labels."""

import math
from typing import Any, Self

from sklearn.linear_model import LogisticRegression

from rankabstain._data.tables import densified
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, generator
from rankabstain._estimators.classifiers import read_classifier, write_classifier
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.ranges import tamed
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Features, Seed
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._pairwise._classifiers import Classifiers
from rankabstain.rankers._pairwise._logistic import MOST_FEATURES, Regressions
from rankabstain.rankers._pairwise._outcomes import (
    FIRST_WINS,
    SECOND_WINS,
    PairOutcomes,
    count_scores,
)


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
    Artificial Intelligence, 2008.

    Examples
    --------
    >>> ranker = PairwiseRanker().fit([[0], [1], [4], [5]], [[1, 2], [1, 2], [2, 1], [2, 1]])
    >>> ranker.predict([[0], [5]]).tolist()
    [[1, 2], [2, 1]]
    """

    # Each call to a classifier has a fixed cost, and there are many classifiers.
    _queries_per_chunk = 8192
    _takes_ties = True
    _pairs: Regressions | Classifiers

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
        estimator = self.estimator
        if estimator is None:
            estimator = LogisticRegression(max_iter=1000)
            X = tamed(X)
        voters = 0
        if self.n_estimators is not None:
            voters = check_count(self.n_estimators, "n_estimators")
        elif not hasattr(estimator, "predict_proba"):
            raise ValueError("estimator has no predict_proba; set n_estimators to use its votes.")
        rng = generator(self.random_state)

        training = PairOutcomes(targets, weights, self._ties)
        with serial_blas():
            if self.estimator is None and not voters and X.shape[1] <= MOST_FEATURES:
                self._pairs = Regressions.fit(densified(X), training, self.n_jobs)
            else:
                self._pairs = Classifiers.fit(estimator, voters, X, training, rng, self.n_jobs)

    def _predict_block(self, X: Features) -> Array:
        with serial_blas():
            chances = self._pairs.chances(X)
        m = len(self._labels)
        if self._ties.are_outcomes:
            return from_pairs(chances[..., FIRST_WINS], m, chances[..., SECOND_WINS])
        return from_pairs(chances[..., FIRST_WINS], m)

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {"estimator": write_classifier(self.estimator)}
        return fields | self._pairs.export()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, estimator=read_classifier(record))
        shape = (math.comb(len(ranker._labels), 2), ranker._ties.outcomes)
        ranker._pairs = _restore_pairs(record, shape, ranker.n_features_in_)
        return ranker


def _restore_pairs(
    record: Record, shape: tuple[int, int], n_features: int
) -> Regressions | Classifiers:
    """Either kind of classifiers, which save the same fields. `shape` is (pairs, outcomes)."""
    frequencies = record.array("frequencies", shape, 0, 1)
    seen = record.flags("seen", shape)
    voters = record.count("voters", 0)
    n_scores = int(count_scores(seen).sum()) * max(voters, 1)
    scores = record.array("scores", (n_scores, n_features + 1))
    # `Classifiers` could use these scores too, but would round the last digit differently.
    if record.has("at_once") and record.flag("at_once") and not voters:
        return Regressions(frequencies, seen, scores)
    return Classifiers.of_scores(frequencies, seen, scores, voters)
