"""The same prediction for every row."""

from typing import Any, Self

import numpy as np

from rankabstain._data.tables import count_rows
from rankabstain._data.targets import Targets
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.table import CheckedTable
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Features
from rankabstain.distributions import Distribution, Mallows, PlackettLuce, _get_family, _Summary
from rankabstain.rankers._base import ModelRanker
from rankabstain.rankers._local import check_model, overall_vote, tie_model


class ConsensusRanker(ModelRanker):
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

    # The one prediction: a single distribution, or else a relation of shape (1, m, m).
    _fitted: Any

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

    def _fit(
        self, X: Features | CheckedTable, targets: Targets, weights: Array, **more: Any
    ) -> None:
        if self._ties.are_outcomes:
            self._tie_model = tie_model(self.model, self.distance, targets, weights)
            self._fitted = self._tie_model.overall()
        elif check_model(self.model) == "vote":
            self._fitted = overall_vote(targets, weights)
        else:
            self._fitted = _get_family(self.model, self.distance).fit(targets, weights)

    def _summary(self) -> _Summary:
        """The fitted model, for printing. A plain vote has none."""
        if self._ties.are_outcomes:
            return self._tie_model.summary()
        return _get_family(self.model, self.distance).summary(self._fitted)

    def _reads_features(self) -> bool:
        return False

    def _merges_copies(self) -> bool:
        return False

    def _model_block(self, X: Features | CheckedTable) -> Distribution:
        n = count_rows(X)
        repeated = [np.repeat(values, n, axis=0) for values in self._fitted._parameters]
        return self._fitted._with(*repeated)

    def _predict_block(self, X: Features | CheckedTable) -> Array:
        return np.repeat(self._fitted, count_rows(X), axis=0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __export__(self) -> Fields:
        fields = ranker_header(self)
        if isinstance(self._fitted, np.ndarray):
            return fields | {"relation": self._fitted[0]}
        return fields | {"distribution": self._fitted}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        # The parameter `model` may have been changed after the fit, so the saved part decides it.
        if record.has("distribution"):
            saved = record.record("distribution")
            model = saved.part(PlackettLuce | Mallows)
            suits = model._single and model.labels == ranker._labels
            record.require(
                suits and not ranker._ties.are_outcomes,
                "distribution",
                "be one model of the ranker's labels, without ties",
            )
            ranker._fitted = model
            ranker.model = saved.text("kind")
        else:
            m = len(ranker._labels)
            ranker._fitted = record.array("relation", (m, m), 0, 1)[None]
            if not ranker._ties.are_outcomes:
                ranker.model = "vote"
        return ranker
