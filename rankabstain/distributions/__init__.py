"""Probability distributions over rankings."""

from rankabstain.distributions._base import Distribution
from rankabstain.distributions._family import LocalModel as _LocalModel
from rankabstain.distributions._family import Summary as _Summary
from rankabstain.distributions._family import TieModel as _TieModel
from rankabstain.distributions._family import get_family as _get_family
from rankabstain.distributions._mixture import Mixture
from rankabstain.distributions.mallows import Mallows, _LinearSpread
from rankabstain.distributions.plackett_luce import (
    _LIKELIHOODS,
    PlackettLuce,
    _davidson_losses,
    _davidson_pairwise,
    _Estimate,
    _estimate_worths,
    _fit_davidson,
    _Fitter,
    _MatchLikelihood,
    _merge_close,
    _PooledLikelihood,
    _scores_as_log_worths,
)

__all__ = ["Distribution", "Mallows", "Mixture", "PlackettLuce"]
