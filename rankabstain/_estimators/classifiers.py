"""The linear classifiers of pairs that can be saved inside a ranker."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.svm import LinearSVC

from rankabstain._estimators.saving import build, settings
from rankabstain._record import Fields, Record, refusal
from rankabstain._types import Array, Features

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
