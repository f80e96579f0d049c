"""Whether a name and its numbers are a summary of other numbers, such as their mean or the wins."""

import re
import warnings
from collections.abc import Callable, Iterator
from enum import IntEnum

import numpy as np
import pandas as pd

from rankabstain._types import Array


class Suspicion(IntEnum):
    """How much a name alone suggests a summary."""

    NONE = 0
    # "Max" or "Mean Girls": ordinary, unless the numbers say otherwise.
    FAINT = 1
    # "Median" or "Wins": usually a summary, but a method or a team may be called so.
    LIKELY = 2
    # "Total" or "Avg. rank".
    PLAIN = 3


# Each of the next six functions yields the statistics of one kind, with a value for each column.


def _centres(table: pd.DataFrame) -> Iterator[pd.Series]:
    yield table.mean()
    yield table.sum()
    yield table.median()
    yield np.exp(np.log(table).mean())


def _spreads(table: pd.DataFrame) -> Iterator[pd.Series]:
    for ddof in (0, 1):
        yield table.std(ddof=ddof)
        yield table.var(ddof=ddof)


def _extremes(table: pd.DataFrame) -> Iterator[pd.Series]:
    yield table.min()
    yield table.max()


def _counts(table: pd.DataFrame) -> Iterator[pd.Series]:
    yield table.count()


def _ranks(table: pd.DataFrame) -> Iterator[pd.Series]:
    for ascending in (False, True):
        for method in ("average", "min"):
            yield from _centres(table.rank(axis=1, ascending=ascending, method=method))
            yield table.mean().rank(ascending=ascending, method=method)


def _wins(table: pd.DataFrame) -> Iterator[pd.Series]:
    for ascending in (False, True):
        # A shared first place counts for both, or for neither.
        for method in ("min", "max"):
            is_first = table.rank(axis=1, ascending=ascending, method=method) == 1
            yield is_first.sum()
            yield is_first.mean()
            yield 100 * is_first.mean()


# Each kind of statistic, with the words for it. A table's author may mean any of that kind.
_WORDS: dict[Callable[[pd.DataFrame], Iterator[pd.Series]], str] = {
    _centres: "total totals subtotal average averages avg ave mean means median sum overall all "
    "geomean gmean summe gesamt mittelwert durchschnitt moyenne somme media promedio suma totale",
    _spreads: "std stdev stddev sd deviation var variance",
    _extremes: "min max minimum maximum best worst oracle vbs",
    _counts: "count",
    _ranks: "rank ranks ranking avgrank",
    _wins: "win wins won losses best first top",
}
_STATISTICS = set(" ".join(_WORDS.values()).split())
# Of those, the words that hardly name anything else, and the words that often do.
_PLAIN = {"total", "totals", "subtotal", "average", "averages", "avg", "geomean", "rank", "ranks"}
_FAINT = {"min", "max", "best", "worst", "oracle", "vbs", "all", "first", "top", "won", "media"}
# Words that may stand beside a statistic without making it an ordinary name.
_FILLERS = {"grand", "of", "no", "num", "number", "score", "acc", "accuracy", "geometric", "geo"}
_FILLERS |= {"standard", "dev", "rate", "ties", "tie", "loss", "weighted", "macro", "micro"}
# Only this much of a name is examined.
_LONGEST_NAME = 60
# In a smaller table, an ordinary row equals some statistic too often by chance.
_FEWEST_CELLS = 12
# Numbers with more decimals than this were not rounded for printing.
_MOST_DECIMALS = 8


def _words(name: str) -> set[str]:
    """The words of a name, in lower case. AvgRank has two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST_NAME])
    return set(re.findall(r"[^\W_]+", spaced.casefold()))


def suspicion_of(name: str) -> Suspicion:
    """How much this name suggests a summary."""
    words = _words(name)
    if not words & _STATISTICS:
        return Suspicion.NONE
    ordinary_words = words - _STATISTICS - _FILLERS
    if ordinary_words or words <= _FAINT:
        return Suspicion.FAINT
    if words & _PLAIN:
        return Suspicion.PLAIN
    return Suspicion.LIKELY


def _tolerance(values: Array) -> Array:
    """About a unit of the last digit, since both a summary and its table are printed rounded."""
    # Small whole numbers, such as ratings, would be near any mean by chance.
    if (values == values.round()).all():
        return np.minimum(0.5, 0.01 * abs(values))
    for decimals in range(1, _MOST_DECIMALS + 1):
        if (values == values.round(decimals)).all():
            unit = 10.0**-decimals
            return np.minimum(unit, 0.05 * abs(values)) + 0.1 * unit
    return 1e-8 * abs(values)


def summarises(name: str, values: Array, others: Array) -> bool:
    """Whether the `values`, (m,), are what the name says of the columns of `others`, (n, m)."""
    is_known = np.isfinite(values) & np.isfinite(others).any(axis=0)
    if len(others) < 2 or not is_known.any():
        return False
    values = values[is_known]
    table = pd.DataFrame(others[:, is_known])
    # A copy of another row, or a few small numbers, can be the median or the maximum by chance.
    if (table == values).all(axis=1).any():
        return False
    if suspicion_of(name) == Suspicion.FAINT and (table.size < _FEWEST_CELLS or len(values) < 2):
        return False
    # Some statistics are undefined, such as the geometric mean of negative numbers.
    with warnings.catch_warnings(action="ignore"):
        tolerance = _tolerance(values)
        for statistics_of, words in _WORDS.items():
            if _words(name).isdisjoint(words.split()):
                continue
            for statistic in statistics_of(table):
                if (abs(statistic - values) <= tolerance).all():
                    return True
    return False
