"""Independent cells of work, spread through joblib and kept once finished."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import joblib

from rankabstain._runtime.files import check_writable
from rankabstain._runtime.progress import Forecast, Task, run_or_foresee
from rankabstain.evaluation._cache import paths_of, restore, store

# A backend that returns only whole batches gets this many cells for each process at a time.
_CELLS_PER_PROCESS = 4


def run_grid(
    function: Callable[..., Any],
    cells: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> list[Any]:
    """``[function(*cell) for cell in cells]``, in parallel and resumable.

    Parameters
    ----------
    function : callable
        Computes one cell. With several processes it must be importable.
    cells : sequence of argument tuples
        The arguments of each call.
    n_jobs : int, optional
        Local processes.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    cache : folder, optional
        Each finished cell is kept there, under a hash of its arguments, of the code that they and
        the function use, and of the library versions. Only numbers, text, arrays, plain pandas
        tables, and lists and dicts of those are kept, so reading them runs no code. The folder can
        be deleted at any time.
    progress : bool
        Show the line of progress from the start. Otherwise a terminal gets it after 2 seconds.

    Examples
    --------
    >>> run_grid(pow, [(2, 3), (3, 2)])
    [8, 9]
    """
    return _Grid(function, cells, cache).run(n_jobs, scheduler, progress)


def run_folds(
    function: Callable[..., Any],
    cells: Sequence[tuple[Any, ...]],
    *,
    alike: int | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> list[Any]:
    """`run_grid` for folds, of which `alike` in a row have the same ranker; by default, all.

    A fold has no side effects, so it may be started twice. That lets a worker tell in its first
    seconds that the whole will take hours.
    """
    grid = _Grid(function, cells, cache, name="folds", alike=alike, may_restart=True)
    return grid.run(n_jobs, scheduler, progress)


class _Grid:
    """The cells, and the results of those that are finished."""

    def __init__(
        self,
        function: Callable[..., Any],
        cells: Sequence[tuple[Any, ...]],
        cache: str | os.PathLike[str] | None,
        name: str = "cells",
        alike: int | None = None,
        may_restart: bool = False,
    ) -> None:
        self._function = function
        self._cells = cells
        self._name = name
        self._alike = alike
        self._may_restart = may_restart
        self._paths = []
        if cache is not None:
            self._paths = paths_of(Path(cache), function, cells)
        for path in self._paths:
            check_writable(path)
        self._results = restore(self._paths)

    def run(self, n_jobs: int | None, scheduler: str | None, at_once: bool) -> list[Any]:
        """The results of all cells."""
        if scheduler:
            n_jobs = -1
        n_open = len(self._open())
        if n_open:
            with _on_cluster(scheduler):
                lanes = max(1, joblib.effective_n_jobs(n_jobs))
                alike = min(self._alike or n_open, n_open)
                task = Task(
                    self._name, n_open, alike=alike, lanes=lanes, watched=True, at_once=at_once
                )
                with task:
                    # A second pass is for the cells that gave up to bring a forecast.
                    while self._open():
                        self._run_open_cells(task, n_jobs)
        return [self._results[index] for index in range(len(self._cells))]

    def _open(self) -> list[int]:
        return [index for index in range(len(self._cells)) if index not in self._results]

    def _run_open_cells(self, task: Task, n_jobs: int | None) -> None:
        # joblib draws the calls as workers become free, so those after a warning know of it.
        calls = (self._call(index, task) for index in self._open())
        for index, result in _as_finished(calls, n_jobs):
            if isinstance(result, Forecast):
                task.foresee(result._replace(names=task.names() + result.names))
                continue
            self._results[index] = result
            if self._paths:
                store(self._paths[index], result)
            task.step()

    def _call(self, index: int, task: Task) -> Any:
        rounds = None
        if self._may_restart and not task.outermost.warned:
            rounds = task.rounds_ahead()
        # A cell travels as one tuple. Dask would send a bare array ahead to one worker, and
        # lose it if that worker died.
        cell = tuple(self._cells[index])
        return joblib.delayed(_run_cell)(self._function, index, cell, rounds)


def _run_cell(
    function: Callable[..., Any], index: int, cell: tuple[Any, ...], rounds: int | None
) -> tuple[int, Any]:
    """A cell's result or `Forecast`, with its position, since the cells finish in any order."""
    return index, run_or_foresee(lambda: function(*cell), rounds)


@contextmanager
def _on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, joblib gives its work to the Dask scheduler, if there is one."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "A scheduler needs Dask: run `pip install 'dask[distributed]'`."
        ) from None
    with Client(scheduler, timeout=10), joblib.parallel_config("dask"):
        yield


def _as_finished(calls: Iterator[Any], n_jobs: int | None) -> Iterator[Any]:
    """The results of the calls, each as early as joblib's backend can give it."""
    backend, _ = joblib.parallel.get_active_backend()
    if backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    # The "multiprocessing" backend only returns whole lists, so it gets a few calls at a time.
    with joblib.Parallel(n_jobs, batch_size=1) as parallel:
        size = _CELLS_PER_PROCESS * joblib.effective_n_jobs(parallel.n_jobs)
        batch = list(islice(calls, size))
        while batch:
            yield from parallel(batch)
            batch = list(islice(calls, size))
