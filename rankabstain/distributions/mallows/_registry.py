"""The distances by name, or by a user's function."""

from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

from rankabstain._permutations import DistanceFunction, measure, tabulate
from rankabstain._types import Array
from rankabstain.distances import _by_name
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._enumerated import Cayley, Enumerated, Ulam
from rankabstain.distributions.mallows._footrule import Footrule
from rankabstain.distributions.mallows._hamming import Hamming
from rankabstain.distributions.mallows._kendall import Kendall
from rankabstain.distributions.mallows._rho import SpearmanRho
from rankabstain.distributions.mallows._spearman import Spearman

_KINDS: list[type[Distance]] = [Kendall, Spearman, SpearmanRho, Footrule, Hamming, Cayley, Ulam]
DISTANCES = {kind.name: kind for kind in _KINDS}


def get_distance(given: str | DistanceFunction, m: int) -> Distance:
    """The object that holds this distance's tables, shared by every model of m labels."""
    if callable(name := _by_name(given)):
        values = tuple(measure(name, ranking, np.arange(m)) for ranking in _probes(m))
        return _own(_Function(name, id(name), values), m)
    kind = DISTANCES[name]
    if m > kind.most_labels:
        raise ValueError(
            f"distance={name!r} takes at most {kind.most_labels} labels, got {m}. "
            "'kendall' and 'hamming' have no limit."
        )
    distance = _shared(name, m)
    distance.warn_if_estimated()
    return distance


@lru_cache(maxsize=32)
def _shared(name: str, m: int) -> Distance:
    return DISTANCES[name].build(m, _shared)


@dataclass(frozen=True)
class _Function:
    """A key to a function's table. A few `values` show if a setting that it reads has changed."""

    function: DistanceFunction = field(compare=False)
    identity: int
    values: tuple[float, ...]


@cache
def _probes(m: int) -> Array:
    return np.random.default_rng(0).random((8, m)).argsort()


@lru_cache(maxsize=8)
def _own(key: _Function, m: int) -> Distance:
    return Enumerated(m, tabulate(key.function, m))
