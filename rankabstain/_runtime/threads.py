"""Threads that run kernels on chunks of rows, and a way to keep BLAS from starting its own."""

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

from rankabstain._runtime.progress import Task, counted

T = TypeVar("T")
R = TypeVar("R")

# Its attribute `busy` is true in a thread for as long as that thread works for `thread_map`.
_worker = threading.local()


def thread_map(
    function: Callable[[T], R], items: Sequence[T], n_jobs: int | None, name: str = "parts"
) -> list[R]:
    """Apply a function that releases the GIL to each item, and keep their order.

    The threads live for this one call, because lasting pools, such as those of OpenMP and numba,
    break under forks or nested threads. If several items fail, the earliest one's error is raised.
    The line of progress counts the items under the `name`.
    """
    n_threads = _thread_count(n_jobs, len(items))
    if len(items) < 2:
        return [function(item) for item in items]
    with Task(name, len(items), lanes=n_threads) as task:
        function = counted(function, task)
        if n_threads == 1:
            return [function(item) for item in items]
        return _map_in_threads(function, items, n_threads, task)


def _map_in_threads(
    function: Callable[[T], R], items: Sequence[T], n_threads: int, task: Task
) -> list[R]:
    """`thread_map` on two or more threads."""
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        """Take waiting items until none is left."""
        _worker.busy = True
        index = -1
        try:
            while True:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        except BaseException as error:
            waiting.clear()
            if isinstance(error, KeyboardInterrupt):
                # An item may be a whole fit, so the running ones end at their next step.
                task.interrupt()
            errors[index] = error
        finally:
            _worker.busy = False

    try:
        _run_in_threads(work, n_threads, stop=waiting.clear)
    except KeyboardInterrupt:
        # It came while this thread waited for the others.
        task.interrupt()
        raise
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def _thread_count(n_jobs: int | None, n_items: int) -> int:
    """How many threads to use. As in joblib, -1 is every core, and -2 is all but one."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    if n_items < 2 or n_jobs == 1:
        return 1
    backend, configured_jobs = joblib.parallel.get_active_backend()
    # Inside a parallel search, or inside another `thread_map`, the cores are taken already.
    if backend.nesting_level or getattr(_worker, "busy", False):
        return 1
    count = n_jobs or configured_jobs or 1
    if count < 0:
        count = max(1, joblib.cpu_count() + 1 + count)
    return min(n_items, count)


def _run_in_threads(work: Callable[[], None], n_threads: int, stop: Callable[[], None]) -> None:
    """Run `work` in this thread and in new ones, and wait for all. `stop` makes it end soon."""

    def work_with(settings: dict[str, Any]) -> None:
        with sklearn.config_context(**settings):
            work()

    # The calling thread works as well: on short jobs, waking it again would cost the gain.
    # The others take over its context variables and its settings of scikit-learn.
    others = [
        threading.Thread(target=copy_context().run, args=(work_with, sklearn.get_config()))
        for _ in range(n_threads - 1)
    ]
    # scikit-learn's checks set a warnings filter and then put the old ones back. Two threads that
    # do so at once can put back each other's, so the filters are restored when all have ended.
    with warnings.catch_warnings():
        try:
            for thread in others:
                thread.start()
            work()
        finally:
            stop()
            for thread in others:
                if thread.is_alive():
                    thread.join()


class _SerialBlas:
    """Hold BLAS to one thread for as long as any thread asks for it.

    Threaded BLAS rounds differently for each thread count and competes with `thread_map`. The
    limit belongs to the process, so the last user to leave lifts it.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start without users. A forked child needs this, since it inherits no other thread."""
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._limit()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._lift_limit()

    def _limit(self) -> None:
        """Set each BLAS library to one thread, and note how many it had."""
        # threadpoolctl's own `limit` does the same, but takes longer than a small search does.
        self._limited = []
        for library in _blas().lib_controllers:
            n_threads = library.get_num_threads()
            if n_threads != 1:
                self._limited.append((library, n_threads))
        for library, _ in self._limited:
            library.set_num_threads(1)

    def _lift_limit(self) -> None:
        """Give each library its threads back."""
        for library, n_threads in self._limited:
            library.set_num_threads(n_threads)


@cache
def _blas() -> ThreadpoolController:
    """The BLAS libraries that are loaded. Finding them is slow, so it is done once."""
    return ThreadpoolController().select(user_api="blas")


# Use it as ``with serial_blas(): ...``.
serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)
