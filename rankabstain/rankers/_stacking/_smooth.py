"""The stack's smooth members: a logistic regression for each pair, on a shared basis.

One fit also gives each row's leave-one-out prediction, to within a Newton step. That chooses the
penalty and feeds the blend, at a fifth of the cost of cross-validation.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit
from sklearn.decomposition import TruncatedSVD

from rankabstain._data.tables import densified
from rankabstain._data.targets import Targets
from rankabstain._estimators.blend import logistic_losses
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._record import Fields, Record, whole
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.threads import serial_blas, thread_map
from rankabstain._types import Array, Features
from rankabstain.rankers._base import Ranker

# Newton's cost grows with the square of the basis, so wide data is reduced and bent less.
_MOST_FEATURES, _MOST_KINKED = 150, 50
_PENALTIES = 10.0 ** np.arange(3.5, -3.1, -0.5)
_PAIRS_TRIED = 10
_INTERCEPT_PENALTY = 0.05
# Newton's method ends once a step would lower the loss by less than half of this.
_GAIN = 0.05
_TIE_SHARE = 0.1
_PRODUCTS_FOR_THREADS = 5e6


class SmoothRanker(Ranker):
    """Log-odds that are linear in standardised features or, if `curved`, a sum of curves.

    With ties, each pair has two regressions, one for each label's strictly preceding the other.
    """

    _queries_per_chunk = 4096
    _takes_ties = True

    def __init__(
        self, curved: bool = False, n_jobs: int | None = None, ties: str = "unknown"
    ) -> None:
        self.curved = curved
        self.n_jobs = n_jobs
        self.ties = ties

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        i, j = np.triu_indices(targets.m, 1)
        self._pairs = (np.r_[i, j], np.r_[j, i]) if self.ties == "equal" else (i, j)
        count = len(self._pairs[0])
        with serial_blas():
            self._basis = _Basis(X, self.curved)
            B = self._basis.expand(X)
            problem, threads = _problems(B, self._pairs, targets, weights), self._threads_for(B)
            # With ties each regression has more rows, so fewer of them settle the penalty.
            places = np.linspace(0, count - 1, _PAIRS_TRIED // (2 if self.ties == "equal" else 1))
            tried = np.unique(places.astype(int)).tolist()
            problems, least = [problem(pair) for pair in tried], np.inf
            for penalty in _PENALTIES:
                loss = sum(thread_map(partial(_Logistic.loss, strength=penalty), problems, threads))
                if loss < least:
                    self._penalty, least = penalty, loss
                    solved = {pair: each.w for pair, each in zip(tried, problems, strict=True)}
                elif penalty < self._penalty / 5 and loss > least * 1.002:
                    break
            rest = [pair for pair in range(count) if pair not in solved]
            fitted = thread_map(lambda pair: problem(pair).fit(self._penalty).w, rest, threads)
        solved.update(zip(rest, fitted, strict=True))
        self._coefficients = np.column_stack([solved[pair] for pair in range(count)])

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        with serial_blas():
            B = self._basis.expand(X)
            problem = _problems(B, self._pairs, targets, weights)

            def left_out(pair: int) -> Array:
                solved = problem(pair, self._coefficients[:, pair]).fit(self._penalty)
                return solved.left_out(B, rows)

            z = thread_map(left_out, range(self._coefficients.shape[1]), self._threads_for(B))
        return self._relation(np.transpose(z))

    def _threads_for(self, B: Array) -> int | None:
        """One for small regressions, which would spend longer waiting for the GIL than working."""
        # Beside its part of the Hessian, a row costs as much as about 400 products.
        return self.n_jobs if len(B) * (B.shape[1] ** 2 + 400) > _PRODUCTS_FOR_THREADS else 1

    def _predict_block(self, X: Features) -> Array:
        with serial_blas():
            return self._relation(self._basis.expand(X) @ self._coefficients)

    def _relation(self, log_odds: Array) -> Array:
        if self.ties != "equal":
            return from_pairs(expit(log_odds), len(self._labels))
        ahead, behind = np.hsplit(expit(log_odds), 2)
        # The regressions are separate, so they may leave the tie no room. It keeps a little, since
        # the blend reads logarithms.
        total = np.maximum(ahead + behind + (1 - ahead) * (1 - behind) * _TIE_SHARE, 1)
        return from_pairs(ahead / total, len(self._labels), behind / total)

    def __export__(self) -> Fields:
        basis = self._basis
        return ranker_header(self) | {
            "projection": basis.projection,
            "mean": basis.mean,
            "bent": whole(basis.bent),
            "knots": basis.knots,
            "curve_offsets": basis.offset,
            "curve_units": basis.unit,
            "coefficients": self._coefficients,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        ranker._basis = basis = _Basis.__new__(_Basis)
        basis.projection, d = None, ranker.n_features_in_
        if record.has("projection"):
            basis.projection = record.array("projection", (d, None))
            d = basis.projection.shape[1]
        basis.mean, basis.bent = (
            record.array("mean", (d,)),
            record.integers("bent", (None,), 0, d - 1),
        )
        basis.knots = record.array("knots", (None, len(basis.bent)))
        record.require(2 <= len(basis.knots) <= 100, "knots", "have 2 to 100 rows")
        curves = (len(basis.knots) - 1) * len(basis.bent)
        basis.offset, basis.unit = (
            record.array(f, (curves,)) for f in ("curve_offsets", "curve_units")
        )
        pairs = math.comb(len(ranker._labels), 2) * (2 if ranker.ties == "equal" else 1)
        ranker._coefficients = record.array("coefficients", (d + curves + 1, pairs))
        return ranker


class _Basis:
    """The features, then for each continuous one its square and kinks at its quartiles, then 1."""

    def __init__(self, X: Features, curved: bool) -> None:
        self.projection: Array | None = None
        if X.shape[1] > _MOST_FEATURES:
            reducer = TruncatedSVD(min(_MOST_FEATURES, X.shape[0]), random_state=0)
            with np.errstate(all="ignore"):  # Constant data has no share of variance to report.
                self.projection = np.ascontiguousarray(reducer.fit(X).components_.T)
        Z = self._reduced(X)
        self.mean = Z.mean(axis=0)
        Z = Z - self.mean
        continuous = ((Z.min(axis=0) < Z) & (Z.max(axis=0) > Z)).any(axis=0)
        self.bent = np.flatnonzero(continuous & curved)
        levels = [0, 0.25, 0.5, 0.75, 1] if len(self.bent) <= _MOST_KINKED else [0, 1]
        self.knots = np.quantile(Z, levels, axis=0)[:, self.bent]
        curves = self._curves(Z)
        # Half the scale of the features, so the penalty prefers straight lines.
        self.offset, self.unit = curves.mean(axis=0), 0.5 / np.maximum(curves.std(axis=0), 1e-6)

    def _reduced(self, X: Features) -> Array:
        return densified(X) if self.projection is None else X @ self.projection

    def _curves(self, Z: Array) -> Array:
        inside = np.clip(Z[:, self.bent], self.knots[0], self.knots[-1])
        return np.hstack([inside**2, *(abs(inside - knot) for knot in self.knots[1:-1])])

    def expand(self, X: Features) -> Array:
        require_memory(
            8.0 * _PAIRS_TRIED * X.shape[0] * (len(self.mean) + len(self.unit)), "The stack"
        )
        Z = self._reduced(X) - self.mean
        return np.column_stack([Z, (self._curves(Z) - self.offset) * self.unit, np.ones(len(Z))])


def _problems(
    B: Array, pairs: tuple[Array, Array], targets: Targets, weights: Array
) -> Callable[..., "_Logistic"]:
    """For each of the pairs (i, j), the regression of "i precedes j", which a tie makes false."""

    def problem(pair: int, start: Array | None = None) -> _Logistic:
        labels = pairs[0][[pair]], pairs[1][[pair]]
        return _Logistic(B, (targets.signs(*labels) - targets.drawn(*labels))[:, 0], weights, start)

    return problem


class _Logistic:
    """Ridge logistic regression on the rows where one pair is known, by Newton's method."""

    def __init__(self, B: Array, signs: Array, weights: Array, start: Array | None) -> None:
        self.rows = np.flatnonzero(signs)
        self.signs, self.weights = signs[self.rows], weights[self.rows]
        self.B = B if len(self.rows) == len(B) else B[self.rows]
        w = np.zeros(B.shape[1]) if start is None else start
        self._move(w, *self._likelihood(w))

    def _likelihood(self, w: Array) -> tuple[float, Array, Array]:
        """The loss without the penalty, and each row's margin and chance of being wrong."""
        losses, miss = logistic_losses(margins := self.B @ w * self.signs)
        return float(self.weights @ losses), margins, miss

    def _move(self, w: Array, value: float, margins: Array, miss: Array) -> None:
        """Take the derivatives at w. They leave out the penalty, and so serve the next one too."""
        self.w, self.value, self.margins, self.pull = w, value, margins, self.weights * miss
        self.curvature = self.pull * (1 - miss)
        # Rows that are fitted beyond doubt add nothing to the Hessian.
        self.active = (miss * (1 - miss) > 1e-7).nonzero()[0]
        scaled = self.B.take(self.active, axis=0)
        scaled *= np.sqrt(self.curvature.take(self.active))[:, None]
        self.hessian, self.slope = scaled.T @ scaled, (self.pull * self.signs) @ self.B

    def fit(self, strength: float) -> "_Logistic":
        penalty = np.full(len(self.w), strength)
        penalty[-1] = _INTERCEPT_PENALTY
        for _ in range(100):
            ridge = np.diag(penalty + 1e-12 * self.hessian.trace())
            self.factor = np.linalg.cholesky(self.hessian + ridge)
            gradient = penalty * self.w - self.slope
            step = lapack.dpotrs(self.factor.T, gradient)[0]
            if gradient @ step < _GAIN:
                break
            w, before = self.w - step, self.value + penalty @ self.w**2 / 2
            while (trial := self._likelihood(w))[0] + penalty @ w**2 / 2 > before:
                step /= 2
                w = self.w - step
            self._move(w, *trial)
        return self

    def _left_out_margins(self, rows: Array) -> Array:
        # A product with the inverse is several times as fast as a triangular solve.
        whitened = self.B.take(rows, axis=0) @ lapack.dtrtri(self.factor.T)[0]
        variance = np.einsum("ij,ij->i", whitened, whitened)
        leverage = np.minimum(self.curvature[rows] * variance, 0.999)
        return self.margins[rows] - self.pull[rows] * variance / (1 - leverage)

    def loss(self, strength: float) -> float:
        """Fit, from the last solution, and return the leave-one-out log loss."""
        margins = self.fit(strength).margins.copy()
        margins[self.active] = self._left_out_margins(self.active)
        return float(self.weights @ logistic_losses(margins)[0])

    def left_out(self, B: Array, wanted: Array) -> Array:
        """Log-odds for these rows of B, each from the fit without it."""
        z = B[wanted] @ self.w
        own = np.searchsorted(self.rows, wanted)
        place = np.flatnonzero(np.r_[self.rows, -1][own] == wanted)
        own = own[place]
        z[place] = self._left_out_margins(own) * self.signs[own]
        return z
