"""The pairwise ranker, and the linear classifiers that can be saved inside a ranker."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.svm import LinearSVC

from rankabstain._estimators.saving import build, build_ranker, ranker_header, settings
from rankabstain._record import Fields, Record, refusal
from rankabstain._types import Array, Features
from rankabstain.rankers import PairwiseRanker, _Pair, _Regressions
from rankabstain.storage._kinds import reads, writes

_CLASSIFIERS = {
    "logistic_regression": LogisticRegression,
    "linear_svc": LinearSVC,
    "perceptron": Perceptron,
    "ridge": RidgeClassifier,
}


class Linear(NamedTuple):
    """A classifier with a score for each class, or with one for the second of two classes."""

    coef_: Array
    intercept_: Array
    classes_: Array

    def _scores(self, X: Features) -> Array:
        return X @ self.coef_.T + self.intercept_

    def predict(self, X: Features) -> Array:
        scores = self._scores(X)
        return self.classes_[
            scores.argmax(axis=1) if len(self.coef_) > 1 else 1 * (scores[:, 0] > 0)
        ]

    def predict_proba(self, X: Features) -> Array:
        if len(self.coef_) > 1:
            return softmax(self._scores(X), axis=1)
        return np.hstack([1 - (second := expit(self._scores(X))), second])


def _refusal(model: Any) -> ValueError:
    names = ", ".join(kind.__name__ for kind in _CLASSIFIERS.values())
    return refusal(model, f"Of the classifiers of pairs, these have one: {names}.")


def as_linear(model: Any) -> Array:
    """(scores, d + 1): a fitted classifier's slopes, and its offsets as the last column."""
    if type(model) not in (Linear, *_CLASSIFIERS.values()):
        raise _refusal(model)
    slopes = np.atleast_2d(model.coef_)
    return np.column_stack([slopes, np.broadcast_to(model.intercept_, len(slopes))])


def write_classifier(estimator: Any) -> Fields | None:
    """A ranker's argument `estimator`, which is not fitted."""
    for kind, known in _CLASSIFIERS.items():
        if type(estimator) is known:
            return {"kind": kind, "settings": settings(estimator)}
    if estimator is not None:
        raise _refusal(estimator)
    return None


def read_classifier(record: Record) -> Any:
    if not record.has("estimator"):
        return None
    own = record.record("estimator")
    return build(_CLASSIFIERS[own.choice("kind", _CLASSIFIERS)], own)


@writes("pairwise", PairwiseRanker)
def _write(ranker: PairwiseRanker) -> Fields:
    fields = ranker_header(ranker) | {"estimator": write_classifier(ranker.estimator)}
    if isinstance(ranker._pairs, _Regressions):
        return fields | ranker._pairs._asdict() | {"voters": 0, "at_once": True}
    models = [pair.model for pair in ranker._pairs if pair.model is not None]
    voters = len(models[0]) if models and isinstance(models[0], list) else 0
    scores = [as_linear(each) for model in models for each in (model if voters else [model])]
    outcomes = np.arange(len(ranker._pairs[0].frequencies))
    return fields | {
        "frequencies": np.array([pair.frequencies for pair in ranker._pairs]),
        "seen": np.array([np.isin(outcomes, pair.seen) for pair in ranker._pairs]),
        "voters": voters,
        "scores": np.vstack([np.empty((0, ranker.n_features_in_ + 1)), *scores]),
    }


@reads("pairwise")
def _read(record: Record) -> PairwiseRanker:
    ranker = build_ranker(PairwiseRanker, record, estimator=read_classifier(record))
    shape = math.comb(len(ranker._labels), 2), 3 if ranker.ties == "equal" else 2
    frequencies, seen = record.array("frequencies", shape, 0, 1), record.flags("seen", shape)
    # The format fixes how many scores a pair has, by the number of its outcomes that occurred.
    voters, sizes = record.count("voters", 0), np.array([0, 0, 1, 3])[seen.sum(axis=1)]
    scores = record.array("scores", (int(sizes.sum()) * max(voters, 1), ranker.n_features_in_ + 1))
    # The two ways to compute the same scores differ in their last digit.
    if record.has("at_once") and record.flag("at_once") and not voters:
        ranker._pairs = _Regressions(frequencies, seen, scores)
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
