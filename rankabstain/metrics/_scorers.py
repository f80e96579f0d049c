"""The metrics as scorers for scikit-learn's model selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from rankabstain._catalog import TIES
from rankabstain._data.targets import Ranks, check_targets
from rankabstain._data.validation import check_choice, check_number, warn_if_reordered
from rankabstain._estimators.unwrap import relations_of, ties_of, unwrap
from rankabstain._relations.best_ranking import buckets_from, ranks_from
from rankabstain._types import Column, Table
from rankabstain.metrics._curves import tradeoff_area
from rankabstain.metrics._orders import (
    completeness_score,
    gamma_score,
    kendall_tau_score,
    tau_x_score,
)
from rankabstain.metrics._probabilities import brier_score, calibration_error, log_loss
from rankabstain.thresholding import threshold as make_orders

_OF_RANKINGS = {"kendall_tau": kendall_tau_score, "tau_x": tau_x_score}
_OF_RELATIONS: dict[str, Callable[..., float]] = {
    "tradeoff_area": tradeoff_area,
    "neg_brier": brier_score,
    "neg_log_loss": log_loss,
    "neg_calibration_error": calibration_error,
}


@dataclass(frozen=True)
class _Scorer:
    name: str
    threshold: float | None
    ties: str | None

    def __call__(
        self, estimator: Any, X: Table, Y: Table, sample_weight: Column | None = None
    ) -> float:
        warn_if_reordered(X=X, Y=Y)
        ranker, X = unwrap(estimator, X)
        if self.name in _OF_RANKINGS:
            return _OF_RANKINGS[self.name](Y, _rankings(ranker, X), sample_weight=sample_weight)
        relations, ties = relations_of(ranker, X), self.ties or ties_of(ranker)
        if self.name in _OF_RELATIONS:
            value = _OF_RELATIONS[self.name](Y, relations, sample_weight=sample_weight, ties=ties)
            return -value if self.name.startswith("neg_") else value
        q = getattr(ranker, "threshold_", 0.8) if self.threshold is None else self.threshold
        orders = make_orders(relations, q, keep_values=False)
        if self.name == "gamma":
            return gamma_score(Y, orders, sample_weight=sample_weight, ties=ties)
        return completeness_score(orders, sample_weight=sample_weight)

    # A search asks this if metadata routing is off, and `get_metadata_routing` if it is on.
    def _accept_sample_weight(self) -> bool:
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request


def _rankings(ranker: Any, X: Table) -> Table:
    """Complete rankings, also of a ranker that abstains or has no `predict`."""
    if hasattr(ranker, "threshold_") or not hasattr(ranker, "predict"):
        relations = relations_of(ranker, X)
        rank = buckets_from if ties_of(ranker) == "equal" else ranks_from
        return Ranks(rank(relations), relations.labels)
    return check_targets(ranker.predict(X), getattr(ranker, "_labels", None), "predict(X)")


def get_scorer(
    name: str, threshold: float | None = None, *, ties: str | None = None
) -> Callable[..., float]:
    """A `scoring` argument for `cross_val_score` and `GridSearchCV`; greater is better.

    In a search that is given `sample_weight`, the scorer weighs the test rows by it.

    Parameters
    ----------
    name : str
        "kendall_tau", "tau_x", "gamma", "completeness", "tradeoff_area", "neg_brier",
        "neg_log_loss" or "neg_calibration_error".
    threshold : float, optional
        For gamma and completeness. By default an abstaining ranker's own, or else 0.8.
    ties : {"unknown", "equal"}, optional
        How the scores of orders and probabilities read equal ranks. By default as the ranker does.

    Examples
    --------
    >>> import rankabstain as ra
    >>> from sklearn.model_selection import cross_val_score
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> cross_val_score(ra.KNeighborsRanker(10), X, Y, scoring=get_scorer("gamma", 0.9)).shape
    (5,)
    """
    check_choice(name, "name", [*_OF_RANKINGS, "gamma", "completeness", *_OF_RELATIONS])
    q = None if threshold is None else check_number(threshold, "threshold", 0, 1)
    return _Scorer(name, q, None if ties is None else check_choice(ties, "ties", TIES))
