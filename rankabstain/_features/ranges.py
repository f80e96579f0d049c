"""What the training table's columns look like, and the values that do not belong in them.

One rule finds a wild training cell and a far new one: it lies many times as far from its column's
median as any other. Heavy tails make that hard to tell from one value, so a batch is also judged by
the size of most of its values.
"""

import inspect
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from rankabstain._data.tables import densified
from rankabstain._data.validation import some_names
from rankabstain._features.summaries import Quantiles, extremes, is_ordinary, quantiles, tally
from rankabstain._record import Fields, Record
from rankabstain._runtime.kernels import bare_kernel, inner_kernel
from rankabstain._types import Array, Features

# Medians and shares are taken from about this many rows. The extremes are those of all rows.
_SAMPLE = 1000
# Of a sparse table, only this many of the fullest columns are watched.
_MOST_SPARSE_COLUMNS = 1000
# A value is far if it lies at least this many times as far from the median as any other.
_LEAST_MARGIN = 15
# A column needs this many values beside its median to have a range.
_FEWEST_VALUES = 5
# With this many values the margin is twice as wide, and with fewer it is wider still.
_FEW = 30
# Wild cells are a few accidents, or a few codes that each occur often.
_MOST_WILD_VALUES = 10
# At most this share of a column's cells can be wild.
_MOST_WILD = 1 / 3
# A column with no more distinct values than this may hold the levels of a design, such as doses.
_FEW_LEVELS = 20
# There a far value that is common is rather the highest level, so a smaller share can be wild.
_MOST_WILD_AMONG_LEVELS = 0.15
# A value counts at most this often, since its repeats say little of how far the next may lie.
_MOST_REPEATS = 10
# A value is large or small if its size differs from the usual one by this factor. On a logarithmic
# scale that is half way to a unit that is a thousand times as large.
_OTHER_SIZE = 30
# Nor is it large or small unless it lies in a tail of training that holds this share.
_TAIL = 0.02
# A batch is odd if rows like those of training would give it with less than this probability.
_LEVEL = 1e-8
# A warning says what is odd about this many columns.
_MOST_DESCRIBED = 3
# It names this many others, and counts the rest.
_MOST_NAMED = 10


class Ranges(NamedTuple):
    """A summary of a training table. Each array has an entry for each of the watched `columns`.

    The *size* of a value is its absolute value. A 0 has none, since it is the same in any unit.

    Attributes
    ----------
    width : int
        The number of all columns.
    had_empty_row : bool
        Whether some row had nothing but gaps.
    columns : ndarray
        The positions of the watched columns: all, unless the table is sparse and wide.
    center, limit : ndarray
        A value is odd if it lies farther than `limit` from the median, `center`.
    floor : ndarray
        A value is also odd if its size is below this.
    large, small : ndarray
        A batch is odd if most of its sizes are above `large`, or below `small`.
    missing : ndarray
        The share of gaps. A batch is odd if it has only gaps, and this share does not explain it.
    """

    width: int
    had_empty_row: bool
    columns: Array
    center: Array
    limit: Array
    floor: Array
    large: Array
    small: Array
    missing: Array

    @classmethod
    def of(cls, numbers: Features) -> Self:
        """Summarise a matrix, which has NaN in its gaps. Wild cells do not widen a range."""
        columns = _watched(numbers)
        watched = _select(numbers, columns)
        sample = _sample(watched)
        in_order = quantiles(sample, _MOST_WILD_VALUES, _TAIL)
        bounds = extremes(watched)
        center, limit = _limits(watched, in_order, bounds)
        return cls(
            width=numbers.shape[1],
            had_empty_row=_has_empty_row(numbers),
            columns=columns,
            center=center,
            limit=limit,
            floor=_floor(bounds, center, len(sample)),
            large=np.maximum(in_order.high_size, in_order.usual_size * _OTHER_SIZE),
            small=np.minimum(in_order.low_size, in_order.usual_size / _OTHER_SIZE),
            # One gap is imagined, since a share of 0 would make a single new one a proof.
            missing=(in_order.gaps + 1) / (len(sample) + 2),
        )

    def _is_ordinary(self, numbers: Features) -> bool:
        """Whether one quick pass shows that the rows, taken together, have nothing odd."""
        if not isinstance(numbers, np.ndarray):
            return False
        return is_ordinary(numbers, self.center, self.limit, self.floor, self.large, self.small)

    def far_values(self, numbers: Features) -> dict[int, float]:
        """The farthest value of each column that has one beyond its limit."""
        low, high = extremes(_select(numbers, self.columns))
        farthest = np.where(high - self.center > self.center - low, high, low)
        far = abs(farthest - self.center) > self.limit
        return dict(zip(self.columns[far].tolist(), farthest[far].tolist(), strict=True))

    def wild_cells(self, numbers: Features, names: Sequence[Hashable] | None) -> list[str]:
        """The wild cells of the training table itself, in words."""
        if self._is_ordinary(numbers):
            return []
        wild = {j: f"holds {value:g}" for j, value in self.far_values(numbers).items()}
        return _listed(wild, names)

    def findings(self, numbers: Features) -> dict[int, str]:
        """For each column of new rows that is unlike training, what is odd about it."""
        sample = _sample(_select(numbers, self.columns))
        counts = tally(sample, self.large, self.small, self.floor)
        only_gaps = counts.gaps == len(sample)
        # Of several findings on one column, the last is kept.
        findings = {}
        for text, is_odd in [
            ("is far larger than in training", _mostly(counts.above_large, counts.sizes)),
            ("is far smaller than in training", _mostly(counts.below_small, counts.sizes)),
            ("comes far closer to 0 than in training", counts.below_floor > 0),
            ("is missing throughout", only_gaps & (self.missing**counts.gaps < _LEVEL)),
        ]:
            for j in self.columns[is_odd].tolist():
                findings[j] = text
        for j, value in self.far_values(numbers).items():
            findings[j] = f"holds {value:g}, far outside its range in training"
        return findings

    def problems(self, numbers: Features, names: Sequence[Hashable] | None) -> list[str]:
        """All that is odd about new rows, in words."""
        # A larger batch is judged by a sample, which may differ from the whole.
        if numbers.shape[0] <= _SAMPLE and self._is_ordinary(numbers):
            return []
        problems = []
        if not self.had_empty_row and _has_empty_row(numbers):
            every = _named(range(self.width), names)
            problems.append(f"a row is missing in every column ({every}), as no training row was")
            if np.isnan(numbers).all():
                return problems
        return problems + _listed(self.findings(numbers), names)

    def export(self) -> Fields:
        """The fields in a saved model."""
        return self._asdict()

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        width = record.count("width")
        columns = record.integers("columns", (None,), 0, width - 1)
        record.require(len(columns) > 0 and (np.diff(columns) > 0).all(), "columns", "rise")
        arrays = {
            field: record.array(field, columns.shape, -np.inf, np.inf, gaps=True)
            for field in ("center", "limit", "floor", "large", "small")
        }
        missing = record.array("missing", columns.shape, 0, 1)
        return cls(width, record.flag("had_empty_row"), columns, missing=missing, **arrays)


def tamed(X: Features) -> Features:
    """X with the column's median in each wild cell, which would else decide a linear fit alone."""
    columns = _watched(X)
    watched = _select(X, columns)
    bounds = extremes(watched)
    in_order = quantiles(_sample(watched), _MOST_WILD_VALUES, _TAIL)
    center, limit = _limits(watched, in_order, bounds)
    with_wild_cells = np.flatnonzero(_reach(bounds, center) > limit)
    if not len(with_wild_cells):
        return X

    def replace_wild_cells(table: Any) -> Any:
        for k in with_wild_cells.tolist():
            rows = np.flatnonzero(abs(_column(watched, k) - center[k]) > limit[k])
            table[rows, columns[k]] = center[k]
        return table

    if isinstance(X, np.ndarray):
        return replace_wild_cells(X.copy())
    return replace_wild_cells(X.tolil()).tocsr()


def _limits(
    watched: Features, sample: Quantiles, bounds: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Each column's median, and how far from it a value may lie. `bounds` are its extremes."""
    center = sample.median
    limit = np.empty(len(center))
    may_be_wild = np.empty(len(center), bool)
    spread = sample.n_off_median, sample.usual_distance, sample.inner_low, sample.inner_high
    _find_limits(center, *spread, *bounds, limit, may_be_wild)
    for k in may_be_wild.nonzero()[0].tolist():
        limit[k] = min(limit[k], _limit_of_tame(_column(watched, k), center[k]))
    return center, limit


@bare_kernel
def _find_limits(
    center: Array,
    count: Array,
    usual: Array,
    inner_low: Array,
    inner_high: Array,
    low: Array,
    high: Array,
    limit: Array,
    may_be_wild: Array,
) -> None:
    """Fill in each column's limit if it has no wild cells, and whether it may have some."""
    for j in range(len(center)):
        limit[j] = np.inf
        may_be_wild[j] = False
        # A column that is nearly constant says nothing of how far its rare values go.
        if count[j] < _FEWEST_VALUES:
            continue
        reach = np.fmax(high[j] - center[j], center[j] - low[j])
        limit[j] = _limit(reach, usual[j], count[j])
        # Wild cells have few distinct values, so the next value inward is tame. Only a column that
        # reaches far beyond that, and beyond its usual distance, is sorted in search of them.
        inner_reach = np.fmax(inner_high[j] - center[j], center[j] - inner_low[j])
        may_be_wild[j] = reach > _LEAST_MARGIN * np.fmax(inner_reach, usual[j])


@inner_kernel
def _limit(reach: Array, usual: Array, count: Array) -> Array:
    """How far the next value may lie, after `count` of which the farthest lay at `reach`.

    `usual` is their median distance. The margin grows where the tail is heavy already, and where
    the values are few.
    """
    margin = np.fmax(_LEAST_MARGIN, 2 * reach / usual)
    return reach * margin * (1 + _FEW / count)


def _limit_of_tame(values: Array, center: float) -> float:
    """The limit that a column would have without its wild cells; infinity if it has none."""
    distances = abs(values - center)
    distances = np.sort(distances[distances > 0])
    distinct_so_far = np.cumsum(np.diff(distances, prepend=0) > 0)
    n_distinct = distinct_so_far[-1]

    # Try every cut of the sorted distances into tame ones and wild ones. Each array below has an
    # entry for each cut.
    n_tame = np.arange(1, len(distances))
    n_wild = len(distances) - n_tame
    distinct_tame = distinct_so_far[:-1]
    distinct_wild = n_distinct - distinct_tame
    last_tame = distances[:-1]
    first_wild = distances[1:]
    median_tame = distances[(n_tame - 1) // 2]
    n_counted = np.minimum(n_tame, _MOST_REPEATS * distinct_tame)
    with np.errstate(over="ignore"):
        # As a plain Python function, the kernel takes whole arrays.
        limits = inspect.unwrap(_limit)(last_tame, median_tame, n_counted)

    most_wild_share = _MOST_WILD
    if n_distinct <= _FEW_LEVELS:
        most_wild_share = _MOST_WILD_AMONG_LEVELS
    # A short column may have one wild value, and one more for every 20 rows.
    most_wild_values = min(_MOST_WILD_VALUES, 1 + len(values) // 20)
    is_good_cut = (
        (first_wild > limits)
        & (n_tame >= 2 * _FEWEST_VALUES)
        & (n_wild <= most_wild_share * len(values))
        & (distinct_wild <= most_wild_values)
    )
    return float(limits[is_good_cut].min(initial=np.inf))


def _floor(bounds: tuple[Array, Array], center: Array, count: int) -> Array:
    """The least size that a value may have in a column that keeps away from 0; else 0."""
    low, high = bounds
    floor = np.zeros(len(center))
    away = (low > 0) | (high < 0)
    if not np.count_nonzero(away):
        return floor
    nearest = np.minimum(abs(low), abs(high))[away]
    # The nearer the column has come to 0, the nearer its next value may.
    floor[away] = nearest * (nearest / center[away]) ** 2 / _OTHER_SIZE / (1 + _FEW / count)
    return floor


def _mostly(in_tail: Array, total: Array) -> Array:
    """For each column, whether most of its `total` values are in a tail, and not by chance."""
    most = 2 * in_tail > total
    if most.any():
        # bdtrc(k - 1, n, p) is the binomial chance of k or more.
        most[most] = bdtrc(in_tail[most] - 1, total[most], _TAIL) < _LEVEL
    return most


def _reach(bounds: tuple[Array, Array], center: Array) -> Array:
    """How far each column's farthest value lies from its center."""
    low, high = bounds
    return np.maximum(high - center, center - low)


def _watched(numbers: Features) -> Array:
    """The positions of the columns that get a range, in rising order."""
    if isinstance(numbers, np.ndarray):
        return np.arange(numbers.shape[1])
    filled = np.bincount(numbers.indices, minlength=numbers.shape[1])
    fullest = np.argsort(-filled, kind="stable")
    return np.sort(fullest[:_MOST_SPARSE_COLUMNS])


def _select(numbers: Features, columns: Array) -> Features:
    """The watched columns. A sparse table is stored by column, since that is how it is read."""
    if isinstance(numbers, np.ndarray):
        return numbers
    return sparse.csc_matrix(numbers[:, columns])


def _sample(watched: Features) -> Array:
    """A dense sample of the rows. It is random, since rows at even steps may all be of one kind."""
    if watched.shape[0] > _SAMPLE:
        watched = watched[_sampled_rows(watched.shape[0])]
    return densified(watched)


@lru_cache(maxsize=16)
def _sampled_rows(n_rows: int) -> Array:
    return np.random.default_rng(0).choice(n_rows, _SAMPLE, replace=False)


def _column(watched: Features, k: int) -> Array:
    """One of the watched columns, as a dense vector."""
    if isinstance(watched, np.ndarray):
        return watched[:, k]
    return densified(watched[:, [k]]).ravel()


def _has_empty_row(numbers: Features) -> bool:
    """Whether some row has nothing but gaps. A sparse table has none."""
    if not isinstance(numbers, np.ndarray):
        return False
    starts_with_gap = np.isnan(numbers[:, 0])
    if not np.count_nonzero(starts_with_gap):
        return False
    return bool(np.isnan(numbers[starts_with_gap]).all(axis=1).any())


def _named(columns: Sequence[int], names: Sequence[Hashable] | None) -> str:
    """The first few of these columns for a message, by name if they have names."""
    shown: Sequence[Hashable] = columns
    if names is not None:
        shown = [names[j] for j in columns]
    return some_names(shown, _MOST_NAMED)


def _listed(findings: dict[int, str], names: Sequence[Hashable] | None) -> list[str]:
    """What was found in the first few columns, and the names of the others."""
    columns = sorted(findings)
    clauses = [f"column {_named([j], names)} {findings[j]}" for j in columns[:_MOST_DESCRIBED]]
    if len(columns) > _MOST_DESCRIBED:
        clauses.append(f"likewise {_named(columns[_MOST_DESCRIBED:], names)}")
    return clauses
