"""Type aliases."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = tuple[Hashable, ...]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
# An array, a nested list, a DataFrame or a sparse matrix. Pandas and scipy ship no types.
Table: TypeAlias = Any
# One value for each row, such as weights or groups.
Column: TypeAlias = Any
# Features that have been checked: a float array, or a CSR matrix.
Features: TypeAlias = Any
