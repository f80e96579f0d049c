"""Wrappers that decide how much a ranker asserts, and the audit of what they promise.

A wrapper takes a ranker, a Pipeline or a search that ends in one, or a `FrozenEstimator` of these.
"""

from rankabstain.abstention._audit import Audit, audit
from rankabstain.abstention._audit import risk_controller as _risk_controller
from rankabstain.abstention._bagging import BaggingRanker
from rankabstain.abstention._calibration import CalibratedRanker
from rankabstain.abstention._fixed import AbstainingRanker
from rankabstain.abstention._guard import GuardedRanker
from rankabstain.abstention._risk import RiskControlledRanker
from rankabstain.abstention._wrapper import DEFAULT_THRESHOLD as _DEFAULT_THRESHOLD

__all__ = [
    "AbstainingRanker",
    "Audit",
    "BaggingRanker",
    "CalibratedRanker",
    "GuardedRanker",
    "RiskControlledRanker",
    "audit",
]
