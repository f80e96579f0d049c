"""Type aliases."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse


class Convertible(Protocol):
    """Anything that numpy can read, such as a polars frame or a batch of orders."""

    def __array__(self) -> NDArray[Any]: ...

    def __len__(self) -> int: ...


Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = tuple[Hashable, ...]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
Sparse: TypeAlias = sparse.sparray | sparse.spmatrix
# Rows as a user gives them, before any check.
Table: TypeAlias = Array | Sequence[Any] | pd.DataFrame | Sparse | Convertible
# One value for each row, such as weights or groups.
Column: TypeAlias = Array | Sequence[Any] | pd.Series | Convertible
# Rows that have a shape and can be indexed.
Indexable: TypeAlias = Array | pd.DataFrame | Sparse
# Features that have been checked.
Features: TypeAlias = Array | sparse.csr_matrix
