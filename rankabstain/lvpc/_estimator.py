"""The parameters and the prediction that LVPC's classifier and ranker share."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from rankabstain._estimators.base import Estimator
from rankabstain._estimators.door import (
    check_columns,
    new_rows,
    warn_of_new_rows,
)
from rankabstain._relations.batches import Computed
from rankabstain._runtime.kernels import chunks
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Features, Labels, Seed, Table
from rankabstain.lvpc._ensemble import PairEnsembles


class LVPC(Estimator):
    _ensembles: PairEnsembles
    _labels: Labels
    _queries_per_chunk = 2048

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        alpha: float = 0.1,
        decomposition: str = "interval",
        *,
        diagonal: float = 1.0,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.alpha = alpha
        self.decomposition = decomposition
        self.diagonal = diagonal
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def n_iter_(self) -> int:
        """The most passes that a perceptron made over its rows."""
        return self._ensembles.passes

    def _structure(self, X: Features) -> PreferenceStructure:
        return self._ensembles.structure(X, self._labels)

    def _checked(self, X: Table) -> tuple[Features, list[slice]]:
        check_is_fitted(self)
        table = new_rows(self, X)
        check_columns(self, table, reset=False)
        X = table.matrix()
        warn_of_new_rows(self, table)
        return X, chunks(X.shape[0], len(self._labels) ** 2, self._queries_per_chunk)

    def _part(self, X: Table, name: str) -> Computed:
        X, parts = self._checked(X)
        return Computed(lambda rows: getattr(self._structure(X[rows]), name), parts, self._labels)

    def predict_structure(self, X: Table) -> PreferenceStructure:
        """Weak and strict preference, conflict and ignorance, each of shape (n, m, m).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        weak = self._part(X, "weak")._dense(self.n_jobs)
        return PreferenceStructure(weak, self._labels, self._ensembles.decomposition)
