"""Kernels that train perceptrons and turn their outputs into probabilities."""

import math

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# Newton's method needs few steps for a sigmoid, so this limit is only a safeguard.
_MOST_STEPS = 200
# It stops once a step changes the two parameters by less than this.
_SMALLEST_STEP = 1e-4


@kernel
def train(
    indptr: Array,
    indices: Array,
    data: Array,
    diagonal: Array,
    orders: Array,
    most_passes: int,
    coefficients: Array,
    margins: Array,
) -> int:
    """Train perceptrons, and return the most passes over the rows that any of them made.

    The first three arrays are a CSR matrix of n rows, each multiplied by its sign already. Every
    member visits them in its own row of `orders`, (members, n). The results go into
    `coefficients`, (members, d), and `margins`, (members, n).

    The `diagonal`, (n,), gives each row a private coordinate, so any data can be separated. That
    coordinate is 0 for a new row, and is left out of the margins.
    """
    n_members, n = orders.shape
    # What its private coordinate adds to the margin of the row that is visited at each step.
    private_margins = np.empty(n)
    # The indices are unsigned, and adding a plain 1 would change their type.
    one = np.uint64(1)
    longest = 0
    for member in range(n_members):
        for step in range(n):
            private_margins[step] = 0.0
        passes = 0
        mistakes = 1
        # The last pass changes nothing, so it leaves the margins of the final coefficients.
        while mistakes:
            passes += 1
            mistakes = 0
            for step in range(n):
                row = orders[member, step]
                margin = 0.0
                for cell in range(indptr[row], indptr[row + one]):
                    margin += coefficients[member, indices[cell]] * data[cell]
                margins[member, row] = margin
                if margin + private_margins[step] <= 0 and passes <= most_passes:
                    mistakes += 1
                    private_margins[step] += diagonal[row]
                    for cell in range(indptr[row], indptr[row + one]):
                        coefficients[member, indices[cell]] += data[cell]
        longest = max(longest, passes)
    return longest


@kernel
def platt(outputs: Array, first_wins: Array, weights: Array) -> Array:
    """(members, 2): the slope and offset of a sigmoid from each member's outputs to `first_wins`.

    `outputs` is (members, n), and the other two are (n,). Newton's method fits the chance
    p = 1 / (1 + exp(-(a x + b))) to the standardised outputs x, under the log loss.
    """
    n_members, n = outputs.shape
    total = 0.0
    wins = 0.0
    for row in range(n):
        total += weights[row]
        wins += weights[row] * first_wins[row]
    # Platt's targets lie a little inside 0 and 1, which keeps the fit finite on separable data.
    target_of_win = (wins + 1) / (wins + 2)
    target_of_loss = 1 / (total - wins + 2)

    sigmoids = np.empty((n_members, 2))
    for member in range(n_members):
        mean = 0.0
        for row in range(n):
            mean += outputs[member, row] / n
        variance = 0.0
        for row in range(n):
            variance += (outputs[member, row] - mean) ** 2 / n
        # Outputs that differ only by rounding say nothing, and get a slope of 0.
        scale = 0.0
        if variance > 1e-20 * mean * mean:
            scale = 1 / math.sqrt(variance)

        a = 0.0
        b = math.log((wins + 1) / (total - wins + 1))
        # The last step, which was subtracted from a and b, and how steeply the loss fell along it.
        step_a = 0.0
        step_b = 0.0
        descent = 0.0
        for _ in range(_MOST_STEPS):
            gradient_a = 0.0
            gradient_b = 0.0
            # A tiny ridge keeps the Hessian invertible.
            hessian_aa = 1e-12 * total
            hessian_bb = 1e-12 * total
            hessian_ab = 0.0
            for row in range(n):
                x = (outputs[member, row] - mean) * scale
                p = 1 / (1 + math.exp(-(a * x + b)))
                target = target_of_win if first_wins[row] else target_of_loss
                error = weights[row] * (p - target)
                curvature = weights[row] * p * (1 - p)
                gradient_a += error * x
                gradient_b += error
                hessian_aa += curvature * x * x
                hessian_ab += curvature * x
                hessian_bb += curvature

            # If the loss now rises steeply along the last step, take half of that step back.
            ascent = -(gradient_a * step_a + gradient_b * step_b)
            if ascent > descent / 2:
                step_a /= 2
                step_b /= 2
                descent /= 2
                a += step_a
                b += step_b
                continue

            determinant = hessian_aa * hessian_bb - hessian_ab * hessian_ab
            step_a = (hessian_bb * gradient_a - hessian_ab * gradient_b) / determinant
            step_b = (hessian_aa * gradient_b - hessian_ab * gradient_a) / determinant
            descent = gradient_a * step_a + gradient_b * step_b
            a -= step_a
            b -= step_b
            if abs(step_a) + abs(step_b) < _SMALLEST_STEP:
                break
        # Undo the standardisation.
        sigmoids[member, 0] = a * scale
        sigmoids[member, 1] = b - a * scale * mean
    return sigmoids
