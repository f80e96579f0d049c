"""Whether a name and its numbers are a summary of other numbers, such as their mean or the wins."""

import re
import warnings
from collections.abc import Callable, Iterator
from enum import IntEnum

import numpy as np
import pandas as pd

from rankabstain._types import Array


class Sign(IntEnum):
    """What a name says by itself."""

    NONE = 0
    # "Max" or "Mean Girls": ordinary, unless the numbers say otherwise.
    FAINT = 1
    # "Median" or "Wins": usually a summary, but a method or a team may be called so.
    LIKELY = 2
    # "Total" or "Avg. rank".
    PLAIN = 3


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
            first = table.rank(axis=1, ascending=ascending, method=method) == 1
            yield first.sum()
            yield first.mean()
            yield 100 * first.mean()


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
_STATISTICS = {word for words in _WORDS.values() for word in words.split()}
_PLAIN = {"total", "totals", "subtotal", "average", "averages", "avg", "geomean", "rank", "ranks"}
_FAINT = {"min", "max", "best", "worst", "oracle", "vbs", "all", "first", "top", "won", "media"}
_FILLERS = {"grand", "of", "no", "num", "number", "score", "acc", "accuracy", "geometric", "geo"}
_FILLERS |= {"standard", "dev", "rate", "ties", "tie", "loss", "weighted", "macro", "micro"}
_LONGEST_NAME = 60
_FEWEST_CELLS = 12


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_LONGEST_NAME])
    return set(re.findall(r"[^\W_]+", spaced.casefold()))


def sign_of(name: str) -> Sign:
    words = _words(name)
    if not words & _STATISTICS:
        return Sign.NONE
    if words - _STATISTICS - _FILLERS or words <= _FAINT:
        return Sign.FAINT
    if words & _PLAIN:
        return Sign.PLAIN
    return Sign.LIKELY


def _tolerance(values: Array) -> Array:
    """A unit of the last digit, since both a summary and its table are printed rounded."""
    digits = next((k for k in range(9) if (values == values.round(k)).all()), None)
    if digits is None:
        return 1e-8 * abs(values)
    # Small whole numbers, such as ratings, would be near any mean by chance.
    if digits == 0:
        return np.minimum(0.5, 0.01 * abs(values))
    return np.minimum(10.0**-digits, 0.05 * abs(values)) + 0.1 * 10.0**-digits


def summarises(name: str, values: Array, others: Array) -> bool:
    """Whether the `values`, (m,), are what the name says of the columns of `others`, (n, m)."""
    known = np.isfinite(values) & np.isfinite(others).any(axis=0)
    if len(others) < 2 or not known.any():
        return False
    values = values[known]
    table = pd.DataFrame(others[:, known])
    # A copy of another row, or a few small numbers, can be the median or the maximum by chance.
    if (table == values).all(axis=1).any():
        return False
    if sign_of(name) == Sign.FAINT and (table.size < _FEWEST_CELLS or len(values) < 2):
        return False
    with warnings.catch_warnings(action="ignore"):
        tolerance = _tolerance(values)
        for statistics, words in _WORDS.items():
            if _words(name).isdisjoint(words.split()):
                continue
            if any((abs(found - values) <= tolerance).all() for found in statistics(table)):
                return True
    return False
