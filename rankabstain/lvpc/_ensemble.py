"""Ensembles that stand for the version space of one pair of labels."""

import math
import warnings
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, expit
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.chains import ranges
from rankabstain._data.validation import check_choice, check_count, check_number, generator
from rankabstain._estimators.bootstrap import bootstrap
from rankabstain._estimators.classifiers import as_linear, write_classifier
from rankabstain._features.ranges import tamed
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.threads import serial_blas, thread_map
from rankabstain._structure import DECOMPOSITIONS, PreferenceStructure
from rankabstain._types import Array, Features
from rankabstain.lvpc._perceptron import platt, train


def _quantiles(outputs: Array, alpha: float, link: Callable[[Array], Array] = np.asarray) -> Array:
    """(2, ...): the α and 1 - α quantiles of ``link(outputs)`` over the members, the last axis.

    The link must not fall. It then keeps the order, and only four members need it.
    """
    ordered = np.moveaxis(np.sort(outputs), -1, 0)
    places = (len(ordered) - 1) * np.array([alpha, 1 - alpha])
    below, above = link(ordered[places.astype(int)]), link(ordered[np.ceil(places).astype(int)])
    return below + ((above - below).T * (places % 1)).T


class _Rows(NamedTuple):
    """All the training rows, with a 1 appended, as the arrays of a CSR matrix."""

    starts: Array
    columns: Array
    values: Array
    width: int

    @classmethod
    def of(cls, X: Features) -> "_Rows":
        rows = sparse.hstack([sparse.csr_matrix(X), np.ones((X.shape[0], 1))], format="csr")
        return cls(
            rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data, rows.shape[1]
        )

    def signed(self, rows: Array, signs: Array) -> tuple[Array, Array, Array]:
        """The same arrays for some of the rows, each times its sign."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        cells, starts = ranges(self.starts[rows], sizes), np.zeros(len(rows) + 1, np.uint64)
        starts[1:] = sizes.cumsum()
        return starts, self.columns[cells], self.values[cells] * np.repeat(signs, sizes)


class _Perceptrons:
    def __init__(
        self,
        X: _Rows,
        rows: Array,
        first: Array,
        weights: Array,
        settings: Any,
        rng: np.random.Generator,
    ) -> None:
        n, size, signs = len(rows), settings.n_estimators, np.where(first, 1.0, -1.0)
        csr = X.signed(rows, signs)
        # A row of weight w acts like w copies that share one private coordinate.
        diagonal = settings.diagonal / weights
        W = np.zeros((size, X.width))

        def fit(job: tuple[slice, np.random.Generator]) -> int:
            members, stream = job
            orders = np.tile(np.arange(n, dtype=np.uint32), (len(W[members]), 1))
            margins = np.empty(orders.shape)
            stream.permuted(orders, axis=1, out=orders)
            passes = train(*csr, diagonal, orders, settings.max_iter, W[members], margins)
            slopes, offsets = platt(margins * signs, first, weights).T
            W[members] *= slopes[:, None]
            W[members, -1] += offsets
            return passes

        parts = chunks(size, 4 * len(csr[2]), 25)
        jobs = list(zip(parts, rng.spawn(len(parts)), strict=True))
        self.passes = max(thread_map(fit, jobs, settings.n_jobs))
        self.slopes, self.offsets = np.ascontiguousarray(W[:, :-1].T), W[:, -1].copy()

    @staticmethod
    def intervals(pairs: list["_Perceptrons"], X: Features, alpha: float) -> Array:
        """(2, n, pairs). With many labels, a chunk has too few rows to repay a call per pair."""
        # A pair comes alone if its slopes are large, and then they are best not copied.
        slopes = np.hstack([each.slopes for each in pairs]) if pairs[1:] else pairs[0].slopes
        outputs = X @ slopes + np.concatenate([each.offsets for each in pairs])
        return _quantiles(outputs.reshape(X.shape[0], len(pairs), -1), alpha, expit)


class _Bagged:
    def __init__(
        self, X: Features, first: Array, weights: Array, settings: Any, rng: np.random.Generator
    ) -> None:
        def fit(stream: np.random.Generator) -> tuple[Any, Array | None]:
            member = bootstrap(settings.estimator, X, first, weights, stream)
            if hasattr(member, "predict_proba"):
                return member, None
            return member, platt(self._outputs(member, X)[None], first, weights)[0]

        self.members = thread_map(fit, rng.spawn(settings.n_estimators), settings.n_jobs)

    @staticmethod
    def _outputs(member: Any, X: Features) -> Array:
        return np.array(getattr(member, "decision_function", member.predict)(X), float)

    def interval(self, X: Features, alpha: float) -> Array:
        scores = [
            member.predict_proba(X)[:, 1]
            if sigmoid is None
            else expit(sigmoid[0] * self._outputs(member, X) + sigmoid[1])
            for member, sigmoid in self.members
        ]
        return _quantiles(np.transpose(scores), alpha)


class _OneWay:
    """A pair with nothing to separate: Jeffreys' interval, or complete ignorance without rows."""

    def __init__(self, first: Array, weights: Array) -> None:
        self.wins, self.losses = weights[first].sum(), weights[~first].sum()

    def interval(self, X: Features, alpha: float) -> Array:
        levels = [alpha, 1 - alpha] if self.wins + self.losses else [0, 1]
        return np.outer(betaincinv(self.wins + 0.5, self.losses + 0.5, levels), np.ones(X.shape[0]))


class PairEnsembles:
    """An ensemble for each pair of m labels.

    `signs(i, j)` is 1 in the rows where i wins, -1 where j does, and 0 elsewhere. `settings` is the
    estimator, whose parameters are read here.
    """

    def __init__(
        self, X: Features, signs: Callable[[int, int], Array], weights: Array, m: int, settings: Any
    ) -> None:
        self.m, self.alpha = m, check_number(settings.alpha, "alpha", 0, 0.5)
        self.decomposition = check_choice(settings.decomposition, "decomposition", DECOMPOSITIONS)
        size = check_count(settings.n_estimators, "n_estimators")
        check_count(settings.max_iter, "max_iter")
        check_number(settings.diagonal, "diagonal", strict=True)
        pairs = list(combinations(range(m), 2))
        if settings.estimator is None:
            require_memory(8.0 * len(pairs) * size * X.shape[1], "The perceptrons", "Use fewer.")
        table = _Rows.of(tamed(X)) if settings.estimator is None else None
        self.ensembles: list[_Perceptrons | _Bagged | _OneWay] = []
        with serial_blas():
            for (i, j), rng in zip(
                pairs, generator(settings.random_state).spawn(len(pairs)), strict=True
            ):
                outcomes = signs(i, j)
                rows = np.flatnonzero((outcomes != 0) & (weights > 0))
                first = outcomes[rows] > 0
                if first.all() or not first.any():
                    self.ensembles.append(_OneWay(first, weights[rows]))
                elif table is not None:
                    self.ensembles.append(
                        _Perceptrons(table, rows, first, weights[rows], settings, rng)
                    )
                else:
                    self.ensembles.append(_Bagged(X[rows], first, weights[rows], settings, rng))
        self.passes = max(getattr(ensemble, "passes", 0) for ensemble in self.ensembles)
        if self.passes > settings.max_iter:
            warnings.warn(
                f"Some perceptrons stopped at max_iter={settings.max_iter}. Training is "
                "fastest with features scaled to about [-1, 1].",
                ConvergenceWarning,
                stacklevel=3,
            )

    def structure(self, X: Features, labels: Any) -> PreferenceStructure:
        """The structure of a chunk of checked rows."""
        low, high = bounds = np.empty((2, X.shape[0], len(self.ensembles)))
        places, linear = [], []
        with serial_blas():
            for place, each in enumerate(self.ensembles):
                if isinstance(each, _Perceptrons):
                    places.append(place)
                    linear.append(each)
                else:
                    bounds[..., place] = each.interval(X, self.alpha)
            size = len(linear[0].offsets) if linear else 0
            for part in chunks(len(linear), 4 * size * sum(X.shape)):
                bounds[..., places[part]] = _Perceptrons.intervals(linear[part], X, self.alpha)
        weak = from_pairs(low, self.m, 1 - high) + np.eye(self.m)
        return PreferenceStructure(weak, labels, self.decomposition)


def _members(ensemble: Any) -> Array:
    """(d + 1, members): the slopes of the members' log-odds, and in the last row their offsets."""
    if isinstance(ensemble, _Perceptrons):
        return np.vstack([ensemble.slopes, ensemble.offsets])
    columns = []
    for member, sigmoid in ensemble.members:
        slope, offset = (1, 0) if sigmoid is None else sigmoid
        columns.append(slope * as_linear(member)[0])
        columns[-1][-1] += offset
    return np.column_stack(columns)


def export_ensembles(model: Any) -> Fields:
    own, fields = model._ensembles, {"estimator": write_classifier(model.estimator)}
    one_way = [each for each in own.ensembles if isinstance(each, _OneWay)]
    members = [_members(each) for each in own.ensembles if not isinstance(each, _OneWay)]
    return fields | {
        "alpha": own.alpha,
        "decomposition": own.decomposition,
        "passes": int(own.passes),
        "one_way": np.array([isinstance(each, _OneWay) for each in own.ensembles]),
        "wins_and_losses": np.reshape([(each.wins, each.losses) for each in one_way], (-1, 2)),
        "members": np.array(members) if members else np.empty((0, model.n_features_in_ + 1, 1)),
    }


def with_ensembles(model: Any, record: Record) -> Any:
    model._ensembles = own = PairEnsembles.__new__(PairEnsembles)
    own.m, own.alpha = len(model._labels), record.number("alpha", 0, 0.5)
    own.decomposition = record.choice("decomposition", DECOMPOSITIONS)
    own.passes, one_way = record.count("passes", 0), record.flags("one_way", (math.comb(own.m, 2),))
    counts = iter(record.array("wins_and_losses", (int(one_way.sum()), 2), 0))
    members = record.array("members", (int((~one_way).sum()), model.n_features_in_ + 1, None))
    record.require(members.shape[2] > 0, "members", "not be empty")
    own.ensembles, tables = [], iter(members)
    for is_one_way in one_way:
        each: Any = object.__new__(_OneWay if is_one_way else _Perceptrons)
        if is_one_way:
            each.wins, each.losses = next(counts)
        else:
            each.slopes, each.offsets = (table := next(tables))[:-1], table[-1]
        own.ensembles.append(each)
    return model
