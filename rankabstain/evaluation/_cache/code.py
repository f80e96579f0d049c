"""Fingerprints of the code that a cell runs, so that an edit to it makes the cell run again.

A pickle, and so `joblib.hash`, holds a class or a function only by its name. Here the user's own
definitions are followed to all that they use, and hashed. A library is known by its version.
"""

import inspect
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

# Code in these folders, and in any installed package, is not the user's.
_PACKAGE = Path(__file__).parents[2]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@cache
def hash_of_this_package() -> str:
    """A hash of this package's files, which an editable install changes without a new version."""
    return joblib.hash([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])


def fingerprints_of_code(value: Any) -> list[str]:
    """Hashes of the user's code that the value reaches, and the versions of the libraries."""
    # A definition is a class, a function or a module.
    pending = _DefinitionFinder(value).definitions
    visited = set()
    fingerprints = set()
    while pending:
        definition = pending.pop()
        if id(definition) in visited:
            continue
        visited.add(id(definition))
        module_name = _module_name(definition)
        file = getattr(sys.modules.get(module_name), "__file__", None)
        if _is_library(module_name, file):
            fingerprints.add(_library_version(module_name))
            continue

        if file is not None:
            with suppress(OSError):
                fingerprints.add(joblib.hash(Path(file).read_bytes()))
        used = list(_values_used_by(definition))
        if isinstance(definition, FunctionType):
            fingerprints.add(_hash_of_function(definition, used, has_file=file is not None))
        pending += _definitions_among(used)
    return sorted(fingerprints)


class _DefinitionFinder(pickle.Pickler):
    """Collects the classes and functions in a value, by pickling it and dropping the result."""

    def __init__(self, value: Any) -> None:
        # The callback keeps arrays from being copied.
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda _: None)
        self.definitions: list[Any] = []
        self.dump(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.definitions.append(value)
        # This tells pickle to go on as usual.
        return NotImplemented


def _module_name(definition: Any) -> str:
    if isinstance(definition, ModuleType):
        return definition.__name__
    return str(definition.__module__)


def _is_library(module_name: str, file: str | None) -> bool:
    """Whether a module is installed or built in, and so changes only with its version."""
    if file is None:
        return module_name.partition(".")[0] in sys.stdlib_module_names
    folders = Path(file).parents
    is_installed = any(folder.name in ("site-packages", "dist-packages") for folder in folders)
    return is_installed or _STANDARD_LIBRARY in folders or _PACKAGE in folders


def _library_version(module_name: str) -> str:
    """The name and the version of the library that a module belongs to."""
    library = module_name.partition(".")[0]
    version = getattr(sys.modules.get(library), "__version__", "")
    return f"{library} {version}"


def _values_used_by(definition: Any) -> Iterator[Any]:
    """The members and bases of a class or module, or all that a function takes from outside."""
    if not isinstance(definition, FunctionType):
        yield from list(vars(definition).values())
        yield from getattr(definition, "__bases__", ())
        return
    yield from definition.__defaults__ or ()
    yield from inspect.getclosurevars(definition).nonlocals.values()
    # Inner functions and comprehensions have code of their own, which joins the queue.
    queue = [definition.__code__]
    while queue:
        code = queue.pop(0)
        queue += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        for name in code.co_names:
            if name in definition.__globals__:
                yield definition.__globals__[name]


def _definitions_among(values: list[Any]) -> list[Any]:
    """The classes, functions and modules, also those behind a property or a decorator."""
    definitions = []
    for value in values:
        inner = getattr(value, "fget", None) or getattr(value, "__wrapped__", value)
        if isinstance(inner, type | FunctionType | ModuleType):
            definitions.append(inner)
    return definitions


def _hash_of_function(function: FunctionType, used: list[Any], has_file: bool) -> str:
    """A hash of the function as it is loaded, since its file may have been edited since then."""
    constants = []
    if not has_file:
        # In a notebook, no file's hash would show that a constant outside the function changed.
        constants = [value for value in used if isinstance(value, int | float | str)]
    return joblib.hash((function.__qualname__, _instructions(function.__code__), constants))


def _instructions(code: Any) -> Any:
    """What compiled code, or a constant in it, does; without its line numbers and file name."""
    if isinstance(code, CodeType):
        constants = [_instructions(constant) for constant in code.co_consts]
        return code.co_code, code.co_names, constants
    if isinstance(code, frozenset):
        # The order of a set differs from one process to the next.
        return sorted(map(repr, code))
    return repr(code)
