"""LIBSVM's sparse rows, such as ``+1 1:0.5 3:1``, which scikit-learn reads."""

import re
from io import BytesIO

import numpy as np
from sklearn.datasets import load_svmlight_file

from rankabstain._types import Array, Sparse
from rankabstain.io._source import FilePath, fault
from rankabstain.io._table.cells import is_number

# A class, perhaps a query id, and an index with its value. Then another index, or the line's end.
_ROW = re.compile(
    r"^[ \t]*[-+.\de]*[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\de]+([ \t]+\d+:|[ \t]*(#|$))", re.M | re.I
)
# A model holds a dense weight for every index.
_MOST_INDEX = 1_000_000


def is_libsvm(text: str) -> bool:
    """Whether the text begins with a class, and some early line is a sparse row."""
    for line in text[:10_000].split("\n"):
        words = line.split()
        if words and not words[0].startswith("#"):
            starts_with_a_class = is_number(words[0]) and "," not in words[0]
            return starts_with_a_class and bool(_ROW.search(text, 0, 100_000))
    return False


def read_libsvm(path: FilePath, text: str) -> tuple[Sparse, Array]:
    """X and y. Column j of X is the file's index j, so that column 0 is usually empty."""
    try:
        return _parse(text)
    except (ValueError, OverflowError):
        # scikit-learn does not say where the fault is, so each line is tried alone.
        for number, line in enumerate(text.split("\n"), 1):
            try:
                _parse(line)
            except (ValueError, OverflowError) as error:
                raise fault(path, f"expected 'class index:value ...' ({error}).", number) from None
        raise


def _parse(text: str) -> tuple[Sparse, Array]:
    """X and y, or an error that names no line."""
    X, y = load_svmlight_file(BytesIO(text.encode()), zero_based=True)
    if X.shape[1] > _MOST_INDEX + 1:
        raise ValueError(f"an index may be at most {_MOST_INDEX}")
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("a value is not finite")
    return X, y
