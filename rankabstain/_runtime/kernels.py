"""The decorators that compile a kernel, and the chunks of rows that it works on.

A kernel is a function that numba compiles. It checks nothing, so a Python function in front of it
validates its arguments. The rules for writing one are in docs/architecture.md.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.cpu import CPUTargetOptions
from numba.core.event import Listener, register

from rankabstain._runtime.progress import Task

F = TypeVar("F", bound=Callable[..., Any])

# In a kernel, an unsigned index spares the test for a negative one at every access.
unsigned: Any = np.uint64

# This many floats take 4 MB: little memory, and yet enough work to outweigh a call's overhead.
_CELLS_PER_CHUNK = 2**19
# Some kernels solve several rows side by side. A multiple of this leaves none of them over.
_ROW_MULTIPLE = 256

_OPTIONS: dict[str, Any] = {
    # Threads can then run kernels at the same time.
    "nogil": True,
    # A division by zero gives inf or NaN, so no division needs a test.
    "error_model": "numpy",
    # Nothing calls a kernel from C, so that entry need not be compiled.
    "no_cfunc_wrapper": True,
    # Fused multiply-add alone: the other fast-math flags would break NaN, inf and symmetry.
    "fastmath": {"contract"},
}

# This option turns off the counting of references to arrays. It is private to numba, and may
# vanish. Kernels then count their references, and are only slower.
_UNCOUNTED: dict[str, Any] = {}
if hasattr(CPUTargetOptions, "_nrt"):
    _UNCOUNTED["_nrt"] = False


class _Compilation(Listener):
    """Shows that a kernel is being compiled, and keeps that time out of any forecast."""

    def __init__(self) -> None:
        # One kernel's compilation can contain another's. numba lets only one thread compile.
        self._tasks: list[Task] = []

    def on_start(self, event: Any) -> None:
        if self._is_of_a_kernel(event):
            task = Task("compiling (first run only)", once=True, watched=True)
            self._tasks.append(task.__enter__())

    def on_end(self, event: Any) -> None:
        if self._is_of_a_kernel(event) and self._tasks:
            self._tasks.pop().__exit__()

    @staticmethod
    def _is_of_a_kernel(event: Any) -> bool:
        """Numba also tells of the functions of its other users."""
        return str(event.data["dispatcher"].py_func.__module__).startswith("rankabstain.")


register("numba:compile", _Compilation())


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


def inner_kernel(function: F, **more: Any) -> F:
    """A kernel that only other kernels can call, which spares compiling an entry from Python.

    It must not allocate. Its code is cached as part of theirs.
    """
    options: dict[str, Any] = _OPTIONS | _UNCOUNTED | {"no_cpython_wrapper": True} | more
    compiled: Any = numba.njit(**options)(function)
    return compiled


def sum_kernel(function: F) -> F:
    """An `inner_kernel` that may add its terms in any order, and so uses vector instructions."""
    return inner_kernel(function, fastmath={"contract", "reassoc"})


def kernel_floats(values: Any) -> Any:
    """Writable, C-ordered floats, which kernels are compiled for. They are copied only if need be.

    `np.require` does the same, but takes as long as a small kernel.
    """
    array = np.asarray(values, float, "C")
    if not array.flags.writeable:
        return array.copy()
    return array


def chunks(n_rows: int, cells_per_row: int, most: int = _CELLS_PER_CHUNK) -> list[slice]:
    """Cut rows into slices of a few megabytes, and of at most `most` rows.

    The cuts never depend on the number of threads, so neither does any rounding.
    """
    rows_that_fit = _CELLS_PER_CHUNK // max(1, cells_per_row)
    size = max(1, min(most, rows_that_fit))
    if size > _ROW_MULTIPLE:
        size -= size % _ROW_MULTIPLE
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
