"""The nearest-neighbour ranker and its searches."""

from rankabstain.rankers._neighbors._ranker import KNeighborsRanker
from rankabstain.rankers._neighbors._search import Index as _Index

__all__ = ["KNeighborsRanker"]
