"""Trees whose leaves weight the training rows."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, check_number, generator
from rankabstain._estimators.base import if_distribution
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed
from rankabstain._relations.best_ranking import bucket_by, rank_by
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Features, Seed, Table
from rankabstain.distributions import Distribution
from rankabstain.metrics import kendall_tau_score, tau_x_score
from rankabstain.preprocessing import _UnscaledPreparer
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._forest._smoothing import DEFAULT_PRIOR, choose_smoothing, read_smoothing
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._local import local_model
from rankabstain.rankers._saved_votes import read_votes, write_votes

# Each tree is grown on its own random choice of pairs, so its cost does not rise with the labels.
_PAIRS_PER_TREE = 24


class ForestRanker(Ranker):
    """Weight the training rows by how often they share a leaf with the query.

    Extremely randomised trees are grown to predict the pairwise comparisons, on bootstrap samples
    of the rows or of the groups. X is a raw table, with numbers of any scale, text, dates and
    missing values.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    model : {"vote", "plackett_luce", "mallows"}
        What is fitted to the weighted rows. "vote" is each pair's smoothed share of the weight; it
        is usually the most accurate, and has no distribution.
    distance : str or function
        The Mallows model's distance.
    min_samples_leaf : int or "auto"
        The fewest rows in a leaf. "auto" grows full trees, and chooses out of bag how far down a
        query may go.
    max_features : int, float or str
        How many features are tried at each split, as in scikit-learn's trees.
    splitter : {"random", "best"}
        Whether each feature is tried at a random value, or at its best one.
    prior : float, optional
        How strongly each prediction is drawn to the fit of all rows. The rows' weights add up to
        their effective number. By default it is chosen along with "auto", and otherwise is 0.1.
    oob_score : bool
        Also predict each training row from the trees that did not see it.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too.

    Attributes
    ----------
    feature_importances_ : Series or ndarray of shape (d,)
        Each column's share of the decrease in impurity, by its name. For a table of nothing but
        numbers it is an array in the order of `feature_names_in_`, as in scikit-learn.
    leaf_size_ : int
        A query enters no node with fewer rows. It is 1 unless `min_samples_leaf` is "auto".
    prior_ : float
        The prior in use.
    oob_pairwise_ : ndarray of shape (n, m, m)
        With `oob_score`. NaN for rows without weight or evidence.
    oob_score_ : float
        With `oob_score`: the `score` of those predictions.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", 2006.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> ForestRanker(oob_score=True, random_state=0).fit(X, Y).oob_score_ > 0.9
    True
    """

    _holds_rows_out = True
    _preparation = _UnscaledPreparer
    _takes_ties = True

    def __init__(
        self,
        n_estimators: int = 100,
        model: str = "vote",
        distance: str | DistanceFunction = "kendall",
        *,
        min_samples_leaf: int | str = "auto",
        max_features: Any = 1.0,
        splitter: str = "random",
        prior: float | None = None,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        ties: str = "unknown",
    ) -> None:
        self.n_estimators = n_estimators
        self.model = model
        self.distance = distance
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.splitter = splitter
        self.prior = prior
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.ties = ties

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        automatic = self.min_samples_leaf == "auto"
        prior = DEFAULT_PRIOR if self.prior is None else self.prior
        self.leaf_size_, self.prior_ = 1, check_number(prior, "prior", strict=True)
        self._local = local_model(self.model, self.distance, self.ties, targets, weights)
        streams = generator(self.random_state).spawn(check_count(self.n_estimators, "n_estimators"))
        settings = {
            "splitter": self.splitter,
            "max_features": self.max_features,
            "min_samples_leaf": 1 if automatic else self.min_samples_leaf,
        }
        units = unit_codes(more.get("groups"), len(targets))
        outputs = partial(_outputs, targets, np.array(np.triu_indices(targets.m, 1)))
        self._forest = Forest(X, outputs, weights, units, streams, [settings], self.n_jobs)
        self._name_importances()
        if automatic:
            self.leaf_size_, self.prior_ = choose_smoothing(
                self._forest, self._local, X, targets, self.prior, self.n_jobs
            )
        for name in ("oob_score_", "oob_pairwise_"):
            self.__dict__.pop(name, None)
        if self.oob_score:
            values = self._held_out(X, targets, weights, np.arange(len(targets)))
            if self._unconnected is not None:
                values[:, self._unconnected] = self._ties.even_chance
            if self.ties == "equal":
                self.oob_score_ = tau_x_score(targets, bucket_by(values))
            else:
                self.oob_score_ = kendall_tau_score(targets, rank_by(values))
            by_row = np.full((len(self._used), targets.m, targets.m), np.nan)
            by_row[self._used] = values
            self.oob_pairwise_ = by_row[self._original]

    def _name_importances(self) -> None:
        """Add up the importances of the indicators and words that come from one column of X."""
        importances = self._forest.importances
        if self._preparer is not None and not self._preparer._only_fills_gaps():
            by_column = np.bincount(self._preparer._sources(), importances, self.n_features_in_)
            importances = pd.Series(by_column, self._columns, name="importance")
        self.feature_importances_ = importances

    def _has_distribution(self) -> bool:
        return self.model != "vote" and self.ties != "equal"

    def _cells_per_query(self) -> int:
        return max(super()._cells_per_query(), self._n_prepared)

    def _model_block(self, X: Features) -> Any:
        return self._local.fit(self._forest.votes(X, self.leaf_size_), self.prior_)

    _predict_block = _model_block

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        in_bag = self._forest.in_bag()

        def compute(part: slice) -> Array:
            votes = self._forest.votes(X[rows[part]], self.leaf_size_, in_bag[rows[part]])
            return self._local.pairwise(votes, self.prior_)

        parts = chunks(len(rows), self._cells_per_query(), self._queries_per_chunk)
        return Computed(compute, parts, self._labels)._dense(self.n_jobs)

    @if_distribution
    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n fitted models.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._distribution(X)

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {
            "votes": write_votes(self._local, self._forest.weights),
            "trees": self._forest.export(),
            "leaf_size": int(self.leaf_size_),
            "prior": self.prior_,
        }
        if self._is_of_raw_table():
            fields["kind"] = "prepared_forest"
        if hasattr(self, "oob_score_"):
            fields |= {"oob_score": np.array(self.oob_score_), "oob_pairwise": self.oob_pairwise_}
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        ranker._local, weights = read_votes(record.record("votes"), ranker)
        ranker._forest = Forest.restore(record.record("trees"), weights, ranker._n_prepared)
        ranker._name_importances()
        m = len(ranker._labels)
        ranker.leaf_size_, ranker.prior_ = read_smoothing(record)
        if record.has("oob_score"):
            ranker.oob_score_ = float(record.array("oob_score", (), gaps=True))
            ranker.oob_pairwise_ = record.array("oob_pairwise", (None, m, m), gaps=True)
        return ranker


def _outputs(targets: Targets, pairs: Array, rng: np.random.Generator) -> Array:
    """For some of the (2, k) pairs: who wins and, if ties count, whether anyone does."""
    i, j = pairs[:, rng.permutation(pairs.shape[1])[:_PAIRS_PER_TREE]]
    values = targets.signs(i, j)
    known = values != 0
    if targets.ties_count:
        values, known = np.hstack([values, known]), np.tile(known | targets.drawn(i, j), 2)
    # An unknown comparison stands at its pair's mean, where it pulls no split either way.
    return np.where(known, values, values.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
