"""The ensembles that stand for the version space of one pair of labels.

The version space is the set of classifiers that fit the pair's training rows. Each member of an
ensemble gives a chance that the first label wins. A prediction is the *interval* between the α and
the 1 - α quantile of those chances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, expit

from rankabstain._data.chains import ranges
from rankabstain._estimators.classifiers import as_linear, bootstrap
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.lvpc._perceptron import platt, train

# One thread trains at most this many perceptrons at a time, so that all threads get some.
_MEMBERS_PER_CHUNK = 25


def _quantiles(outputs: Array, alpha: float, link: Callable[[Array], Array] = np.asarray) -> Array:
    """(2, ...): the α and 1 - α quantiles of ``link(outputs)`` over the members, the last axis.

    The link must not fall. It then keeps the members' order, so it need be applied only to the two
    members on either side of each quantile.
    """
    ordered = np.moveaxis(np.sort(outputs), -1, 0)
    places = (len(ordered) - 1) * np.array([alpha, 1 - alpha])
    below = link(ordered[places.astype(int)])
    above = link(ordered[np.ceil(places).astype(int)])
    # Transposing puts the two quantiles on the last axis, where their fractions broadcast.
    fractions = places % 1
    return below + ((above - below).T * fractions).T


class PairRows(NamedTuple):
    """The training rows that compare one pair: their numbers, winners and weights."""

    rows: Array
    first_wins: Array
    weights: Array

    @classmethod
    def of(cls, signs: Array, weights: Array) -> Self:
        """From all rows, whose `signs` are 1 if the first label wins, -1 if it loses, or else 0."""
        rows = np.flatnonzero((signs != 0) & (weights > 0))
        return cls(rows, signs[rows] > 0, weights[rows])


class SparseRows(NamedTuple):
    """Rows of features, with a last column of ones for the offset, as the arrays of a CSR matrix.

    Each pair takes its own rows from these, which scipy's matrices would make slow.
    """

    starts: Array
    columns: Array
    values: Array
    width: int

    @classmethod
    def of(cls, X: Features) -> Self:
        """All the rows of X."""
        matrix = sparse.hstack([sparse.csr_matrix(X), np.ones((X.shape[0], 1))], format="csr")
        starts = matrix.indptr.astype(np.int64)
        return cls(starts, matrix.indices.astype(np.uint32), matrix.data, matrix.shape[1])

    def signed(self, rows: Array, signs: Array) -> tuple[Array, Array, Array]:
        """The starts, columns and values of some of the rows, each row times its sign."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        cells = ranges(self.starts[rows], sizes)
        starts = np.zeros(len(rows) + 1, np.uint64)
        starts[1:] = sizes.cumsum()
        return starts, self.columns[cells], self.values[cells] * np.repeat(signs, sizes)


@dataclass
class Perceptrons:
    """Linear members, whose log-odds are ``X @ slopes + offsets``.

    `slopes` is (d, members) and `offsets` (members,). `passes` is the most that any member made
    over the rows in training.
    """

    slopes: Array
    offsets: Array
    passes: int = 0

    @classmethod
    def fit(cls, X: SparseRows, pair: PairRows, settings: Any, rng: np.random.Generator) -> Self:
        """Perceptrons that each see the rows in a random order, and are then scaled by `platt`."""
        signs = np.where(pair.first_wins, 1.0, -1.0)
        starts, columns, values = X.signed(pair.rows, signs)
        # A row of weight w acts like w copies that share one private coordinate.
        diagonal = settings.diagonal / pair.weights
        # The last column holds the offsets.
        coefficients = np.zeros((settings.n_estimators, X.width))

        def fit_chunk(job: tuple[slice, np.random.Generator]) -> int:
            members, stream = job
            chunk = coefficients[members]
            orders = np.tile(np.arange(len(signs), dtype=np.uint32), (len(chunk), 1))
            stream.permuted(orders, axis=1, out=orders)
            margins = np.empty(orders.shape)
            passes = train(
                starts, columns, values, diagonal, orders, settings.max_iter, chunk, margins
            )
            # The sigmoid's slope and offset are folded into the coefficients.
            factors, shifts = platt(margins * signs, pair.first_wins, pair.weights).T
            chunk *= factors[:, None]
            chunk[:, -1] += shifts
            return passes

        slices = chunks(settings.n_estimators, 4 * len(values), _MEMBERS_PER_CHUNK)
        jobs = list(zip(slices, rng.spawn(len(slices)), strict=True))
        passes = max(thread_map(fit_chunk, jobs, settings.n_jobs))
        slopes = np.ascontiguousarray(coefficients[:, :-1].T)
        return cls(slopes, coefficients[:, -1].copy(), passes)

    @staticmethod
    def intervals(ensembles: list["Perceptrons"], X: Features, alpha: float) -> Array:
        """(2, n, ensembles): the intervals of several pairs at once.

        With many labels, a chunk has too few rows to repay a matrix product for each pair.
        """
        if len(ensembles) == 1:
            # A pair comes alone if its slopes are large, and then they are best not copied.
            slopes = ensembles[0].slopes
        else:
            slopes = np.hstack([ensemble.slopes for ensemble in ensembles])
        offsets = np.concatenate([ensemble.offsets for ensemble in ensembles])
        log_odds = (X @ slopes + offsets).reshape(X.shape[0], len(ensembles), -1)
        return _quantiles(log_odds, alpha, expit)

    def export(self) -> Array:
        """(d + 1, members): the slopes, and in the last row the offsets."""
        return np.vstack([self.slopes, self.offsets])

    @classmethod
    def restore(cls, coefficients: Array) -> Self:
        """The inverse of `export`."""
        return cls(coefficients[:-1], coefficients[-1])


@dataclass
class Bagged:
    """The user's classifier, fitted to bootstrap samples.

    Each of the `members` is a classifier and, if that gives no chances itself, the slope and offset
    of a sigmoid that makes them.
    """

    members: list[tuple[Any, Array | None]]

    @classmethod
    def fit(cls, X: Features, pair: PairRows, settings: Any, rng: np.random.Generator) -> Self:
        """Fit the members to the pair's rows of X."""
        X = X[pair.rows]

        def fit_member(stream: np.random.Generator) -> tuple[Any, Array | None]:
            classifier = bootstrap(settings.estimator, X, pair.first_wins, pair.weights, stream)
            if hasattr(classifier, "predict_proba"):
                return classifier, None
            outputs = _outputs(classifier, X)
            return classifier, platt(outputs[None], pair.first_wins, pair.weights)[0]

        return cls(thread_map(fit_member, rng.spawn(settings.n_estimators), settings.n_jobs))

    def interval(self, X: Features, alpha: float) -> Array:
        """(2, n): the lower and the upper end for each row."""
        chances = []
        for classifier, sigmoid in self.members:
            if sigmoid is None:
                chances.append(classifier.predict_proba(X)[:, 1])
            else:
                slope, offset = sigmoid
                chances.append(expit(slope * _outputs(classifier, X) + offset))
        return _quantiles(np.transpose(chances), alpha)

    def export(self) -> Array:
        """As for `Perceptrons`, which is what linear classifiers are restored as."""
        columns = []
        for classifier, sigmoid in self.members:
            coefficients = as_linear(classifier)[0]
            if sigmoid is not None:
                slope, offset = sigmoid
                coefficients = slope * coefficients
                coefficients[-1] += offset
            columns.append(coefficients)
        return np.column_stack(columns)


def _outputs(classifier: Any, X: Features) -> Array:
    """(n,): a classifier's scores or, if it has none, its classes."""
    method = getattr(classifier, "decision_function", classifier.predict)
    return np.array(method(X), float)


class OneWay(NamedTuple):
    """A pair in which one label never wins, so that there is nothing to separate.

    It holds only the total weights of the first label's `wins` and `losses`.
    """

    wins: float
    losses: float

    @classmethod
    def fit(cls, pair: PairRows) -> Self:
        """Count the wins and the losses."""
        return cls(pair.weights[pair.first_wins].sum(), pair.weights[~pair.first_wins].sum())

    def interval(self, X: Features, alpha: float) -> Array:
        """(2, n): Jeffreys' interval for every row. A pair that was never seen gets 0 to 1."""
        levels = [alpha, 1 - alpha]
        if self.wins + self.losses == 0:
            levels = [0, 1]
        ends = betaincinv(self.wins + 0.5, self.losses + 0.5, levels)
        return np.outer(ends, np.ones(X.shape[0]))
