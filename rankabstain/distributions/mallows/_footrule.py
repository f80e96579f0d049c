"""The footrule: a sweep that meets label t and position t at step t.

Whatever is still unmatched after a step will move one place further, so each step weighs
exp(-θ · unmatched), and the number of unmatched labels is all that the sweep must remember.
"""

import math

import numpy as np

from rankabstain import distances
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._table import Tabulated


class Footrule(Tabulated):
    name = "footrule"
    most_exact = 64
    exact_normaliser = True
    between = staticmethod(distances.footrule)

    @property
    def theta_unit(self) -> float:
        return 2 / self.m

    def cost(self, shift: Array) -> Array:
        return np.abs(shift).astype(float)

    def compute(self, theta: float) -> Array:
        return 1 - _inversions(theta, self.m) / np.exp(self.log_normaliser(np.array([theta])))

    def positions(self, theta: Array) -> Array:
        return _positions(theta, self.m)

    def log_normaliser(self, theta: Array) -> Array:
        return _log_normaliser(theta, self.m)

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        rows = np.argsort(theta, kind="stable")
        out = np.empty((len(theta), self.m), np.int64)
        out[rows] = _sample(theta[rows], self.m, rng)
        return out


@kernel
def _sweep_back(theta: float, chances: Array) -> float:
    """The log-normaliser; chances[t, k] gets the chances that k falls and rises at step t."""
    m = len(chances)
    later, now = np.full(m + 2, -np.inf), np.full(m + 2, -np.inf)
    later[0] = 0.0
    for t in range(m - 1, -1, -1):
        for k in range(min(t, m - t) + 1):
            stay = math.log(2 * k + 1) - 2 * theta * k + later[k]
            rise = later[k + 1] - 2 * theta * (k + 1)
            fall = 2 * math.log(k) - 2 * theta * (k - 1) + later[k - 1] if k else -np.inf
            top = max(stay, rise, fall)
            stay, rise, fall = math.exp(stay - top), math.exp(rise - top), math.exp(fall - top)
            total = stay + rise + fall
            now[k] = top + math.log(total)
            chances[t, k, 0], chances[t, k, 1] = fall / total, rise / total
        later, now = now, later
    return later[0]


@kernel
def _log_normaliser(thetas: Array, m: int) -> Array:
    out, chances = np.empty(len(thetas)), np.empty((m, m, 2))
    for k, theta in enumerate(thetas):
        out[k] = _sweep_back(theta, chances)
    return out


@kernel
def _positions(thetas: Array, m: int) -> Array:
    """Follow each label through the sweep, for as long as it is unmatched.

    Label a is at position t as often as label t is at position a, so later positions are enough.
    """
    out, chances = np.zeros((len(thetas), m, m)), np.empty((m, m, 2))
    for row, theta in enumerate(thetas):
        _sweep_back(theta, chances)
        # now[a, k]: the chance that k labels are unmatched, a among them. Row m leaves out a.
        now = np.zeros((m + 1, m + 2))
        now[m, 0] = 1.0
        for t in range(m):
            after = np.zeros((m + 1, m + 2))
            for k in range(min(t, m - t) + 1):
                fall, rise = chances[t, k, 0], chances[t, k, 1]
                # Each of the 2k + 1 ways to leave k as it is has this chance.
                way = (1 - fall - rise) / (2 * k + 1)
                after[m, k + 1] += now[m, k] * rise
                after[m, k] += now[m, k] * way * (2 * k + 1)
                after[t, k + 1] += now[m, k] * rise
                after[t, k] += now[m, k] * way * k
                out[row, t, t] += now[m, k] * way
                if k:
                    after[m, k - 1] += now[m, k] * fall
                    for a in range(t):
                        out[row, a, t] += now[a, k] * (fall / k + way)
                        after[a, k + 1] += now[a, k] * rise
                        after[a, k] += now[a, k] * way * 2 * k
                        after[a, k - 1] += now[a, k] * fall * (k - 1) / k
            for a in range(t):
                out[row, t, a] = out[row, a, t]
            now = after
    return out


@kernel
def _sample(thetas: Array, m: int, rng: np.random.Generator) -> Array:
    out, chances = np.empty((len(thetas), m), np.int64), np.empty((m, m, 2))
    labels, positions = np.empty(m + 1, np.int64), np.empty(m + 1, np.int64)
    for row, theta in enumerate(thetas):
        if row == 0 or theta != thetas[row - 1]:
            _sweep_back(theta, chances)
        k = 0
        for t in range(m):
            draw = rng.random()
            labels[k] = positions[k] = t
            if draw < chances[t, k, 0]:
                i, j = int(rng.random() * k), int(rng.random() * k)
                out[row, labels[i]], out[row, t] = t, positions[j]
                k -= 1
                labels[i], positions[j] = labels[k], positions[k]
            elif draw < chances[t, k, 0] + chances[t, k, 1]:
                k += 1
            else:
                choice = int(rng.random() * (2 * k + 1))
                i, j = (choice, k) if choice <= k else (k, choice - k - 1)
                out[row, labels[i]] = positions[j]
                labels[i], positions[j] = labels[k], positions[k]
    return out


@kernel
def _inversions(theta: float, m: int) -> Array:
    """The weight of the rankings with b before a, for each a < b.

    The two labels stay out of the matching. Each position is given to b, later to a, or left to
    the others; `given` counts the first two kinds, and k the other labels that are open.
    """
    out = np.zeros((m, m))
    decay = np.empty(2 * m + 4)
    for d in range(len(decay)):
        decay[d] = math.exp(-theta * d)
    now, after = np.zeros((3, m + 2)), np.zeros((3, m + 2))
    for a in range(m):
        for b in range(a + 1, m - a):
            for given in range(3):
                for k in range(m + 2):
                    now[given, k] = 0.0
            now[0, 0] = 1.0
            for t in range(m):
                passed = int(t > a) + int(t > b)
                plain = t not in (a, b)
                for given in range(3):
                    for k in range(m + 2):
                        after[given, k] = 0.0
                for given in range(3):
                    for k in range(max(0, given - passed), min(t, m - t + 2) + 1):
                        vacant = k + passed - given
                        weight = now[given, k] * decay[k + vacant]
                        if plain:
                            after[given, k + 1] += weight
                            after[given, k] += weight * (1 + k + vacant)
                        else:
                            after[given, k] += weight
                        if k:
                            after[given, k - 1] += weight * k * (vacant if plain else 1)
                        if given < 2:
                            weight *= decay[abs(t - (a if given else b))]
                            after[given + 1, k] += weight * (vacant if plain else 1)
                            if plain:
                                after[given + 1, k + 1] += weight
                now, after = after, now
            out[a, b] = out[m - 1 - b, m - 1 - a] = now[2, 0]
    return out
