"""The preference tree. `_ranker.py` is the place to start, and `_growing.py` the next."""

from rankabstain.rankers._tree._ranker import TreeRanker

__all__ = ["TreeRanker"]
