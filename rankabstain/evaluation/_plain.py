"""A cell's result as JSON and arrays, and back."""

from typing import Any

import numpy as np
import pandas as pd

_SEQUENCES = {"list": list, "tuple": tuple}


def encode(value: Any) -> Any:
    """Raises a TypeError for anything that would not come back as it is."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return {"float": repr(value)}
    if kind in (list, tuple):
        return {kind.__name__: [encode(item) for item in value]}
    if kind is dict:
        return {"dict": encode(list(value.items()))}
    if isinstance(value, np.generic):
        return {"scalar": encode(np.array(value))}
    if kind is np.ndarray and value.dtype.kind in "biuf":
        return {"array": value}
    if kind is np.ndarray and value.dtype.kind in "UO":
        return {"items": encode((value.ravel().tolist(), value.shape, value.dtype.kind))}
    if kind in (pd.Index, pd.RangeIndex):
        return {"index": encode((*_column(value), value.name))}
    if kind is pd.Series:
        return {"series": encode((*_column(value), value.name, value.index))}
    if kind is pd.DataFrame:
        columns = [_column(column) for _, column in value.items()]
        return {"frame": encode((columns, value.index, value.columns))}
    raise TypeError(kind.__name__)


def _column(column: Any) -> tuple[Any, str]:
    """The values, and the name of their dtype."""
    if not isinstance(column.dtype, np.dtype) and str(column.dtype) != "str":
        raise TypeError(f"column of the dtype {column.dtype}")
    return column.to_numpy(), str(column.dtype)


def decode(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    ((kind, content),) = item.items()
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](map(decode, content))
    match kind, decode(content):
        case "float", text:
            return float(text)
        case "dict", pairs:
            return dict(pairs)
        case "scalar", array:
            return array[()]
        case "array", array:
            return array.copy()
        case "items", (items, shape, letter):
            return (
                np.fromiter(items, object).reshape(shape).astype(str if letter == "U" else object)
            )
        case "index", (values, dtype, name):
            return pd.Index(values, dtype, name=name, tupleize_cols=False)
        case "series", (values, dtype, name, index):
            return pd.Series(values, index, dtype, name)
        case "frame", (columns, index, names):
            series = {
                j: pd.Series(values, dtype=dtype) for j, (values, dtype) in enumerate(columns)
            }
            return pd.DataFrame(series, range(len(index))).set_axis(index).set_axis(names, axis=1)
    raise ValueError(kind)
