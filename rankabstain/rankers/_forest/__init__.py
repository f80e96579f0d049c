"""The rankers that weight the training rows by a forest, and its trees."""

from rankabstain.rankers._forest._cost import CostRanker
from rankabstain.rankers._forest._ranker import ForestRanker

__all__ = ["CostRanker", "ForestRanker"]
