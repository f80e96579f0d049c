"""Finished cells on disk, under a key that changes with their arguments and with the code."""

import inspect
import io
import pickle
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

from rankabstain._runtime.archive import pack, unpack
from rankabstain._runtime.files import write_files
from rankabstain._runtime.versions import versions
from rankabstain.evaluation._plain import decode, encode

_PACKAGE = Path(__file__).parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def paths_of(folder: Path, function: Callable[..., Any], cells: Sequence[Any]) -> list[Path]:
    """The file of each cell."""
    stamp = function, versions(), _own_source()
    keys = (joblib.hash((stamp, cell, _code_of((function, cell)))) for cell in cells)
    return [folder / f"{key}.zip" for key in keys]


def store(path: Path, result: Any) -> None:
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


@cache
def _own_source() -> str:
    """A hash of this package's files, which an editable install changes without a new version."""
    return joblib.hash([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])


class _Finder(pickle.Pickler):
    """Collects the classes and functions in an object, which a pickle would hold only by name."""

    def __init__(self, item: Any) -> None:
        # The callback keeps arrays from being copied.
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda _: None)
        self.found: list[Any] = []
        self.dump(item)

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type | FunctionType):
            self.found.append(item)
        return NotImplemented


def _code_of(item: Any) -> list[str]:
    """Hashes of the user's code that `item` reaches, and the versions of the libraries."""
    pending, seen, marks = _Finder(item).found, set(), set()
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        name = part.__name__ if isinstance(part, ModuleType) else str(part.__module__)
        file = getattr(sys.modules.get(name), "__file__", None)
        if _is_library(name, file):
            top = name.partition(".")[0]
            marks.add(f"{top} {getattr(sys.modules.get(top), '__version__', '')}")
            continue
        with suppress(OSError, TypeError):
            marks.add(joblib.hash(Path(file).read_bytes()))  # type: ignore[arg-type]
        used = list(_used_by(part))
        if isinstance(part, FunctionType):
            # A notebook has no file, and a file may have been edited since it was imported.
            constants = [v for v in used if isinstance(v, int | float | str) and file is None]
            marks.add(joblib.hash((part.__qualname__, _instructions(part.__code__), constants)))
        inner = (getattr(v, "fget", None) or getattr(v, "__wrapped__", v) for v in used)
        pending += [v for v in inner if isinstance(v, type | FunctionType | ModuleType)]
    return sorted(marks)


def _is_library(name: str, file: str | None) -> bool:
    if file is None:
        return name.partition(".")[0] in sys.stdlib_module_names
    folders = Path(file).parents
    installed = any(folder.name in ("site-packages", "dist-packages") for folder in folders)
    return installed or _STANDARD_LIBRARY in folders or _PACKAGE in folders


def _used_by(part: Any) -> Iterator[Any]:
    """The members and bases of a class, or the names and defaults that a function uses."""
    if not isinstance(part, FunctionType):
        yield from [*vars(part).values(), *getattr(part, "__bases__", ())]
        return
    yield from [*(part.__defaults__ or ()), *inspect.getclosurevars(part).nonlocals.values()]
    codes = [part.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        yield from (part.__globals__[name] for name in code.co_names if name in part.__globals__)


def _instructions(code: Any) -> Any:
    """What compiled code does, without its line numbers and file name."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_instructions(each) for each in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
