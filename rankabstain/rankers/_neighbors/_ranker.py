"""A model fitted to each query's nearest neighbours."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice, check_count, check_number
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.table import CheckedTable
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.distributions import Distribution
from rankabstain.rankers._local import local_model
from rankabstain.rankers._neighbors._neighborhoods import WEIGHTINGS, Neighborhoods
from rankabstain.rankers._neighbors._search import Index, Units, distinct_rows
from rankabstain.rankers._saved_votes import export_votes, restore_prior
from rankabstain.rankers._tuning import (
    FEWEST_ROWS_SCORED,
    ScoredRows,
    descend,
    evenly_spaced,
    rows_to_score,
)
from rankabstain.rankers._voting import VotingRanker

# The numbers of neighbours that "auto" tries. Smaller steps would hardly change the loss.
_SIZES = (2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300)
# The search starts in the middle of those, so that either end is a few steps away.
_FIRST_SIZE = 18
# The multiples of the model's usual prior that are tried along with them.
_PRIOR_FACTORS = (1 / 81, 1 / 27, 1 / 9, 1 / 3, 1, 3, 9, 27, 81, 243)
# Repeated rows can make every neighbourhood huge. Tuning then scores fewer rows, so that all their
# neighbourhoods together hold about this many.
_MOST_NEIGHBORS_SCORED = 1_300_000
# This many rows are enough to estimate the size of a neighbourhood.
_PROBES = 16
# For fewer rows, starting a thread takes longer than building the index or the local model.
_ROWS_FOR_THREADS = 5000
# Repeated queries are predicted once only if the results, which must be kept, have so few cells.
_MOST_KEPT_CELLS = 2**22


class KNeighborsRanker(VotingRanker):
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
    ICML, 2009.

    Cheng, Dembczyński and Hüllermeier, "Label ranking methods based on the Plackett-Luce model",
    ICML, 2010.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> print(KNeighborsRanker().fit(X, Y).predict_order(X[:1], threshold=0.9)[0])
    setosa > versicolor > virginica
    """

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

    def _reads_features(self) -> bool:
        return self.metric != "precomputed"

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        self._weighting = check_choice(self.weights, "weights", WEIGHTINGS)
        self.n_neighbors_ = min(self._checked_n_neighbors(), len(targets))
        X = self._searchable(X)
        self._row_weights = weights.copy()
        self._build_model_and_index(X, targets, weights)
        self.prior_ = self._local.default_prior
        if self.prior is not None:
            self.prior_ = check_number(self.prior, "prior", strict=True)

        if self.n_neighbors == "auto":
            units = unit_codes(more.get("groups"), len(targets))
            # A single unit cannot be left out.
            if units.max() > 0:
                self.n_neighbors_, self.prior_ = self._tune(X, targets, units)

    def _checked_n_neighbors(self) -> int:
        """The parameter `n_neighbors`. For "auto" it is 1, until tuning finds a better one."""
        if self.n_neighbors == "auto":
            return 1
        k = check_count(self.n_neighbors, 'n_neighbors, if not "auto",')
        n_given = len(self._used)
        if k > n_given:
            raise ValueError(f"n_neighbors is {k}, but X has only n_samples = {n_given} rows.")
        return k

    def _searchable(self, X: Features) -> Features:
        """X as the index takes it: of precomputed distances, only those to the rows in use."""
        if self.metric != "precomputed":
            return X
        if X.shape[1] != len(self._used):
            raise ValueError(
                "With metric='precomputed', X needs a column for each training row: got "
                f"{X.shape[1]} for {len(self._used)}. A wrapper that holds rows out needs features."
            )
        return X[:, self._used]

    def _build_model_and_index(self, X: Features, targets: Targets, weights: Array) -> None:
        """Set `_local` and `_index`. Neither needs the other, so each may have its own thread."""
        builders: list[Callable[[], Any]] = [
            partial(local_model, self.model, self.distance, self._ties, targets, weights),
            partial(Index, X, self.metric, self.metric_params),
        ]
        if len(targets) <= _ROWS_FOR_THREADS:
            built = [build() for build in builders]
        else:
            built = thread_map(lambda build: build(), builders, self.n_jobs)
        self._local, self._index = built

    def _tune(self, X: Features, targets: Targets, units: Array) -> tuple[int, float]:
        """The number of neighbours and the prior that best predict rows from the other units."""
        n = len(targets)
        sizes = sorted({min(size, n - 1) for size in _SIZES})
        priors = [self.prior_]
        if self.prior is None:
            priors = [self.prior_ * factor for factor in _PRIOR_FACTORS]
        count = min(rows_to_score(targets), self._affordable_queries(X, sizes[-1]))
        scored = ScoredRows(targets, self._row_weights, count, targets.m**2, self.n_jobs)

        # One search for the largest size serves all the smaller ones.
        def search(rows: Array) -> Neighborhoods:
            return self._index.neighborhoods(X[rows], sizes[-1], Units(units, units[rows]))

        neighborhoods = thread_map(search, scored.chunks, self.n_jobs)

        def loss(size: int, prior: float) -> float:
            def votes_for(chunk: int) -> Votes:
                return neighborhoods[chunk].votes(size, self._weighting, self._row_weights)

            return scored.loss(self._local, votes_for, prior)

        return descend(loss, sizes, priors, (min(_FIRST_SIZE, n - 1), self.prior_))

    def _affordable_queries(self, X: Features, k: int) -> int:
        """For how many training rows tuning may keep the k nearest, and all that tie with those."""
        probes = np.unique(evenly_spaced(_PROBES, X.shape[0]))
        probed = self._index.neighborhoods(X[probes], k)
        mean_size = (probed.end - probed.begin).mean()
        return max(FEWEST_ROWS_SCORED, int(_MOST_NEIGHBORS_SCORED / mean_size))

    def _votes(self, X: Features, units: Units | None = None) -> Votes:
        neighborhoods = self._index.neighborhoods(self._searchable(X), self.n_neighbors_, units)
        return neighborhoods.votes(self.n_neighbors_, self._weighting, self._row_weights)

    def _held_out_votes(self, X: Features) -> Callable[[Array], Votes]:
        every_row = np.arange(X.shape[0])
        return lambda rows: self._votes(X[rows], Units(every_row, rows))

    def _repeated_queries(self, table: CheckedTable) -> tuple[Array, Array] | None:
        """The `distinct_rows` of the queries, so that each is predicted only once.

        They are looked for only if the training rows repeat, which makes neighbourhoods large.
        """
        if not self._index.has_repeats:
            return None
        return distinct_rows(table.matrix())

    def _joined_models(self, table: CheckedTable) -> Distribution:
        repeats = self._repeated_queries(table)
        if repeats is None:
            return super()._joined_models(table)
        distinct, place_of_row = repeats
        return super()._joined_models(table.take(distinct))[place_of_row]

    def _computed_values(self, table: CheckedTable) -> Computed:
        repeats = self._repeated_queries(table)
        if repeats is None:
            return super()._computed_values(table)
        distinct, place_of_row = repeats
        if len(distinct) * self._cells_per_query() > _MOST_KEPT_CELLS:
            return super()._computed_values(table)
        values = super()._computed_values(table.take(distinct))._dense(self.n_jobs)
        row_chunks = chunks(len(table), self._cells_per_query())
        return Computed(lambda rows: values[place_of_row[rows]], row_chunks, self._labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {
            "votes": export_votes(self._local, self._row_weights),
            "n_neighbors": int(self.n_neighbors_),
            "prior": self.prior_,
            "weighting": self._weighting,
            **self._index.export(),
            "used_columns": None,
        }
        if self._index.metric == "precomputed":
            fields["used_columns"] = self._used
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        weighting = record.choice("weighting", WEIGHTINGS)
        ranker = build_ranker(cls, record, weights=weighting, metric=record.text("metric"))
        ranker._weighting = weighting
        ranker._row_weights = ranker._restore_local_model(record)
        n = len(ranker._row_weights)
        ranker.n_neighbors_ = record.count("n_neighbors", 1, n)
        ranker.prior_ = restore_prior(record)

        width = record.count("n_features")
        if ranker.metric == "precomputed":
            ranker._used = record.flags("used_columns", (width,))
            record.require(ranker._used.sum() == n, "used_columns", f"mark {n} columns")
            width = n
        ranker._index = Index.restore(record, n, width)
        ranker.metric_params = dict(ranker._index.metric_params) or None
        return ranker
