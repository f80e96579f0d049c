"""Penalised maximum likelihood for Plackett-Luce, for many sets of votes at once.

A ranker needs a small fit for every query, so this is Newton's method as hot kernels. Sets are
fitted side by side, each in a lane: the last axis of the Hessians, along which the processor's
vector instructions run. No result depends on the other lanes.

Each round has three steps: the derivatives, `_solve` and `_advance`. Python calls them in turn,
since a kernel that called them would compile each a second time, and would compile the one for
ties even where there are none. With many labels, `_conjugate.py` does the first two in its own way.
"""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.chains import Chains, Votes
from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._runtime.memory import aligned_zeros
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._conjugate import WIDEST, conjugate_steps, rough_start
from rankabstain.distributions.plackett_luce._likelihood import (
    WIDE,
    WORK_ROWS,
    merge_close,
    set_derivatives,
)
from rankabstain.distributions.plackett_luce._untied import (
    SLOTS,
    are_unsuited,
    untied_derivatives,
    untied_spans,
)

# A fit is given up after this many rounds.
_MOST_STEPS = 500
# A set whose steps are this short by then is as good as converged, and causes no warning.
_HARMLESS_STEP = 1e-2
# A step that changed a gap by more than this would only be taken back, and would first cost a pass
# of the slower, general kernel.
_LONGEST_STEP = 200.0
# With more labels, the Hessians of several sets would take too much memory.
_MOST_LABELS = 256
# From this many labels on, conjugate gradients are faster than whole Hessians.
_MANY_LABELS = 40
# A lone set of at least this many votes is worth sharing out among the lanes.
_MANY_VOTES = 100

# The columns of `last_steps`, which describes the last Newton step of each set.
_LENGTH = 0  # The fraction of the step that is taken.
_SAFE = 1  # The fraction that is sure to lower the loss.
_GAIN = 2  # By how much that fraction lowers it, at least.
_SPAN = 3  # The most by which the whole step changes a gap between two log-worths.


class Fitter:
    """Fits log-worths to weighted sets of these rows.

    If every prior will be `firm`, and not just a trace that stands for none, it may use conjugate
    gradients.
    """

    def __init__(self, targets: Targets, firm: bool = False) -> None:
        self._chains = targets.chains
        self._spans = untied_spans(targets.chains)
        self._by_conjugates = firm and targets.m >= _MANY_LABELS
        self._may_tie = are_unsuited(self._spans)

    def log_worths(self, votes: Votes, center: Array, prior: float, tolerance: float) -> Array:
        """(sets, m): the best log-worths u, under the penalty ``prior / 2 * |u - center|²``.

        A set is finished after a step that changes no gap by as much as `tolerance`.
        """
        n = len(votes.start) - 1
        m = len(center)
        lanes = _most_lanes(m)
        derivatives: _Derivatives
        if n == 1 and len(votes.rows) >= _MANY_VOTES:
            derivatives = _SharedDerivatives(self._chains, self._spans, votes, m, lanes)
        else:
            derivatives = _Derivatives(self._chains, self._spans, votes, m, lanes)

        u = np.empty((n, m))
        u[:] = center
        data = (*self._chains, self._may_tie, *votes)
        if self._by_conjugates and np.ptp(center) <= WIDEST / 2:
            rough_start(data, u, center, prior)
        steps = np.zeros((n, m))
        last_steps = np.zeros((n, 4))
        new_steps = np.empty((m, _padded(min(n, lanes))))
        pins = np.empty(lanes)
        unfinished = 0
        for first in range(0, n, lanes):
            sets = np.arange(first, min(first + lanes, n))
            for _ in range(_MOST_STEPS):
                if self._by_conjugates and np.ptp(u[sets], axis=1).max() <= WIDEST:
                    gradient = derivatives.gradient
                    conjugate_steps(data, u, sets, center, prior, gradient, new_steps)
                else:
                    gradient, H = derivatives.at(u, sets)
                    padded = _padded(len(sets))
                    _solve(u, sets, center, prior, gradient, H, new_steps, pins, padded)
                n_active = _advance(u, sets, gradient, new_steps, steps, last_steps, tolerance)
                sets = sets[:n_active]
                if n_active == 0:
                    break
            if len(sets):
                harmless = last_steps[sets, _SPAN] < _HARMLESS_STEP
                unfinished += int((~harmless).sum())

        if unfinished:
            warnings.warn(
                f"{unfinished} Plackett-Luce fits did not converge; a larger prior would help.",
                ConvergenceWarning,
                stacklevel=2,
            )
        merge_close(u, 1e-10)
        return u


def _most_lanes(m: int) -> int:
    """How many sets of m labels are fitted side by side."""
    if m > _MOST_LABELS:
        return 1
    # The Hessians should fit the processor's cache, which serves rows of exactly 128 numbers badly.
    fitting_the_cache = 2**15 // m**2 // 8 * 8
    return max(16, min(120, fitting_the_cache))


def _padded(n_sets: int) -> int:
    """The lanes to compute for so many sets: whole vectors of 8 take less time than a remainder."""
    if n_sets < 2:
        return n_sets
    return (n_sets + 7) // 8 * 8


class _Derivatives:
    """The derivatives of minus the log-likelihood of some sets of votes, a set in each lane.

    The arrays are allocated once, and overwritten by every call.
    """

    def __init__(self, chains: Chains, spans: Array, votes: Votes, m: int, lanes: int) -> None:
        self.chains = chains
        self.spans = spans
        self.votes = votes
        lanes = _padded(min(lanes, len(votes.start) - 1))
        self.done = np.zeros(lanes, bool)
        self.gradient = np.zeros((lanes, m))
        self.H = aligned_zeros(m, m, lanes)
        # `untied_derivatives` says what these are for.
        worths = np.zeros((lanes, m))
        reach = aligned_zeros(SLOTS, m, lanes)
        inverses = np.ones(SLOTS * m + 7)
        self.room = worths, reach, inverses

    def at(self, u: Array, sets: Array) -> tuple[Array, Array]:
        """Gradients (lanes, m), and minus the Hessians (m, m, lanes) below their diagonals."""
        m = u.shape[1]
        by_lane = sets, self.done, self.gradient, self.H
        # The fast kernel does the sets that it can, and the general one does the rest.
        if m > _MOST_LABELS:
            self.gradient[:] = 0
            n_left = len(sets)
        else:
            rows = self.chains.items, self.spans, *self.votes
            n_left = untied_derivatives(*rows, WIDE, u, *by_lane, *self.room, _padded(len(sets)))
        if n_left:
            work = np.empty((WORK_ROWS, m))
            coupling = np.zeros((m, m))
            set_derivatives(*self.chains, *self.votes, u, *by_lane, work, coupling)
        return self.gradient, self.H


class _SharedDerivatives(_Derivatives):
    """For a lone set of many votes: each lane takes a piece of it, and the results are added up."""

    def __init__(self, chains: Chains, spans: Array, votes: Votes, m: int, lanes: int) -> None:
        n_pieces = min(lanes, 16)
        self.pieces = np.arange(n_pieces)
        cuts = np.arange(n_pieces + 1) * len(votes.rows) // n_pieces
        super().__init__(chains, spans, Votes(cuts, votes.rows, votes.weights), m, lanes)

    def at(self, u: Array, sets: Array) -> tuple[Array, Array]:
        gradient, H = super().at(u.repeat(len(self.pieces), axis=0), self.pieces)
        return gradient.sum(axis=0, keepdims=True), H.sum(axis=2, keepdims=True)


@bare_kernel
def _solve(
    U: Array,
    sets: Array,
    center: Array,
    prior: float,
    gradient: Array,
    H: Array,
    steps: Array,
    pins: Array,
    lanes: int,
) -> None:
    """Add the penalty to the derivatives, and put Newton's steps into `steps`, (m, lanes).

    Each lane solves Hessian · step = gradient by Cholesky's method. Below its diagonal, H comes in
    as minus the Hessian and goes out as minus its Cholesky factor. The diagonal gets the inverses
    of the factor's.

    A common shift of all log-worths leaves the likelihood as it is, so without a prior the Hessian
    is singular. Adding one number, the lane's pin, to all entries mends that and changes no gap.
    """
    m = len(steps)
    for lane in range(lanes):
        pins[lane] = 0.0
        for j in range(m):
            # The lanes beyond the sets only fill up a vector.
            pull = 0.0
            if lane < len(sets):
                pull = prior * (U[sets[lane], j] - center[j])
            gradient[lane, j] += pull
            steps[j, lane] = gradient[lane, j]
            H[j, j, lane] = -prior

    # Each row of the likelihood's Hessian sums to 0, which gives its diagonal.
    for i in range(m):
        for j in range(i):
            for lane in range(lanes):
                entry = H[i, j, lane]
                H[i, i, lane] -= entry
                H[j, j, lane] -= entry
                pins[lane] += entry * (1 / (m * m))

    # Factorise column by column, and substitute forward in the same pass.
    for j in range(m):
        for i in range(unsigned(j), unsigned(m)):
            for t in range(j):
                for lane in range(lanes):
                    H[i, j, lane] += H[i, t, lane] * H[j, t, lane]
            if i == j:
                for lane in range(lanes):
                    pivot = pins[lane] - H[j, j, lane]
                    # Rounding must not make a pivot 0 or negative.
                    least = 1e-14 * (prior + 2 * m * pins[lane])
                    if pivot < least:
                        pivot = least
                    H[j, j, lane] = 1.0 / math.sqrt(pivot)
                    steps[j, lane] *= H[j, j, lane]
            else:
                for lane in range(lanes):
                    entry = (H[i, j, lane] - pins[lane]) * H[j, j, lane]
                    H[i, j, lane] = entry
                    steps[i, lane] += entry * steps[j, lane]

    # Substitute backward.
    for i in range(m - 1, -1, -1):
        for lane in range(lanes):
            steps[i, lane] *= H[i, i, lane]
        for j in range(i):
            for lane in range(lanes):
                steps[j, lane] += H[i, j, lane] * steps[i, lane]


@bare_kernel
def _advance(
    U: Array,
    sets: Array,
    gradient: Array,
    new_steps: Array,
    steps: Array,
    last_steps: Array,
    tolerance: float,
) -> int:
    """Take each set's new step, or take back some of its last if that went too far.

    This is a line search that never computes the loss, whose logarithms would be slow. Along a
    step, the Hessian changes by a factor of at most exp(span). So a short step always descends, and
    a long one has a safe first fraction, with a known least gain. The slope at the step's end then
    bounds what the rest of it may have lost.

    `new_steps` (m, lanes) comes from `_solve`. `steps` (sets, m) and `last_steps` (sets, 4) keep
    each set's last step. The unfinished sets move to the front of `sets`, and their number is
    returned.
    """
    m = U.shape[1]
    n_active = 0
    for lane in range(len(sets)):
        q = sets[lane]
        # If the set turns out to be finished, the count stays, and the next set overwrites it.
        sets[n_active] = q

        length = last_steps[q, _LENGTH]
        safe = last_steps[q, _SAFE]
        slope = 0.0
        for j in range(m):
            slope -= gradient[lane, j] * steps[q, j]
        # The loss is convex, so beyond the safe fraction it rose no faster than it does here.
        # Written with "not", the test also takes back a step that has led to NaN.
        if length > safe and not slope * (length - safe) < 0.9 * last_steps[q, _GAIN]:
            shorter = max(length / 2, safe)
            last_steps[q, _LENGTH] = shorter
            for j in range(m):
                U[q, j] += (length - shorter) * steps[q, j]
            n_active += 1
            continue

        highest = -math.inf
        lowest = math.inf
        gain = 0.0
        for j in range(m):
            step = new_steps[j, lane]
            steps[q, j] = step
            if step > highest:
                highest = step
            if step < lowest:
                lowest = step
            gain += gradient[lane, j] * step
        span = abs(highest - lowest)
        safe = 1.0
        if span > 1.5:
            safe = math.log1p(span) / span
            gain *= ((1 + span) * safe - 1) / span
        length = 1.0
        while length * span > _LONGEST_STEP and length / 2 > safe:
            length /= 2
        for j in range(m):
            U[q, j] -= length * steps[q, j]
        last_steps[q, _LENGTH] = length
        last_steps[q, _SAFE] = safe
        last_steps[q, _GAIN] = gain
        last_steps[q, _SPAN] = span
        n_active += not span < tolerance
    return n_active
