"""Checks of arguments. Each error names the argument, the place and the cause."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.tables import as_pandas
from rankabstain._runtime.kernels import kernel_floats
from rankabstain._types import Array, Column, Labels, Seed, Table

# Sums of squares of greater features would overflow.
LARGEST_FEATURE = 1e150

# Numpy's letters for the types of durations and dates, and for those of real numbers.
_TIME_KINDS = "mM"
_NUMBER_KINDS = "fiub"


# Errors and their words.


class RowError(ValueError):
    """A fault in one row of an argument, which a file reader restates with the row's line."""

    def __init__(self, name: str, row: int, cause: str) -> None:
        # With all three as its arguments, the error can be pickled on its way out of a worker.
        super().__init__(name, row, cause)
        self.name = name
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: row {self.row} {self.cause}"


def require(good: Array, values: Array, name: str, rule: str) -> None:
    """Raise "`name` must be `rule`" for the first entry of `values` that is not `good`."""
    if np.count_nonzero(good) == good.size:
        return
    place = tuple(np.argwhere(~good)[0].tolist())
    where = name
    if place:  # A single number has no index.
        index = ", ".join(map(str, place))
        where = f"{name}[{index}] (row {place[0]})"
    raise ValueError(f"{name} must be {rule}, but {where} is {values[place]}.")


def some_names(names: Iterable[object], most: int = 5) -> str:
    """The first few names for a message, each by its repr, and how many more there are.

    Examples
    --------
    >>> some_names(["tea", 7, "rum"], most=2)
    "'tea', 7 and 1 more"
    """
    return listed([repr(name) for name in names], most)


def listed(texts: list[str], most: int = 5) -> str:
    """Like `some_names`, for texts that are ready to print, such as a name with a remark."""
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most} more"
    return shown


# Single values.


def check_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Check a finite number in [low, high], or in (low, high) if `strict`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        on_an_end = number in (low, high)
        if low <= number <= high and not (strict and on_an_end):
            return number
    if strict:
        interval = f"({low}, {high})"
    elif high == math.inf:
        interval = f"[{low}, {high})"
    else:
        interval = f"[{low}, {high}]"
    raise ValueError(f"{name} must be a number in {interval}, got {value!r}.")


def check_count(value: Any, name: str, low: int = 1, high: float = math.inf) -> int:
    """Check an integer in [low, high]."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    if high == math.inf:
        raise ValueError(f"{name} must be an integer of at least {low}, got {value!r}.")
    raise ValueError(f"{name} must be an integer from {low} to {high}, got {value!r}.")


def check_choice(value: Any, name: str, options: Collection[str]) -> str:
    """Check one of a few names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


def generator(random_state: Seed) -> np.random.Generator:
    """A numpy generator from any seed that numpy or scikit-learn accepts."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be None, an integer >= 0 or a generator, got {random_state!r}."
        ) from None


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that scikit-learn accepts."""
    return int(rng.integers(2**31 - 1))


# Tables of numbers.


def as_floats(values: Table, name: str) -> Array:
    """Any table as a writable, C-ordered array of float64, which kernels are compiled for.

    Every kind of missing value becomes NaN. Errors call the table `name`.
    """
    values = fill_mask(as_pandas(values))
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            values = _frame_as_floats(values)
        array = gaps_as_nan(np.asarray(values))
        if array.dtype.kind == "c":
            raise TypeError("complex numbers have no order")
        return kernel_floats(array)
    except (TypeError, ValueError) as error:
        cause = error
    return _convert_cell_by_cell(values, name, cause)


def _frame_as_floats(table: pd.DataFrame | pd.Series) -> Array:
    """A pandas table as floats, with NaN for its missing values."""
    holds_objects = np.any(np.atleast_1d(table.dtypes) == np.dtype(object))
    if holds_objects:
        # Such a column may hold pd.NA, which only the nullable type can take.
        return table.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    return table.astype(float).to_numpy()


def _convert_cell_by_cell(values: Table, name: str, cause: Exception) -> Array:
    """The slow way to floats, after the quick one failed with `cause`. It can name the bad cell."""
    cells = np.asarray(values, dtype=object)
    if cells.ndim == 0:
        raise ValueError(f"{name} must be a dense array of numbers, got {type(values).__name__}.")
    # Of rows that differ in length, numpy makes a flat array of lists.
    if cells.ndim == 1 and all(isinstance(row, Collection) for row in cells):
        for k, row in enumerate(cells):
            if not isinstance(row, str) and len(row) != len(cells[0]):
                raise ValueError(
                    f"{name}: row {k} has {len(row)} values, but row 0 has {len(cells[0])}."
                )
    numbers = np.full(cells.shape, np.nan)
    for place, cell in np.ndenumerate(cells):
        if cell is None or cell is pd.NA:
            continue
        try:
            numbers[place] = float(cell)
        except (TypeError, ValueError):
            raise ValueError(f"{name}: row {place[0]} holds {cell!r}, not a number.") from cause
    return numbers


def fill_mask(values: Table) -> Table:
    """Give a masked array's gaps as NaN or NaT, since conversions would show what the mask hides.

    Any other table stays as it is.
    """
    if not isinstance(values, np.ma.MaskedArray) or not values.mask.any():
        return values
    if values.dtype.kind in _TIME_KINDS:
        filled = np.array(values)
        filled[values.mask] = "NaT"
        return filled
    if values.dtype.kind in _NUMBER_KINDS:
        filled = np.array(values, float)
    else:
        filled = np.array(values, object)
    filled[values.mask] = np.nan
    return filled


def gaps_as_nan(values: Table) -> Any:
    """Give masked cells and NaT as NaN. As a float, NaT would be a huge negative number."""
    if isinstance(values, pd.DataFrame):
        if any(dtype.kind in _TIME_KINDS for dtype in values.dtypes):
            return values.apply(lambda column: gaps_as_nan(column.to_numpy()))
        return values
    values = fill_mask(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in _TIME_KINDS:
        return np.where(np.isnat(values), np.nan, values.astype(float))
    return values


# Arguments that have an entry for each row.


def check_weights(sample_weight: Column | None, n_rows: int) -> Array:
    """Return one finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    require(np.isfinite(weights) & (weights >= 0), weights, "sample_weight", "finite and >= 0")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; some weight must be positive.")
    return weights


def uncountable(weights: Array) -> Array:
    """Those of the weights that cannot be counts of repeats."""
    # Halves are counts too, since a draw is often written as half a win for each side.
    doubled = 2 * weights
    return weights[abs(doubled - doubled.round()) > 1e-9 * doubled]


def check_same_rows(**counts: int) -> None:
    """Check that some arguments are equally long, given each one's number of rows by its name."""
    if len(set(counts.values())) > 1:
        lengths = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"The numbers of rows differ: {lengths}.")


def warn_if_reordered(**tables: Any) -> None:
    """Warn if two pandas arguments list the same rows in different orders."""
    indexes = {
        name: table.index
        for name, table in tables.items()
        if isinstance(table, pd.DataFrame | pd.Series)
    }
    for first, second in combinations(indexes, 2):
        if indexes[first].equals(indexes[second]):
            continue
        if Counter(indexes[first]) == Counter(indexes[second]):
            warnings.warn(
                f"{first} and {second} have the same index in a different order, but rows are "
                f"paired by position. If the index says which belong together, pass "
                f"{second}.loc[{first}.index]; if not, reset both indexes.",
                stacklevel=3,
            )
            return


# The names of labels.


class Unnamed(tuple[Hashable, ...]):
    """The labels 0..m-1 of a plain array. They go by position, unlike columns with those names."""


def check_labels(labels: Iterable[Hashable] | None, m: int, name: str = "labels") -> Labels:
    """Return m distinct names as a tuple of plain Python values, or `Unnamed` if there are none."""
    if labels is None or isinstance(labels, Unnamed):
        return Unnamed(range(m))
    names = []
    for label in labels:
        if isinstance(label, np.generic):
            label = label.item()
        names.append(label)
    if len(names) != m:
        raise ValueError(f"{name} has {len(names)} names for {m} labels.")
    if len(set(names)) < m:
        repeated, _ = Counter(names).most_common(1)[0]
        raise ValueError(f"{name} repeats the label {repeated!r}.")
    return tuple(names)


def alignment(own: Labels, wanted: Labels, name: str) -> Array | None:
    """The columns (m,) that put a table's `own` labels in the `wanted` order; None if they stay.

    Labels are matched by name if both sides have the same names. Otherwise they go by position,
    provided that one side is just numbered from 0. Errors call the table `name`.
    """
    if own == wanted:
        return None
    both_named = not isinstance(own, Unnamed) and not isinstance(wanted, Unnamed)
    if both_named and set(own) == set(wanted):
        return np.array([own.index(label) for label in wanted])
    if _are_numbered(own) or _are_numbered(wanted):
        if len(own) != len(wanted):
            raise ValueError(f"{name} has {len(own)} labels, but {len(wanted)} are expected.")
        return None
    unknown = [label for label in own if label not in wanted]
    if unknown:
        raise ValueError(f"{name} has the unknown label {unknown[0]!r}; expected {list(wanted)}.")
    absent = next(label for label in wanted if label not in own)
    raise ValueError(f"{name} lacks the label {absent!r}; give it a column, of NaN if unobserved.")


def _are_numbered(labels: Labels) -> bool:
    """Whether the labels are 0..m-1, in that order."""
    return labels == tuple(range(len(labels)))
