"""What the Mallows model needs to know of a distance.

Marginals, positions and samples are in the centre's coordinates: label a is the one that the centre
puts at position a. The model then depends on the distance, the number of labels and θ alone.

The normaliser is the sum of exp(-θ · distance) over all rankings. The marginal of a pair a < b is
the chance that a precedes b. Marginals are stored in a flat row, whose columns are called cells.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from rankabstain._runtime.kernels import chunks, kernel
from rankabstain._types import Array
from rankabstain.distributions._extensions import log_sum
from rankabstain.distributions.mallows._distances.centers import Centers, Rankings, assign

# Fits find θ by linear interpolation between this many values.
_GRID_SIZE = 384


class Distance(ABC):
    """One distance for one number of labels. In every method θ is finite, and of shape (n,)."""

    name: str
    # Beyond this many labels, the marginals are estimated from samples.
    most_exact: float = math.inf
    # More labels than this are refused.
    most_labels: float = math.inf
    # From this θ on, the centre has all the probability, to within rounding.
    theta_max = 18.0
    # The marginal of a pair depends on the gap between its positions alone.
    by_gap = False
    # The distance counts reversed pairs, so a fit to the pairs is the maximum likelihood fit.
    counts_pairs = False
    # The marginals are known to grow with the gap, so every threshold gives a partial order.
    guaranteed = True
    # The distance is the sum of its `step`s, position by position.
    stepwise = True

    def __init__(self, m: int) -> None:
        self.m = m
        self.exact = m <= self.most_exact
        self._warned = False

    @classmethod
    def build(cls, m: int, shared: Callable[[str, int], "Distance"]) -> Self:
        """Make the distance. It may draw on the tables of others, which `shared` gives by name."""
        return cls(m)

    # What every distance must give.

    @property
    @abstractmethod
    def theta_unit(self) -> float:
        """Roughly the θ at which the model begins to differ from the uniform one."""

    @abstractmethod
    def marginals(self, theta: Array) -> Array:
        """(n, cells): P(a before b) for a < b, at the column that `cells` gives."""

    @abstractmethod
    def positions(self, theta: Array) -> Array:
        """(n, m, m): the chance that label a is at position k. The values of θ are distinct."""

    @abstractmethod
    def log_normaliser(self, theta: Array) -> Array:
        """(n,): good enough to fit with, and fast for many θ."""

    @abstractmethod
    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        """(n, m): the position of each label, one ranking for each θ."""

    @abstractmethod
    def between(self, a: Array, b: Array) -> Array:
        """The distance between rankings, row by row."""

    # Exact values, which a distance overrides if the methods above only interpolate.

    def single_marginals(self, theta: float) -> Array:
        """(cells,): the marginals of one model, without a table's small error."""
        return self.marginals(np.array([theta]))[0]

    @property
    def exact_normaliser(self) -> bool:
        """Whether `exact_log_normaliser` is within reach for this many labels."""
        return self.exact

    def exact_log_normaliser(self, theta: Array) -> Array:
        """(n,): the log-normaliser, without a table's small error."""
        return self.log_normaliser(theta)

    # Centres and sums. These defaults serve any distance that adds up a `cost` for each label.

    def cost(self, shift: Array) -> Array:
        """What moving a label by `shift` positions adds to the distance, if it is such a sum."""
        raise NotImplementedError

    def best_centers(self, rankings: Rankings) -> Centers:
        """The centre with the least total distance to each set of complete rankings."""
        places = np.arange(self.m)
        cost_of_move = self.cost(places[:, None] - places)
        return assign(rankings.places() @ cost_of_move)

    def total(self, rankings: Rankings, centers: Array) -> Array:
        """(sets,): each set's weighted distance to its centre, given as (sets, m) positions."""
        cost_of_place = self.cost(centers[:, :, None] - np.arange(self.m))
        return (rankings.places() * cost_of_place).sum(axis=(1, 2))

    def step(self, center: Array, placed: Array, label: Array) -> Array:
        """(s,): what it adds to put each `label` directly after its set of `placed`, (s, m)."""
        position = placed.sum(axis=1)
        return self.cost(center[label] - position)

    def mixture(self, theta: float) -> tuple[Array, Array]:
        """Rates t and log-weights w such that exp(-θ d) = Σ exp(w - t · the sum of the steps).

        If the distance d is itself the sum of the steps, that is one term, with the rate θ.
        """
        return np.array([theta]), np.zeros(1)

    def log_sum(self, center: Array, pairs: Array, theta: float, row: int) -> float:
        """Log of Σ exp(-θ d) over the rankings that agree with the boolean (m, m) `pairs`."""
        rates, log_weights = self.mixture(theta)

        def log_factors(placed: Array, label: Array) -> Array:
            return -self.step(center, placed, label)[:, None] * rates

        by_rate = log_sum(pairs, log_factors, row, len(rates))
        return float(np.logaddexp.reduce(by_rate + log_weights))

    # What follows from the methods above.

    def capped(self, theta: Array) -> Array:
        """Limit θ. A greater one changes no normaliser, marginal or sample, and would overflow."""
        return np.minimum(theta, max(1000.0, 20 * self.theta_max))

    def mean_distance(self, theta: Array) -> Array:
        """(n,): the expected distance to the centre: minus the slope of the log-normaliser."""
        # The difference is one-sided, since θ may be 0.
        step = 1e-4 * np.minimum(theta + self.theta_unit, 1)
        here = self.log_normaliser(theta)
        near = self.log_normaliser(theta + step)
        far = self.log_normaliser(theta + 2 * step)
        return (3 * here - 4 * near + far) / (2 * step)

    @cached_property
    def cells(self) -> Array:
        """(m, m): the column of the marginals that belongs to a < b."""
        a, b = np.triu_indices(self.m, 1)
        cells = np.zeros((self.m, self.m), np.uint32)
        if self.by_gap:
            cells[a, b] = b - a - 1
        else:
            cells[a, b] = np.arange(len(a))
        return cells

    @cached_property
    def n_cells(self) -> int:
        """The number of columns of the marginals."""
        return int(self.cells.max()) + 1

    @property
    def log_span(self) -> float:
        """How far log(θ + `theta_unit`) rises as θ goes from 0 to `theta_max`."""
        return math.log1p(self.theta_max / self.theta_unit)

    def theta_at(self, x: Array) -> Array:
        """Spread x in [0, 1] over [0, `theta_max`], so that the model changes at an even pace."""
        return self.theta_unit * np.expm1(x * self.log_span)

    @cached_property
    def grid(self) -> Array:
        """The values of θ between which fits interpolate. The first is 0."""
        return self.theta_at(np.linspace(0, 1, _GRID_SIZE))

    @cached_property
    def grid_errors(self) -> Array:
        """(grid, cells): P(b before a), never rising with θ."""
        errors = np.clip(1 - self.marginals(self.grid), 0, 0.5)
        errors[0] = 0.5
        return np.minimum.accumulate(errors)

    @cached_property
    def grid_distances(self) -> Array:
        """(grid,): the expected distance to the centre, never rising with θ."""
        return np.minimum.accumulate(self.mean_distance(self.grid))

    @property
    def random_distance(self) -> float:
        """The mean distance of a uniformly random ranking to any centre."""
        return self.grid_distances[0]

    @cached_property
    def swap_share(self) -> float:
        """The distance of one swap of neighbours, as a share of a random ranking's distance."""
        center = np.arange(self.m)
        swapped = np.r_[1, 0, center[2:]]
        return float(self.between(center, swapped) / self.random_distance)

    @cached_property
    def per_reversed_pair(self) -> float:
        """How much distance one more reversed pair predicts, among uniformly random rankings.

        This regression slope weighs the pairs of incomplete rows against the distances of complete
        ones. It is the covariance of the distance and the number of reversed pairs, over the
        variance of that number.
        """
        m = self.m
        small_theta = self.theta_unit / 4
        cell_of_pair = self.cells[np.triu_indices(m, 1)]
        errors = 1 - self.marginals(np.array([small_theta]))[0, cell_of_pair]
        # The covariance is the rate at which the expected number of reversed pairs falls with θ.
        covariance = (0.5 - errors).sum() / small_theta
        variance = m * (m - 1) * (2 * m + 5) / 72
        return float(max(covariance, 1e-9 / small_theta) / variance)

    def warn_if_estimated(self) -> None:
        """Say, once, that the marginals are not exact for this many labels."""
        if self.exact or self._warned:
            return
        self._warned = True
        warnings.warn(
            f"Mallows with distance={self.name!r} is exact up to {self.most_exact} labels. For "
            f"{self.m}, its marginals are a seeded estimate, accurate to about 0.01.",
            stacklevel=4,
        )


class Blended(Distance):
    """A distance whose model is a mixture of fixed terms, with θ setting only their shares.

    The terms are tabulated once. Any probability is then a weighted mean of a table's rows.
    """

    n_terms: int

    @abstractmethod
    def log_masses(self, theta: Array) -> Array:
        """(n, terms): the log of what each term adds to the normaliser."""

    def shares(self, theta: Array) -> Array:
        """(n, terms): the chance that a ranking comes from each term."""
        return softmax(self.log_masses(theta), axis=1)

    def blend(self, theta: Array, table: Array) -> Array:
        """(n, columns): the mean of the (terms, columns) table under each θ's shares."""
        by_chunk = [
            combine(self.shares(theta[rows]), table) for rows in chunks(len(theta), self.n_terms)
        ]
        return np.vstack(by_chunk)

    def log_normaliser(self, theta: Array) -> Array:
        by_chunk = [
            logsumexp(self.log_masses(theta[rows]), axis=1)
            for rows in chunks(len(theta), self.n_terms)
        ]
        return np.concatenate(by_chunk)


@kernel
def combine(weights: Array, table: Array) -> Array:
    """``weights @ table``, but with each row's rounding independent of the other rows."""
    out = np.zeros((len(weights), table.shape[1]))
    for row in range(len(weights)):
        for term in range(len(table)):
            weight = weights[row, term]
            if abs(weight) > 1e-18:
                for column in range(table.shape[1]):
                    out[row, column] += weight * table[term, column]
    return out


def each_distinct(theta: Array) -> list[tuple[float, Array]]:
    """Each value of θ with the rows that have it."""
    rows = np.argsort(theta, kind="stable")
    values, starts = np.unique(theta[rows], return_index=True)
    return list(zip(values.tolist(), np.split(rows, starts[1:]), strict=False))
