"""The base of every estimator."""

from collections.abc import Callable
from types import MethodType
from typing import Any, cast

from sklearn.base import BaseEstimator

from rankabstain._runtime.kernels import F


class Estimator(BaseEstimator):
    """An estimator that gets weights and groups from metadata routing without having to ask."""

    def get_metadata_routing(self) -> Any:
        """Request `sample_weight` and `groups`, unless ``set_fit_request`` said otherwise."""
        request = super().get_metadata_routing()
        for method in (request.fit, request.score):
            for name in ("sample_weight", "groups"):
                # None marks an argument that the method takes, but that nobody has decided on.
                if method.requests.get(name, False) is None:
                    method.add_request(param=name, alias=True)
        return request


class _IfDistribution:
    """Like scikit-learn's `available_if`, but its error says what to do."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, ranker: Any, owner: type | None = None) -> Any:
        if ranker is None:
            return self.method
        if not ranker._has_distribution():
            raise AttributeError(
                f"This {type(ranker).__name__} has no predict_distribution. A distribution over "
                "rankings takes a model such as 'plackett_luce', and ties='unknown'. "
                "predict_pairwise gives the chances of each pair."
            )
        return MethodType(self.method, ranker)


def if_distribution(method: F) -> F:
    """Let a method exist only on those rankers whose settings give them a distribution."""
    return cast(F, _IfDistribution(method))
