"""Kernels that train perceptrons and turn their outputs into probabilities."""

import math

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array


@kernel
def train(
    indptr: Array,
    indices: Array,
    data: Array,
    diagonal: Array,
    orders: Array,
    most_epochs: int,
    W: Array,
    margins: Array,
) -> int:
    """Train a perceptron into each row of W, on the rows in its own order; return the most passes.

    The CSR rows are multiplied by their signs already. The diagonal constant gives each row a
    coordinate of its own, so any data can be separated. That coordinate is 0 for a new instance,
    and is left out of the `margins`.
    """
    members, n = orders.shape
    own = np.empty(n)
    one = np.uint64(1)
    longest = 0
    for member in range(members):
        for t in range(n):
            own[t] = 0.0
        mistakes, epoch = 1, 0
        while mistakes:
            mistakes, epoch = 0, epoch + 1
            for t in range(n):
                row = orders[member, t]
                margin = 0.0
                for p in range(indptr[row], indptr[row + one]):
                    margin += W[member, indices[p]] * data[p]
                margins[member, row] = margin
                if margin + own[t] <= 0 and epoch <= most_epochs:
                    mistakes += 1
                    own[t] += diagonal[row]
                    for p in range(indptr[row], indptr[row + one]):
                        W[member, indices[p]] += data[p]
        longest = max(longest, epoch)
    return longest


@kernel
def platt(outputs: Array, first: Array, weights: Array) -> Array:
    """(members, 2): the slope and offset of a sigmoid that maps each member's outputs to `first`.

    Platt's targets lie a little inside 0 and 1, which keeps the fit finite on separable data.
    """
    members, n = outputs.shape
    mass = wins = 0.0
    for t in range(n):
        mass += weights[t]
        wins += weights[t] * first[t]
    high, low = (wins + 1) / (wins + 2), 1 / (mass - wins + 2)
    out = np.empty((members, 2))
    for member in range(members):
        mean = spread = 0.0
        for t in range(n):
            mean += outputs[member, t] / n
        for t in range(n):
            spread += (outputs[member, t] - mean) ** 2 / n
        unit = 1 / math.sqrt(spread) if spread > 1e-20 * mean * mean else 0.0
        a, b = 0.0, math.log((wins + 1) / (mass - wins + 1))
        da = db = descent = 0.0
        for _ in range(200):
            ga = gb = hab = 0.0
            haa = hbb = 1e-12 * mass
            for t in range(n):
                x = (outputs[member, t] - mean) * unit
                p = 1 / (1 + math.exp(-(a * x + b)))
                error, curve = (
                    weights[t] * (p - (high if first[t] else low)),
                    weights[t] * p * (1 - p),
                )
                ga, gb = ga + error * x, gb + error
                haa, hab, hbb = haa + curve * x * x, hab + curve * x, hbb + curve
            if -(ga * da + gb * db) > descent / 2:  # The last step overshot: take half of it back.
                da, db, descent = da / 2, db / 2, descent / 2
                a, b = a + da, b + db
                continue
            determinant = haa * hbb - hab * hab
            da, db = (hbb * ga - hab * gb) / determinant, (haa * gb - hab * ga) / determinant
            a, b, descent = a - da, b - db, ga * da + gb * db
            if abs(da) + abs(db) < 1e-4:
                break
        out[member, 0], out[member, 1] = a * unit, b - a * unit * mean
    return out
