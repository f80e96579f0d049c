"""Spearman's distance: sums over the sets of labels that fill the first positions."""

import math
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev

from rankabstain import distances
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distance import each_distinct
from rankabstain.distributions.mallows._table import DRAWS, Tabulated, combine

# Rounds of m proposed swaps: from the centre to a fresh ranking, and between counted rankings.
_BURN_IN, _THINNING = 60, 3
# For more values of θ than this, a table of positions is worth building.
_FEW_THETAS = 8


class Spearman(Tabulated):
    name = "spearman"
    most_exact = 20
    between = staticmethod(distances.spearman)

    @property
    def theta_unit(self) -> float:
        return 6 / self.m**2

    def cost(self, shift: Array) -> Array:
        return np.square(shift).astype(float)

    def _factors(self, theta: float) -> Array:
        places = np.arange(self.m)
        factors = np.exp(-theta * self.cost(places[:, None] - places))
        return np.where(factors < 1e-40, 0, factors)  # Denormal products are very slow.

    def compute(self, theta: float) -> Array:
        factors = self._factors(theta)
        return _marginals(factors, _completions(factors))

    def positions(self, theta: Array) -> Array:
        if len(theta) <= _FEW_THETAS:
            return np.array([self._positions_at(value) for value in theta.tolist()])
        return self.blended_positions(self.position_weights(theta))

    def _positions_at(self, theta: float) -> Array:
        m = self.m
        if self.exact:
            factors = self._factors(theta)
            return _positions(factors, _completions(factors))
        if theta == 0:
            return np.full((m, m), 1 / m)
        cells = self.draw(theta, DRAWS, np.random.default_rng(0)) + m * np.arange(m)
        counts = np.bincount(cells.ravel(), minlength=m * m).reshape(m, m)
        # Neither a transposition nor a reversal changes the true table, so their mean is closer.
        counts = counts + counts.T
        return (counts + counts[::-1, ::-1]) / (4 * DRAWS)

    def position_weights(self, theta: Array) -> Array:
        """(n, nodes). Estimates are joined by straight lines, which stay between 0 and 1."""
        if self.exact:
            return self.node_weights(theta)
        units = np.eye(len(self.nodes))
        return np.column_stack([np.interp(self.place(theta), self.nodes, unit) for unit in units])

    @cached_property
    def _position_table(self) -> Array:
        return np.array([self._positions_at(t).ravel() for t in self.theta_at(self.nodes).tolist()])

    def blended_positions(self, weights: Array) -> Array:
        """(n, m, m) from the weights of the nodes."""
        return combine(weights, self._position_table).reshape(-1, self.m, self.m)

    def exact_log_normaliser(self, theta: Array) -> Array:
        out = np.empty(len(theta))
        for value, rows in each_distinct(theta):
            out[rows] = math.log(_completions(self._factors(value))[0])
        return out

    @cached_property
    def _log_normalisers(self) -> Array:
        theta = self.theta_at(self.nodes)
        if self.exact:
            return self.exact_log_normaliser(theta)[:, None]
        # The slope is minus the mean distance, and the distance is twice the sum of the gaps of
        # the inverted pairs. So the estimated marginals give the normaliser too.
        a, b = np.triu_indices(self.m, 1)
        pace = (theta + self.theta_unit) * math.log1p(self.theta_max / self.theta_unit)
        slope = -2 * ((1 - self.table) * (b - a)).sum(axis=1) * pace
        curve = Chebyshev.fit(self.nodes, slope, len(slope) - 1).integ()
        return (curve(self.nodes) - curve(1))[:, None]

    def log_normaliser(self, theta: Array) -> Array:
        return self.interpolate(theta, self._log_normalisers)[:, 0]

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        if not self.exact:
            return _metropolis(theta, self.m, False, rng)
        out, uniform = np.empty((len(theta), self.m), np.int64), rng.random((len(theta), self.m))
        for value, rows in each_distinct(theta):
            factors = self._factors(value)
            out[rows] = _sample(factors, _completions(factors), uniform[rows])
        return out

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Array:
        return _metropolis(np.full(count, theta), self.m, True, rng)


@kernel
def _size(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _completions(factors: Array) -> Array:
    """For each set of labels at the front, the weight of all ways to place the others."""
    m = len(factors)
    out = np.zeros(1 << m)
    out[-1] = 1.0
    for placed in range((1 << m) - 2, -1, -1):
        t, total = _size(placed), 0.0
        for a in range(m):
            # A label that is placed already points back at this set, whose entry is still 0.
            total += factors[t, a] * out[np.uint64(placed | 1 << a)]
        out[placed] = total if total > 1e-100 else 0.0
    return out


@kernel
def _reach(completions: Array, placed: int, m: int) -> float:
    """The weight of all ways to fill the first positions with this set, over the normaliser."""
    # Mirroring labels and positions turns the ways to reach a set into ways to complete one.
    mirrored = 0
    for a in range(m):
        mirrored |= (placed >> a & 1) << (m - 1 - a)
    return completions[((1 << m) - 1) ^ mirrored] / completions[0]


@kernel
def _positions(factors: Array, completions: Array) -> Array:
    m = len(factors)
    out = np.zeros((m, m))
    for placed in range((1 << m) - 1):
        reach, t = _reach(completions, placed, m), _size(placed)
        for a in range(m if reach * completions[placed] > 1e-30 else 0):
            if not placed >> a & 1:
                out[a, t] += reach * factors[t, a] * completions[np.uint64(placed | 1 << a)]
    return out


@kernel
def _marginals(factors: Array, completions: Array) -> Array:
    """Label a precedes b when it is placed after a set without b.

    Each half of the set's bits is tallied apart, which spares a loop over b for every set.
    """
    m = len(factors)
    half = m // 2
    low, high = np.zeros((1 << half, m)), np.zeros((1 << (m - half), m))
    for placed in range((1 << m) - 1):
        reach = _reach(completions, placed, m)
        if reach * completions[placed] > 1e-30:
            t, i, j = _size(placed), placed & ((1 << half) - 1), placed >> half
            for a in range(m):
                flow = reach * factors[t, a] * completions[np.uint64(placed | 1 << a)]
                flow *= 1 - (placed >> a & 1)
                low[i, a] += flow
                high[j, a] += flow
    out = np.zeros((m, m))
    for b in range(m):
        tally, bit = (low, b) if b < half else (high, b - half)
        for bits in range(len(tally)):
            if not bits >> bit & 1:
                for a in range(b):
                    out[a, b] += tally[bits, a]
    return out


@kernel
def _sample(factors: Array, completions: Array, uniform: Array) -> Array:
    n, m = uniform.shape
    out = np.empty((n, m), np.int64)
    for k in range(n):
        placed = 0
        for t in range(m):
            left, label = uniform[k, t] * completions[placed], 0
            for a in range(m):
                weight = factors[t, a] * completions[placed | 1 << a]
                if not placed >> a & 1 and weight > 0 and left >= 0:
                    label = a
                    left -= weight
            out[k, label] = t
            placed |= 1 << label
    return out


@kernel
def _metropolis(thetas: Array, m: int, one_chain: bool, rng: np.random.Generator) -> Array:
    """Swap labels about as far apart as the model moves them."""
    out, positions = np.empty((len(thetas), m), np.int64), np.empty(m, np.int64)
    for k, theta in enumerate(thetas):
        fresh = k == 0 or not one_chain
        if fresh:
            for a in range(m):
                positions[a] = a
        reach = int(min(m - 1, 1 + 1.5 / math.sqrt(theta)))
        for _ in range(_BURN_IN if fresh else _THINNING):
            for a in range(m):
                draw = rng.random() * (2 * reach + 1)
                whole = int(draw)
                b = a - reach + whole
                b += m * (b < 0) - m * (b >= m)
                rise = 2 * theta * (b - a) * (positions[b] - positions[a])
                if rise <= 0 or (rise < 30 and draw - whole < math.exp(-rise)):
                    positions[a], positions[b] = positions[b], positions[a]
        for a in range(m):
            out[k, a] = positions[a]
    return out
