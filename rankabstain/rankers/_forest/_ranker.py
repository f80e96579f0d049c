"""Trees whose leaves weight the training rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, check_number, generator
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._relations.best_ranking import bucket_by, rank_by
from rankabstain._types import Array, Features, Seed
from rankabstain.metrics import kendall_tau_score, tau_x_score
from rankabstain.preprocessing import _UnscaledPreparer
from rankabstain.rankers._forest._smoothing import DEFAULT_PRIOR, Smoothing, choose_smoothing
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._local import local_model
from rankabstain.rankers._saved_votes import export_votes
from rankabstain.rankers._voting import VotingRanker

# Each tree is grown on its own random choice of pairs, so its cost does not rise with the labels.
_PAIRS_PER_TREE = 24


class ForestRanker(VotingRanker):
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
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning, 2006.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> ForestRanker(oob_score=True, random_state=0).fit(X, Y).oob_score_ > 0.9
    True
    """

    _preparation = _UnscaledPreparer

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
        self.leaf_size_ = 1
        self.prior_ = DEFAULT_PRIOR
        if self.prior is not None:
            self.prior_ = check_number(self.prior, "prior", strict=True)
        self._local = local_model(self.model, self.distance, self._ties, targets, weights)
        self._forest = self._grow(X, targets, weights, more.get("groups"))
        self._name_importances()
        if self.min_samples_leaf == "auto":
            self.leaf_size_, self.prior_ = choose_smoothing(
                self._forest, self._local, X, targets, self.prior, self.n_jobs
            )

        # An earlier fit may have left these behind.
        self.__dict__.pop("oob_score_", None)
        self.__dict__.pop("oob_pairwise_", None)
        if self.oob_score:
            self._score_out_of_bag(X, targets, weights)

    def _grow(self, X: Features, targets: Targets, weights: Array, groups: Array | None) -> Forest:
        """The trees. With "auto" they are grown in full, and queries stop early instead."""
        rng = generator(self.random_state)
        streams = rng.spawn(check_count(self.n_estimators, "n_estimators"))
        settings = {
            "splitter": self.splitter,
            "max_features": self.max_features,
            "min_samples_leaf": self.min_samples_leaf,
        }
        if self.min_samples_leaf == "auto":
            settings["min_samples_leaf"] = 1
        units = unit_codes(groups, len(targets))
        all_pairs = np.array(np.triu_indices(targets.m, 1))
        draw_outputs = partial(_draw_outputs, targets, all_pairs)
        return Forest.grow(X, draw_outputs, weights, units, streams, [settings], self.n_jobs)

    def _score_out_of_bag(self, X: Features, targets: Targets, weights: Array) -> None:
        """Set `oob_score_` and `oob_pairwise_`."""
        values = self._held_out(X, targets, weights, np.arange(len(targets)))
        if self._unconnected is not None:
            values[:, self._unconnected] = self._ties.even_chance
        if self._ties.are_outcomes:
            self.oob_score_ = tau_x_score(targets, bucket_by(values))
        else:
            self.oob_score_ = kendall_tau_score(targets, rank_by(values))
        # The user's table may have more rows than were learnt from. A copy gets the values of its
        # original, and any other such row gets NaN.
        of_all_rows = np.full((len(self._used), targets.m, targets.m), np.nan)
        of_all_rows[self._used] = values
        self.oob_pairwise_ = of_all_rows[self._original]

    def _name_importances(self) -> None:
        """Set `feature_importances_`, adding up the indicators and words of each column of X."""
        importances = self._forest.importances
        if self._preparer is not None and self._is_of_raw_table():
            by_column = np.bincount(self._preparer._sources(), importances, self.n_features_in_)
            importances = pd.Series(by_column, self._columns, name="importance")
        self.feature_importances_ = importances

    def _cells_per_query(self) -> int:
        # The trees make a dense copy of a chunk's features, which may be wider than its relations.
        return max(super()._cells_per_query(), self._n_prepared)

    def _votes(self, X: Features) -> Votes:
        return self._forest.votes(X, [self.leaf_size_])

    def _held_out_votes(self, X: Features) -> Callable[[Array], Votes]:
        in_bag = self._forest.in_bag()
        return lambda rows: self._forest.votes(X[rows], [self.leaf_size_], skip=in_bag[rows])

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {
            "votes": export_votes(self._local, self._forest.weights),
            "trees": self._forest.export(),
            **Smoothing(self.leaf_size_, self.prior_).export(),
        }
        if self._is_of_raw_table():
            # A version that would overlook the preparation must refuse the file.
            fields["kind"] = "prepared_forest"
        if hasattr(self, "oob_score_"):
            # The score may be NaN, which an array can hold and a plain field cannot.
            fields["oob_score"] = np.array(self.oob_score_)
            fields["oob_pairwise"] = self.oob_pairwise_
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        weights = ranker._restore_local_model(record)
        ranker._forest = Forest.restore(record.record("trees"), weights, ranker._n_prepared)
        ranker._name_importances()
        ranker.leaf_size_, ranker.prior_ = Smoothing.restore(record)
        if record.has("oob_score"):
            m = len(ranker._labels)
            ranker.oob_score_ = float(record.array("oob_score", (), gaps=True))
            ranker.oob_pairwise_ = record.array("oob_pairwise", (None, m, m), gaps=True)
        return ranker


def _draw_outputs(targets: Targets, all_pairs: Array, rng: np.random.Generator) -> Array:
    """What one tree learns, with a column for each of a random choice of the (2, pairs) pairs.

    The column is 1 or -1 for a win of either label. If ties count, it is 0 for a tie, and a second
    column for each pair says whether anyone won.
    """
    chosen = rng.permutation(all_pairs.shape[1])[:_PAIRS_PER_TREE]
    first, second = all_pairs[:, chosen]
    outputs = targets.signs(first, second)
    is_decided = outputs != 0
    is_known = is_decided
    if targets.ties_count:
        outputs = np.hstack([outputs, is_decided])
        is_known = np.tile(is_decided | targets.drawn(first, second), 2)
    # An unknown comparison stands at its column's mean, where it pulls no split either way.
    means = outputs.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    return np.where(is_known, outputs, means)
