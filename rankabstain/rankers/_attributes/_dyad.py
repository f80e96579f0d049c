"""Extra trees on what is known of a row and a label together."""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._data.validation import generator
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.sample import Sample
from rankabstain._record import Fields, Record
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Seed, Table
from rankabstain.rankers._attributes._base import AttributeRanker
from rankabstain.rankers._attributes._dyads import Dyads
from rankabstain.rankers._attributes._slopes import (
    MOST_TRUST,
    logistic_slope,
    slope_for_unseen,
    some_comparisons,
)
from rankabstain.rankers._attributes._standings import Standings
from rankabstain.rankers._forest import Forest

_TREES = 100
# Fewer trees or fewer folds would make those fits worse than the real one, and the trust too low.
_TREES_WITHOUT_LABELS = 64
_LABEL_FOLDS = 8
# The trees are grown to the first size. Held-out rows choose the size at which queries stop.
_LEAF_SIZES = (2, 8, 32)
# The limits on the dyads that Y compares, and on those times their features.
_MOST_DYADS = 500_000
_MOST_CELLS = 50_000_000
# The slopes are fitted to rows with about this many dyads, and with at most this many scores.
_DYADS_FOR_SLOPES = 10_000
_SCORES_FOR_SLOPES = 5_000_000
# A dyad may collect some thousands of votes, so only this many are scored at once.
_DYADS_PER_CHUNK = 512
# Scores that did not hold up still order the labels, though with nearly even chances.
_LEAST_SLOPE = 0.05
_LEAST_TRUST = 0.01


class _Scorer(NamedTuple):
    """A forest on dyads, the `standings` of its training dyads, and the labels' `places` (m,)."""

    forest: Forest
    standings: Array
    places: Array

    def scores(
        self, dyads: Dyads, wanted: Array, leaf_size: int, skip: Array | None = None
    ) -> Array:
        """(n, m): the mean standing in the leaves of each `wanted` dyad, and 0 for the others.

        `skip` (n, trees) marks the trees that a row must not use. A row that has none left gets 0.
        """
        scores = np.zeros(wanted.shape)
        all_rows, all_labels = np.nonzero(wanted)
        for chunk in chunks(len(all_rows), 1, _DYADS_PER_CHUNK):
            rows = all_rows[chunk]
            labels = all_labels[chunk]
            X = _matrix(dyads, self.places, rows, labels)
            votes = self.forest.votes(X, [leaf_size], None if skip is None else skip[rows])
            sums = votes._replace(weights=votes.weights * self.standings[votes.rows]).totals()
            totals = votes.totals()
            scores[rows, labels] = sums / np.where(totals > 0, totals, 1)
        return scores


class _Rows(NamedTuple):
    """Training rows, with their weights (n,) and the numbers (n,) of their units."""

    dyads: Dyads
    chains: Chains
    weights: Array
    units: Array

    def few(self, rng: np.random.Generator) -> tuple[Array, "_Rows"]:
        """A sample that is large enough for a slope: the rows' numbers, and the rows."""
        n, m = self.dyads.offered.shape
        dyads_per_row = max(self.compared().sum() / n, 1)
        size = min(int(_DYADS_FOR_SLOPES / dyads_per_row), _SCORES_FOR_SLOPES // m)
        rows = np.sort(rng.permutation(n)[: max(size, 2)])
        chains = self.chains.take(rows)
        return rows, _Rows(self.dyads.take(rows), chains, self.weights[rows], self.units[rows])

    def compared(self) -> Array:
        """Boolean (n, m): the dyads that the chains list."""
        is_listed = np.zeros(self.dyads.offered.shape, bool)
        is_listed[self.chains.item_rows(), self.chains.items] = True
        return is_listed


class DyadRanker(AttributeRanker):
    """Extra trees on the features of a row and of a label together.

    The trees learn each label's rank within its row, corrected for the strength of the labels that
    it met. They read the plain columns of X, attributes such as "price[bus]", and the label
    features. Held-out rows, or groups, turn their scores into log-worths. Held-out labels decide
    how much less sure it is of a label that training never saw. A label whose attributes are all
    missing in a row is not on offer: it has no chance, and ranks last.

    Y may compare up to 500,000 dyads, which are pairs of a row and a label. Their number times that
    of their features may be up to 50 million.

    Parameters
    ----------
    label_features : DataFrame of shape (labels, features), optional
        Indexed by the labels' names. It may describe more labels than Y has.
    n_jobs : int, optional
        Threads. The result does not depend on their number.
    random_state : int or generator, optional
        Seeds the trees, and the choice of what is held out.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning, 2006.

    Examples
    --------
    >>> import pandas as pd
    >>> sizes = pd.DataFrame({"size": [1, 2, 3, 7, 8, 9, 5]}, index=list("abcdefg"))
    >>> X = pd.DataFrame({"age": range(20)})
    >>> Y = pd.DataFrame([[1, 2, 3, 4, 5, 6]] * 20, columns=list("abcdef"))
    >>> ranker = DyadRanker(sizes, random_state=0).fit(X, Y)
    >>> ranker.with_labels(sizes.loc[["f", "g", "a"]]).predict({"age": 3})
    array([[3, 2, 1]])
    """

    _holds_rows_out = True

    def __init__(
        self,
        label_features: Table | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.label_features = label_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _width(self) -> int:
        """The number of columns of a `_matrix`."""
        reader = self._reader
        return len(reader.row_names() + reader.attribute_names() + reader.label_names()) + 1

    def _learn(self, dyads: Dyads, chains: Chains, sample: Sample) -> None:
        weights = sample.weights / sample.weights.max()
        training = _Rows(dyads, chains, weights, unit_codes(sample.groups, len(weights)))
        _check_size(int(training.compared().sum()), self._width())
        rng = generator(self.random_state)
        self._scorer, in_bag = self._grow(training, _TREES, rng)
        rows, few = training.few(rng)
        self._leaf_size, self._slope = self._best_leaf_size(few, in_bag[rows], rng)
        self._unseen_trust = self._trust_without_labels(few, rng)

    def _grow(
        self, training: _Rows, n_trees: int, rng: np.random.Generator
    ) -> tuple[_Scorer, Array]:
        """A scorer, and the boolean (n, trees) that says which trees saw each row's unit."""
        dyads, chains, weights, units = training
        standings = Standings.of(chains, weights, len(self._labels))
        places = standings.places_among_twins(dyads.of_labels)
        forest = Forest.grow(
            _matrix(dyads, places, standings.rows, standings.labels),
            lambda _: standings.values[:, None],
            standings.weights,
            np.unique(units[standings.rows], return_inverse=True)[1],
            rng.spawn(n_trees),
            [{"min_samples_leaf": _LEAF_SIZES[0]}],
            self.n_jobs,
        )
        unit_in_bag = np.zeros((units.max() + 1, n_trees), bool)
        unit_in_bag[units[standings.rows]] = forest.in_bag()
        return _Scorer(forest, standings.values, places), unit_in_bag[units]

    def _best_leaf_size(
        self, few: _Rows, in_bag: Array, rng: np.random.Generator
    ) -> tuple[int, float]:
        """The leaf size and the slope that best predict rows by the trees that did not see them."""
        row, winner, loser = some_comparisons(few.chains, rng)
        weights = few.weights[row]
        n_units = len(np.unique(few.units))
        trials: list[tuple[float, int, float]] = []
        for leaf_size in _LEAF_SIZES:
            scores = self._scorer.scores(few.dyads, few.compared(), leaf_size, in_bag)
            leads = scores[row, winner] - scores[row, loser]
            # Leaves too large to tell any labels apart would lose the order as well.
            if trials and not leads.any():
                break
            slope = max(logistic_slope(leads, weights, n_units), _LEAST_SLOPE)
            loss = (weights * np.logaddexp(0, -slope * leads)).sum()
            trials.append((loss, leaf_size, slope))
        return min(trials)[1:]

    def _trust_without_labels(self, few: _Rows, rng: np.random.Generator) -> float:
        """The share of the log-odds that held up where both the row and a label were new."""
        if not few.dyads.attributes.size and not few.dyads.of_labels.size:
            return 0.0

        def scores_from(chains: Chains) -> Array:
            scorer, in_bag = self._grow(few._replace(chains=chains), _TREES_WITHOUT_LABELS, rng)
            return scorer.scores(few.dyads, few.compared(), self._leaf_size, in_bag)

        slope = slope_for_unseen(scores_from, few.chains, few.weights, rng, _LABEL_FOLDS)
        return float(np.clip(slope / self._slope, _LEAST_TRUST, MOST_TRUST))

    def _scores(self, dyads: Dyads) -> Array:
        return self._slope * self._scorer.scores(dyads, dyads.offered, self._leaf_size)

    def _relabel(self, old_place: Array) -> None:
        # A new label is taken for a middling one among those with its features.
        places = np.r_[self._scorer.places, 0.0][old_place]
        self._scorer = self._scorer._replace(places=places)

    def __export__(self) -> Fields:
        fields = super().__export__()
        return fields | {
            "forest": self._scorer.forest.export(),
            "weights": self._scorer.forest.weights,
            "standings": self._scorer.standings,
            "places": self._scorer.places,
            "leaf_size": self._leaf_size,
            "slope": self._slope,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = super().__restore__(record)
        weights = record.array("weights", (None,), 0, 1)
        ranker._scorer = _Scorer(
            Forest.restore(record.record("forest"), weights, ranker._width()),
            record.array("standings", weights.shape, -1e50, 1e50),
            record.array("places", (len(ranker._labels),)),
        )
        ranker._leaf_size = record.count("leaf_size")
        ranker._slope = record.number("slope", 0, 1e50)
        return ranker


def _matrix(dyads: Dyads, places: Array, rows: Array, labels: Array) -> Array:
    """What the trees read, with a line for each of the dyads that `rows` and `labels` list."""
    return np.column_stack(
        [
            dyads.of_rows[rows],
            dyads.attributes[rows, labels],
            dyads.of_labels[labels],
            places[labels],
        ]
    )


def _check_size(n_dyads: int, width: int) -> None:
    if n_dyads > _MOST_DYADS or n_dyads * width > _MOST_CELLS:
        raise ValueError(
            f"DyadRanker takes up to {_MOST_DYADS:,} pairs of a row and a label, and "
            f"{_MOST_CELLS:,} of those times their features. Here Y compares {n_dyads:,}, with "
            f"{width:,} features. Fit a sample of the rows, or use LogitRanker."
        )
