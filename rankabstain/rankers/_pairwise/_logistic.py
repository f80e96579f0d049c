"""The default classifiers of all pairs at once: logistic regressions with scikit-learn's penalty.

With few features, a call to scikit-learn for each pair would cost a hundred times its arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._types import Array, Features

# Newton's cost grows with the square of the features. Beyond this many, L-BFGS is the quicker way.
MOST_FEATURES = 40
# How many linear scores a pair has, by the number of its outcomes that occurred.
SCORES = np.array([0, 0, 1, 3])


class Regressions(NamedTuple):
    """The smoothed `frequencies` and the outcomes `seen`, (pairs, outcomes) each.

    `scores` (rows, d + 1) holds each pair's slopes with an offset: one row for the later of two
    outcomes, or one for each of three.
    """

    frequencies: Array
    seen: Array
    scores: Array

    def chances(self, X: Features) -> Array:
        """(rows, pairs, outcomes). An outcome that training never saw keeps its frequency."""
        z = X @ self.scores[:, :-1].T + self.scores[:, -1]
        sizes = SCORES[self.seen.sum(axis=1)]
        first, out = sizes.cumsum() - sizes, np.tile(self.frequencies, (len(z), 1, 1))
        two, three = np.flatnonzero(sizes == 1), np.flatnonzero(sizes == 3)
        earlier, later = np.nonzero(self.seen[two])[1].reshape(-1, 2).T
        room, share = 1 - (self.frequencies * ~self.seen)[two].sum(axis=1), expit(z[:, first[two]])
        out[:, two, earlier], out[:, two, later] = (1 - share) * room, share * room
        if len(three):
            out[:, three] = softmax(z[:, first[three, None] + np.arange(3)], axis=2)
        return out


class Problem:
    """The features, standardised so that Newton's equations stay well conditioned."""

    def __init__(self, X: Array, weights: Array) -> None:
        self.mean, self.weights = X.mean(axis=0), weights
        # A small feature keeps its scale, where the penalty on its slope is the larger term.
        self.scale = np.maximum(X.std(axis=0), 1)
        self.B = np.column_stack([(X - self.mean) / self.scale, np.ones(len(X))])
        self.penalty = np.r_[self.scale**-2, 0]

    def solve(self, outcomes: Array, seen: Array) -> Array:
        """The `scores` of some pairs, from their (pairs, n) outcomes, which are -1 if unknown."""
        scores = np.zeros((SCORES[seen.sum(axis=1)].sum(), self.B.shape[1]))
        _solve_all(self.B, self.weights, self.penalty, outcomes, seen, scores)
        scores[:, :-1] /= self.scale
        scores[:, -1] -= scores[:, :-1] @ self.mean
        return scores


@kernel
def _derivatives(
    B: Array, weights: Array, outcomes: Array, later: int, w: Array, gradient: Array, H: Array
) -> float:
    """The loss of the flat scores `w`; add its gradient, and the lower triangle of its Hessian."""
    width = B.shape[1]
    count, chance, loss = len(w) // width, np.empty(3), 0.0
    for row in range(len(B)):
        if outcomes[row] < 0:
            continue
        # With one score, the other outcome's is 0.
        top, happened = 0.0 if count == 1 else -math.inf, 0.0
        for c in range(count):
            z = 0.0
            for f in range(width):
                z += w[unsigned(c * width + f)] * B[row, f]
            chance[c], top = z, max(top, z)
            happened += z * (outcomes[row] == (later if count == 1 else c))
        total = math.exp(-top) if count == 1 else 0.0
        for c in range(count):
            chance[c] = math.exp(chance[c] - top)
            total += chance[c]
        loss += weights[row] * (top + math.log(total) - happened)
        for c in range(count):
            p = chance[c] / total
            error = weights[row] * (p - (outcomes[row] == (later if count == 1 else c)))
            for f in range(width):
                at = unsigned(c * width + f)
                gradient[at] += error * B[row, f]
                for e in range(c + 1):
                    curve = weights[row] * p * ((e == c) - chance[e] / total) * B[row, f]
                    for g in range(unsigned(f + 1 if e == c else width)):
                        H[at, unsigned(e * width) + g] += curve * B[row, g]
    return loss


@kernel
def _solve_all(
    B: Array, weights: Array, penalty: Array, outcomes: Array, seen: Array, scores: Array
) -> None:
    width, done = B.shape[1], 0
    for pair in range(len(seen)):
        kinds = later = 0
        for c in range(seen.shape[1]):
            kinds, later = kinds + seen[pair, c], c if seen[pair, c] else later
        count = 0 if kinds < 2 else 1 if kinds == 2 else 3
        size, best = count * width, math.inf
        w, step = np.zeros(size), np.zeros(size)
        for _ in range(200 if count else 0):
            gradient, H = np.zeros(size), np.zeros((size, size))
            loss = _derivatives(B, weights, outcomes[pair], later, w, gradient, H)
            for a in range(size):
                loss += penalty[a % width] * w[a] ** 2 / 2
                gradient[a] += penalty[a % width] * w[a]
                # Three offsets can shift together at no cost, so the diagonal gets a little more.
                H[a, a] += penalty[a % width] + 1e-9 * H[a, a] + 1e-200
            if not loss <= best * (1 + 1e-12):  # The last step went too far: take half back.
                for a in range(size):
                    step[a] /= 2
                    w[a] += step[a]
                continue
            best, gain = loss, 0.0
            # An LDLᵀ factorisation, which takes the gradient along.
            for a in range(size):
                for b in range(size - 1, a, -1):
                    ratio = H[b, a] / H[a, a]
                    gradient[b] -= ratio * gradient[a]
                    for c in range(a + 1, b + 1):
                        H[b, c] -= ratio * H[c, a]
                gain += gradient[a] ** 2 / H[a, a]
            for a in range(size - 1, -1, -1):
                for b in range(a + 1, size):
                    gradient[a] -= H[b, a] * step[b]
                step[a] = gradient[a] / H[a, a]
                w[a] -= step[a]
            if gain < 1e-7 * loss:
                break
        for a in range(size):
            scores[done + a // width, a % width] = w[a]
        done += count
