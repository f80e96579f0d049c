"""Probability distributions over rankings."""

from rankabstain.distributions._base import Distribution
from rankabstain.distributions.mallows import Mallows
from rankabstain.distributions.plackett_luce import PlackettLuce

__all__ = ["Distribution", "Mallows", "PlackettLuce"]
