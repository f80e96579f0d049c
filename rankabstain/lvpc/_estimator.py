"""The parameters and the prediction that LVPC's classifier and ranker share."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from rankabstain._estimators.base import Estimator
from rankabstain._estimators.classifiers import write_classifier
from rankabstain._estimators.door import check_columns, new_rows, warn_of_new_rows
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed
from rankabstain._runtime.kernels import chunks
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Array, Features, Labels, Seed, Table
from rankabstain.lvpc._ensemble import PairEnsembles


class LVPC(Estimator):
    """An estimator with an ensemble for each pair of labels. Its subclasses fit those."""

    _ensembles: PairEnsembles
    _labels: Labels
    n_features_in_: int
    # Each pair costs a chunk some time in Python, so chunks are larger than usual.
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
        """The structure of a chunk of checked rows."""
        return self._ensembles.structure(X, self._labels)

    def _matrix_and_chunks(self, X: Table | CheckedTable) -> tuple[Features, list[slice]]:
        """The X of a prediction as checked numbers, and the chunks of its rows."""
        check_is_fitted(self)
        table = new_rows(self, X)
        check_columns(self, table, reset=False)
        matrix = table.matrix()
        warn_of_new_rows(self, table)
        return matrix, chunks(matrix.shape[0], len(self._labels) ** 2, self._queries_per_chunk)

    def _preference(self, X: Table | CheckedTable, name: str) -> Computed:
        """The "weak" or the "strict" preference, which is computed a chunk at a time."""
        matrix, slices = self._matrix_and_chunks(X)

        def compute(rows: slice) -> Array:
            return getattr(self._structure(matrix[rows]), name)

        return Computed(compute, slices, self._labels)

    def predict_structure(self, X: Table) -> PreferenceStructure:
        """Weak and strict preference, conflict and ignorance, each of shape (n, m, m).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        weak = self._preference(X, "weak")._dense(self.n_jobs)
        return PreferenceStructure(weak, self._labels, self._ensembles.decomposition)

    def _export_ensembles(self) -> Fields:
        """The saved fields that the classifier and the ranker share."""
        fields = {"estimator": write_classifier(self.estimator)}
        return fields | self._ensembles.export(self.n_features_in_)

    def _restore_ensembles(self, record: Record) -> None:
        """Read the ensembles, once the labels and the features are restored."""
        self._ensembles = PairEnsembles.restore(record, len(self._labels), self.n_features_in_)
