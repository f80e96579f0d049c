"""LVPC for classes."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rankabstain import thresholding
from rankabstain._data.validation import (
    check_labels,
    check_number,
    check_same_rows,
    check_weights,
    fill_mask,
    require,
    warn_if_reordered,
)
from rankabstain._estimators.classifiers import read_classifier
from rankabstain._estimators.door import (
    all_or_nothing,
    check_columns,
    training_ranges,
    training_table,
)
from rankabstain._estimators.saving import build, header, with_features
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record, names
from rankabstain._relations.batches import Relations
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Column, Table
from rankabstain.lvpc._ensemble import PairEnsembles
from rankabstain.lvpc._estimator import LVPC
from rankabstain.orders import PartialOrders

# The types that `classes_` may have in a saved file.
_CLASS_TYPES = (
    *("str", "object", "bool", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)


class LVPCClassifier(ClassifierMixin, LVPC):
    """A classifier that tells conflict between classes from ignorance of them.

    Each pair of classes gets an ensemble. The spread of its scores is the ignorance, and their
    nearness to 1/2 the conflict. Scale the features to about [-1, 1] first.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Fitted to bootstrap samples. By default, Platt-scaled perceptrons that each see the rows
        in their own order.
    n_estimators : int
        Members for each pair.
    alpha : float
        The quantile of the members' scores that is the weak preference, from 0 to 1/2.
    decomposition : {"interval", "product"}
        See `PreferenceStructure`.
    diagonal : float
        The perceptrons' additive diagonal constant, which makes any data separable.
    max_iter : int
        The most passes that a perceptron makes over its rows.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    classes_ : ndarray of shape (m,)

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Examples
    --------
    >>> clf = LVPCClassifier(random_state=0).fit([[-1], [-0.5], [0.5], [1]], ["a", "a", "b", "b"])
    >>> clf.predict([[0.9]]).tolist(), int(clf.conflict([[-1], [0], [1]]).argmax())
    (['b'], 1)
    """

    _columns: list[Hashable] | None

    @all_or_nothing
    def fit(self, X: Table, y: Column, sample_weight: Column | None = None) -> Self:
        """Learn from features and classes.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        y : array of shape (n,)
            The classes to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        """
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        table = training_table(X)
        check_columns(self, table, reset=True)
        matrix = table.matrix()
        y = _check_classes(y)
        check_same_rows(X=matrix.shape[0], y=len(y))
        weights = check_weights(sample_weight, len(y))
        self._ranges = training_ranges(table, weights)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes[0]!r}; at least two are needed.")

        def signs(i: int, j: int) -> Array:
            return np.select([codes == i, codes == j], [1, -1], 0)

        self._ensembles = PairEnsembles.fit(matrix, signs, weights, len(classes), self)
        self._labels = check_labels(classes, len(classes))
        self.classes_ = classes
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _decide(self, X: Table | CheckedTable) -> tuple[Array, Array, Array]:
        """The best class, and its conflict and ignorance against the second best; each (n,)."""
        matrix, slices = self._matrix_and_chunks(X)

        def decide(chunk: slice) -> tuple[Array, Array, Array]:
            structure = self._structure(matrix[chunk])
            best_first = np.argsort(-structure.strict.sum(axis=2), axis=1, kind="stable")
            best = best_first[:, 0]
            second = best_first[:, 1]
            rows = np.arange(len(best))
            conflict = structure.conflict[rows, best, second]
            ignorance = structure.ignorance[rows, best, second]
            return self.classes_[best], conflict, ignorance

        decisions = thread_map(decide, slices, self.n_jobs)
        classes, conflicts, ignorances = zip(*decisions, strict=True)
        return np.concatenate(classes), np.concatenate(conflicts), np.concatenate(ignorances)

    def predict(self, X: Table) -> Array:
        """The class with the greatest sum of strict preferences, of shape (n,).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._decide(X)[0]

    def score(self, X: Table, y: Column, sample_weight: Column | None = None) -> float:
        """The accuracy of `predict`.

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
        return super().score(X, y, sample_weight)

    def conflict(self, X: Table) -> Array:
        """Conflict between the best and the second best class, of shape (n,).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._decide(X)[1]

    def ignorance(self, X: Table) -> Array:
        """Ignorance between the best and the second best class, of shape (n,).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._decide(X)[2]

    def _relations(self, X: Table | CheckedTable) -> Relations:
        return self._preference(X, "strict")

    def predict_pairwise(self, X: Table) -> Array:
        """The strict preference between classes, of shape (n, m, m).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._relations(X)._dense(self.n_jobs)

    def predict_order(
        self, X: Table, threshold: float = 0.8, keep_values: bool = True
    ) -> PartialOrders:
        """A partial order of the classes for each row, from their strict preferences.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        threshold : float
            A comparison is asserted if its value exceeds this.
        keep_values : bool
            Keep the values, which graphs show on their edges. With False, the float (n, m, m) array
            is never held.
        """
        threshold = check_number(threshold, "threshold", 0, 1)
        relations = self._relations(X)
        return thresholding.threshold(relations, threshold, None, keep_values, n_jobs=self.n_jobs)

    def predict_set(self, X: Table, threshold: float = 0.5) -> Array:
        """Boolean (n, m): the plausible classes, which nothing precedes in `predict_order`.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        threshold : float
            A comparison is asserted if its value exceeds this.
        """
        return self.predict_order(X, threshold, keep_values=False).maximal()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __export__(self) -> Fields:
        fields = header(self)
        fields["classes"] = names(self.classes_)
        fields["class_type"] = self.classes_.dtype.name
        if self.classes_.dtype.kind == "U":
            # numpy's own name for text includes its length.
            fields["class_type"] = "str"
        return fields | self._export_ensembles()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        model = build(cls, record, estimator=read_classifier(record))
        with_features(model, record)
        classes = record.names("classes")
        record.require(len(classes) > 1, "classes", "hold two or more")
        model._labels = check_labels(classes, len(classes), f"{record.where}.classes")
        class_type = record.choice("class_type", _CLASS_TYPES)
        try:
            model.classes_ = np.fromiter(classes, object).astype(class_type)
        except (TypeError, OverflowError):
            record.require(False, "classes", "be of their class_type")
        model._restore_ensembles(record)
        return model


def _check_classes(y: Column | None) -> Array:
    """The argument y as an array of shape (n,), with a class in every row."""
    if y is None:
        raise ValueError("LVPCClassifier requires y to be passed, but the target y is None.")
    classes = column_or_1d(fill_mask(y), warn=True)
    is_class = ~pd.isna(classes) & (classes.astype(object) != np.inf)
    require(is_class, classes, "y", "a class, not NaN or inf")
    check_classification_targets(classes)
    return classes
