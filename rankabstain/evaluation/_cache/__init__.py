"""Finished cells on disk, under a key that changes with their arguments and with the code."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from rankabstain._runtime.archive import pack, unpack
from rankabstain._runtime.files import write_files
from rankabstain._runtime.versions import versions
from rankabstain.evaluation._cache.code import fingerprints_of_code, hash_of_this_package
from rankabstain.evaluation._cache.values import decode, encode


def paths_of(folder: Path, function: Callable[..., Any], cells: Sequence[Any]) -> list[Path]:
    """The file of each cell."""
    common = (function, versions(), hash_of_this_package())
    paths = []
    for cell in cells:
        key = joblib.hash((common, cell, fingerprints_of_code((function, cell))))
        paths.append(folder / f"{key}.zip")
    return paths


def store(path: Path, result: Any) -> None:
    """Write a cell's result, or warn if it is not of a kind that the cache can hold."""
    try:
        content = pack(encode(result))
    except (TypeError, ValueError) as error:
        warnings.warn(
            f"A result is not cached ({error}). The cache holds only numbers, text, arrays, plain "
            "pandas tables, and lists and dicts of those.",
            stacklevel=3,
        )
    else:
        write_files({path: content})


def restore(paths: Sequence[Path]) -> dict[int, Any]:
    """The results that can be read, by position. A missing or damaged one is left out."""
    results = {}
    for index, path in enumerate(paths):
        with suppress(OSError, ValueError, TypeError, AttributeError), path.open("rb") as file:
            results[index] = decode(unpack(file))
    return results
