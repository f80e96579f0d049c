"""Fitting Mallows models to weighted sets of rows: first the centre, and then θ."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._permutations import DistanceFunction
from rankabstain._relations.kemeny import kemeny
from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel, unsigned
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances import get_distance
from rankabstain.distributions.mallows._distances.base import Distance
from rankabstain.distributions.mallows._distances.centers import Rankings, count_places
from rankabstain.distributions.mallows._lists import list_depths, mean_skips
from rankabstain.distributions.mallows._ties import Parameters, open_disputes, tied_ranks
from rankabstain.distributions.mallows._wins import WinCounter

# Beside many rows, the imaginary ranking lies this many times as far out as the mean real one.
_FARTHER = 1.4


class _CenterFit(NamedTuple):
    """The centre of each set, and all that θ is then found from.

    Attributes
    ----------
    ranks : (sets, m)
        An optimal centre.
    firm : boolean (sets, m, m)
        The pairs that all equally good centres keep.
    counts : (sets, columns)
        The weight of each kind of observation. The columns are, as far as such rows occur: one for
        the complete rankings, one for the pairs in each of the distance's cells, and one for each
        stage of the top-k lists.
    disagreement : (sets,)
        How much the rows of the set disagree with the centre.
    """

    ranks: Array
    firm: Array
    counts: Array
    disagreement: Array


class Fitter:
    """Fits a centre and θ to each set of votes, with `prior` imaginary rows added.

    A complete ranking disagrees with the centre by its distance, and any other row by the number of
    its pairs that the centre reverses. θ makes the expected disagreement of all rows equal the
    observed one. For complete rankings, and for top-k lists under Kendall's distance, that is the
    maximum likelihood estimate.

    The imaginary rows are random or, if `consensus`, like the rows as a whole.
    """

    def __init__(
        self, targets: Targets, weights: Array, name: str | DistanceFunction, consensus: bool
    ) -> None:
        m = targets.m
        # Only the name is kept, so that a pickled ranker does not carry the distance's tables.
        distance = get_distance(name, m)
        self.name = name
        self.targets = targets
        self._consensus = consensus
        self._counter = WinCounter(targets)

        # Which rows are measured by their distance. The others are measured by their pairs. Where
        # the distance counts pairs the two are the same, and the pairs serve for all rows.
        self._complete = np.zeros(len(targets), bool)
        self._any_complete = False
        self._any_pairs = True
        if not distance.counts_pairs:
            self._complete = targets.strict
            complete_among_used = self._complete[targets.informative & (weights > 0)]
            self._any_complete = bool(complete_among_used.any())
            self._any_pairs = not (self._any_complete and complete_among_used.all())
        self._pair_weight = 1.0
        if self._any_complete:
            self._pair_weight = distance.per_reversed_pair
        self._depths = list_depths(targets, distance)
        self._any_lists = np.count_nonzero(self._depths) > 0

        # An imaginary row is a random ranking. For a consensus, it is the mean of that one ranking
        # and all the real rows.
        if not consensus:
            weights = np.zeros(len(targets))
        pooled = Votes.pooled(weights)
        wins = self._counter.wins(pooled, np.zeros((m, m)))[0]
        # Nothing reads the diagonal, on which a label would meet itself.
        self._prior_wins = (wins + 0.5) / (wins + wins.T + 1)
        if self._any_complete:
            pooled = pooled.restricted(self._complete)
            places = count_places(targets.positions, *pooled)[0]
            self._prior_places = (places + 1 / m) / (pooled.weights.sum() + 1)

    def fit(self, votes: Votes, prior: float, polish: bool = False) -> Parameters:
        """A model for each set. θ is interpolated on a grid; `polish` makes a lone set's exact."""
        distance = get_distance(self.name, self.targets.m)
        if self._any_complete:
            fit = self._center_of_rankings(distance, votes, prior)
        else:
            fit = self._center_of_pairs(distance, votes, prior)

        curves = self._by_column(
            distance.grid, lambda: distance.grid_distances, lambda: distance.grid_errors
        )
        if prior > 0 and not self._consensus:
            fit.disagreement[:] -= self._surplus(distance, fit, curves[0], votes, prior)
        theta = np.zeros(len(fit.counts))
        _invert(fit.counts, curves, fit.disagreement, distance.grid, theta)
        if polish:
            theta[0] = self._polished(distance, fit, theta[0])
        if prior == 0:
            theta[fit.disagreement <= 0] = np.inf

        centers, marks, all_tied = open_disputes(fit.ranks, fit.firm)
        theta[all_tied] = 0
        return Parameters(centers, theta, marks, fit.ranks.astype(np.min_scalar_type(distance.m)))

    def _center_of_pairs(self, distance: Distance, votes: Votes, prior: float) -> _CenterFit:
        """The Kemeny centres, where every row is measured by its pairs."""
        wins = self._wins(votes, prior)
        order, ranks, firm = kemeny(wins)
        counts, disagreement = _tally(wins, order, distance)
        if self._any_lists:
            # Which pairs a list shows depends on the ranking, so they are no fair sample of the
            # cells. Lists are counted by their stages instead.
            other_wins = self._wins(votes.restricted(self._depths == 0), prior)
            cell_counts, _ = _tally(other_wins, order, distance)
            stage_counts = _count_stages(self._depths, *votes, distance.m)
            counts = np.column_stack([cell_counts, stage_counts])
        return _CenterFit(ranks, firm, counts, disagreement)

    def _center_of_rankings(self, distance: Distance, votes: Votes, prior: float) -> _CenterFit:
        """The centres, where some or all rows are measured by their distance."""
        wins = self._wins(votes, prior)
        share = self._complete_share(votes)
        complete = votes.restricted(self._complete)
        rankings = Rankings(self.targets.positions, complete, self._prior_places, prior * share)
        best = distance.best_centers(rankings)
        complete_weights = complete.totals() + rankings.priors
        ranks = tied_ranks(best, wins, complete_weights)
        if not self._any_pairs:
            return _CenterFit(ranks, best.firm(), complete_weights[:, None], best.totals)

        other_priors = (prior * (1 - share))[:, None, None]
        other_wins = self._wins(votes.restricted(~self._complete), 0.0)
        other_wins += other_priors * self._prior_wins

        def measured_on_all_rows(ranks: Array, firm: Array, positions: Array) -> _CenterFit:
            order = np.argsort(positions, axis=1)
            cell_counts, reversed_pairs = _tally(other_wins, order, distance)
            counts = np.column_stack([complete_weights, self._pair_weight * cell_counts])
            disagreement = distance.total(rankings, positions) + self._pair_weight * reversed_pairs
            return _CenterFit(ranks, firm, counts, disagreement)

        # The best centre for both kinds at once is out of reach. So take the best for the complete
        # rows, or the best for the pairs of all rows, whichever all rows disagree with less.
        fit = measured_on_all_rows(ranks, best.firm(), best.positions)
        order, kemeny_ranks, kemeny_firm = kemeny(wins)
        rival = measured_on_all_rows(kemeny_ranks, kemeny_firm, np.argsort(order, axis=1))
        rival_is_as_good = rival.disagreement <= fit.disagreement * (1 + 1e-12)
        takes_rival = (share == 0) | ((share < 1) & rival_is_as_good)
        for field, rival_field in zip(fit, rival, strict=True):
            field[takes_rival] = rival_field[takes_rival]
        return fit

    def _wins(self, votes: Votes, prior: float) -> Array:
        """(sets, m, m): the weight of the real and imaginary rows in which i precedes j."""
        return self._counter.wins(votes, prior * self._prior_wins)

    def _complete_share(self, votes: Votes) -> Array:
        """(sets,): the share of complete rows. The imaginary rows are divided in the same way."""
        totals = votes.totals()
        # A set without any weight counts as complete only if all the training rows are.
        shares = np.ones(len(totals))
        if self._any_pairs:
            shares[:] = 0
        complete_totals = votes.restricted(self._complete).totals()
        return np.divide(complete_totals, totals, out=shares, where=totals > 0)

    def _by_column(
        self, theta: Array, distances: Callable[[], Array], errors: Callable[[], Array]
    ) -> Array:
        """(θ, columns): the expected disagreement of one observation in each column of `counts`.

        The mean `distances` (θ,) and the pairs' `errors` (θ, cells) can be costly, so each is a
        function that is called only if such rows occur.
        """
        if self._any_lists:
            return np.column_stack([errors(), mean_skips(theta, self.targets.m)])
        if not self._any_complete:
            return errors()
        if not self._any_pairs:
            return np.column_stack([distances()])
        return np.column_stack([distances(), errors()])

    def _surplus(
        self, distance: Distance, fit: _CenterFit, if_uniform: Array, votes: Votes, prior: float
    ) -> Array:
        """(sets,): by how much random imaginary rows disagree more than `imaginary_distance` says.

        `if_uniform` (columns,) is the expected disagreement of each column at θ = 0.
        """
        share = self._complete_share(votes)
        n_pairs = math.comb(distance.m, 2)
        # The imaginary rows' disagreement if they are random, and if they are one swap away.
        imaginary = prior * (1 - share) * self._pair_weight * n_pairs / 2
        one_swap = imaginary * 2 / n_pairs
        if self._any_complete:
            of_complete = prior * share * distance.random_distance
            imaginary = imaginary + of_complete
            one_swap = one_swap + of_complete * distance.swap_share
        # The real rows' disagreement as it is, and as it would be if they were random.
        real = np.maximum(fit.disagreement - imaginary, 0)
        if_random = np.maximum(fit.counts @ if_uniform - imaginary, 1e-9 * imaginary)
        kept = imaginary_distance(real / if_random, if_random / imaginary, one_swap / imaginary)
        return imaginary * (1 - kept)

    def _polished(self, distance: Distance, fit: _CenterFit, guess: float) -> float:
        """The first set's θ without the grid's error, if that lies within a tenth of `guess`."""

        def excess(value: float) -> float:
            theta = np.array([value])
            expected = self._by_column(
                theta, lambda: distance.mean_distance(theta), lambda: 1 - distance.marginals(theta)
            )
            return float(fit.counts[0] @ expected[0] - fit.disagreement[0])

        low = 0.9 * guess
        high = 1.1 * guess
        if excess(low) > 0 > excess(high):
            return brentq(excess, low, high, xtol=1e-13)
        return guess


def imaginary_distance(
    observed: Array | float, rows_per_prior: Array | float, swap: Array | float
) -> Array:
    """How far from the centre the imaginary ranking lies, whose purpose is to keep θ finite.

    A uniformly random ranking of many labels can be farther from the centre than a hundred real
    ones together, and would then decide θ. So once there are a few rows, the imaginary ranking
    moves in, to a little beyond them. All distances here are shares of a random ranking's.

    Parameters
    ----------
    observed
        The mean distance of the real rows.
    rows_per_prior
        Their weight, over that of the imaginary ranking.
    swap
        The distance of one swap of neighbours. Adding it keeps θ finite if all rows agree.
    """
    for_few_rows = np.exp2(1 - np.minimum(rows_per_prior, 100))
    return np.minimum(1, _FARTHER * observed + swap + for_few_rows)


def _tally(wins: Array, order: Array, distance: Distance) -> tuple[Array, Array]:
    """The (sets, cells) comparisons in each cell of the centre, and the (sets,) reversed ones."""
    counts = np.zeros((len(order), distance.n_cells))
    reversed_pairs = np.zeros(len(order))
    _add_pairs(wins, order, distance.cells, counts, reversed_pairs)
    return counts, reversed_pairs


@bare_kernel
def _add_pairs(
    wins: Array, order: Array, cells: Array, counts: Array, reversed_pairs: Array
) -> None:
    """Add up the results of `_tally`."""
    n, m = order.shape
    for q in range(n):
        total = 0.0
        for a in range(m):
            i = unsigned(order[q, a])
            for b in range(unsigned(a + 1), unsigned(m)):
                j = unsigned(order[q, b])
                against = wins[q, j, i]
                counts[q, cells[a, b]] += wins[q, i, j] + against
                total += against
        reversed_pairs[q] = total


@kernel
def _count_stages(depths: Array, start: Array, rows: Array, weights: Array, m: int) -> Array:
    """(sets, m - 1): the weight of the top-k lists that go through each stage."""
    counts = np.zeros((len(start) - 1, m - 1))
    for q in range(len(counts)):
        for vote in range(start[q], start[q + 1]):
            for stage in range(depths[rows[vote]]):
                counts[q, stage] += weights[vote]
    return counts


@inner_kernel
def _expected(counts: Array, curves: Array, q: int, node: int) -> float:
    """The expected disagreement of set q at one θ of the grid."""
    total = 0.0
    for column in range(curves.shape[1]):
        total += counts[q, column] * curves[node, column]
    return total


@bare_kernel
def _invert(counts: Array, curves: Array, observed: Array, grid: Array, theta: Array) -> None:
    """Fill `theta` with the value at which each set's expected disagreement is the `observed` one.

    The expected one falls along the grid, so bisection finds the two values of θ around that point,
    and a straight line joins them. A set that disagrees as much as random rows do keeps its θ of 0.
    """
    for q in range(len(counts)):
        low = 0
        high = len(grid) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if _expected(counts, curves, q, middle) > observed[q]:
                low = middle
            else:
                high = middle
        at_low = _expected(counts, curves, q, low)
        at_high = _expected(counts, curves, q, high)
        if at_low > observed[q]:
            share = min(1.0, (at_low - observed[q]) / (at_low - at_high))
            theta[q] = grid[low] + share * (grid[high] - grid[low])
