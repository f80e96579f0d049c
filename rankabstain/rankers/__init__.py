"""Estimators that predict a valued relation from features. `_catalog.py` lists them."""

from typing import TYPE_CHECKING, Any

from rankabstain._catalog import public_models
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._neighbors import _Index

# Editors and type checkers cannot follow `__getattr__`, so they read these lines instead.
if TYPE_CHECKING:
    from rankabstain.rankers._attributes import DyadRanker, LogitRanker
    from rankabstain.rankers._consensus import ConsensusRanker
    from rankabstain.rankers._forest import CostRanker, ForestRanker
    from rankabstain.rankers._linear import LinearRanker
    from rankabstain.rankers._neighbors import KNeighborsRanker
    from rankabstain.rankers._pairwise import PairwiseRanker
    from rankabstain.rankers._stacking import StackingRanker
    from rankabstain.rankers._tree import TreeRanker
else:
    _RANKERS = {
        name: entry for name, entry in public_models().items() if entry.path.startswith(".rankers.")
    }
    __all__ = sorted(["Ranker", *_RANKERS])

    def __getattr__(name: str) -> Any:
        """Import a ranker when it is first asked for."""
        if name in _RANKERS:
            return _RANKERS[name].load()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_RANKERS})
