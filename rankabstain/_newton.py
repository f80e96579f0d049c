"""Newton's method for a batch of convex losses, with LAPACK for the linear systems."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._runtime import progress
from rankabstain._types import Array

# Takes the numbers (k,) of some of the problems, and their parameters (k, size). Gives their losses
# (k,), gradients (k, size) and Hessians (k, size, size).
Derivatives = Callable[[Array, Array], tuple[Array, Array, Array]]

# Newton's method needs far fewer steps, unless a problem has no finite optimum.
_MOST_STEPS = 200
# It seldom needs fewer than these, which a forecast of its time counts on.
_FEW_STEPS = 4
# Far from the optimum a likelihood is nearly linear, and Newton's step would be enormous.
_LONGEST_STEP = 8.0
# Where rounding hides what is left to gain, steps are halved again and again. This ends that.
_SHORTEST_STEP = 1e-9


def minimise(derivatives: Derivatives, start: Array, gain: float) -> Array:
    """The best parameters (problems, size), from `start`. No loss may be negative.

    A problem is finished after a step that was expected to lower its loss by less than `gain`.
    """
    fitted = start.copy()
    losses = np.full(len(start), np.inf)
    # The step that each problem tries next. The first is zero, which evaluates the start.
    steps = np.zeros(start.shape)
    active = np.arange(len(start))
    for _ in progress.steps(range(_MOST_STEPS), "rounds", alike=_FEW_STEPS, ends_early=True):
        trial = fitted[active] - steps[active]
        loss, gradient, hessian = derivatives(active, trial)

        # A step that made matters worse, by more than rounding, is tried again at half its length.
        better = loss <= losses[active] * (1 + 1e-12)
        steps[active[~better]] /= 2

        # The other problems take their step, and get a new one.
        moved = active[better]
        fitted[moved] = trial[better]
        losses[moved] = loss[better]
        gradient = gradient[better]
        full_step = np.linalg.solve(hessian[better], gradient[..., None])[..., 0]
        steps[moved] = _shortened(full_step)

        expected_gain = (gradient * full_step).sum(axis=1) / 2
        rounding = 0.5e-14 * loss[better]
        done = abs(steps[active]).max(axis=1) < _SHORTEST_STEP
        done[better] |= expected_gain < gain + rounding
        # So near the optimum, the last step is safe to take without a trial.
        finished = active[done]
        fitted[finished] -= steps[finished]
        active = active[~done]
        if len(active) == 0:
            return fitted
    message = f"{len(active)} fits of log-worths did not converge; a larger prior would help."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return fitted


def _shortened(steps: Array) -> Array:
    """The steps (k, size), each scaled down until no entry exceeds `_LONGEST_STEP`."""
    lengths = abs(steps).max(axis=1, keepdims=True)
    return steps * (_LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP))
