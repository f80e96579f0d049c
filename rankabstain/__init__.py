"""Label ranking with abstention: predict only the comparisons that you are sure of."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rankabstain._version import __version__

if TYPE_CHECKING:
    from rankabstain import datasets, distances, evaluation, io, metrics, plotting, rankings
    from rankabstain.abstention import (
        AbstainingRanker,
        BaggingRanker,
        CalibratedRanker,
        RiskControlledRanker,
    )
    from rankabstain.distributions import Mallows, Mixture, PlackettLuce
    from rankabstain.evaluation import evaluate
    from rankabstain.leaderboards import leaderboard
    from rankabstain.lvpc import LVPCClassifier, LVPCRanker, RejectingClassifier
    from rankabstain.orders import PartialOrder, PartialOrders
    from rankabstain.rankers import (
        ConsensusRanker,
        CostRanker,
        ForestRanker,
        KNeighborsRanker,
        LinearRanker,
        PairwiseRanker,
        StackingRanker,
    )
    from rankabstain.storage import load, save
    from rankabstain.thresholding import min_threshold, threshold

# Names load on first use, so that the command line's help need not wait for numba.
_HOMES = {
    "abstention": ("AbstainingRanker", "BaggingRanker", "CalibratedRanker", "RiskControlledRanker"),
    "distributions": ("Mallows", "Mixture", "PlackettLuce"),
    "evaluation": ("evaluate",),
    "leaderboards": ("leaderboard",),
    "lvpc": ("LVPCClassifier", "LVPCRanker", "RejectingClassifier"),
    "orders": ("PartialOrder", "PartialOrders"),
    "rankers": (
        "ConsensusRanker",
        "CostRanker",
        "ForestRanker",
        "KNeighborsRanker",
        "LinearRanker",
        "PairwiseRanker",
        "StackingRanker",
    ),
    "storage": ("load", "save"),
    "thresholding": ("min_threshold", "threshold"),
}

__all__ = [
    "AbstainingRanker",
    "BaggingRanker",
    "CalibratedRanker",
    "ConsensusRanker",
    "CostRanker",
    "ForestRanker",
    "KNeighborsRanker",
    "LVPCClassifier",
    "LVPCRanker",
    "LinearRanker",
    "Mallows",
    "Mixture",
    "PairwiseRanker",
    "PartialOrder",
    "PartialOrders",
    "PlackettLuce",
    "RejectingClassifier",
    "RiskControlledRanker",
    "StackingRanker",
    "__version__",
    "datasets",
    "distances",
    "evaluate",
    "evaluation",
    "io",
    "leaderboard",
    "load",
    "metrics",
    "min_threshold",
    "plotting",
    "rankings",
    "save",
    "threshold",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in __all__ or name in _HOMES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
