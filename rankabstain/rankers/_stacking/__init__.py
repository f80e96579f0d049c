"""The stack and the members that only it uses."""

from rankabstain.rankers._stacking._ranker import StackingRanker

__all__ = ["StackingRanker"]
