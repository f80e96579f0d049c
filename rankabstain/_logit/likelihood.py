"""The Plackett-Luce likelihood of chains whose items score ``terms @ coefficients``.

A chain is read as a series of choices: the best item among all, then the best among the rest, and
so on. A last run of tied items is no choice, so a top-k list has its exact likelihood. Any other
tie gets Efron's approximation.

In one choice, let p be the items' chances and v their terms. It adds Σ p v vᵀ - μ μᵀ to the
Hessian, where μ = Σ p v. The kernel sums each item's chances over all choices, and lists each
choice's μ. Two matrix products then give the Hessian of a whole chunk of rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankabstain._data.chains import Chains
from rankabstain._runtime.kernels import bare_kernel, chunks, unsigned
from rankabstain._runtime.threads import serial_blas, thread_map
from rankabstain._types import Array

# Takes the rows and the labels of some items, (items,) each. Gives a new array (items, terms).
Design = Callable[[Array, Array], Array]

# The worth of an item that scores further below the best than this would underflow.
_WIDEST_LEAD = 600.0
# Chunks of this many rows outweigh the time in Python, and usually stay in the cache.
_ROWS_PER_CHUNK = 256
# A thread sums this many chunks, so that only few Hessians are held at once.
_CHUNKS_PER_TASK = 32


class Derivatives(NamedTuple):
    """The negative log-likelihood, its gradient (terms,) and its Hessian (terms, terms)."""

    loss: float
    gradient: Array
    hessian: Array

    def after(self, step: Array) -> "Derivatives":
        """Those that Taylor's formula gives after a short step."""
        change = self.hessian @ step
        loss = self.loss + step @ (self.gradient + change / 2)
        return Derivatives(float(loss), self.gradient + change, self.hessian)


class Likelihood(NamedTuple):
    """Of the weighted rows whose answers are the `chains`.

    Attributes
    ----------
    design : function
        Gives the terms of items.
    n_terms : int
    chains : Chains
    weights : ndarray of shape (n,)
    n_jobs : int or None
    """

    design: Design
    n_terms: int
    chains: Chains
    weights: Array
    n_jobs: int | None = None

    def take(self, rows: Array) -> "Likelihood":
        """That of these rows alone, which are given by number."""
        return self._replace(
            design=lambda own_rows, labels: self.design(rows[own_rows], labels),
            chains=self.chains.take(rows),
            weights=self.weights[rows],
        )

    def choices(self) -> tuple[Array, Array]:
        """The weight of each choice, and the number of items that it is among."""
        chains = self.chains
        chain_end = np.repeat(chains.start[1:], np.diff(chains.start))
        chain_size = np.repeat(np.diff(chains.start), np.diff(chains.start))
        chosen = np.flatnonzero(chains.group_end < chain_size)
        rows = np.searchsorted(chains.start[chains.first], chosen, side="right") - 1
        return self.weights[rows], chain_end[chosen] - chosen

    def _chunks(self) -> list[slice]:
        n = len(self.weights)
        cells_per_row = self.n_terms * (len(self.chains.items) // n + 1)
        return chunks(n, cells_per_row, _ROWS_PER_CHUNK)

    def derivatives(self, coefficients: Array) -> Derivatives:
        """At these coefficients, (terms,)."""

        def of_task(task: list[slice]) -> Derivatives:
            total_loss = 0.0
            gradient = np.zeros(self.n_terms)
            hessian = np.zeros((self.n_terms, self.n_terms))
            for rows in task:
                loss, by_row, spread, means = self._of_chunk(rows, coefficients)
                total_loss += loss
                gradient += by_row.sum(axis=0)
                hessian += spread.T @ spread
                hessian -= means.T @ means
            return Derivatives(total_loss, gradient, hessian)

        parts = self._chunks()
        tasks = [parts[k : k + _CHUNKS_PER_TASK] for k in range(0, len(parts), _CHUNKS_PER_TASK)]
        with serial_blas():
            results = thread_map(of_task, tasks, self.n_jobs)
        losses, gradients, hessians = zip(*results, strict=True)
        return Derivatives(sum(losses), np.sum(gradients, axis=0), np.sum(hessians, axis=0))

    def gradients_by_group(self, coefficients: Array, groups: Array) -> Array:
        """(groups, terms): each group's part of the gradient. Groups are numbered from 0."""
        totals = np.zeros((groups.max() + 1, self.n_terms))
        for rows in self._chunks():
            np.add.at(totals, groups[rows], self._of_chunk(rows, coefficients)[1])
        return totals

    def _of_chunk(self, rows: slice, coefficients: Array) -> tuple[float, Array, Array, Array]:
        """The loss, each row's gradient, and A and B such that the Hessian is AᵀA - BᵀB."""
        chains = self.chains
        first = chains.first[rows.start : rows.stop + 1]
        start = chains.start[first[0] : first[-1] + 1]
        items = slice(start[0], start[-1])
        item_rows = np.repeat(np.arange(rows.start, rows.stop), np.diff(chains.start[first]))
        terms = self.design(item_rows, chains.items[items])

        by_row = np.zeros((len(first) - 1, self.n_terms))
        means = np.empty(terms.shape)
        loss, n_choices = _choices(
            first - first[0],
            start - start[0],
            chains.group_end[items],
            self.weights[rows],
            terms @ coefficients,
            terms,
            by_row,
            means,
            np.empty((2, len(terms))),
            np.empty((3, self.n_terms)),
        )
        return loss, by_row, terms, means[:n_choices]


@bare_kernel
def _choices(
    first: Array,
    start: Array,
    group_end: Array,
    weights: Array,
    scores: Array,
    terms: Array,
    by_row: Array,
    means: Array,
    per_item: Array,
    per_term: Array,
) -> tuple[float, int]:
    """The loss and the number of choices. It turns `terms` into A, and fills `means` with B.

    The last two arguments are room to work in.
    """
    n_terms = unsigned(terms.shape[1])
    worths = per_item[0]
    chances = per_item[1]
    of_rest = per_term[0]
    of_tie = per_term[1]
    origin = per_term[2]
    loss = 0.0
    n_choices = 0
    for row in range(len(first) - 1):
        weight = weights[row]
        root_of_weight = np.sqrt(weight)
        for chain in range(first[row], first[row + 1]):
            low = start[chain]
            high = start[chain + 1]
            best = -np.inf
            for item in range(unsigned(low), unsigned(high)):
                best = max(best, scores[item])
            for item in range(unsigned(low), unsigned(high)):
                worths[item] = np.exp(max(scores[item] - best, -_WIDEST_LEAD))
                chances[item] = 0.0
            if high == low:
                continue
            # Only differences count. Measuring from the first item avoids a loss of precision.
            for k in range(n_terms):
                origin[k] = terms[low, k]

            # From the worst tie to the best, keep the sums over all items that it beats.
            rest = 0.0
            for k in range(n_terms):
                of_rest[k] = 0.0
            tie_high = high
            while tie_high > low:
                tie_low = tie_high
                tied = 0.0
                for k in range(n_terms):
                    of_tie[k] = 0.0
                while tie_low > low and low + group_end[tie_low - 1] == tie_high:
                    tie_low -= 1
                    item = unsigned(tie_low)
                    worth = worths[item]
                    tied += worth
                    for k in range(n_terms):
                        term = terms[item, k] - origin[k]
                        terms[item, k] = term
                        of_tie[k] += worth * term

                if tie_high < high:
                    # An item's chances in this tie's choices are its worth times one of these.
                    for_rest = 0.0
                    for_tied = 0.0
                    for place in range(tie_low, tie_high):
                        item = unsigned(place)
                        # Efron: each choice from the tie takes an equal share of it away.
                        left = (tie_high - place) / (tie_high - tie_low)
                        total = rest + left * tied
                        loss += weight * (np.log(total) - (scores[item] - best))
                        for_rest += 1 / total
                        for_tied += left / total
                        for k in range(n_terms):
                            mean = (of_rest[k] + left * of_tie[k]) / total
                            by_row[row, k] += weight * (mean - terms[item, k])
                            means[n_choices, k] = root_of_weight * mean
                        n_choices += 1
                    for item in range(unsigned(tie_low), unsigned(tie_high)):
                        chances[item] += worths[item] * for_tied
                    for item in range(unsigned(tie_high), unsigned(high)):
                        chances[item] += worths[item] * for_rest

                rest += tied
                for k in range(n_terms):
                    of_rest[k] += of_tie[k]
                tie_high = tie_low

            for item in range(unsigned(low), unsigned(high)):
                factor = np.sqrt(weight * chances[item])
                for k in range(n_terms):
                    terms[item, k] *= factor
    return loss, n_choices
