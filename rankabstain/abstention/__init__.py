"""Wrappers that decide how much a ranker asserts.

Each takes a ranker, a Pipeline or a search that ends in one, or a `FrozenEstimator` of these.
"""

from rankabstain.abstention._bagging import BaggingRanker
from rankabstain.abstention._calibration import CalibratedRanker
from rankabstain.abstention._fixed import AbstainingRanker
from rankabstain.abstention._risk import RiskControlledRanker

__all__ = ["AbstainingRanker", "BaggingRanker", "CalibratedRanker", "RiskControlledRanker"]
