"""What the Mallows model needs to know of a distance.

Everything here is in the centre's coordinates: label a is the one that the centre puts at
position a. The model then depends on the distance, the number of labels and θ alone.
"""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from rankabstain._types import Array
from rankabstain.distributions._extensions import log_sum
from rankabstain.distributions.mallows._center import Centers, Rankings, assign


class Distance(ABC):
    """One distance for one number of labels. θ is finite in every method."""

    name: str
    most_exact: float = math.inf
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

    @classmethod
    def build(cls, m: int, shared: Callable[[str, int], "Distance"]) -> Self:
        """Make the distance. It may draw on the tables of others, which `shared` gives by name."""
        return cls(m)

    @property
    def exact_normaliser(self) -> bool:
        """Whether `exact_log_normaliser` is within reach for this many labels."""
        return self.exact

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

    def single_marginals(self, theta: float) -> Array:
        """(cells,): without a table's small error."""
        return self.marginals(np.array([theta]))[0]

    def exact_log_normaliser(self, theta: Array) -> Array:
        return self.log_normaliser(theta)

    def cost(self, shift: Array) -> Array:
        """What moving a label by `shift` positions adds to the distance, if it is such a sum."""
        raise NotImplementedError

    def best_centers(self, rankings: Rankings) -> Centers:
        """The centre with the least total distance to each set of complete rankings."""
        places = np.arange(self.m)
        return Centers(*assign(rankings.places() @ self.cost(places[:, None] - places)))

    def total(self, rankings: Rankings, centers: Array) -> Array:
        """(sets,): each set's weighted distance to its centre, given as (sets, m) positions."""
        moves = self.cost(centers[:, :, None] - np.arange(self.m))
        return (rankings.places() * moves).sum(axis=(1, 2))

    def step(self, center: Array, placed: Array, label: Array) -> Array:
        """What placing each label directly after its set of `placed` labels adds."""
        return self.cost(center[label] - placed.sum(axis=1))

    def mixture(self, theta: float) -> tuple[Array, Array]:
        """Rates t and log-weights w such that exp(-θ d) = Σ exp(w - t · the sum of the steps)."""
        return np.array([theta]), np.zeros(1)

    def log_sum(self, center: Array, pairs: Array, theta: float, row: int) -> float:
        """Log of Σ exp(-θ d) over the rankings that agree with the boolean (m, m) `pairs`."""
        rates, log_weights = self.mixture(theta)

        def step(placed: Array, label: Array) -> Array:
            return -self.step(center, placed, label)[:, None] * rates

        return float(np.logaddexp.reduce(log_sum(pairs, step, row, len(rates)) + log_weights))

    def capped(self, theta: Array) -> Array:
        """A greater θ changes no normaliser, marginal or sample, and would overflow."""
        return np.minimum(theta, max(1000.0, 20 * self.theta_max))

    def mean_distance(self, theta: Array) -> Array:
        """The expected distance to the centre: minus the slope of the log-normaliser."""
        h = 1e-4 * np.minimum(theta + self.theta_unit, 1)
        here, near, far = (self.log_normaliser(theta + k * h) for k in range(3))
        return (3 * here - 4 * near + far) / (2 * h)

    @cached_property
    def cells(self) -> Array:
        """(m, m): the column of the marginals that belongs to a < b."""
        a, b = np.triu_indices(self.m, 1)
        cells = np.zeros((self.m, self.m), np.uint32)
        cells[a, b] = b - a - 1 if self.by_gap else np.arange(len(a))
        return cells

    def theta_at(self, x: Array) -> Array:
        """Spread [0, 1] over [0, theta_max], so that the model changes at an even pace."""
        return self.theta_unit * np.expm1(x * math.log1p(self.theta_max / self.theta_unit))

    @cached_property
    def grid(self) -> Array:
        """The values of θ between which fits interpolate."""
        return self.theta_at(np.linspace(0, 1, 384))

    @cached_property
    def grid_errors(self) -> Array:
        """(grid, cells): P(b before a), never rising with θ."""
        errors = np.clip(1 - self.marginals(self.grid), 0, 0.5)
        errors[0] = 0.5
        return np.minimum.accumulate(errors)

    @cached_property
    def grid_distances(self) -> Array:
        return np.minimum.accumulate(self.mean_distance(self.grid))

    @cached_property
    def least_share(self) -> float:
        """The distance of one swap of neighbours, as a share of a random ranking's distance."""
        places = np.arange(self.m)
        return float(self.between(places, np.r_[1, 0, places[2:]]) / self.grid_distances[0])

    @cached_property
    def per_reversed_pair(self) -> float:
        """How much distance one more reversed pair predicts, among uniformly random rankings.

        This regression slope weighs the pairs of incomplete rows against the distances of whole
        ones.
        """
        m, theta = self.m, self.theta_unit / 4
        errors = 1 - self.marginals(np.array([theta]))[0, self.cells[np.triu_indices(m, 1)]]
        # The covariance is the rate at which the expected number of reversed pairs falls with θ.
        covariance = (0.5 - errors).sum() / theta
        return float(max(covariance, 1e-9 / theta) / (m * (m - 1) * (2 * m + 5) / 72))

    def warn_if_estimated(self) -> None:
        if not self.exact and not getattr(self, "_warned", False):
            self._warned = True
            warnings.warn(
                f"Mallows with distance={self.name!r} is exact up to {self.most_exact} labels. For "
                f"{self.m}, its marginals are a seeded estimate, accurate to about 0.01.",
                stacklevel=4,
            )


def each_distinct(theta: Array) -> list[tuple[float, Array]]:
    """Each value of θ with the rows that have it."""
    rows = np.argsort(theta, kind="stable")
    values, starts = np.unique(theta[rows], return_index=True)
    return list(zip(values.tolist(), np.split(rows, starts[1:]), strict=False))
