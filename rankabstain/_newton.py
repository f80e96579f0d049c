"""Newton's method for a batch of convex losses, with LAPACK for the linear systems."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._types import Array

# From the numbers of some problems and their parameters to their losses, gradients and Hessians.
Derivatives = Callable[[Array, Array], tuple[Array, Array, Array]]

_MOST_STEPS = 200
# Far from the optimum a likelihood is nearly linear, and Newton's step would be enormous.
_LONGEST_STEP = 8.0


def minimise(derivatives: Derivatives, start: Array, gain: float) -> Array:
    """The best parameters (problems, size), from `start`. No loss may be negative.

    A problem is finished after a step that was expected to lower its loss by less than `gain`.
    """
    fitted, steps = start.copy(), np.zeros(start.shape)
    losses, active = np.full(len(start), np.inf), np.arange(len(start))
    for _ in range(_MOST_STEPS):
        trial = fitted[active] - steps[active]
        loss, gradient, hessian = derivatives(active, trial)
        # A step that made matters worse is tried again at half its length.
        better = loss <= losses[active] * (1 + 1e-12)
        steps[active[~better]] /= 2
        moved, gradient = active[better], gradient[better]
        fitted[moved], losses[moved] = trial[better], loss[better]
        step = np.linalg.solve(hessian[better], gradient[..., None])[..., 0]
        longest = np.maximum(abs(step).max(axis=1, keepdims=True), _LONGEST_STEP)
        steps[moved] = step * (_LONGEST_STEP / longest)
        # Where rounding hides what is left to gain, the steps shrink to nothing.
        done = abs(steps[active]).max(axis=1) < 1e-9
        done[better] |= (gradient * step).sum(axis=1) < 2 * gain + 1e-14 * loss[better]
        fitted[active[done]] -= steps[active[done]]
        if not len(active := active[~done]):
            return fitted
    message = f"{len(active)} fits of log-worths did not converge; a larger prior would help."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return fitted
