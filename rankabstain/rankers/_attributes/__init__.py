"""Rankers that score each label by what is known of it, and so can rank labels never seen."""

from rankabstain.rankers._attributes._dyad import DyadRanker
from rankabstain.rankers._attributes._logit import LogitRanker

__all__ = ["DyadRanker", "LogitRanker"]
