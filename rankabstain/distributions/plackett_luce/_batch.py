"""Newton's method for many sets of votes, side by side in the lanes of the processor's vectors.

No result depends on the other lanes. Python calls the kernels in turn, since a kernel that called
them would compile each a second time, and compile the one for ties where there are none.
"""

import math

import numpy as np

from rankabstain._data.chains import Chains, Votes
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._runtime.memory import aligned_zeros
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce._likelihood import WIDE, set_derivatives
from rankabstain.distributions.plackett_luce._untied import SLOTS, untied_derivatives

_MOST_STEPS, _LONGEST_STEP = 500, 200.0
# With more labels, the Hessians of several sets would take too much memory.
_MOST_LABELS = 256


def maximise(
    chains: Chains, spans: Array, votes: Votes, center: Array, prior: float, tolerance: float
) -> tuple[Array, int]:
    """Log-worths (sets, m), found from `center`, and the number of unfinished sets.

    The penalty is ``prior / 2 * |u - center|²``. `spans` are the chains' `untied_spans`.
    """
    n, m = len(votes.start) - 1, len(center)
    # The Hessians should fit the cache, which serves rows of exactly 128 numbers badly.
    lanes = 1 if m > _MOST_LABELS else max(16, min(120, 2**15 // m**2 // 8 * 8))
    shared = n == 1 and len(votes.rows) >= 100
    at = (_Shared if shared else _Derivatives)(chains, spans, votes, m, lanes)
    u, steps, searches = np.empty((n, m)), np.zeros((n, m)), np.zeros((n, 4))
    u[:] = center
    solved, pin = np.empty((m, _padded(min(n, lanes)))), np.empty(lanes)
    unfinished = 0
    for low in range(0, n, lanes):
        sets = np.arange(low, min(low + lanes, n))
        for _ in range(_MOST_STEPS):
            gradient, H = at(u, sets)
            _solve(u, sets, center, prior, gradient, H, solved, pin, _padded(len(sets)))
            sets = sets[: _advance(u, sets, gradient, solved, steps, searches, tolerance)]
            if not len(sets):
                break
        else:
            unfinished += len(sets) - int((searches[sets, 3] < 1e-2).sum())
    return u, unfinished


def _padded(count: int) -> int:
    """The lanes to compute for so many sets: whole vectors take less time than a remainder."""
    return count if count < 2 else -(-count // 8) * 8


class _Derivatives:
    """Gradients (lanes, m), and minus the Hessians (m, m, lanes) below their diagonals."""

    def __init__(self, chains: Chains, spans: Array, votes: Votes, m: int, lanes: int) -> None:
        self.chains, self.spans, self.votes = chains, spans, votes
        lanes = _padded(min(lanes, len(votes.start) - 1))
        self.done, self.out = (
            np.zeros(lanes, bool),
            (np.zeros((lanes, m)), aligned_zeros(m, m, lanes)),
        )
        self.room = np.zeros((lanes, m)), aligned_zeros(SLOTS, m, lanes), np.ones(SLOTS * m + 7)

    def __call__(self, u: Array, sets: Array) -> tuple[Array, Array]:
        both, m = (u, sets, self.done, *self.out), u.shape[1]
        given = self.chains.items, self.spans, *self.votes, WIDE, *both, *self.room
        if m > _MOST_LABELS:
            self.out[0][:] = 0
        elif not untied_derivatives(*given, _padded(len(sets))):
            return self.out
        set_derivatives(*self.chains, *self.votes, *both, np.empty((5, m)), np.zeros((m, m)))
        return self.out


class _Shared(_Derivatives):
    """A lone set of many votes, which is shared out among the lanes."""

    def __init__(self, chains: Chains, spans: Array, votes: Votes, m: int, lanes: int) -> None:
        self.pieces = np.arange(min(lanes, 16))
        cuts = np.arange(len(self.pieces) + 1) * len(votes.rows) // len(self.pieces)
        super().__init__(chains, spans, Votes(cuts, *votes[1:]), m, lanes)

    def __call__(self, u: Array, sets: Array) -> tuple[Array, Array]:
        gradient, H = super().__call__(u.repeat(len(self.pieces), axis=0), self.pieces)
        return gradient.sum(axis=0, keepdims=True), H.sum(axis=2, keepdims=True)


@bare_kernel
def _solve(
    U: Array,
    sets: Array,
    center: Array,
    prior: float,
    gradient: Array,
    H: Array,
    b: Array,
    pin: Array,
    lanes: int,
) -> None:
    """Add the penalty to the derivatives, and put Newton's steps into b, (m, lanes).

    Below its diagonal, H comes in as minus the Hessian and goes out as minus its Cholesky factor.
    The diagonal gets the inverses of the factor's.
    """
    m = len(b)
    for k in range(lanes):
        pin[k] = 0.0
        for j in range(m):
            gradient[k, j] += prior * (U[sets[k], j] - center[j]) if k < len(sets) else 0.0
            b[j, k], H[j, j, k] = gradient[k, j], -prior
    for i in range(m):
        for j in range(i):
            for k in range(lanes):
                entry = H[i, j, k]
                H[i, i, k] -= entry
                H[j, j, k] -= entry
                # A common shift leaves the likelihood as it is. Added to all entries, this pins it.
                pin[k] += entry * (1 / (m * m))
    for j in range(m):
        for i in range(unsigned(j), unsigned(m)):
            for t in range(j):
                for k in range(lanes):
                    H[i, j, k] += H[i, t, k] * H[j, t, k]
            if i == j:
                for k in range(lanes):
                    pivot, least = pin[k] - H[j, j, k], 1e-14 * (prior + 2 * m * pin[k])
                    H[j, j, k] = 1.0 / math.sqrt(least if pivot < least else pivot)
                    b[j, k] *= H[j, j, k]
            else:
                for k in range(lanes):
                    H[i, j, k] = entry = (H[i, j, k] - pin[k]) * H[j, j, k]
                    b[i, k] += entry * b[j, k]
    for i in range(m - 1, -1, -1):
        for k in range(lanes):
            b[i, k] *= H[i, i, k]
        for j in range(i):
            for k in range(lanes):
                b[j, k] += H[i, j, k] * b[i, k]


@bare_kernel
def _advance(
    U: Array,
    sets: Array,
    gradient: Array,
    solved: Array,
    steps: Array,
    searches: Array,
    tolerance: float,
) -> int:
    """Take each set's new step, or take back part of its last if that went too far.

    The unfinished sets move to the front of `sets`, and their number is returned. A row of
    `searches` holds the last step's length, its safe part, what that part gains, and its span.
    """
    m, left = U.shape[1], 0
    for k in range(len(sets)):
        q, slope = sets[k], 0.0
        sets[left], length, safe = q, searches[q, 0], searches[q, 1]
        for j in range(m):
            slope -= gradient[k, j] * steps[q, j]
        # By convexity, the rest of the last step lost at most its length times this slope.
        if length > safe and not slope * (length - safe) < 0.9 * searches[q, 2]:
            searches[q, 0], left = safe if safe > length / 2 else length / 2, left + 1
            for j in range(m):
                U[q, j] += (length - searches[q, 0]) * steps[q, j]
            continue
        top, bottom, gain = -math.inf, math.inf, 0.0
        for j in range(m):
            steps[q, j] = step = solved[j, k]
            top, bottom = step if step > top else top, step if step < bottom else bottom
            gain += gradient[k, j] * step
        # The Hessian changes by at most exp(span) along a step. So a short step always descends,
        # and the part `safe` of a long one gains at least `gain`.
        span, safe = abs(top - bottom), 1.0
        if span > 1.5:
            safe = math.log1p(span) / span
            gain *= ((1 + span) * safe - 1) / span
        # A longer step would only be taken back, after a pass of the slow kernel.
        length = 1.0
        while length * span > _LONGEST_STEP and length / 2 > safe:
            length /= 2
        for j in range(m):
            U[q, j] -= length * steps[q, j]
        searches[q, 0], searches[q, 1], searches[q, 2], searches[q, 3] = length, safe, gain, span
        left += not span < tolerance
    return left
