"""What the training table's columns look like, and the values that do not belong in them.

One rule finds a wild training cell and a far new one: it lies many times as far from its column's
median as any other. Heavy tails make that hard to tell from one value, so a batch is also judged by
the size of most of its values.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from rankabstain._data.tables import densified
from rankabstain._record import Record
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
# In a column of few values, a common one is rather a level of a design, such as the highest dose.
_FEW_LEVELS = 20
_MOST_WILD_AMONG_LEVELS = 0.15
_MOST_WILD = 1 / 3
# Rows that repeat a level tell little more of how far the next level may lie.
_MOST_REPEATS = 10
# A value is large or small if its size differs from the usual one by this factor. On a logarithmic
# scale that is half way to a unit that is a thousand times as large.
_OTHER_SIZE = 30
# Nor is it large or small unless it lies in a tail of training that holds this share.
_TAIL = 0.02
# A batch is odd if rows like those of training would give it with less than this probability.
_LEVEL = 1e-8
_MOST_DESCRIBED = 3
_MOST_NAMED = 10


class Ranges(NamedTuple):
    """A summary of a training table. Each array has an entry for each of the watched `columns`.

    One value is odd if its distance from the `center` exceeds the `limit`, or if its size is below
    the `floor`. A batch is odd if most of its sizes are above `large` or below `small`, or if it
    has only gaps, of which training had the share `missing`. Sizes are absolute values but 0.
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
        center, limit = _limits(watched, sample)
        low, usual, high = _quantiles(_sizes(sample), [_TAIL, 0.5, 1 - _TAIL])
        return cls(
            width=numbers.shape[1],
            had_empty_row=_has_empty_row(numbers),
            columns=columns,
            center=center,
            limit=limit,
            floor=_floor(watched, center, len(sample)),
            large=np.maximum(high, usual * _OTHER_SIZE),
            small=np.minimum(low, usual / _OTHER_SIZE),
            # One gap is imagined, since a share of 0 would make a single new one a proof.
            missing=(np.isnan(sample).sum(axis=0) + 1) / (len(sample) + 2),
        )

    def far_values(self, numbers: Features) -> dict[int, float]:
        """The farthest value of each column that has one beyond its limit."""
        low, high = _extremes(_select(numbers, self.columns))
        farthest = np.where(high - self.center > self.center - low, high, low)
        far = abs(farthest - self.center) > self.limit
        return dict(zip(self.columns[far].tolist(), farthest[far].tolist(), strict=True))

    def wild_cells(self, numbers: Features, names: Sequence[Hashable] | None) -> list[str]:
        """The wild cells of the training table itself, in words."""
        wild = {j: f"holds {value:g}" for j, value in self.far_values(numbers).items()}
        return _listed(wild, names)

    def findings(self, numbers: Features) -> dict[int, str]:
        """For each column of new rows that is unlike training, what is odd about it."""
        sample = _sample(_select(numbers, self.columns))
        sizes = _sizes(sample)
        sized = (sizes > 0).sum(axis=0)
        gaps = np.isnan(sample).sum(axis=0)
        odd = {
            "is far larger than in training": _most(sizes > self.large, sized),
            "is far smaller than in training": _most(sizes < self.small, sized),
            "comes far closer to 0 than in training": (sizes < self.floor).any(axis=0),
            "is missing throughout": (gaps == len(sample)) & (self.missing**gaps < _LEVEL),
        }
        found = {j: text for text, where in odd.items() for j in self.columns[where].tolist()}
        for j, value in self.far_values(numbers).items():
            found[j] = f"holds {value:g}, far outside its range in training"
        return found

    def problems(self, numbers: Features, names: Sequence[Hashable] | None) -> list[str]:
        """All that is odd about new rows, in words."""
        problems = []
        if not self.had_empty_row and _has_empty_row(numbers):
            every = _named(range(self.width), names)
            problems.append(f"a row is missing in every column ({every}), as no training row was")
            if np.isnan(numbers).all():
                return problems
        return problems + _listed(self.findings(numbers), names)

    @classmethod
    def restore(cls, record: Record) -> Self:
        """From the fields of `_asdict` in a saved model."""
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
    center, limit = _limits(watched, _sample(watched))
    wild = np.flatnonzero(_reach(watched, center) > limit)
    if not len(wild):
        return X
    result = X.copy() if isinstance(X, np.ndarray) else X.tolil()
    for k in wild.tolist():
        rows = np.flatnonzero(abs(_column(watched, k) - center[k]) > limit[k])
        result[rows, columns[k]] = center[k]
    return result if isinstance(result, np.ndarray) else result.tocsr()


def _limits(watched: Features, sample: Array) -> tuple[Array, Array]:
    """Each column's median, and how far from it a value may lie."""
    center = _quantiles(sample, [0.5])[0]
    distances = _sizes(sample - center)
    usual = _quantiles(distances, [0.5])[0]
    count = (distances > 0).sum(axis=0)
    reach = _reach(watched, center)
    # A column that is nearly constant says nothing of how far its rare values go.
    ranged = count >= _FEWEST_VALUES
    limit = np.full(len(center), np.inf)
    limit[ranged] = _limit(reach[ranged], usual[ranged], count[ranged])
    # Only a column with a long tail can hold a wild cell, so only those are sorted.
    for k in np.flatnonzero(ranged & (reach > _LEAST_MARGIN * usual)).tolist():
        limit[k] = min(limit[k], _limit_of_tame(_column(watched, k), center[k]))
    return center, limit


def _limit(reach: Array, usual: Array, count: Array) -> Array:
    """How far the next value may lie, after `count` of which the farthest lay at `reach`.

    The margin grows where the tail is heavy already, and where the values are few.
    """
    with np.errstate(over="ignore"):
        margin = np.maximum(_LEAST_MARGIN, 2 * reach / usual)
        return reach * margin * (1 + _FEW / count)


def _limit_of_tame(values: Array, center: float) -> float:
    """The limit that a column would have without its wild cells; infinity if it has none."""
    distances = abs(values - center)
    distances = np.sort(distances[distances > 0])
    # Each distance in turn is taken for the last tame one.
    count = np.arange(1, len(distances))
    distinct = np.cumsum(np.diff(distances, prepend=0) > 0)
    levels = distinct[-1]
    counted = np.minimum(count, _MOST_REPEATS * distinct[:-1])
    limits = _limit(distances[:-1], distances[(count - 1) // 2], counted)
    most = _MOST_WILD if levels > _FEW_LEVELS else _MOST_WILD_AMONG_LEVELS
    wild_beyond = (
        (distances[1:] > limits)
        & (count >= 2 * _FEWEST_VALUES)
        & (len(distances) - count <= most * len(values))
        & (levels - distinct[:-1] <= min(_MOST_WILD_VALUES, 1 + len(values) // 20))
    )
    return float(limits[wild_beyond].min(initial=np.inf))


def _floor(watched: Features, center: Array, count: int) -> Array:
    """The least size that a value may have in a column that keeps away from 0; else 0."""
    low, high = _extremes(watched)
    away = np.flatnonzero((low > 0) | (high < 0))
    nearest = np.minimum(abs(low), abs(high))[away]
    floor = np.zeros(len(center))
    # The nearer the column has come to 0, the nearer its next value may.
    floor[away] = nearest * (nearest / center[away]) ** 2 / _OTHER_SIZE / (1 + _FEW / count)
    return floor


def _most(in_tail: Array, total: Array) -> Array:
    """For each column, whether most of its `total` values are in a tail, and not by chance."""
    count = in_tail.sum(axis=0)
    most = 2 * count > total
    most[most] = bdtrc(count[most] - 1, total[most], _TAIL) < _LEVEL
    return most


def _sizes(values: Array) -> Array:
    """Absolute values, with NaN for 0, which is the same in any unit."""
    return np.where(values == 0, np.nan, abs(values))


def _quantiles(sample: Array, levels: list[float]) -> Array:
    """(levels, columns), gaps aside. numpy's own function would take the columns one by one."""
    last = (~np.isnan(sample)).sum(axis=0) - 1
    places = np.outer(levels, last).round().astype(int)
    return np.take_along_axis(np.sort(sample, axis=0), places, axis=0)


def _reach(watched: Features, center: Array) -> Array:
    low, high = _extremes(watched)
    return np.maximum(high - center, center - low)


def _extremes(watched: Features) -> tuple[Array, Array]:
    if isinstance(watched, np.ndarray):
        return np.fmin.reduce(watched), np.fmax.reduce(watched)
    return watched.min(axis=0).toarray().ravel(), watched.max(axis=0).toarray().ravel()


def _watched(numbers: Features) -> Array:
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
        watched = watched[np.random.default_rng(0).choice(watched.shape[0], _SAMPLE, False)]
    return densified(watched)


def _column(watched: Features, k: int) -> Array:
    return densified(watched[:, [k]]).ravel()


def _has_empty_row(numbers: Features) -> bool:
    if not isinstance(numbers, np.ndarray):
        return False
    return bool(np.isnan(numbers[np.isnan(numbers[:, 0])]).all(axis=1).any())


def _named(columns: Sequence[int], names: Sequence[Hashable] | None) -> str:
    text = ", ".join(repr(j if names is None else names[j]) for j in columns[:_MOST_NAMED])
    if len(columns) > _MOST_NAMED:
        text += f" and {len(columns) - _MOST_NAMED} more"
    return text


def _listed(found: dict[int, str], names: Sequence[Hashable] | None) -> list[str]:
    """What was found in the first few columns, and the names of the others."""
    columns = sorted(found)
    parts = [f"column {_named([j], names)} {found[j]}" for j in columns[:_MOST_DESCRIBED]]
    if len(columns) > _MOST_DESCRIBED:
        parts.append(f"likewise {_named(columns[_MOST_DESCRIBED:], names)}")
    return parts
