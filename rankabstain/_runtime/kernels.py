"""The decorators that compile a kernel, and the chunks of rows that it works on."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.cpu import CPUTargetOptions

F = TypeVar("F", bound=Callable[..., Any])

# In a kernel, an unsigned index spares the test for a negative one at every access.
unsigned: Any = np.uint64

_CELLS_PER_CHUNK = 2**19
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Fused multiply-add alone: the other fast-math flags would break NaN, inf and symmetry.
    "fastmath": {"contract"},
}
# The option is private to numba. Without it kernels count their references, and are only slower.
_UNCOUNTED: dict[str, Any] = {"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}


def kernel(function: F, **more: Any) -> F:
    """Compile on first use, without the GIL, and cache on disk where that is possible.

    A kernel may call only kernels of its own file: the cache does not see changes elsewhere.
    """
    compiled: Any
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **more)(function)
    except RuntimeError:  # No cache folder is writable.
        compiled = numba.njit(**_OPTIONS, **more)(function)
    return compiled


def bare_kernel(function: F) -> F:
    """A kernel that allocates nothing and returns no array.

    It then need not count references to its arrays, which costs more than a short inner loop.
    """
    return kernel(function, **_UNCOUNTED)


def inner_kernel(function: F) -> F:
    """A kernel that only other kernels can call, which spares compiling an entry from Python.

    It must not allocate. Its code is cached as part of theirs.
    """
    return numba.njit(no_cpython_wrapper=True, **_UNCOUNTED, **_OPTIONS)(function)  # type: ignore[call-overload]


def sum_kernel(function: F) -> F:
    """An `inner_kernel` that may add its terms in any order, and so uses vector instructions."""
    options = {**_OPTIONS, "fastmath": {"contract", "reassoc"}}
    return numba.njit(no_cpython_wrapper=True, **_UNCOUNTED, **options)(function)  # type: ignore[call-overload]


def chunks(n_rows: int, cells_per_row: int, most: int = _CELLS_PER_CHUNK) -> list[slice]:
    """Cut rows into slices of a few megabytes.

    The cuts never depend on the number of threads, so neither does any rounding.
    """
    size = max(1, min(most, _CELLS_PER_CHUNK // max(1, cells_per_row)))
    size -= size % 256 if size > 256 else 0  # Kernels that interleave rows then leave none over.
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
