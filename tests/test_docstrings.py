"""Public docstrings describe every parameter, and methods say where they come from."""

import dataclasses
import inspect
import re
from importlib import import_module

import pytest
from sklearn.base import BaseEstimator

import rankabstain as ra

MODULES = ["metrics", "rankings", "distances", "evaluation", "io", "datasets", "plotting", "lvpc"]
MODULES += ["leaderboards", "abstention", "preprocessing"]


def public():
    """The public functions, classes and methods, by name."""
    found = {}
    for module in [ra, *(import_module(f"rankabstain.{name}") for name in MODULES)]:
        for item in (getattr(module, name) for name in module.__all__):
            members = inspect.getmembers(item, callable) if inspect.isclass(item) else []
            for part in [item, *(member for name, member in members if name[0] != "_")]:
                if getattr(part, "__module__", "").startswith("rankabstain"):
                    found[part.__qualname__] = part
    # A result type lists its fields as attributes.
    return {name: item for name, item in found.items() if not dataclasses.is_dataclass(item)}


PUBLIC = public()


def described(item):
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n---|\Z)", inspect.getdoc(item), re.S)
    headings = re.findall(r"^(\S.*)\n    \S", section[1] if section else "", re.M)
    return {name.strip("* ") for line in headings for name in line.split(" : ")[0].split(",")}


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_every_parameter_is_described(name):
    assert described(PUBLIC[name]) == set(inspect.signature(PUBLIC[name]).parameters) - {"self"}


def test_every_method_has_a_reference():
    methods = {
        name: item
        for name, item in PUBLIC.items()
        if inspect.isclass(item) and issubclass(item, BaseEstimator | ra.distributions.Distribution)
    }
    uncited = {name for name, item in methods.items() if "References" not in item.__doc__}
    assert uncited == {"ConsensusRanker", "Preparer"}
