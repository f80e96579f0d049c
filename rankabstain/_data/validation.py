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
from rankabstain._types import Array, Column, Labels, Seed, Table

# Sums of squares of greater features would overflow.
LARGEST_FEATURE = 1e150


class RowError(ValueError):
    """A fault in one row of an argument, which a file reader restates with the row's line."""

    def __init__(self, name: str, row: int, cause: str) -> None:
        super().__init__(name, row, cause)
        self.name, self.row, self.cause = name, row, cause

    def __str__(self) -> str:
        return f"{self.name}: row {self.row} {self.cause}"


def fill_mask(values: Table) -> Table:
    """Give a masked array's gaps as NaN or NaT, since conversions keep what the mask hides."""
    if not isinstance(values, np.ma.MaskedArray) or not values.mask.any():
        return values
    kind = values.dtype.kind
    filled = np.array(values, None if kind in "mM" else float if kind in "fiub" else object)
    filled[values.mask] = "NaT" if kind in "mM" else np.nan
    return filled


def gaps_as_nan(values: Table) -> Any:
    """Give masked cells and NaT as NaN. As a float, NaT would be a huge negative number."""
    if isinstance(values, pd.DataFrame) and any(dtype.kind in "mM" for dtype in values.dtypes):
        return values.apply(lambda column: gaps_as_nan(column.to_numpy()))
    values = fill_mask(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return np.where(np.isnat(values), np.nan, values.astype(float))
    return values


def as_floats(values: Table, name: str) -> Array:
    """Convert to the one array layout that kernels are compiled for."""
    values = fill_mask(as_pandas(values))
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            values = values.astype("Float64" if _holds_objects(values) else float)
            values = values.to_numpy(dtype=float, na_value=np.nan)
        array = gaps_as_nan(np.asarray(values))
        if array.dtype.kind == "c":
            raise TypeError("complex numbers have no order")
        return np.require(array, np.float64, ["C", "W"])
    except (TypeError, ValueError) as error:
        pass_on = error
    cells = np.asarray(values, dtype=object)
    if cells.ndim == 1 and all(isinstance(row, Collection) for row in cells):
        for k, row in enumerate(cells):
            if not isinstance(row, str) and len(row) != len(cells[0]):
                raise ValueError(
                    f"{name}: row {k} has {len(row)} values, but row 0 has {len(cells[0])}."
                )
    if cells.ndim == 0:
        raise ValueError(f"{name} must be a dense array of numbers, got {type(values).__name__}.")
    numbers = np.empty(cells.shape)
    for place, cell in np.ndenumerate(cells):
        try:
            numbers[place] = np.nan if cell is None or cell is pd.NA else float(cell)
        except (TypeError, ValueError):
            raise ValueError(f"{name}: row {place[0]} holds {cell!r}, not a number.") from pass_on
    return numbers


def _holds_objects(table: pd.DataFrame | pd.Series) -> bool:
    return bool(np.any(np.atleast_1d(table.dtypes) == np.dtype(object)))


def require(good: Array, values: Array, name: str, rule: str) -> None:
    """Raise for the first entry of `values` that is not `good`."""
    if not good.all():
        place = tuple(int(i) for i in np.argwhere(~good)[0])
        where = f"{name}[{', '.join(map(str, place))}]" if place else name
        row = f" (row {place[0]})" if place else ""
        raise ValueError(f"{name} must be {rule}, but {where}{row} is {values[place]}.")


def check_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Check a finite number in [low, high], or in (low, high) if `strict`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        number = float(value)
        if (low < number < high) if strict else (low <= number <= high):
            return number
    left, right = "(" if strict else "[", ")" if strict or high == math.inf else "]"
    raise ValueError(f"{name} must be a number in {left}{low}, {high}{right}, got {value!r}.")


def check_count(value: Any, name: str, low: int = 1, high: float = math.inf) -> int:
    """Check an integer in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {span}, got {value!r}.")
    return int(value)


def check_choice(value: Any, name: str, options: Collection[str]) -> str:
    """Check one of a few names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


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


def check_same_rows(**counts: int) -> None:
    """Check that the named arguments are equally long."""
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ValueError(f"The numbers of rows differ: {found}.")


def warn_if_reordered(**tables: Any) -> None:
    """Warn if two pandas arguments list the same rows in different orders."""
    indexes = [(k, t.index) for k, t in tables.items() if isinstance(t, pd.DataFrame | pd.Series)]
    for (first, own), (second, other) in combinations(indexes, 2):
        if not own.equals(other) and Counter(own) == Counter(other):
            warnings.warn(
                f"{first} and {second} have the same index in a different order, but rows are "
                f"paired by position. If the index says which belong together, pass "
                f"{second}.loc[{first}.index]; if not, reset both indexes.",
                stacklevel=3,
            )
            return


class Unnamed(tuple[Hashable, ...]):
    """The labels 0..m-1 of a plain array. They go by position, unlike columns with those names."""


def check_labels(labels: Iterable[Hashable] | None, m: int, name: str = "labels") -> Labels:
    """Return m distinct names."""
    if labels is None or isinstance(labels, Unnamed):
        return Unnamed(range(m))
    names = tuple(label.item() if isinstance(label, np.generic) else label for label in labels)
    if len(names) != m:
        raise ValueError(f"{name} has {len(names)} names for {m} labels.")
    if len(set(names)) < m:
        raise ValueError(f"{name} repeats the label {Counter(names).most_common(1)[0][0]!r}.")
    return names


def alignment(own: Labels, wanted: Labels, name: str) -> Array | None:
    """Columns of `own` in the order of `wanted`; None if they stay as they are."""
    if own == wanted:
        return None
    if set(own) == set(wanted) and not isinstance(own, Unnamed) and not isinstance(wanted, Unnamed):
        return np.array([own.index(label) for label in wanted])
    if own == tuple(range(len(own))) or wanted == tuple(range(len(wanted))):
        if len(own) != len(wanted):
            raise ValueError(f"{name} has {len(own)} labels, but {len(wanted)} are expected.")
        return None
    unknown = [label for label in own if label not in wanted]
    if unknown:
        raise ValueError(f"{name} has the unknown label {unknown[0]!r}; expected {list(wanted)}.")
    absent = next(label for label in wanted if label not in own)
    raise ValueError(f"{name} lacks the label {absent!r}; give it a column, of NaN if unobserved.")


def generator(random_state: Seed) -> np.random.Generator:
    """Accept the seeds of both numpy and scikit-learn."""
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
