"""Spearman's distance: sums over the sets of labels that fill the first positions.

A ranking's weight is a product with one factor for each label and its position. So the weight of
all ways to finish a ranking depends only on which labels are placed, and 2^m sums replace m! terms.
A set of labels is an integer, in which bit a stands for label a.

Beyond 20 labels there are too many sets, and Metropolis samples estimate everything.
"""

import math
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev

from rankabstain import distances
from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.base import combine, each_distinct
from rankabstain.distributions.mallows._distances.tabulated import DRAWS, Tabulated

# The rounds of m proposed swaps that lead from the centre to an independent ranking.
_BURN_IN = 60
# The rounds between rankings that are only counted, and so may resemble each other.
_THINNING = 3
# For more values of θ than this, a table of positions is worth building.
_FEW_THETAS = 8
# A set of first labels that is less likely than this changes no digit, and is skipped.
_NEGLIGIBLE = 1e-30


class Spearman(Tabulated):
    """The sum over the labels of the square of how far each has moved."""

    name = "spearman"
    most_exact = 20
    between = staticmethod(distances.spearman)

    @property
    def theta_unit(self) -> float:
        return 6 / self.m**2

    def cost(self, shift: Array) -> Array:
        return np.square(shift).astype(float)

    def _factors(self, theta: float) -> Array:
        """(m, m): what position t with label a multiplies a ranking's weight by."""
        places = np.arange(self.m)
        factors = np.exp(-theta * self.cost(places[:, None] - places))
        # Products of tiny factors would be denormal numbers, which are very slow.
        return np.where(factors < 1e-40, 0, factors)

    def exact_marginals(self, theta: float) -> Array:
        factors = self._factors(theta)
        return _marginals(factors, _completions(factors))

    def positions(self, theta: Array) -> Array:
        if len(theta) <= _FEW_THETAS:
            return np.array([self._positions_at(value) for value in theta.tolist()])
        return self.blended_positions(self.position_weights(theta))

    def _positions_at(self, theta: float) -> Array:
        """(m, m): the chance of each label at each position, without interpolation."""
        m = self.m
        if self.exact:
            factors = self._factors(theta)
            return _positions(factors, _completions(factors))
        if theta == 0:
            return np.full((m, m), 1 / m)
        drawn = self.draw(theta, DRAWS, np.random.default_rng(0))
        flat_indices = drawn + m * np.arange(m)
        counts = np.bincount(flat_indices.ravel(), minlength=m * m).reshape(m, m)
        # Neither a transposition nor a reversal changes the true table, so their mean is closer.
        counts = counts + counts.T
        return (counts + counts[::-1, ::-1]) / (4 * DRAWS)

    def position_weights(self, theta: Array) -> Array:
        """(n, nodes): each node's weight in the positions at θ."""
        if self.exact:
            return self.node_weights(theta)
        # Estimates are joined by straight lines, which unlike a polynomial stay between 0 and 1.
        x = self.x_at(theta)
        by_node = [np.interp(x, self.nodes, one_hot) for one_hot in np.eye(len(self.nodes))]
        return np.column_stack(by_node)

    def blended_positions(self, weights: Array) -> Array:
        """(n, m, m) from the (n, nodes) weights of the nodes."""
        return combine(weights, self._position_table).reshape(-1, self.m, self.m)

    @cached_property
    def _position_table(self) -> Array:
        """(nodes, m²)."""
        thetas = self.theta_at(self.nodes).tolist()
        return np.array([self._positions_at(theta).ravel() for theta in thetas])

    def exact_log_normaliser(self, theta: Array) -> Array:
        out = np.empty(len(theta))
        for value, rows in each_distinct(theta):
            completions = _completions(self._factors(value))
            out[rows] = math.log(completions[0])
        return out

    def log_normaliser(self, theta: Array) -> Array:
        return self.interpolate(theta, self._log_normalisers)[:, 0]

    @cached_property
    def _log_normalisers(self) -> Array:
        """(nodes, 1): the log-normaliser at each node."""
        theta = self.theta_at(self.nodes)
        if self.exact:
            return self.exact_log_normaliser(theta)[:, None]
        # The distance is twice the sum of the gaps of the reversed pairs, so the estimated
        # marginals give its mean. That is minus the slope of the log-normaliser in θ.
        a, b = np.triu_indices(self.m, 1)
        mean_distance = 2 * ((1 - self.table) * (b - a)).sum(axis=1)
        theta_per_x = (theta + self.theta_unit) * self.log_span
        slope = -mean_distance * theta_per_x
        integral = Chebyshev.fit(self.nodes, slope, len(slope) - 1).integ()
        # At x = 1 only the centre has weight, so the log-normaliser is 0 there.
        return (integral(self.nodes) - integral(1))[:, None]

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        if not self.exact:
            return _metropolis(theta, self.m, False, rng)
        positions = np.empty((len(theta), self.m), np.int64)
        uniform = rng.random((len(theta), self.m))
        for value, rows in each_distinct(theta):
            factors = self._factors(value)
            positions[rows] = _sample(factors, _completions(factors), uniform[rows])
        return positions

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Array:
        return _metropolis(np.full(count, theta), self.m, True, rng)


@kernel
def _size(labels: int) -> int:
    """The number of labels in a set."""
    count = 0
    while labels:
        # This clears the lowest bit that is set.
        labels &= labels - 1
        count += 1
    return count


@kernel
def _completions(factors: Array) -> Array:
    """(2^m,): for each set of labels at the front, the weight of all ways to place the others.

    The entry of the empty set is the normaliser.
    """
    m = len(factors)
    out = np.zeros(1 << m)
    out[-1] = 1.0
    for placed in range((1 << m) - 2, -1, -1):
        t = _size(placed)
        total = 0.0
        for a in range(m):
            # A label that is placed already leads back to this set. Its entry is still 0, so the
            # loop needs no branch.
            total += factors[t, a] * out[unsigned(placed | 1 << a)]
        # A tiny total is left at 0, since denormal numbers are very slow.
        if total > 1e-100:
            out[placed] = total
    return out


@kernel
def _reach(completions: Array, placed: int, m: int) -> float:
    """The weight of all ways to fill the first positions with this set, over the normaliser."""
    # Mirroring labels and positions turns the ways to reach a set into ways to complete one.
    mirrored = 0
    for a in range(m):
        mirrored |= (placed >> a & 1) << (m - 1 - a)
    all_labels = (1 << m) - 1
    return completions[all_labels ^ mirrored] / completions[0]


@kernel
def _positions(factors: Array, completions: Array) -> Array:
    """(m, m): label a is at position t when it is placed directly after a set of t labels."""
    m = len(factors)
    out = np.zeros((m, m))
    for placed in range((1 << m) - 1):
        reach = _reach(completions, placed, m)
        if reach * completions[placed] > _NEGLIGIBLE:
            t = _size(placed)
            for a in range(m):
                if not placed >> a & 1:
                    out[a, t] += reach * factors[t, a] * completions[unsigned(placed | 1 << a)]
    return out


@kernel
def _marginals(factors: Array, completions: Array) -> Array:
    """(m, m): label a precedes b when it is placed directly after a set without b.

    To spare a loop over b for every set, the chances are first added up by the low half of the
    set's bits, and by the high half. Whether a set holds b shows in one of these two small tables.
    """
    m = len(factors)
    half = m // 2
    by_low_bits = np.zeros((1 << half, m))
    by_high_bits = np.zeros((1 << (m - half), m))
    for placed in range((1 << m) - 1):
        reach = _reach(completions, placed, m)
        if reach * completions[placed] > _NEGLIGIBLE:
            t = _size(placed)
            low_bits = placed & ((1 << half) - 1)
            high_bits = placed >> half
            for a in range(m):
                chance = reach * factors[t, a] * completions[unsigned(placed | 1 << a)]
                # A label that is placed already gets 0, without a branch.
                chance *= 1 - (placed >> a & 1)
                by_low_bits[low_bits, a] += chance
                by_high_bits[high_bits, a] += chance
    out = np.zeros((m, m))
    for b in range(m):
        if b < half:
            table = by_low_bits
            bit = b
        else:
            table = by_high_bits
            bit = b - half
        for bits in range(len(table)):
            if not bits >> bit & 1:
                for a in range(b):
                    out[a, b] += table[bits, a]
    return out


@kernel
def _sample(factors: Array, completions: Array, uniform: Array) -> Array:
    """(n, m) positions. Each of the (n, m) `uniform` numbers picks the label for one position."""
    n, m = uniform.shape
    positions = np.empty((n, m), np.int64)
    for row in range(n):
        placed = 0
        for t in range(m):
            # The label whose weight uses up the remainder is chosen, or else the last possible one.
            remainder = uniform[row, t] * completions[placed]
            chosen = 0
            for a in range(m):
                weight = factors[t, a] * completions[placed | 1 << a]
                if not placed >> a & 1 and weight > 0 and remainder >= 0:
                    chosen = a
                    remainder -= weight
            positions[row, chosen] = t
            placed |= 1 << chosen
    return positions


@kernel
def _metropolis(thetas: Array, m: int, one_walk: bool, rng: np.random.Generator) -> Array:
    """(n, m) positions, by Metropolis' random walk of swaps.

    Each ranking gets a walk of its own from the centre, unless all are taken from `one_walk`.
    """
    out = np.empty((len(thetas), m), np.int64)
    positions = np.empty(m, np.int64)
    for row, theta in enumerate(thetas):
        rounds = _THINNING
        if row == 0 or not one_walk:
            rounds = _BURN_IN
            for a in range(m):
                positions[a] = a
        # Swap labels about as far apart as the model moves them. Wider swaps would be refused.
        widest = int(min(m - 1, 1 + 1.5 / math.sqrt(theta)))
        for _ in range(rounds):
            for a in range(m):
                # One random number serves twice: its whole part picks the partner b, and its
                # fraction decides whether the swap is accepted.
                draw = rng.random() * (2 * widest + 1)
                whole = int(draw)
                b = a - widest + whole
                # Wrap around at either end, so that every label has equally many partners.
                b += m * (b < 0) - m * (b >= m)
                loss = 2 * theta * (b - a) * (positions[b] - positions[a])
                if loss <= 0 or (loss < 30 and draw - whole < math.exp(-loss)):
                    positions[a], positions[b] = positions[b], positions[a]
        for a in range(m):
            out[row, a] = positions[a]
    return out
