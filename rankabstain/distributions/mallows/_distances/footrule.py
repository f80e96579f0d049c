"""The footrule: a sweep that meets label t and position t at step t.

A ranking matches labels with positions. A label or a position that the sweep has met, but not yet
matched, is called open. There are as many open labels as open positions, say k. At each step

- k rises, in 1 way: the new label and the new position both stay open;
- k falls, in k² ways: the new label takes an open position, and an open label the new position;
- or k stays, in 2k + 1 ways: just one of those two matches is made, or the new label takes the new
  position.

Whatever is open after a step will be matched one place further away, which adds 2k to the distance.
So each step weighs exp(-2θk), and k is all that the sweep must remember.
"""

import math

import numpy as np

from rankabstain import distances
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.tabulated import Tabulated

# The last axis of a table of the sweep's chances.
_FALL = 0
_RISE = 1


class Footrule(Tabulated):
    """The sum over the labels of how far each has moved."""

    name = "footrule"
    most_exact = 64
    # Only the marginals are costly. The normaliser takes one sweep.
    exact_normaliser = True
    between = staticmethod(distances.footrule)

    @property
    def theta_unit(self) -> float:
        return 2 / self.m

    def cost(self, shift: Array) -> Array:
        return np.abs(shift).astype(float)

    def exact_marginals(self, theta: float) -> Array:
        normaliser = np.exp(self.log_normaliser(np.array([theta])))
        return 1 - _reversed_weights(theta, self.m) / normaliser

    def positions(self, theta: Array) -> Array:
        return _positions(theta, self.m)

    def log_normaliser(self, theta: Array) -> Array:
        return _log_normaliser(theta, self.m)

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        # Sorting brings equal values of θ together, so that they share one backward sweep.
        by_theta = np.argsort(theta, kind="stable")
        positions = np.empty((len(theta), self.m), np.int64)
        positions[by_theta] = _sample(theta[by_theta], self.m, rng)
        return positions


@kernel
def _sweep_back(theta: float, chances: Array) -> float:
    """Return the log-normaliser, and fill the (m, m, 2) `chances`.

    ``chances[t, k]`` gets the chances that k falls and that it rises at step t.
    """
    m = len(chances)
    # For each k, the log-weight of all ways to finish: from the next step on, and from this one.
    later = np.full(m + 2, -np.inf)
    now = np.full(m + 2, -np.inf)
    later[0] = 0.0
    for t in range(m - 1, -1, -1):
        for k in range(min(t, m - t) + 1):
            log_stay = math.log(2 * k + 1) - 2 * theta * k + later[k]
            log_rise = later[k + 1] - 2 * theta * (k + 1)
            log_fall = -np.inf
            if k > 0:
                log_fall = 2 * math.log(k) - 2 * theta * (k - 1) + later[k - 1]
            largest = max(log_stay, log_rise, log_fall)
            stay = math.exp(log_stay - largest)
            rise = math.exp(log_rise - largest)
            fall = math.exp(log_fall - largest)
            total = stay + rise + fall
            now[k] = largest + math.log(total)
            chances[t, k, _FALL] = fall / total
            chances[t, k, _RISE] = rise / total
        later, now = now, later
    return later[0]


@kernel
def _log_normaliser(thetas: Array, m: int) -> Array:
    """(n,): one backward sweep for each θ."""
    out = np.empty(len(thetas))
    chances = np.empty((m, m, 2))
    for row, theta in enumerate(thetas):
        out[row] = _sweep_back(theta, chances)
    return out


@kernel
def _positions(thetas: Array, m: int) -> Array:
    """(n, m, m): follow each label through the sweep, for as long as it is open.

    Label a is at position t as often as label t is at position a, so later positions are enough.
    """
    out = np.zeros((len(thetas), m, m))
    chances = np.empty((m, m, 2))
    for row, theta in enumerate(thetas):
        _sweep_back(theta, chances)
        # now[a, k] is the chance that k labels are open, and that a is one of them.
        # The extra row, now[m, k], is the plain chance that k labels are open.
        now = np.zeros((m + 1, m + 2))
        now[m, 0] = 1.0
        for t in range(m):
            after = np.zeros((m + 1, m + 2))
            for k in range(min(t, m - t) + 1):
                fall = chances[t, k, _FALL]
                rise = chances[t, k, _RISE]
                # Each of the 2k + 1 ways to leave k as it is has this chance.
                way = (1 - fall - rise) / (2 * k + 1)
                after[m, k + 1] += now[m, k] * rise
                after[m, k] += now[m, k] * way * (2 * k + 1)
                # The new label stays open if k rises, or if an open label takes position t.
                after[t, k + 1] += now[m, k] * rise
                after[t, k] += now[m, k] * way * k
                out[row, t, t] += now[m, k] * way
                if k > 0:
                    after[m, k - 1] += now[m, k] * fall
                    # An earlier label that is open either takes position t, or stays open.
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
    """(n, m) positions: run the sweep forward, and choose each step by its chances."""
    out = np.empty((len(thetas), m), np.int64)
    chances = np.empty((m, m, 2))
    # The first k entries are open, and entry k is the new one. When an entry is matched, the last
    # open one takes its slot.
    labels = np.empty(m + 1, np.int64)
    positions = np.empty(m + 1, np.int64)
    for row, theta in enumerate(thetas):
        if row == 0 or theta != thetas[row - 1]:
            _sweep_back(theta, chances)
        k = 0
        for t in range(m):
            draw = rng.random()
            labels[k] = positions[k] = t
            if draw < chances[t, k, _FALL]:
                label_slot = int(rng.random() * k)
                position_slot = int(rng.random() * k)
                out[row, labels[label_slot]] = t
                out[row, t] = positions[position_slot]
                k -= 1
            elif draw < chances[t, k, _FALL] + chances[t, k, _RISE]:
                k += 1
                continue
            else:
                # Any of the k + 1 labels takes the new position, or the new label an open one.
                way = int(rng.random() * (2 * k + 1))
                if way <= k:
                    label_slot = way
                    position_slot = k
                else:
                    label_slot = k
                    position_slot = way - k - 1
                out[row, labels[label_slot]] = positions[position_slot]
            labels[label_slot] = labels[k]
            positions[position_slot] = positions[k]
    return out


@kernel
def _reversed_weights(theta: float, m: int) -> Array:
    """(m, m): for each a < b, the sum of exp(-θ d) over the rankings with b before a.

    Each pair gets a sweep of its own, in which a and b stay out of the matching. Instead, one
    position is reserved for b, and a later one for a. So the sweep remembers how many positions are
    `reserved`, beside the number k of other labels that are open.
    """
    out = np.zeros((m, m))
    decay = np.empty(2 * m + 4)
    for distance in range(len(decay)):
        decay[distance] = math.exp(-theta * distance)
    now = np.zeros((3, m + 2))
    after = np.zeros((3, m + 2))
    for a in range(m):
        # Reversing both labels and positions gives the other half of the pairs.
        for b in range(a + 1, m - a):
            for reserved in range(3):
                for k in range(m + 2):
                    now[reserved, k] = 0.0
            now[0, 0] = 1.0
            for t in range(m):
                # Steps a and b bring a position, but no label for the matching.
                skipped = int(t > a) + int(t > b)
                brings_label = t not in (a, b)
                for reserved in range(3):
                    for k in range(m + 2):
                        after[reserved, k] = 0.0
                for reserved in range(3):
                    for k in range(max(0, reserved - skipped), min(t, m - t + 2) + 1):
                        open_positions = k + skipped - reserved
                        weight = now[reserved, k] * decay[k + open_positions]
                        # If position t goes to another label, a new label that is not to stay
                        # open must take an open position. `ways` counts its choices.
                        if brings_label:
                            ways = open_positions
                            after[reserved, k + 1] += weight
                            after[reserved, k] += weight * (1 + k + open_positions)
                        else:
                            ways = 1
                            after[reserved, k] += weight
                        if k > 0:
                            # One of the open labels takes position t.
                            after[reserved, k - 1] += weight * k * ways
                        if reserved < 2:
                            # Position t is reserved, and its label's whole shift is paid at once.
                            owner = b
                            if reserved == 1:
                                owner = a
                            weight *= decay[abs(t - owner)]
                            after[reserved + 1, k] += weight * ways
                            if brings_label:
                                after[reserved + 1, k + 1] += weight
                now, after = after, now
            out[a, b] = out[m - 1 - b, m - 1 - a] = now[2, 0]
    return out
