"""Kendall's distance: closed forms for any number of labels."""

import math

import numpy as np

from rankabstain import distances
from rankabstain._runtime.kernels import bare_kernel, kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distance import Distance


class Kendall(Distance):
    name = "kendall"
    theta_max = 36.0
    by_gap = counts_pairs = True
    between = staticmethod(distances.kendall)

    @property
    def theta_unit(self) -> float:
        return 2 / self.m

    def marginals(self, theta: Array) -> Array:
        _marginals(theta, self.m, out := np.empty((len(theta), self.m - 1)))
        return out

    def positions(self, theta: Array) -> Array:
        return _positions(theta, self.m)

    def log_normaliser(self, theta: Array) -> Array:
        return _log_normaliser(theta, self.m)

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        return _sample(theta, rng.random((len(theta), self.m)))

    def step(self, center: Array, placed: Array, label: Array) -> Array:
        return (~placed & (center < center[label, None])).sum(axis=1)


@bare_kernel
def _marginals(thetas: Array, m: int, out: Array) -> None:
    """h(g + 1) - h(g) for the gap g, with h(k) = k / (1 - exp(-kθ)) = k + b(kθ) / θ."""
    for k, theta in enumerate(thetas):
        previous = 0.0
        for size in range(1, m + 1):
            x = size * theta
            # (b(x) - 1 + x/2) / θ for b(x) = x / (e^x - 1): the part that does not cancel.
            if x < 0.1:
                y = x * x
                rest = size * x * (1 / 12 - y * (1 / 720 - y * (1 / 30240 - y / 1209600)))
            else:
                rest = size / math.expm1(x) + size / 2 - 1 / theta
            if size > 1:
                far = x - theta > 40
                out[k, size - 2] = 1.0 if far else 0.5 + (rest - previous)
            previous = rest


@kernel
def _positions(thetas: Array, m: int) -> Array:
    """Insert the labels in the centre's order. Each pushes back those that it overtakes."""
    out, powers, sums = np.zeros((len(thetas), m, m)), np.empty(m), np.zeros(m + 1)
    for k, theta in enumerate(thetas):
        for jump in range(m):
            powers[jump] = math.exp(-theta * jump) if theta * jump < 200 else 0.0
            sums[jump + 1] = sums[jump] + powers[jump]
        for b in range(m):
            for p in range(b + 1):
                out[k, b, p] = powers[b - p] / sums[b + 1]
            for a in range(b):
                for p in range(b - 1, -1, -1):
                    pushed = out[k, a, p] * powers[b - p] * sums[p + 1] / sums[b + 1]
                    if pushed > 1e-100:
                        out[k, a, p + 1] += pushed
                        out[k, a, p] -= pushed
    return out


@kernel
def _log_normaliser(thetas: Array, m: int) -> Array:
    out = np.zeros(len(thetas))
    for k, theta in enumerate(thetas):
        ratio, rest = math.exp(-theta), 0.0
        for _ in range(m - 1):
            rest = ratio * (1 + rest)
            out[k] += math.log1p(rest)
    return out


@kernel
def _sample(thetas: Array, uniform: Array) -> Array:
    """Insert the labels in the centre's order; each overtakes a truncated geometric number."""
    n, m = uniform.shape
    out = np.empty((n, m), np.int64)
    for k, theta in enumerate(thetas):
        for a in range(m):
            jump = uniform[k, a] * (a + 1)
            if theta > 1e-100:
                jump = -math.log1p(uniform[k, a] * math.expm1(-theta * (a + 1))) / theta
            position = a - min(int(jump), a)
            for b in range(a):
                out[k, b] += out[k, b] >= position
            out[k, a] = position
    return out
