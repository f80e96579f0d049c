"""The distances of the Mallows model, with a file for each, and how to find one by its name.

`base.py` says what a distance must offer. To add one, write its file and list its class here.
"""

from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

from rankabstain._permutations import DistanceFunction, measure, tabulate
from rankabstain._types import Array
from rankabstain.distances import _by_name
from rankabstain.distributions.mallows._distances.base import Distance
from rankabstain.distributions.mallows._distances.enumerated import Cayley, Enumerated, Ulam
from rankabstain.distributions.mallows._distances.footrule import Footrule
from rankabstain.distributions.mallows._distances.hamming import Hamming
from rankabstain.distributions.mallows._distances.kendall import Kendall
from rankabstain.distributions.mallows._distances.rho import SpearmanRho
from rankabstain.distributions.mallows._distances.spearman import Spearman

_CLASSES: list[type[Distance]] = [Kendall, Spearman, SpearmanRho, Footrule, Hamming, Cayley, Ulam]
DISTANCES = {distance_class.name: distance_class for distance_class in _CLASSES}


def get_distance(name_or_function: str | DistanceFunction, m: int) -> Distance:
    """The object that holds this distance's tables, shared by every model of m labels."""
    name = _by_name(name_or_function)
    if callable(name):
        return _of_function(_FunctionKey.of(name, m), m)
    most_labels = DISTANCES[name].most_labels
    if m > most_labels:
        raise ValueError(
            f"distance={name!r} takes at most {most_labels} labels, got {m}. "
            "'kendall' and 'hamming' have no limit."
        )
    distance = _shared(name, m)
    distance.warn_if_estimated()
    return distance


@lru_cache(maxsize=32)
def _shared(name: str, m: int) -> Distance:
    """The distance of this name. It is kept, since its tables can take seconds to build."""
    return DISTANCES[name].build(m, _shared)


@dataclass(frozen=True)
class _FunctionKey:
    """The key under which the table of a user's function is kept.

    A function may read a setting that the user changes later. So its values on a few rankings are
    part of the key, and a changed function gets a new table.
    """

    function: DistanceFunction = field(compare=False)
    identity: int
    probed_values: tuple[float, ...]

    @classmethod
    def of(cls, function: DistanceFunction, m: int) -> "_FunctionKey":
        center = np.arange(m)
        values = tuple(measure(function, ranking, center) for ranking in _probes(m))
        return cls(function, id(function), values)


@cache
def _probes(m: int) -> Array:
    """(8, m): a few random rankings, the same at every call."""
    return np.random.default_rng(0).random((8, m)).argsort()


@lru_cache(maxsize=8)
def _of_function(key: _FunctionKey, m: int) -> Distance:
    """The distance of a user's function. It is kept, since it takes m! calls to build."""
    return Enumerated(m, tabulate(key.function, m))
