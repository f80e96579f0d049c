"""The forest ranker and its trees."""

from rankabstain.rankers._forest._ranker import ForestRanker

__all__ = ["ForestRanker"]
