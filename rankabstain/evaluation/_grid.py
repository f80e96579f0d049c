"""Independent cells of work, spread through joblib and kept once finished."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from rankabstain._runtime.files import check_writable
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
        Show a bar if standard error is a terminal.

    Examples
    --------
    >>> run_grid(pow, [(2, 3), (3, 2)])
    [8, 9]
    """
    paths = []
    if cache is not None:
        paths = paths_of(Path(cache), function, cells)
    for path in paths:
        check_writable(path)
    results = restore(paths)

    calls = []
    for index, cell in enumerate(cells):
        if index not in results:
            # A cell travels as one tuple. Dask would send a bare array ahead to one worker, and
            # lose it if that worker died.
            calls.append(joblib.delayed(_run_cell)(function, index, tuple(cell)))
    if scheduler:
        n_jobs = -1

    # To tqdm, None means that the bar is hidden unless there is a terminal.
    hidden = None if progress else True
    with tqdm(total=len(cells), initial=len(results), disable=hidden, leave=False) as bar:
        if calls:
            with _on_cluster(scheduler):
                for index, result in _as_finished(calls, n_jobs):
                    results[index] = result
                    if paths:
                        store(paths[index], result)
                    bar.update()
    return [results[index] for index in range(len(cells))]


def _run_cell(function: Callable[..., Any], index: int, cell: tuple[Any, ...]) -> tuple[int, Any]:
    """A cell's result with its position, since the cells finish in any order."""
    return index, function(*cell)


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


def _as_finished(calls: list[Any], n_jobs: int | None) -> Iterator[Any]:
    """The results of the calls, each as early as joblib's backend can give it."""
    backend, _ = joblib.parallel.get_active_backend()
    if backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    # The "multiprocessing" backend only returns whole lists, so it gets a few calls at a time.
    with joblib.Parallel(n_jobs, batch_size=1) as parallel:
        size = _CELLS_PER_PROCESS * joblib.effective_n_jobs(parallel.n_jobs)
        for start in range(0, len(calls), size):
            yield from parallel(calls[start : start + size])
