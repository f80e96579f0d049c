"""The pool of threads that runs kernels on chunks of rows, and the hold on BLAS's own threads."""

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
import sklearn
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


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
