"""Ranking by pairwise comparison."""

from rankabstain.rankers._pairwise._ranker import PairwiseRanker

__all__ = ["PairwiseRanker"]
