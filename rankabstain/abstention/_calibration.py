"""Probabilities that mean what they say."""

import math
from typing import Any, Self

from rankabstain._data.ties import Ties
from rankabstain._estimators.door import all_or_nothing
from rankabstain._estimators.offers import fitted_centre, offered_to
from rankabstain._estimators.unwrap import centre_of, reads_attributes
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Masked, Relations, unmasked
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Column, Seed, Table
from rankabstain.abstention._labels import no_surer_than, with_last_places
from rankabstain.abstention._maps import (
    DistributionMap,
    Fold,
    LogOddsMap,
    OutcomeMap,
    PiecewiseMap,
    ScaleMap,
)
from rankabstain.abstention._training import Training
from rankabstain.abstention._wrapper import Wrapper
from rankabstain.distributions import Distribution, PlackettLuce

# About this many held-out pairs are used, which is ample for a few parameters.
_PAIRS_USED = 200_000


class CalibratedRanker(Wrapper):
    """Rescale a ranker's confidence to fit its results on held-out pairs.

    A distribution stays in its family, so its orders still need no repair: θ, or the gaps between
    the log-worths, shrink or grow by an amount that depends on their size. Any other relation goes
    through a rising map of its log-odds, and comes out reciprocal. If the ranker has
    ``ties="equal"``, the chances of all three outcomes are mapped, and add up to 1. For a ranker of
    attributes one factor scales all log-worths, and a pair with an unseen label never grows surer.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        Cross-validated, and then fitted to all rows. With a `FrozenEstimator`, the rows given to
        `fit` are the held-out ones.
    cv : int
        The number of folds.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    ranker_ : the fitted ranker

    References
    ----------
    Platt, "Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods", in Advances in Large Margin Classifiers, 1999.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(600, sharpness=1, random_state=0)
    >>> ranker = CalibratedRanker(ra.KNeighborsRanker(5)).fit(X[:400], Y[:400])
    >>> ra.metrics.calibration_error(Y[400:], ranker.predict_pairwise(X[400:])) < 0.05
    True
    """

    _map: DistributionMap | PiecewiseMap

    def __init__(self, ranker: Any, *, cv: int = 5, random_state: Seed = 0) -> None:
        self.ranker = ranker
        self.cv = cv
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit and calibrate.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are held out together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        data = Training(self, X, Y, sample_weight, groups)
        ranker = data.fit()
        folds = self._held_out_folds(data)
        self._keep(ranker, data)
        # A search may choose a ranker with distributions in some fits, and one without in others.
        predictions = [fold.relations for fold in folds]
        predictions.append(unmasked(super()._relations(data.table.take(slice(1)))))
        with serial_blas():
            if reads_attributes(ranker) and super()._has_distribution():
                self._map = ScaleMap.fit(folds)
            elif all(isinstance(relations, Distribution) for relations in predictions):
                self._map = DistributionMap.fit(folds)
            else:
                self._map = _plain_map(data.ties).fit(folds)
        return self

    def _held_out_folds(self, data: Training) -> list[Fold]:
        """Cross-validated predictions, for no more rows than the map needs."""
        most_pairs = _PAIRS_USED
        if data.ties.are_outcomes:
            # Three outcomes take more memory for each pair.
            most_pairs //= 2
        n_pairs = len(data.targets) * math.comb(data.targets.m, 2)
        stride = 1 + n_pairs // most_pairs
        return [
            Fold(unmasked(relations), truth, data.weights[rows])
            for rows, relations, truth in data.held_out(self.cv, stride)
        ]

    def _relations(self, X: Table | CheckedTable) -> Relations:
        uncalibrated = super()._relations(X)
        calibrated = self._map.apply(unmasked(uncalibrated))
        # Pairs that the ranker must leave open keep their even chances.
        if isinstance(uncalibrated, Masked):
            return Masked(calibrated, uncalibrated.mask, uncalibrated.even)
        if not reads_attributes(self):
            return calibrated
        # Held-out rows cannot justify more confidence in a label that none of them had.
        unseen = getattr(fitted_centre(self), "_unconnected", None)
        if unseen is not None:
            calibrated = no_surer_than(calibrated, uncalibrated, unseen)
        return with_last_places(calibrated, offered_to(self, X))

    def _has_distribution(self) -> bool:
        if hasattr(self, "_map"):
            return isinstance(self._map, DistributionMap | ScaleMap)
        return super()._has_distribution()

    def _distribution(self, X: Table | CheckedTable) -> Distribution:
        models = super()._distribution(X)
        return with_last_places(self._map.apply(models), offered_to(self, X))

    def __export__(self) -> Fields:
        return super().__export__() | self._map.export()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        wrapper = cls._restore_with_ranker(record)
        if record.has("scale"):
            record.require(wrapper._has_distribution(), "scale", "map a distribution")
            wrapper._map = ScaleMap.restore(record)
            return wrapper
        if record.has("slopes"):
            wrapper._map = _plain_map(wrapper._ties).restore(record)
            return wrapper
        has_family = wrapper._has_distribution() and hasattr(centre_of(wrapper), "model")
        record.require(has_family, "knots", "map a family of distributions")
        shape_size = 0
        if centre_of(wrapper).model == "plackett_luce":
            shape_size = PlackettLuce._shape_size
        wrapper._map = DistributionMap.restore(record, shape_size)
        return wrapper


def _plain_map(ties: Ties) -> type[OutcomeMap] | type[LogOddsMap]:
    """The kind of map for a ranker that gives no distributions."""
    if ties.are_outcomes:
        return OutcomeMap
    return LogOddsMap
