"""The nearest-neighbour ranker and its searches."""

from rankabstain.rankers._neighbors._ranker import KNeighborsRanker

__all__ = ["KNeighborsRanker"]
