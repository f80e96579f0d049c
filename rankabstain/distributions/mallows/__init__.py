"""The Mallows model. `_model.py` is the place to start, and `_distances` has its mathematics."""

from rankabstain.distributions.mallows._family import MallowsFamily as _Family
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._spread import LinearSpread as _LinearSpread

__all__ = ["Mallows"]
