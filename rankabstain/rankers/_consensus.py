"""The same prediction for every instance."""

from typing import Any, Self

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._data.tables import count_rows
from rankabstain._data.targets import Targets
from rankabstain._estimators.base import if_distribution
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.table import CheckedTable
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Features, Table
from rankabstain.distributions import Distribution, Mallows, PlackettLuce, _get_family, _Summary
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._local import check_model, smoothed_vote, tie_model


class ConsensusRanker(Ranker):
    """Ignore the features and predict what all training rows say: the baseline to beat.

    Parameters
    ----------
    model : {"vote", "plackett_luce", "mallows"}
        "vote" is each pair's smoothed share of the rows, and has no distribution.
    distance : str or function
        The Mallows model's distance.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too.

    Examples
    --------
    >>> ConsensusRanker().fit([[0], [1], [2]], [[1, 2], [2, 1], [2, 1]]).predict([[0]])
    array([[2, 1]])
    """

    _takes_ties = True

    def __init__(
        self,
        model: str = "vote",
        distance: str | DistanceFunction = "kendall",
        *,
        ties: str = "unknown",
    ) -> None:
        self.model = model
        self.distance = distance
        self.ties = ties

    def _features(self, table: CheckedTable) -> CheckedTable:
        # Only the number of rows matters, so no cell is read.
        return table

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        self._fitted: Any
        if self.ties == "equal":
            self._tie_model = tie_model(self.model, self.distance, targets, weights)
            self._fitted = self._tie_model.overall()
        elif check_model(self.model) == "vote":
            self._fitted = smoothed_vote(targets.wins(Votes.pooled(weights)) + 0.5)
        else:
            self._fitted = _get_family(self.model, self.distance).fit(targets, weights)

    def _summary(self) -> _Summary:
        """The fitted model, for printing. A plain vote has none."""
        if self.ties == "equal":
            return self._tie_model.summary()
        return _get_family(self.model, self.distance).summary(self._fitted)

    def _reads_features(self) -> bool:
        return False

    def _merges_copies(self) -> bool:
        return False

    def _has_distribution(self) -> bool:
        return self.model != "vote" and self.ties != "equal"

    def _model_block(self, X: Features) -> Distribution:
        rows = np.zeros(count_rows(X), int)
        return self._fitted._with(*(values[rows] for values in self._fitted._parameters))

    def _predict_block(self, X: Features) -> Array:
        return np.repeat(self._fitted, count_rows(X), axis=0)

    @if_distribution
    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n copies of the fitted model.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._distribution(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __export__(self) -> Fields:
        fields = ranker_header(self)
        if isinstance(self._fitted, np.ndarray):
            return fields | {"relation": self._fitted[0]}
        return fields | {"distribution": self._fitted}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        if not record.has("distribution"):
            ranker._fitted = record.array("relation", (len(ranker._labels),) * 2, 0, 1)[None]
            ranker.model = ranker.model if ranker.ties == "equal" else "vote"
            return ranker
        ranker._fitted = model = record.record("distribution").part(PlackettLuce | Mallows)
        fits = model._single and model.labels == ranker._labels and ranker.ties == "unknown"
        record.require(fits, "distribution", "be one model of the ranker's labels, without ties")
        ranker.model = record.record("distribution").text("kind")
        return ranker
