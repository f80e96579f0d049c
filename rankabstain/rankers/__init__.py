"""Estimators that predict a valued relation from features."""

from rankabstain.rankers._base import Ranker
from rankabstain.rankers._consensus import ConsensusRanker
from rankabstain.rankers._forest import CostRanker, ForestRanker
from rankabstain.rankers._linear import LinearRanker
from rankabstain.rankers._neighbors import KNeighborsRanker
from rankabstain.rankers._pairwise import PairwiseRanker
from rankabstain.rankers._stacking import StackingRanker

__all__ = [
    "ConsensusRanker",
    "CostRanker",
    "ForestRanker",
    "KNeighborsRanker",
    "LinearRanker",
    "PairwiseRanker",
    "Ranker",
    "StackingRanker",
]
