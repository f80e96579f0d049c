"""Ranking by pairwise comparison."""

from rankabstain.rankers._pairwise._logistic import Regressions as _Regressions
from rankabstain.rankers._pairwise._ranker import PairwiseRanker, _Pair

__all__ = ["PairwiseRanker"]
