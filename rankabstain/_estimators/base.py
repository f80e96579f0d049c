"""The base of every estimator."""

from typing import Any

from sklearn.base import BaseEstimator


class Estimator(BaseEstimator):
    """An estimator that gets weights and groups from metadata routing without having to ask."""

    def get_metadata_routing(self) -> Any:
        """Request `sample_weight` and `groups`, unless ``set_fit_request`` said otherwise."""
        request = super().get_metadata_routing()
        for method in (request.fit, request.score):
            for name in ("sample_weight", "groups"):
                if method.requests.get(name, False) is None:
                    method.add_request(param=name, alias=True)
        return request
