"""Estimators that predict a valued relation from features."""

from rankabstain.rankers._base import Ranker
from rankabstain.rankers._consensus import ConsensusRanker
from rankabstain.rankers._forest import CostRanker, ForestRanker, _Forest, _Tree
from rankabstain.rankers._linear import LinearRanker
from rankabstain.rankers._local import local_model as _local_model
from rankabstain.rankers._neighbors import _SCHEMES, KNeighborsRanker, _Index
from rankabstain.rankers._pairwise import PairwiseRanker, _Pair, _Regressions
from rankabstain.rankers._stacking import (
    StackingRanker,
    _Basis,
    _Blend,
    _BlendWithTies,
    _SmoothRanker,
)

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
