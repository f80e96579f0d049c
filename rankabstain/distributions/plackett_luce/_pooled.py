"""The likelihood of all rows under one set of log-worths, with its derivatives."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rankabstain._data.chains import Chains, Votes
from rankabstain._data.targets import Targets
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array
from rankabstain.distributions.plackett_luce import _davidson, _likelihood


class PooledLikelihood:
    """Plackett-Luce's likelihood of weighted rows, or Davidson's if a tie counts among them.

    Its parameters are the m log-worths, followed by log ν in Davidson's model. A subclass may have
    `n_effects` more between those.

    Attributes
    ----------
    wins, draws : ndarrays of shape (m, m)
        The weight of the rows in which i precedes j, and in which they tie.
    """

    n_effects = 0

    def __init__(self, targets: Targets, weights: Array) -> None:
        self.targets = targets
        self.weights = weights
        self._distinct, self._repeats = targets.condensed(weights)
        self._votes = Votes.pooled(self._repeats)
        self.wins = self._distinct.wins(self._votes)[0]
        self.draws = self._distinct.draws(self._votes)[0]
        self._shared_counts: tuple[Array, Array] | None = None

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        return self.targets.m + self.n_effects + bool(self.draws.any())

    @cached_property
    def comparisons(self) -> Array:
        """(m, m): the weight of the rows in which the outcome of a pair is known."""
        return self.wins + self.wins.T + self.draws

    @cached_property
    def parts(self) -> Array:
        """(m,): equal for labels that a chain of comparisons joins."""
        return connected_components(sparse.csr_array(self.comparisons), directed=False)[1]

    @cached_property
    def at_origin(self) -> tuple[float, Array, Array]:
        """The `derivatives` where all parameters are 0."""
        return self.derivatives(np.zeros(self.size))

    def usual_covariates(self, first: Array, second: Array) -> Array:
        """(pairs, effects): the mean covariates of some pairs that met, as `first` sees them."""
        return np.empty((len(first), 0))

    def hessian_of_rows(self, rows: Array, parameters: Array) -> Array:
        """The part of the Hessian that some of the rows give."""
        part = PooledLikelihood(self.targets.take(rows), self.weights[rows])
        return part.derivatives(parameters)[2]

    def derivatives(self, parameters: Array) -> tuple[float, Array, Array]:
        """Minus the log-likelihood, with its gradient and its Hessian."""
        if len(parameters) == self.targets.m:
            return _likelihood.derivatives(self._distinct.chains, self._votes, parameters)
        wins, draws = self._davidson_counts()
        only_set = np.zeros(1, np.int64)
        loss, gradient, hessian = _davidson.penalised(
            wins, draws, only_set, parameters[None], parameters, 0.0
        )
        return loss[0], gradient[0], hessian[0]

    def _davidson_counts(self) -> tuple[Array, Array]:
        """Wins and draws, (1, m, m) each, in which a ranking's pairs count by their shares."""
        if self._shared_counts is None:
            shares = _pair_shares(self._distinct.chains)
            if (shares == 1).all():
                self._shared_counts = self.wins[None], self.draws[None]
            else:
                votes = Votes.pooled(self._repeats * shares)
                self._shared_counts = self._distinct.wins(votes), self._distinct.draws(votes)
        return self._shared_counts

    def scatter(self, parameters: Array, groups: Array | None) -> Array:
        """(size, size): the sum of the outer products of the groups' gradients.

        Without `groups`, each repeat of a row is a group of its own.
        """
        if groups is None:
            own_group = np.arange(len(self._distinct))
            gradients = _gradients(self._distinct, np.sqrt(self._repeats), own_group, parameters)
        else:
            gradients = _gradients(self.targets, self.weights, groups, parameters)
        return cross_product(gradients)


def _pair_shares(chains: Chains) -> Array:
    """What each pair of a ranking of s labels is worth beside a lone comparison: 3 / (s + 1).

    Among equal labels, a label's wins in one ranking vary (s + 1) / 3 times as much as they would
    in separate comparisons.
    """
    labels_in_row = np.diff(chains.start[chains.first])
    return 3 / (np.maximum(labels_in_row, 2) + 1)


def _gradients(
    targets: Targets, factors: Array, groups: Array, parameters: Array
) -> sparse.csr_array:
    """(groups, size): the sum of the gradients of each group's rows, each times its factor."""
    shape = (groups.max() + 1, len(parameters))
    # The first rows show about how many items a row has, which sets the size of a chunk.
    first_chains = targets.take(slice(1000)).chains
    width = 2 * int(np.diff(first_chains.start).max(initial=1))
    pieces = []
    for rows in chunks(len(targets), width):
        row, column, values = _item_gradients(targets.take(rows), parameters)
        cells = (groups[rows][row], column.astype(np.int64))
        pieces.append(sparse.csr_array((values * factors[rows][row], cells), shape))
        # Adding the pieces up now and then keeps the memory near that of the result.
        if len(pieces) > 8:
            pieces = [sum(pieces)]
    return sum(pieces)


def _item_gradients(targets: Targets, parameters: Array) -> tuple[Array, Array, Array]:
    """The terms of the rows' gradients: each one's row, its parameter and its value."""
    chains = targets.chains
    row = chains.item_rows()
    if len(parameters) == targets.m:
        return row, chains.items, _likelihood.item_gradients(chains, parameters)
    of_worth, of_tie = _davidson.item_gradients(*chains[1:], parameters)
    shares = _pair_shares(chains)[row]
    column = np.r_[chains.items, np.full(len(row), targets.m)]
    return np.tile(row, 2), column, np.r_[of_worth * shares, of_tie * shares]


def cross_product(matrix: sparse.csr_array) -> Array:
    """Sᵀ S. The dense product is far quicker unless nearly all of S is 0."""
    n, size = matrix.shape
    if 20 * matrix.nnz < n * size:
        return (matrix.T @ matrix).toarray()
    product = np.zeros((size, size))
    for rows in chunks(n, size):
        block = matrix[rows].toarray()
        product += block.T @ block
    return product
