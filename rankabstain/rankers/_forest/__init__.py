"""The rankers that weight the training rows by a forest, and its trees."""

from rankabstain.rankers._forest._cost import CostRanker
from rankabstain.rankers._forest._ranker import ForestRanker
from rankabstain.rankers._forest._trees import Forest

__all__ = ["CostRanker", "Forest", "ForestRanker"]
