"""LVPC's reject option."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.targets import Ranks
from rankabstain._data.validation import (
    check_choice,
    check_labels,
    check_number,
    check_same_rows,
    check_weights,
    draw_seed,
    fill_mask,
    generator,
    warn_if_reordered,
)
from rankabstain._estimators.base import Estimator
from rankabstain._estimators.door import (
    all_or_nothing,
    new_rows,
    training_ranges,
    training_table,
    warn_of_new_rows,
)
from rankabstain._estimators.folds import split, unit_codes
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build, header, with_features
from rankabstain._estimators.unwrap import final_step, unwrap
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.scoring import ratio
from rankabstain._runtime.progress import steps
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.lvpc._classifier import LVPCClassifier

# The measures of doubt that the argument `by` may name.
_DOUBTS = ("both", "conflict", "ignorance")


class RejectingClassifier(ClassifierMixin, Estimator):
    """Classify only where LVPC is sure enough to reach a target accuracy.

    The level is the highest at which the accepted held-out rows reach the target. That is an
    estimate, not a guarantee.

    Parameters
    ----------
    classifier : LVPCClassifier, or a Pipeline that ends in one, optional
        Cross-validated, and then fitted to all rows. With a `FrozenEstimator`, the rows given to
        `fit` are the held-out ones.
    target_accuracy : float
        The share of the accepted rows that should be classified correctly.
    by : {"both", "conflict", "ignorance"}
        The measure of doubt; "both" is their sum.
    cv : int
        The number of folds.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    classifier_ : the fitted classifier
    level_ : float
        Rows with more doubt are rejected; -inf if the target is out of reach.
    rejection_rate_ : float
        On the held-out rows.

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = np.where(X[:, 0] + 0.3 * (-1) ** np.arange(40) > 0, "high", "low")
    >>> clf = RejectingClassifier(target_accuracy=0.99, random_state=0).fit(X, y)
    >>> clf.predict([[-1], [0], [1]]).tolist()
    ['low', None, 'high']
    """

    def __init__(
        self,
        classifier: Any = None,
        target_accuracy: float = 0.95,
        by: str = "both",
        *,
        cv: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.classifier = classifier
        self.target_accuracy = target_accuracy
        self.by = by
        self.cv = cv
        self.random_state = random_state

    def _decide(self, fitted: Any, table: CheckedTable) -> tuple[Array, Array]:
        """Each row's best class by a fitted classifier or Pipeline, and the doubt about it."""
        classifier, prepared = unwrap(fitted, table)
        if not isinstance(classifier, LVPCClassifier):
            raise ValueError(
                f"classifier must be an LVPCClassifier, got {type(classifier).__name__}."
            )
        best, conflict, ignorance = classifier._decide(prepared)
        if self._by == "conflict":
            return best, conflict
        if self._by == "ignorance":
            return best, ignorance
        return best, conflict + ignorance

    @all_or_nothing
    def fit(
        self, X: Table, y: Column, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the classifier and choose the level.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        y : array of shape (n,)
            The classes to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are held out together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        target = check_number(self.target_accuracy, "target_accuracy", 0, 1)
        self._by = check_choice(self.by, "by", _DOUBTS)
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight, groups=groups)
        y = np.asarray(fill_mask(y)).ravel()
        rng = generator(self.random_state)
        table = training_table(X)
        check_same_rows(X=len(table), y=len(y))
        sample = Sample.check(table, _as_rankings(y), sample_weight, groups)
        frozen = isinstance(self.classifier, FrozenEstimator)
        self._ranges = None
        # A frozen classifier has the ranges of the rows that it learnt from.
        if not frozen:
            self._ranges = training_ranges(table, sample.weights)
        copies = sample.copies()
        sample = sample.without(copies)
        y = y[copies.kept]

        if frozen:
            fitted = self.classifier
            predicted, doubt = self._decide(fitted, sample.table)
        else:
            classifier = self.classifier
            if classifier is None:
                classifier = LVPCClassifier()
            classifier = seeded(classifier, draw_seed(rng))
            fitted = fit_clone(classifier, sample.table, y, sample.weights)
            predicted, doubt = self._cross_validate(classifier, sample, y, rng)

        self.level_ = _highest_level(doubt, predicted == y, sample.weights, target)
        self.rejection_rate_ = float(np.mean(doubt > self.level_))
        self._columns = table.names
        self.classifier_ = fitted
        self.classes_ = fitted.classes_
        return self

    def _cross_validate(
        self, classifier: Any, sample: Sample, y: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """`_decide` for every row, by a copy of the classifier that was fitted without it."""
        units = unit_codes(sample.groups, len(y))
        if not units.any():
            raise ValueError("groups has only one group, so no rows can be held out.")
        predicted = y.copy()
        doubt = np.zeros(len(y))
        for train, test in steps(split(units, self.cv, rng), "folds"):
            if len(np.unique(y[train])) == 1:
                # No classifier can be fitted to one class, which is then predicted without doubt.
                predicted[test] = y[train[0]]
                continue
            table = sample.table.take(train)
            fitted = fit_clone(classifier, table, y[train], sample.weights[train])
            predicted[test], doubt[test] = self._decide(fitted, sample.table.take(test))
        return predicted, doubt

    def predict(self, X: Table) -> np.ma.MaskedArray:
        """Classes of shape (n,), as a masked array whose ``mask`` marks the rejected rows.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        check_is_fitted(self)
        table = new_rows(self, X)
        best, doubt = self._decide(self.classifier_, table)
        warn_of_new_rows(self, table)
        return np.ma.MaskedArray(best, doubt > self.level_)

    def score(self, X: Table, y: Column, sample_weight: Column | None = None) -> float:
        """Accuracy on the rows that are not rejected; NaN if there are none.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        y : array of shape (n,)
            The true classes.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        """
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        y = np.asarray(y).ravel()
        check_same_rows(X=len(predicted), y=len(y))
        is_rejected = np.ma.getmaskarray(predicted)
        weights = np.where(is_rejected, 0, check_weights(sample_weight, len(y)))
        return ratio(weights[predicted.data == y].sum(), weights.sum())

    def __export__(self) -> Fields:
        return header(self) | {
            "classifier": self.classifier_,
            "by": self._by,
            # The level may be infinite, which an array can hold and JSON cannot.
            "level": np.array(self.level_),
            "rejection_rate": self.rejection_rate_,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        inner = record.record("classifier").part(LVPCClassifier)
        by = record.choice("by", _DOUBTS)
        model = build(cls, record, classifier=clone(inner), by=by)
        model._by = by
        model.classifier_ = inner
        model.classes_ = final_step(inner).classes_
        model.level_ = float(record.array("level", (), -np.inf, np.inf))
        model.rejection_rate_ = record.number("rejection_rate", 0, 1)
        return with_features(model, record, counted=False)


def _highest_level(doubt: Array, is_right: Array, weights: Array, target: float) -> float:
    """The most doubt that may be accepted, so that the accepted rows reach the target accuracy."""
    levels, level_of_row = np.unique(doubt, return_inverse=True)
    # For each level, the weight of the rows that have no more doubt.
    accepted = np.bincount(level_of_row, weights).cumsum()
    right = np.bincount(level_of_row, weights * is_right).cumsum()
    reached = (right >= target * accepted) & (accepted > 0)
    if not reached.any():
        warnings.warn(
            f"No level reaches target_accuracy={target} on held-out rows; all are rejected.",
            stacklevel=4,
        )
        return -np.inf
    if reached[-1]:
        # No held-out row had to be rejected, so no new one is.
        return np.inf
    return float(levels[reached].max())


def _as_rankings(y: Array) -> Ranks:
    """Rankings with each row's class first and all others tied, so that copies can be found."""
    codes, classes = pd.factorize(y, use_na_sentinel=False)
    others = codes[:, None] != np.arange(len(classes))
    return Ranks(others.astype(float), check_labels(None, len(classes)))
