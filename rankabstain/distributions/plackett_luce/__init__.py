"""The Plackett-Luce model."""

from rankabstain.distributions.plackett_luce._model import PlackettLuce

__all__ = ["PlackettLuce"]
