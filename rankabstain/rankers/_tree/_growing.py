"""Grow a tree: fit a node, test its features, and cut the one that matters most."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from rankabstain._runtime.progress import steps
from rankabstain._types import Array
from rankabstain.rankers._tree._answers import Answers
from rankabstain.rankers._tree._features import CategoryFeature, Feature, NumberFeature, Test
from rankabstain.rankers._tree._rules import Cut, Texts
from rankabstain.rankers._tree._scores import Scores
from rankabstain.rankers._tree._tails import log_any_of

# The tests need the plain maximum of the likelihood. This prior only keeps it finite.
_WEAK_PRIOR = 1e-3
# The prior of the two sides of a cut that is being tried, around their node's fit.
_PRIOR_OF_SIDES = 0.01
# The scores suggest cuts, and fits decide among them. As many are fitted as take about this many
# items of chains, within the bounds below. In a large node the scores are a good guide.
_ITEMS_TO_FIT = 2**19
_FEWEST_CUTS = 4
_MOST_CUTS = 64


@dataclass
class Node:
    """A node of a tree. A tree is a list of them, each followed by its first side, then its second.

    Attributes
    ----------
    size : float
        The number of its units.
    parameters : ndarray
        Those of its model.
    tests : ndarray of shape (d, 3)
        Each column's statistic, p-value and robust p-value. NaN if it was not tested.
    cut : Cut, or None for a leaf
    """

    size: float
    parameters: Array
    tests: Array
    cut: Cut | None = None


class Grower(NamedTuple):
    """The settings of a fit. `columns` has the values of those that may be cut, by position."""

    columns: Mapping[int, Array | Texts]
    n_columns: int
    significance: float
    min_leaf: float
    max_depth: float
    prior: float

    def grow(self, everyone: Answers) -> list[Node]:
        """The nodes of the tree."""
        equal_worths = np.zeros(everyone.targets.m + everyone.with_ties)
        overall = everyone.fit(equal_worths, self.prior)
        nodes: list[Node] = []
        waiting = [(np.arange(len(everyone.weights)), 0)]
        while waiting:
            rows, depth = waiting.pop()
            answers = everyone
            parameters = overall
            if depth > 0:
                answers = everyone.take(rows)
                parameters = answers.fit(overall, self.prior)
            untested = np.full((self.n_columns, 3), np.nan)
            node = Node(float(answers.counts.sum()), parameters, untested)
            nodes.append(node)
            if depth >= self.max_depth or not answers.targets.informative.any():
                continue
            goes_first = self._split(node, answers, rows)
            if goes_first is not None:
                waiting.append((rows[~goes_first], depth + 1))
                waiting.append((rows[goes_first], depth + 1))
        return nodes

    def _split(self, node: Node, answers: Answers, rows: Array) -> Array | None:
        """Give the node its tests and any cut. Return the mask of the first side's rows, if so."""
        if len(answers.counts) == len(rows) and node.size < 2 * self.min_leaf:
            return None
        # The priors here must be as weak beside small weights as beside those of 1.
        row_weight = answers.weights.sum() / answers.counts[answers.units].sum()
        plain_fit = answers.fit(node.parameters, _WEAK_PRIOR * row_weight)
        scores = Scores(answers, plain_fit)
        tests = self._tests(scores, rows)
        for column, test in tests.items():
            node.tests[column] = test.statistic, math.exp(test.classic), math.exp(test.robust)

        n_items = len(answers.targets.chains.items)
        n_cuts = min(max(_ITEMS_TO_FIT // n_items, _FEWEST_CUTS), _MOST_CUTS)
        for column in sorted(tests, key=lambda column: tests[column].plain):
            if tests[column].robust > math.log(self.significance):
                continue
            candidates = list(islice(self._feature(column, scores, rows).cuts(), n_cuts))
            if not candidates:
                continue
            sides = np.array([goes_first for _, goes_first in candidates])
            losses = answers.losses_of_cuts(sides, plain_fit, _PRIOR_OF_SIDES * row_weight)
            node.cut, goes_first = candidates[losses.argmin()]
            return goes_first
        return None

    def _tests(self, scores: Scores, rows: Array) -> dict[int, Test]:
        """The test of each column that has one, adjusted for their number."""
        tests = {}
        for column in steps(self.columns, "columns"):
            test = self._feature(column, scores, rows).test()
            if test is not None:
                tests[column] = test
        for column, (statistic, *logs) in tests.items():
            tests[column] = Test(statistic, *(log_any_of(log_p, len(tests)) for log_p in logs))
        return tests

    def _feature(self, column: int, scores: Scores, rows: Array) -> Feature:
        values = self.columns[column]
        if isinstance(values, Texts):
            return CategoryFeature(column, values.take(rows), scores, self.min_leaf)
        return NumberFeature(column, values[rows], scores, self.min_leaf)
