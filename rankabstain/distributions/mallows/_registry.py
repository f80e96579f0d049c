"""The distances by name."""

from functools import lru_cache

from rankabstain._core.validation import check_choice
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._footrule import Footrule
from rankabstain.distributions.mallows._hamming import Hamming
from rankabstain.distributions.mallows._kendall import Kendall
from rankabstain.distributions.mallows._rho import SpearmanRho
from rankabstain.distributions.mallows._spearman import Spearman

_KINDS: list[type[Distance]] = [Kendall, Spearman, SpearmanRho, Footrule, Hamming]
DISTANCES = {kind.name: kind for kind in _KINDS}


def get_distance(name: str, m: int) -> Distance:
    """The object that holds this distance's tables, shared by every model of m labels."""
    kind = DISTANCES[check_choice(name, "distance", DISTANCES)]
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
