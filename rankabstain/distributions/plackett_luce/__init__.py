"""The Plackett-Luce model. `_model.py` is the place to start, and `_likelihood.py` the next."""

from rankabstain.distributions.plackett_luce._davidson import fit_parameters as _fit_davidson
from rankabstain.distributions.plackett_luce._davidson import pairwise as _davidson_pairwise
from rankabstain.distributions.plackett_luce._davidson import row_losses as _davidson_losses
from rankabstain.distributions.plackett_luce._estimate import Estimate as _Estimate
from rankabstain.distributions.plackett_luce._estimate import estimate as _estimate_worths
from rankabstain.distributions.plackett_luce._family import PlackettLuceFamily as _Family
from rankabstain.distributions.plackett_luce._family import _scores_as_log_worths
from rankabstain.distributions.plackett_luce._fit import Fitter as _Fitter
from rankabstain.distributions.plackett_luce._likelihood import LIKELIHOODS as _LIKELIHOODS
from rankabstain.distributions.plackett_luce._likelihood import merge_close as _merge_close
from rankabstain.distributions.plackett_luce._matches import MatchLikelihood as _MatchLikelihood
from rankabstain.distributions.plackett_luce._model import PlackettLuce
from rankabstain.distributions.plackett_luce._pooled import PooledLikelihood as _PooledLikelihood

__all__ = ["PlackettLuce"]
