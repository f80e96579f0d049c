"""Independent cells of work, spread through joblib and kept once finished."""

import inspect
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from rankabstain._core.files import check_writable, write_files
from rankabstain._core.versions import versions


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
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


def _run(function: Callable[..., Any], index: int, cell: tuple[Any, ...]) -> tuple[int, Any]:
    return index, function(*cell)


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
    cells : sequence of argument tuples
    n_jobs : int, optional
        Local processes.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    cache : folder, optional
        Each finished cell is kept there, under a hash of its arguments, the function's source and
        the library versions. The files are pickles: use only a folder that you trust.
    progress : bool
        Show a bar if standard error is a terminal.

    Examples
    --------
    >>> run_grid(pow, [(2, 3), (3, 2)])
    [8, 9]
    """
    results: dict[int, Any] = {}
    paths: list[Path] = []
    if cache is not None:
        stamp: list[Any] = [function, versions()]
        with suppress(OSError, TypeError):
            stamp.append(inspect.getsource(function))
        paths = [Path(cache, f"{joblib.hash((stamp, cell))}.pickle") for cell in cells]
    for index, path in enumerate(paths):
        check_writable(path)
        # A missing or damaged file only means that its cell runs again.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            results[index] = pickle.loads(path.read_bytes())
    # A cell travels as one tuple. Dask would scatter a bare array, and lose it with its worker.
    calls = [
        joblib.delayed(_run)(function, k, tuple(c)) for k, c in enumerate(cells) if k not in results
    ]
    bar = tqdm(
        total=len(cells), initial=len(results), disable=None if progress else True, leave=False
    )
    with bar, _backend(scheduler if calls else None):
        parallel = joblib.Parallel(
            -1 if scheduler else n_jobs, return_as="generator_unordered", batch_size=1
        )
        for index, result in parallel(calls) if calls else ():
            results[index] = result
            if paths:
                write_files({paths[index]: pickle.dumps(result)})
            bar.update()
    return [results[index] for index in range(len(cells))]
