"""LVPC for rankings."""

from typing import Any

import numpy as np

from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Table
from rankabstain.lvpc._ensemble import PairEnsembles
from rankabstain.lvpc._estimator import LVPC
from rankabstain.rankers import Ranker


class LVPCRanker(LVPC, Ranker):
    """A ranker that can say whether it leaves a pair open from conflict or from ignorance.

    It takes the parameters of `LVPCClassifier`. Its relation is the strict preference, which is not
    reciprocal, so thresholds below 1/2 are meaningful.

    Examples
    --------
    >>> X, Y = [[-1], [-0.5], [0.5], [1]], [[1, 2], [1, 2], [2, 1], [2, 1]]
    >>> structure = LVPCRanker(random_state=0).fit(X, Y).predict_structure([[0]])
    >>> list(structure[0].to_networkx(threshold=0.8).graph["open"].edges)
    [(0, 1)]
    """

    def _fit(self, X: Table, targets: Targets, weights: Array, **more: Any) -> None:
        def signs(i: int, j: int) -> Array:
            return targets.signs(np.array([i]), np.array([j]))[:, 0]

        self._ensembles = PairEnsembles(X, signs, weights, targets.m, self)

    def _predict_block(self, X: Table) -> Array:
        return self._structure(X).strict
