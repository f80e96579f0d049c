"""The kernel decorator and the thread pool that runs kernels on chunks of rows."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numba
import numpy as np
import sklearn
from numba.core.cpu import CPUTargetOptions
from threadpoolctl import ThreadpoolController

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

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
_worker = threading.local()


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


def _thread_count(n_jobs: int | None, n_items: int) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    if n_items < 2 or n_jobs == 1:
        return 1
    backend, configured = joblib.parallel.get_active_backend()
    # Inside a parallel search, or inside this pool, the cores are taken already.
    if backend.nesting_level or getattr(_worker, "busy", False):
        return 1
    count = n_jobs or configured or 1
    return min(n_items, max(1, joblib.cpu_count() + 1 + count) if count < 0 else count)


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> list[R]:
    """Apply a function that releases the GIL to each item, and keep their order.

    OpenMP and numba's own pools break under forks or nested threads. This one lives for one call.
    """
    threads = _thread_count(n_jobs, len(items))
    if threads == 1:
        return [function(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _worker.busy, index = True, -1
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        except BaseException as error:  # Ctrl-C too, which then waits for the running items alone.
            waiting.clear()
            errors[index] = error
        finally:
            _worker.busy = False

    def help_out(settings: dict[str, Any]) -> None:
        with sklearn.config_context(**settings):
            work()

    # The calling thread works as well: on short jobs, waking it again would cost the gain.
    # The others take over its context variables and its settings of scikit-learn.
    helpers = [
        threading.Thread(target=copy_context().run, args=(help_out, sklearn.get_config()))
        for _ in range(threads - 1)
    ]
    # scikit-learn's checks set a warnings filter and then put the old ones back. Two threads that
    # do so at once can put back each other's, so the filters are restored when all have ended.
    with warnings.catch_warnings():
        try:
            for helper in helpers:
                helper.start()
            work()
        finally:
            waiting.clear()
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


class _SerialBlas:
    """Hold BLAS to one thread for as long as any thread asks for it.

    Threaded BLAS rounds differently for each thread count and competes with `thread_map`. The
    limit belongs to the process, so the last user to leave lifts it.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                # The controller's own `limit` takes longer than a small search does.
                counts = ((each, each.get_num_threads()) for each in _blas().lib_controllers)
                self._before = [(library, threads) for library, threads in counts if threads != 1]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    for library, threads in self._before:
                        library.set_num_threads(threads)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)
