"""How well each label did in each row, as a number that a regression can learn."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from rankabstain._data.chains import Chains
from rankabstain._types import Array

# Draws a label's strength toward 0 by this share of an average row, so that a solution exists.
_RIDGE = 0.01


class Standings(NamedTuple):
    """The dyads that were compared with something.

    A plain rank would flatter a label that met weak opponents. So a dyad's *standing* is its wins
    less its losses, plus the strengths of its opponents and itself, divided by their number. If all
    rows rank all labels, this is the centred rank, scaled to lie between -1 and 1. Tied labels
    count as opponents, and neither wins.

    Attributes
    ----------
    rows, labels, values, weights : ndarrays of shape (dyads,)
    strengths : ndarray of shape (m,)
        What best explains all chains by one number for each label, in least squares.
    """

    rows: Array
    labels: Array
    values: Array
    weights: Array
    strengths: Array

    @classmethod
    def of(cls, chains: Chains, row_weights: Array, m: int) -> Self:
        """From the chains of n rows, and their weights (n,)."""
        chains = chains.only(np.repeat(np.diff(chains.start) > 1, np.diff(chains.start)))
        if not len(chains.items):
            # A regression needs one dyad. This one makes all labels equal.
            return cls(np.zeros(1, int), np.zeros(1, int), np.zeros(1), np.ones(1), np.zeros(m))
        row_weights = row_weights / row_weights.max()
        rows = chains.item_rows()
        labels = chains.items.astype(np.int64)
        sizes = np.diff(chains.start)
        chain = np.repeat(np.arange(len(sizes)), sizes)
        size = sizes[chain]

        # Tied items share the end of their tie, so its length tells how many items precede them.
        tie_end = chains.start[chain] + chains.group_end
        n_losses = chains.group_end - np.bincount(tie_end)[tie_end]
        net_wins = size - chains.group_end - n_losses
        strengths = _strengths(chain, labels, net_wins / size, row_weights[rows], m)
        of_opponents = np.bincount(chain, strengths[labels])[chain] - strengths[labels]

        # A row of preferences may list a label in several chains.
        cells, dyad = np.unique(rows * m + labels, return_inverse=True)
        dyad_rows, dyad_labels = np.divmod(cells, m)
        n_opponents = np.bincount(dyad, size - 1)
        totals = np.bincount(dyad, net_wins + of_opponents) + strengths[dyad_labels]
        weights = row_weights[dyad_rows] * n_opponents / (n_opponents + 1)
        return cls(dyad_rows, dyad_labels, totals / (n_opponents + 1), weights, strengths)

    def places_among_twins(self, of_labels: Array) -> Array:
        """(m,): each label's place by strength among those with the same features, centred on 0.

        This tells labels apart exactly where their features (m, d) do not. A label that was never
        compared has 0.
        """
        seen = np.unique(self.labels)
        _, kind = np.unique(of_labels[seen], axis=0, return_inverse=True)
        kind = kind.ravel()
        counts = np.bincount(kind)
        middles = counts.cumsum() - (counts + 1) / 2
        # Rounding must not decide between labels of equal strength.
        order = np.lexsort((self.strengths[seen].round(6), kind))
        places = np.zeros(len(of_labels))
        places[seen[order]] = np.arange(len(seen)) - middles[kind[order]]
        return places


def _strengths(chain: Array, labels: Array, results: Array, weights: Array, m: int) -> Array:
    """(m,): numbers that, less their mean in each chain, best fit the `results` of the items."""
    sizes = np.bincount(chain)
    members = sparse.csr_matrix((np.sqrt(weights / sizes[chain]), (chain, labels)), (len(sizes), m))
    diagonal = np.bincount(labels, weights, m) + _RIDGE * weights.mean()

    def normal_equations(strengths: Array) -> Array:
        return diagonal * strengths - members.T @ (members @ strengths)

    operator = LinearOperator((m, m), normal_equations, dtype=float)
    return cg(operator, np.bincount(labels, weights * results, m), atol=0.0)[0]
