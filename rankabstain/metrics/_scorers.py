"""The metrics as scorers for scikit-learn's model selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from rankabstain._data.selection import Selection
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    check_choice,
    check_number,
    check_weights,
    warn_if_reordered,
)
from rankabstain._estimators.offers import among_offered
from rankabstain._estimators.unwrap import relations_of, ties_of, unwrap
from rankabstain._relations.best_ranking import buckets_from, ranks_from
from rankabstain._relations.scoring import share_asserted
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

# The metrics by the name of their scorer. Gamma and completeness, which score orders, differ in
# their arguments, and so have no table.
_OF_RANKINGS = {"kendall_tau": kendall_tau_score, "tau_x": tau_x_score}
_OF_RELATIONS: dict[str, Callable[..., float]] = {
    "tradeoff_area": tradeoff_area,
    "neg_brier": brier_score,
    "neg_log_loss": log_loss,
    "neg_calibration_error": calibration_error,
}
# The threshold for a ranker that has not chosen one, as in `predict_order`.
_USUAL_THRESHOLD = 0.8


@dataclass(frozen=True)
class _Scorer:
    """What `get_scorer` returns. Unlike a closure, it can be pickled for a parallel search."""

    name: str
    threshold: float | None
    ties: str | None

    def __call__(
        self, estimator: Any, X: Table, Y: Table, sample_weight: Column | None = None
    ) -> float:
        warn_if_reordered(X=X, Y=Y)
        ranker, X = unwrap(estimator, X)
        Y = among_offered(ranker, X, Y)
        if self.name in _OF_RANKINGS:
            return _OF_RANKINGS[self.name](Y, _rankings(ranker, X), sample_weight=sample_weight)

        relations = relations_of(ranker, X)
        ties = self.ties or ties_of(ranker)
        if self.name in _OF_RELATIONS:
            value = _OF_RELATIONS[self.name](Y, relations, sample_weight=sample_weight, ties=ties)
            # A search looks for the greatest score, so a loss is negated.
            if self.name.startswith("neg_"):
                return -value
            return value

        q = self.threshold
        if q is None:
            q = getattr(ranker, "threshold_", _USUAL_THRESHOLD)
        orders = make_orders(relations, q, keep_values=False)
        if self.name == "gamma":
            return gamma_score(Y, orders, sample_weight=sample_weight, ties=ties)
        if isinstance(Y, Selection):
            return share_asserted(Y, orders.matrix, check_weights(sample_weight, len(Y)))
        return completeness_score(orders, sample_weight=sample_weight)

    def _accept_sample_weight(self) -> bool:
        """Tell a search to pass the test rows' weights, if metadata routing is off."""
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        """Tell a search to pass the test rows' weights, if metadata routing is on."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request


def _rankings(ranker: Any, X: Table) -> Table:
    """Complete rankings, also of a ranker that abstains or has no `predict`."""
    abstains = hasattr(ranker, "threshold_")
    if hasattr(ranker, "predict") and not abstains:
        return check_targets(ranker.predict(X), getattr(ranker, "_labels", None), "predict(X)")
    relations = relations_of(ranker, X)
    if Ties.of(ties_of(ranker)).are_outcomes:
        return Ranks(buckets_from(relations), relations.labels)
    return Ranks(ranks_from(relations), relations.labels)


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
    if threshold is not None:
        threshold = check_number(threshold, "threshold", 0, 1)
    if ties is not None:
        ties = Ties.of(ties).value
    return _Scorer(name, threshold, ties)
