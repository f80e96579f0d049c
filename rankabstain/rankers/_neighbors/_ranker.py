"""A model fitted to each query's nearest neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from rankabstain._data.tables import count_rows
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice, check_count, check_number
from rankabstain._estimators.base import if_distribution
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._permutations import DistanceFunction, name_of
from rankabstain._record import Fields, Record, whole
from rankabstain._relations.batches import Computed, Relations
from rankabstain._relations.scoring import squared_error
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features, Table
from rankabstain.distributions import Distribution
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._local import local_model
from rankabstain.rankers._neighbors._search import WEIGHTS, Index, distinct_rows
from rankabstain.rankers._saved_votes import WIDEST, read_votes, write_votes
from rankabstain.rankers._tuning import descend, rows_to_score

_SIZES = (2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300)
_PRIOR_FACTORS = (1 / 81, 1 / 27, 1 / 9, 1 / 3, 1, 3, 9, 27, 81, 243)
# Leave-one-out scores fewer rows where repeated points make every neighbourhood huge.
_VOTES_CAST = 1_300_000
# The relations of the distinct queries are held whole only up to this size.
_MOST_KEPT_CELLS = 2**22


class KNeighborsRanker(Ranker):
    """Fit a model to the rankings of each query's nearest neighbours.

    Distances depend on the features' scale, so standardise them first.

    Parameters
    ----------
    n_neighbors : int or "auto"
        "auto" chooses it by leave-one-out. Rows as far as the last neighbour share its weight.
    model : {"plackett_luce", "mallows", "vote"}
        "vote" is each pair's smoothed share of the weight, and has no distribution.
    distance : str or function
        The Mallows model's distance between rankings.
    weights : {"dudani", "distance", "uniform"}
        Dudani's fall linearly from 1 at the nearest to 0 at the last. "distance" is the inverse
        distance, relative to the nearest.
    n_jobs : int, optional
        Threads; -1 uses every core.
    prior : float, optional
        How strongly each fit is drawn to the fit of all rows. By default it is chosen along with
        "auto", and otherwise is 0.1 for Plackett-Luce and 0.5 for the others.
    metric, metric_params
        Between features, as in scikit-learn's `NearestNeighbors`.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too.

    Attributes
    ----------
    n_neighbors_ : int
    prior_ : float
    labels_ : ndarray of shape (m,)

    References
    ----------
    Cheng, Hühn and Hüllermeier, "Decision tree and instance-based learning for label ranking",
    2009.

    Cheng, Dembczyński and Hüllermeier, "Label ranking methods based on the Plackett-Luce model",
    2010.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> print(KNeighborsRanker().fit(X, Y).predict_order(X[:1], threshold=0.9)[0])
    setosa > versicolor > virginica
    """

    _holds_rows_out = True
    _takes_ties = True

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        model: str = "plackett_luce",
        distance: str | DistanceFunction = "kendall",
        weights: str = "dudani",
        n_jobs: int | None = None,
        *,
        prior: float | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        ties: str = "unknown",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.model = model
        self.distance = distance
        self.weights = weights
        self.n_jobs = n_jobs
        self.prior = prior
        self.metric = metric
        self.metric_params = metric_params
        self.ties = ties

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        self._scheme = check_choice(self.weights, "weights", WEIGHTS)
        automatic = self.n_neighbors == "auto"
        k = 1 if automatic else check_count(self.n_neighbors, 'n_neighbors, if not "auto",')
        if k > len(self._used):
            raise ValueError(
                f"n_neighbors is {k}, but X has only n_samples = {len(self._used)} rows."
            )
        X, self._weights = self._known_columns(X), weights.copy()
        parts: list[Callable[[], Any]] = [
            partial(local_model, self.model, self.distance, self.ties, targets, weights),
            partial(Index, X, self.metric, self.metric_params),
        ]
        # For a small table, starting a thread takes longer than either part.
        threads = self.n_jobs if len(targets) > 5000 else 1
        self._local, self._index = thread_map(lambda part: part(), parts, threads)
        prior = self._local.default_prior if self.prior is None else self.prior
        self.n_neighbors_, self.prior_ = (
            min(k, len(targets)),
            check_number(prior, "prior", strict=True),
        )
        if automatic and (units := unit_codes(more.get("groups"), len(targets))).any():
            self.n_neighbors_, self.prior_ = self._leave_one_out(X, targets, units)

    def _reads_features(self) -> bool:
        return self.metric != "precomputed"

    def _known_columns(self, X: Features) -> Table:
        if self.metric != "precomputed":
            return X
        if X.shape[1] != len(self._used):
            raise ValueError(
                "With metric='precomputed', X needs a column for each training row: got "
                f"{X.shape[1]} for {len(self._used)}. A wrapper that holds rows out needs features."
            )
        return X[:, self._used]

    def _leave_one_out(self, X: Features, targets: Targets, units: Array) -> tuple[int, float]:
        """Descend on the grid of sizes and priors, to the least Brier score."""
        n = len(targets)
        sizes = sorted({min(size, n - 1) for size in _SIZES})
        priors = [
            self.prior_ * factor for factor in (_PRIOR_FACTORS if self.prior is None else [1])
        ]
        probes = np.unique(np.arange(16) * n // 16)
        probed = self._index.neighborhoods(X[probes], sizes[-1])
        reach = (probed.end - probed.begin).mean()
        count = min(rows_to_score(targets), max(100, int(_VOTES_CAST / reach)))
        sample = np.arange(count) * n // count
        parts = [sample[rows] for rows in chunks(count, targets.m**2, self._queries_per_chunk)]
        around = thread_map(
            lambda rows: (
                rows,
                self._index.neighborhoods(X[rows], sizes[-1], (units, units[rows])),
            ),
            parts,
            self.n_jobs,
        )

        def loss(size: int, prior: float) -> float:
            def part(item: Any) -> float:
                rows, neighborhoods = item
                votes = neighborhoods.votes(size, self._scheme, self._weights)
                values = self._local.pairwise(votes, prior)
                return squared_error(values, targets, rows, self._weights)

            return sum(thread_map(part, around, self.n_jobs))

        return descend(loss, sizes, priors, (sizes[:6][-1], self.prior_))

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        units = np.arange(len(targets))

        def compute(part: slice) -> Array:
            around = self._index.neighborhoods(
                X[rows[part]], self.n_neighbors_, (units, rows[part])
            )
            return self._local.pairwise(
                around.votes(self.n_neighbors_, self._scheme, weights), self.prior_
            )

        parts = chunks(len(rows), targets.m**2, self._queries_per_chunk)
        return Computed(compute, parts, self._labels)._dense(self.n_jobs)

    def _has_distribution(self) -> bool:
        return self.model != "vote" and self.ties != "equal"

    def _model_block(self, X: Features) -> Any:
        around = self._index.neighborhoods(self._known_columns(X), self.n_neighbors_)
        return self._local.fit(
            around.votes(self.n_neighbors_, self._scheme, self._weights), self.prior_
        )

    _predict_block = _model_block

    def _distinct(self, X: Any) -> tuple[Any, Array | None]:
        """The distinct queries and each row's kind, if many repeat as the training rows do."""
        if not self.__sklearn_is_fitted__() or self._index._members is None:
            return X, None
        table = self._new_rows(X)
        repeats = distinct_rows(table.matrix())
        if repeats is None:
            return table, None
        first, kind = repeats
        return table.take(first), kind

    def _distribution(self, X: Table) -> Distribution:
        few, kind = self._distinct(X)
        models = super()._distribution(few)
        return models if kind is None else models[kind]

    def _unmasked(self, X: Table) -> Relations:
        if self._has_distribution():
            return self._distribution(X)
        table: Any = self._new_rows(X)
        few, kind = self._distinct(table)
        if kind is None or count_rows(few) * len(self._labels) ** 2 > _MOST_KEPT_CELLS:
            return super()._unmasked(table)
        values = super()._unmasked(few)._dense(self.n_jobs)
        parts = chunks(len(kind), self._cells_per_query())
        return Computed(lambda rows: values[kind[rows]], parts, self._labels)

    @if_distribution
    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n fitted models.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._distribution(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def __export__(self) -> Fields:
        fields, index = ranker_header(self), self._index
        if not isinstance(index.metric, str):
            raise ValueError(f"its metric is {name_of(index.metric)}, and a file holds no code.")
        if unknown := set(index.metric_params) - set(_METRIC_PARAMS):
            raise ValueError(f"its metric_params hold {unknown.pop()!r}, which has no saved form.")
        points: Any = index.points()
        if sparse.issparse(points):
            points = {
                "values": points.data,
                "columns": whole(points.indices),
                "per_row": whole(np.diff(points.indptr)),
            }
        return fields | {
            "votes": write_votes(self._local, self._weights),
            "n_neighbors": int(self.n_neighbors_),
            "prior": self.prior_,
            "weighting": self._scheme,
            "metric": index.metric,
            "metric_params": {
                key: np.array(value, float) for key, value in index.metric_params.items()
            },
            "points": points,
            "used_columns": self._used if index.metric == "precomputed" else None,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        scheme, metric = record.choice("weighting", WEIGHTS), record.text("metric")
        ranker = build_ranker(cls, record, weights=scheme, metric=metric)
        ranker._local, ranker._weights = read_votes(record.record("votes"), ranker)
        n, d = len(ranker._weights), record.count("n_features")
        ranker._scheme, ranker.n_neighbors_ = scheme, record.count("n_neighbors", 1, n)
        ranker.prior_ = record.number("prior", 1 / WIDEST, WIDEST)
        if metric == "precomputed":
            ranker._used, d = record.flags("used_columns", (d,)), n
            record.require(ranker._used.sum() == n, "used_columns", f"mark {n} columns")
        given, params = record.record("metric_params"), {}
        for key in filter(given.has, _METRIC_PARAMS):
            shape = {"p": (), "w": (d,), "V": (d,), "VI": (d, d)}[key]
            params[key] = given.array(key, shape, high=np.inf)[()]
        ranker.metric_params, points = params or None, _points(record, n, d)
        try:
            ranker._index = Index(points, metric, params)
            if ranker._index._own is None:
                ranker._index.neighborhoods(points[:1], 1)
        except (TypeError, KeyError) as error:
            raise ValueError(
                f"{record.where}.metric_params do not suit the metric ({error})."
            ) from None
        return ranker


# The arguments that scikit-learn's metrics take.
_METRIC_PARAMS = ("p", "w", "V", "VI")


def _points(record: Record, n: int, d: int) -> Features:
    if not isinstance(record.fields.get("points"), dict):
        return record.array("points", (n, d))
    cells = record.record("points")
    starts = np.r_[0, cells.integers("per_row", (n,), 0, d).cumsum()]
    size = (int(starts[-1]),)
    given = cells.array("values", size), cells.integers("columns", size, 0, d - 1), starts
    return sparse.csr_matrix(given, (n, d))
