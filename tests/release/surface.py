"""List all that a program can rely on: names, arguments, fitted attributes and flags.

`surface.json` is this list for the last release, commit fa9c44d. To renew it, run this file with
a checkout of the released commit first on the path:

    PYTHONPATH=RELEASED python tests/release/surface.py > tests/release/surface.json
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import pkgutil
import warnings

import pandas as pd
from sklearn.base import BaseEstimator

import rankabstain as ra
from rankabstain.cli import build_parser

_MARKS = {"KEYWORD_ONLY": "keyword ", "VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
_PROTOCOLS = ("__len__", "__iter__", "__getitem__", "__array__")


def arguments(function):
    """Each argument as text, such as "q", "labels=None" or "keyword n_jobs=None"."""
    return [
        _MARKS.get(p.kind.name, "") + p.name + ("" if p.default is p.empty else f"={p.default!r}")
        for p in inspect.signature(function).parameters.values()
    ]


def public_objects():
    """Every name that a public module lists, by its full path."""
    found = pkgutil.walk_packages(ra.__path__, "rankabstain.")
    for path in ["rankabstain", *(module.name for module in found if "._" not in module.name)]:
        module = importlib.import_module(path)
        for name in module.__all__:
            yield f"{path}.{name}", getattr(module, name)


def members(kind):
    """The public methods and properties that the package, and not a library, gives a class."""
    for owner in reversed(kind.__mro__):
        if owner.__module__.startswith("rankabstain"):
            for name in vars(owner):
                added_by_scikit_learn = name.startswith("set_") and name.endswith("_request")
                if name in _PROTOCOLS or not (name.startswith("_") or added_by_scikit_learn):
                    yield name, getattr(kind, name)


def _attributes(kind):
    """The public attributes of an example of the class."""
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif issubclass(kind, BaseEstimator) and kind is not ra.rankers.Ranker:
        X, Y, _ = ra.datasets.make_rankings(12, 2, 3, random_state=0)
        given = {"ranker": ra.LinearRanker(alpha=1), "oob_score": True, "n_estimators": 3}
        estimator = kind(**{k: v for k, v in given.items() if k in _parameter_names(kind)})
        with warnings.catch_warnings(action="ignore"):
            target = Y[:, 0] if "Classifier" in kind.__name__ else Y
            names = vars(estimator.fit(pd.DataFrame(X, columns=["u", "v"]), target))
    else:
        examples = [
            ra.PlackettLuce([1, 2]),
            ra.Mallows([1, 2], 1),
            ra.Mixture([0.5, 0.5], ra.PlackettLuce([[1, 2], [2, 1]])),
            ra.PartialOrder([[0, 1], [0, 0]]),
            ra.PartialOrders([[[0, 1], [0, 0]]]),
            ra.lvpc.PreferenceStructure([[1, 0], [0, 1]]),
        ]
        names = [name for example in examples if type(example) is kind for name in vars(example)]
    return [name for name in names if not name.startswith("_")]


def _parameter_names(kind):
    return inspect.signature(kind).parameters


def names():
    """The arguments of each public name, or None where it is not called."""
    found, described = {}, set()
    for path, value in public_objects():
        found[path] = arguments(value) if callable(value) else None
        if inspect.isclass(value) and value not in described:
            described.add(value)
            found |= {f"{value.__name__}.{name}": None for name in _attributes(value)}
            for name, member in members(value):
                found[f"{value.__name__}.{name}"] = arguments(member) if callable(member) else None
    return found


def flags(parser=None, command="rankabstain"):
    """The default, the choices and the need of each flag and positional argument."""
    found, place = {}, 0
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                found |= flags(subparser, name)
            continue
        place += not action.option_strings
        for flag in action.option_strings or [f"argument {place}"]:
            found[f"{command} {flag}"] = {
                "default": str(action.default),
                "choices": list(action.choices or []),
                "required": action.required,
                "takes_value": action.nargs != 0,
            }
    return found


if __name__ == "__main__":
    entries = sorted((names() | flags()).items())
    print("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in entries) + "\n}")
