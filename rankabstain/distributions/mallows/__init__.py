"""The Mallows model, with one file for each distance."""

from rankabstain.distributions.mallows._family import MallowsFamily as _Family
from rankabstain.distributions.mallows._model import Mallows
from rankabstain.distributions.mallows._spread import LinearSpread as _LinearSpread

__all__ = ["Mallows"]
