"""LVPC for rankings."""

from typing import Any, Self

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._estimators.classifiers import read_classifier
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Features
from rankabstain.lvpc._ensemble import PairEnsembles
from rankabstain.lvpc._estimator import LVPC
from rankabstain.rankers import Ranker


class LVPCRanker(LVPC, Ranker):
    """A ranker that can say whether it leaves a pair open from conflict or from ignorance.

    Its relation is the strict preference, which is not reciprocal. So thresholds below 1/2 are
    meaningful.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Fitted to bootstrap samples of each pair. By default, Platt-scaled perceptrons.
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

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Examples
    --------
    >>> X, Y = [[-1], [-0.5], [0.5], [1]], [[1, 2], [1, 2], [2, 1], [2, 1]]
    >>> structure = LVPCRanker(random_state=0).fit(X, Y).predict_structure([[0]])
    >>> list(structure[0].to_networkx(threshold=0.8).graph["open"].edges)
    [(0, 1)]
    """

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        def signs(i: int, j: int) -> Array:
            return targets.signs(np.array([i]), np.array([j]))[:, 0]

        self._ensembles = PairEnsembles.fit(X, signs, weights, targets.m, self)

    def _predict_block(self, X: Features) -> Array:
        return self._structure(X).strict

    def __export__(self) -> Fields:
        return ranker_header(self) | self._export_ensembles()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, estimator=read_classifier(record))
        ranker._restore_ensembles(record)
        return ranker
