"""The linear ranker and its regression."""

from rankabstain.rankers._linear._ranker import LinearRanker

__all__ = ["LinearRanker"]
