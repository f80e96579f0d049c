"""scikit-learn's classifiers of one pair of labels: fitted to resamples, and saved."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.svm import LinearSVC

from rankabstain._data.validation import draw_seed
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.saving import build, settings
from rankabstain._record import Fields, Record, refusal
from rankabstain._types import Array, Features

# What a saved file calls each classifier. A few arrays describe all that these predict.
_CLASSIFIERS = {
    "logistic_regression": LogisticRegression,
    "linear_svc": LinearSVC,
    "perceptron": Perceptron,
    "ridge": RidgeClassifier,
}


class Linear(NamedTuple):
    """A classifier from a saved file, which has the attributes of one of scikit-learn's.

    It has a score for each class or, if there are only two classes, one for the second.
    """

    coef_: Array
    intercept_: Array
    classes_: Array

    def _scores(self, X: Features) -> Array:
        return X @ self.coef_.T + self.intercept_

    def predict(self, X: Features) -> Array:
        """(n,): the likeliest class."""
        scores = self._scores(X)
        if len(self.coef_) > 1:
            return self.classes_[scores.argmax(axis=1)]
        return self.classes_[np.where(scores[:, 0] > 0, 1, 0)]

    def predict_proba(self, X: Features) -> Array:
        """(n, classes): the chances, if the scores are those of a logistic regression."""
        scores = self._scores(X)
        if len(self.coef_) > 1:
            return softmax(scores, axis=1)
        second = expit(scores)
        return np.hstack([1 - second, second])


def _refusal(model: Any) -> ValueError:
    """The error for a classifier that cannot be saved."""
    names = ", ".join(kind.__name__ for kind in _CLASSIFIERS.values())
    return refusal(model, f"Of the classifiers of pairs, these have one: {names}.")


def as_linear(model: Any) -> Array:
    """(scores, d + 1): a fitted classifier's slopes, and its offsets as the last column."""
    if type(model) not in (Linear, *_CLASSIFIERS.values()):
        raise _refusal(model)
    slopes = np.atleast_2d(model.coef_)
    offsets = np.broadcast_to(model.intercept_, len(slopes))
    return np.column_stack([slopes, offsets])


def write_classifier(estimator: Any) -> Fields | None:
    """The saved form of a ranker's argument `estimator`, which is not fitted."""
    if estimator is None:
        return None
    for kind, classifier_class in _CLASSIFIERS.items():
        if type(estimator) is classifier_class:
            return {"kind": kind, "settings": settings(estimator)}
    raise _refusal(estimator)


def read_classifier(record: Record) -> Any:
    """The argument `estimator` of the ranker that this record describes."""
    if not record.has("estimator"):
        return None
    classifier = record.record("estimator")
    kind = classifier.choice("kind", _CLASSIFIERS)
    return build(_CLASSIFIERS[kind], classifier)


def bootstrap(
    estimator: Any, X: Features, outcomes: Array, weights: Array, rng: np.random.Generator
) -> Any:
    """A classifier fitted to a resample.

    At least two `outcomes` must occur. Each is resampled by itself, so that a rare one is never
    lost.
    """
    drawn = []
    for outcome in np.unique(outcomes):
        candidates = np.flatnonzero(outcomes == outcome)
        outcome_weight = weights[candidates].sum()
        size = max(1, round(len(outcomes) * outcome_weight / weights.sum()))
        drawn.append(rng.choice(candidates, size, p=weights[candidates] / outcome_weight))
    rows = np.concatenate(drawn)
    classifier = seeded(estimator, draw_seed(rng))
    return fit_clone(classifier, X[rows], outcomes[rows].astype(int), None)
