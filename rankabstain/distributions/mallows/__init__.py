"""The Mallows model, with one file for each distance."""

from rankabstain.distributions.mallows._family import MallowsFamily as _Family
from rankabstain.distributions.mallows._model import Mallows

__all__ = ["Mallows"]
