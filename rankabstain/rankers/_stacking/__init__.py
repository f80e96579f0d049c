"""The stack and the members that only it uses."""

from rankabstain.rankers._stacking._blends import Blend as _Blend
from rankabstain.rankers._stacking._blends import BlendWithTies as _BlendWithTies
from rankabstain.rankers._stacking._ranker import StackingRanker
from rankabstain.rankers._stacking._smooth import SmoothRanker as _SmoothRanker
from rankabstain.rankers._stacking._smooth import _Basis

__all__ = ["StackingRanker"]
