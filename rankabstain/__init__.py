"""Label ranking with abstention: predict only the comparisons that you are sure of."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rankabstain._catalog import public_models
from rankabstain._version import __version__

# Editors and type checkers cannot follow `__getattr__`, so they read these lines instead.
if TYPE_CHECKING:
    from rankabstain import (
        datasets,
        distances,
        evaluation,
        io,
        metrics,
        plotting,
        preprocessing,
        rankings,
    )
    from rankabstain.abstention import *  # noqa: F403
    from rankabstain.distributions import Mallows, Mixture, PlackettLuce
    from rankabstain.evaluation import evaluate
    from rankabstain.leaderboards import leaderboard
    from rankabstain.lvpc import LVPCClassifier, LVPCRanker, RejectingClassifier
    from rankabstain.orders import PartialOrder, PartialOrders
    from rankabstain.rankers import *  # noqa: F403
    from rankabstain.storage import load, save
    from rankabstain.thresholding import min_threshold, threshold

# Every name loads on first use, so that the command line's help need not wait for numba.
_MODULES = [
    "datasets",
    "distances",
    "evaluation",
    "io",
    "metrics",
    "plotting",
    "preprocessing",
    "rankings",
]
# The module of each public name that is neither a module nor in the catalogue of models.
_HOMES = {
    "PartialOrder": "orders",
    "PartialOrders": "orders",
    "audit": "abstention",
    "evaluate": "evaluation",
    "leaderboard": "leaderboards",
    "load": "storage",
    "min_threshold": "thresholding",
    "save": "storage",
    "threshold": "thresholding",
}
# These modules can be reached as attributes too, though their names are offered here directly.
_FURTHER_MODULES = ["abstention", "distributions", "lvpc", "rankers", *_HOMES.values()]

__all__ = sorted(["__version__", *_MODULES, *_HOMES, *public_models()])


def __getattr__(name: str) -> Any:
    if name in public_models():
        model = public_models()[name].load()
        # From now on Python finds the name by itself, which spares a small fit some of its time.
        if name in __all__:
            globals()[name] = model
        return model
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES or name in _FURTHER_MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
