"""A cell's result as JSON and arrays, and back. Unlike a pickle, that runs no code when it is read.

None, booleans, integers and texts stay as they are. Any other value becomes a dict with one key,
which is a tag for its type.
"""

from typing import Any

import numpy as np
import pandas as pd


def encode(value: Any) -> Any:
    """The plain form of a value. It is a TypeError if the value would not come back as it is."""
    # Types are compared exactly, since a subclass would come back as its base.
    exact_type = type(value)
    if value is None or exact_type in (bool, int, str):
        return value
    if exact_type is float:
        # JSON has neither NaN nor infinity.
        return {"float": repr(value)}
    if exact_type in (list, tuple):
        return {exact_type.__name__: [encode(item) for item in value]}
    if exact_type is dict:
        # In JSON, a key could only be text.
        return {"dict": encode(list(value.items()))}
    if isinstance(value, np.generic):
        return {"scalar": encode(np.array(value))}
    if exact_type is np.ndarray and value.dtype.kind in "biuf":
        return {"array": value}
    if exact_type is np.ndarray and value.dtype.kind in "UO":
        # The archive holds only arrays of numbers, so texts and objects go one by one.
        return {"items": encode((value.ravel().tolist(), value.shape, value.dtype.kind))}
    if exact_type in (pd.Index, pd.RangeIndex):
        return {"index": encode((*_values_and_dtype(value), value.name))}
    if exact_type is pd.Series:
        return {"series": encode((*_values_and_dtype(value), value.name, value.index))}
    if exact_type is pd.DataFrame:
        columns = [_values_and_dtype(column) for _, column in value.items()]
        return {"frame": encode((columns, value.index, value.columns))}
    raise TypeError(exact_type.__name__)


def _values_and_dtype(column: pd.Series | pd.Index) -> tuple[Any, str]:
    """The values as an array, and the name of their dtype, which must be numpy's or "str"."""
    if not isinstance(column.dtype, np.dtype) and str(column.dtype) != "str":
        raise TypeError(f"column of the dtype {column.dtype}")
    return column.to_numpy(), str(column.dtype)


def decode(encoded: Any) -> Any:
    """The inverse of `encode`."""
    if not isinstance(encoded, dict):
        return encoded
    [(tag, content)] = encoded.items()
    if tag == "list":
        return [decode(item) for item in content]
    if tag == "tuple":
        return tuple(decode(item) for item in content)
    match tag, decode(content):
        case "float", text:
            return float(text)
        case "dict", pairs:
            return dict(pairs)
        case "scalar", array:
            return array[()]
        case "array", array:
            return array.copy()
        case "items", (items, shape, "U"):
            return np.fromiter(items, object).reshape(shape).astype(str)
        case "items", (items, shape, _):
            return np.fromiter(items, object).reshape(shape)
        case "index", (values, dtype, name):
            return pd.Index(values, dtype, name=name, tupleize_cols=False)
        case "series", (values, dtype, name, index):
            return pd.Series(values, index, dtype, name)
        case "frame", (columns, index, names):
            return _frame(columns, index, names)
    raise ValueError(tag)


def _frame(columns: list[tuple[Any, str]], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    """A table from each column's values and dtype."""
    # Rows and columns go by position until the end, since their names need not be unique.
    by_position = {}
    for position, (values, dtype) in enumerate(columns):
        by_position[position] = pd.Series(values, dtype=dtype)
    frame = pd.DataFrame(by_position, range(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)
