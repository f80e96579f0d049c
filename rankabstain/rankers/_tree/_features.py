"""A feature within one node: its test, and the cuts that are worth a closer look."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rankabstain._types import Array
from rankabstain.rankers._tree._answers import Answers
from rankabstain.rankers._tree._rules import CategoryCut, Cut, NumberCut, Texts, short_number
from rankabstain.rankers._tree._scores import Scores, statistics_of_cuts, sums_by
from rankabstain.rankers._tree._tails import log_chi_square, log_supremum

# The test of a number leaves out this share at each end, where χ² is a poor approximation.
_TRIM = 0.1
# A category needs this many units in a node to stand by itself. The rarer ones count as one.
_FEWEST_UNITS = 5
# So do all but this many of the commonest.
_MOST_CATEGORIES = 64
# With many labels fewer are kept, since a test may need the covariance of this many sums.
_MOST_SUMS = 4096
# Up to this many categories, every way to divide them is tried.
_ALL_SUBSETS = 12


class Test(NamedTuple):
    """A feature's statistic, and the logarithms of three p-values.

    Attributes
    ----------
    statistic, classic : float
        The test as its authors define it, which is the one to report.
    plain : float
        The same, but never dependent on the order of the rows. The features are ranked by it.
    robust : float
        It assumes least, is never below the others, and decides whether to cut.
    """

    statistic: float
    classic: float
    plain: float
    robust: float


class Feature(ABC):
    """A column of X in one node. `levels` (n,) numbers its distinct values from 0."""

    def __init__(self, column: int, levels: Array, scores: Scores, min_leaf: float) -> None:
        self.column = column
        self.scores = scores
        self.min_leaf = min_leaf
        units = scores.answers.units
        level_of_unit = np.empty(len(scores.answers.counts), levels.dtype)
        level_of_unit[units] = levels
        self.varies_within_units = bool((level_of_unit[units] != levels).any())

    def test(self) -> Test | None:
        """Whether the preferences depend on the feature. None if there is nothing to test."""
        # What a judge's answers have in common cancels out between them. The units' variance would
        # therefore hide a difference within judges.
        whitened = self.scores.by_rows if self.varies_within_units else self.scores.by_units
        if whitened.shape[1] == 0:
            return None
        test = self._test(whitened)
        if test is None:
            return None
        robust = max(test.plain, test.robust)
        if self.varies_within_units:
            # The other tests have taken the rows for independent, so they mean nothing alone.
            return Test(test.statistic, robust, robust, robust)
        return test._replace(robust=robust)

    @abstractmethod
    def _test(self, whitened: Array) -> Test | None:
        """The test, for these (n, k) scores."""

    @abstractmethod
    def cuts(self) -> Iterator[tuple[Cut, Array]]:
        """The cuts that leave enough units on both sides, the most promising first.

        Each comes with a boolean (n,) that marks the rows of its first side.
        """


class _Ordering(NamedTuple):
    """Rows in order: the (n,) `levels`, and those after which a cut leaves enough on both sides."""

    levels: Array
    ends: Array
    gaps_first: bool


class NumberFeature(Feature):
    """Numbers, dates or durations. Any gaps are tried both below and above all values."""

    def __init__(self, column: int, values: Array, scores: Scores, min_leaf: float) -> None:
        # The gaps, if any, share the last level.
        distinct, levels = np.unique(values, return_inverse=True)
        super().__init__(column, levels, scores, min_leaf)
        self._values = distinct[~np.isnan(distinct)]
        self._has_gaps = len(self._values) < len(distinct)

        ends = self._allowed_ends(levels)
        # The cut between all values and the gaps belongs to the other ordering.
        orderings = [_Ordering(levels, ends[ends < len(self._values) - 1], gaps_first=False)]
        if self._has_gaps:
            shifted = (levels + 1) % len(distinct)
            orderings.append(_Ordering(shifted, self._allowed_ends(shifted), gaps_first=True))
        self._orderings = [ordering for ordering in orderings if len(ordering.ends)]

    def _allowed_ends(self, levels: Array) -> Array:
        """The levels after which a cut leaves `min_leaf` units on both sides."""
        answers = self.scores.answers
        n_levels = levels.max() + 1
        lowest = np.full(len(answers.counts), n_levels)
        np.minimum.at(lowest, answers.units, levels)
        highest = np.zeros(len(answers.counts), int)
        np.maximum.at(highest, answers.units, levels)
        up_to = np.bincount(lowest, answers.counts, n_levels).cumsum()
        beyond = answers.counts.sum() - np.bincount(highest, answers.counts, n_levels).cumsum()
        return np.flatnonzero(np.minimum(up_to, beyond)[:-1] >= self.min_leaf)

    def _along(self, ordering: _Ordering, whitened: Array) -> tuple[Array, Array]:
        """The statistic of each of the ordering's cuts, and the share of its first side."""
        sums = sums_by(ordering.levels, whitened).cumsum(axis=0)[ordering.ends]
        shares = np.bincount(ordering.levels, self.scores.shares).cumsum()[ordering.ends]
        return statistics_of_cuts(sums, shares), shares.clip(1e-12, 1 - 1e-12)

    def _test(self, whitened: Array) -> Test | None:
        tests = [self._supremum(ordering, whitened) for ordering in self._orderings]
        if not tests:
            return None
        statistic, *logs = min(tests, key=lambda test: test.plain)
        return Test(statistic, *(log_p + math.log(len(tests)) for log_p in logs))

    def _supremum(self, ordering: _Ordering, whitened: Array) -> Test:
        """Test the greatest statistic of the ordering's cuts."""
        statistics, shares = self._along(ordering, whitened)
        tested = np.flatnonzero(abs(shares - 0.5) <= 0.5 - _TRIM + 1e-9)
        if len(tested) == 0:
            tested = np.arange(len(shares))
        best = tested[statistics[tested].argmax()]
        statistic = float(statistics[best])

        answers = self.scores.answers
        n_steps = answers.counts.sum()
        classic = statistic
        if self.varies_within_units:
            n_steps = len(answers.units)
        elif len(self._values) < len(answers.counts):
            classic = max(statistic, self._inside_ties(ordering.levels, whitened, shares[tested]))
        sides = (ordering.levels > ordering.ends[best]).astype(int)
        factor, df = self.scores.robust_scale(whitened, sides)
        log_p = partial(log_supremum, shares=shares[tested], n_steps=n_steps)
        k = whitened.shape[1]
        return Test(classic, log_p(classic, k), log_p(statistic, k), log_p(statistic / factor, df))

    def _inside_ties(self, levels: Array, whitened: Array, tested_shares: Array) -> float:
        """The greatest statistic between units of equal value, which the classic test includes.

        Long runs of one value are left out: in a file that is sorted by its answers, they would
        give a huge statistic to any feature.
        """
        answers = self.scores.answers
        level_of_unit = np.empty(len(answers.counts), int)
        level_of_unit[answers.units] = levels
        is_short = np.bincount(level_of_unit, answers.counts) ** 2 <= answers.counts.sum()
        order = np.argsort(level_of_unit, kind="stable")
        sums = sums_by(answers.units, whitened)[order].cumsum(axis=0)
        shares = np.bincount(answers.units, self.scores.shares)[order].cumsum()
        is_inner = (tested_shares[0] < shares) & (shares < tested_shares[-1])
        statistics = statistics_of_cuts(sums, shares)[is_inner & is_short[level_of_unit[order]]]
        return float(statistics.max(initial=0))

    def cuts(self) -> Iterator[tuple[Cut, Array]]:
        orderings = self._orderings
        statistics = [self._along(ordering, self.scores.by_rows)[0] for ordering in orderings]
        ends = np.concatenate([ordering.ends for ordering in orderings])
        owners = np.repeat(np.arange(len(orderings)), [len(each) for each in statistics])
        for place in np.argsort(-np.concatenate(statistics), kind="stable"):
            ordering = orderings[owners[place]]
            goes_first = ordering.levels <= ends[place]
            yield self._cut(ends[place], ordering.gaps_first, goes_first), goes_first

    def _cut(self, end: int, gaps_first: bool, goes_first: Array) -> NumberCut:
        last_value = end - gaps_first
        limit = -math.inf
        if last_value >= 0:
            limit = short_number(*self._values[last_value : last_value + 2])
        if not self._has_gaps:
            gaps_first = _first_is_larger(self.scores.answers, goes_first)
        return NumberCut(self.column, limit, gaps_first, self._has_gaps)


class CategoryFeature(Feature):
    """Categories, of which a gap is one. The rare ones count as one, so an id has no test."""

    def __init__(self, column: int, values: Texts, scores: Scores, min_leaf: float) -> None:
        present, levels = np.unique(values.codes, return_inverse=True)
        answers = scores.answers
        # A unit counts once in each category in which it has rows.
        unit, level = np.divmod(np.unique(answers.units * len(present) + levels), len(present))
        sizes = np.bincount(level, answers.counts[unit])
        fewest = min(_FEWEST_UNITS, max(min_leaf, 2))
        most = min(_MOST_CATEGORIES, max(_MOST_SUMS // answers.targets.m, 2))
        common = np.argsort(-sizes, kind="stable")[:most]
        common = np.sort(common[sizes[common] >= fewest])
        self._names = [values.names[code] for code in present[common]]

        # The rare categories are a last part or, if even together they are few, join the commonest.
        self._part_of_rare: int | None = None
        part_of_level = np.full(len(present), len(common))
        if len(common) < len(present):
            self._part_of_rare = len(common)
            if len(common) and sizes.sum() - sizes[common].sum() < fewest:
                self._part_of_rare = int(sizes[common].argmax())
            part_of_level[:] = self._part_of_rare
        part_of_level[common] = np.arange(len(common))
        self._parts = part_of_level[levels]
        self._sizes = np.bincount(part_of_level, sizes)
        self._shares = np.bincount(self._parts, scores.shares)
        super().__init__(column, self._parts, scores, min_leaf)

    def _test(self, whitened: Array) -> Test | None:
        if self._sizes.sum() - self._sizes.max() < self.min_leaf:
            return None
        squares = (sums_by(self._parts, whitened) ** 2).sum(axis=1)
        statistic = float((squares / self._shares).sum())
        factor, df = self.scores.robust_scale(whitened, self._parts)
        log_p = log_chi_square(statistic, whitened.shape[1] * (len(self._shares) - 1))
        return Test(statistic, log_p, log_p, log_chi_square(statistic / factor, df))

    def cuts(self) -> Iterator[tuple[Cut, Array]]:
        answers = self.scores.answers
        sums = sums_by(self._parts, self.scores.by_rows)
        subsets = _subsets(sums, self._shares)
        # These sums count a unit again in each of its categories, so they only rule cuts out.
        smaller_side = np.minimum(subsets @ self._sizes, ~subsets @ self._sizes)
        subsets = subsets[smaller_side >= self.min_leaf]
        statistics = statistics_of_cuts(subsets @ sums, subsets @ self._shares)
        for subset in subsets[np.argsort(-statistics, kind="stable")]:
            is_inside = subset[self._parts]
            if min(answers.size_of(is_inside), answers.size_of(~is_inside)) < self.min_leaf:
                continue
            # The second side takes whatever is not named: the rare categories, and any new one.
            if self._part_of_rare is None:
                is_second = _first_is_larger(answers, is_inside)
            else:
                is_second = subset[self._part_of_rare]
            is_first = subset != is_second
            yield self._cut(is_first), is_first[self._parts]

    def _cut(self, is_first: Array) -> CategoryCut:
        first = tuple(name for part, name in enumerate(self._names) if is_first[part])
        second: tuple[str | None, ...] = ()
        if self._part_of_rare is None:
            second = tuple(name for name in self._names if name not in first)
        return CategoryCut(self.column, first, second)


def _first_is_larger(answers: Answers, goes_first: Array) -> bool:
    return bool(answers.weights[goes_first].sum() > answers.weights[~goes_first].sum())


def _subsets(sums: Array, shares: Array) -> Array:
    """Boolean (subsets, parts): the ways to divide parts that have these sums of scores."""
    n_parts = len(shares)
    if n_parts <= _ALL_SUBSETS:
        numbers = np.arange(1, 2 ** (n_parts - 1))
        return (numbers[:, None] >> np.arange(n_parts)) % 2 == 1
    # Many parts are lined up along the direction in which they differ most, and cut like numbers.
    direction = np.linalg.svd(sums / np.sqrt(shares)[:, None], full_matrices=False)[2][0]
    places = np.argsort(np.argsort(sums @ direction / shares))
    return places < np.arange(1, n_parts)[:, None]
