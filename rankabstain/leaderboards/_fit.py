"""One board from checked rows: the fit, its errors, and the order that those establish."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, ndtri

from rankabstain._data.matches import MatchTargets
from rankabstain._data.targets import Targets
from rankabstain._data.validation import some_names
from rankabstain._types import Array, Labels
from rankabstain.distributions import _estimate_worths, _MatchLikelihood, _PooledLikelihood
from rankabstain.leaderboards._board import Leaderboard, effects_table, order_of
from rankabstain.leaderboards._covariates import Covariates, inflations
from rankabstain.leaderboards._errors import Promise, of_groups, of_independent_rows
from rankabstain.leaderboards._groups import cautions_about_groups
from rankabstain.orders import PartialOrder

# The quantile of the plausible chances that is the weak preference, as in LVPC.
_ALPHA = 0.1
# Without a prior, this variance stands for "unknown" beside a label that met no other.
_UNKNOWN_VARIANCE = 10.0


class Rows(NamedTuple):
    """The checked input of one board.

    Attributes
    ----------
    targets : Targets
    weights : ndarray of shape (n,)
        0 for a row that compares nothing.
    sampled : bool
        Whether those are sampling weights, and no counts.
    groups : list of ndarrays of shape (n,)
        For each kind of group, the number of each row's group.
    covariates : Covariates
    """

    targets: Targets
    weights: Array
    sampled: bool
    groups: list[Array]
    covariates: Covariates

    def take(self, rows: Array) -> "Rows":
        """Some rows that have weight, among only the labels that occur in them."""
        targets = self.targets.take(rows)
        present = np.flatnonzero(np.bincount(targets.chains.items))
        labels = tuple(targets.labels[j] for j in present)
        return self._replace(
            targets=targets.relabelled(labels, present),
            weights=self.weights[rows],
            groups=[pd.factorize(codes[rows])[0] for codes in self.groups],
            covariates=self.covariates._replace(values=self.covariates.values[rows]),
        )

    def with_likelihood(self) -> tuple["Rows", _PooledLikelihood]:
        """These rows, with each covariate in the unit that suits a fit, and their likelihood."""
        likelihood = self._likelihood()
        factors = inflations(likelihood)
        if (factors == 1).all():
            return self, likelihood
        names, values, sizes = self.covariates
        rows = self._replace(covariates=Covariates(names, values * factors, sizes / factors))
        return rows, rows._likelihood()

    def _likelihood(self) -> _PooledLikelihood:
        weights = self.weights
        if self.sampled:
            # Their scale says nothing, so they are made to add up to the number of observations.
            weights = weights / weights.max()
            weights *= np.count_nonzero(weights) / weights.sum()
        if isinstance(self.targets, MatchTargets):
            return _MatchLikelihood(self.targets, weights, self.covariates.values)
        return _PooledLikelihood(self.targets, weights)


def fit_board(
    rows: Rows, likelihood: _PooledLikelihood, prior: float | None, promise: Promise
) -> tuple[Leaderboard, list[str]]:
    """The board of the rows, whose `likelihood` this is, and what the user should be warned of."""
    labels = rows.targets.labels
    m = len(labels)
    fit = _estimate_worths(likelihood, prior)
    cautions = []
    if rows.groups:
        errors = of_groups(likelihood, fit, promise, rows.groups)
        cautions += cautions_about_groups(rows.groups, rows.weights, errors.thin, labels)
    elif rows.sampled:
        # A heavy row is like a large group: it moves the fit much, but is a single draw.
        errors = of_groups(likelihood, fit, promise, [np.arange(len(rows.weights))])
    else:
        errors = of_independent_rows(likelihood, fit, promise)

    counted = likelihood
    if rows.sampled:
        counted = _PooledLikelihood(rows.targets, (rows.weights > 0).astype(float))
    comparisons = counted.comparisons.sum(axis=1)
    if fit.parts.max() > 0:
        cautions.append(_caution_about_parts(fit.parts, labels))
        alone = np.flatnonzero(comparisons == 0)
        errors.covariance[alone, alone] = 1 / prior if prior else _UNKNOWN_VARIANCE
        errors.own[alone] = np.sqrt(errors.covariance[alone, alone])

    u = fit.log_worths
    supported = _chains_of_results(likelihood)
    # Whatever follows from true assertions is true too, so the transitive closure adds no risk.
    closed = _closure(supported & errors.established)
    order = order_of(closed, u, labels)
    weak = expit(u[:, None] - u + ndtri(_ALPHA) * errors.of_pairs) * supported
    np.fill_diagonal(weak, 1)

    table = _table(u, errors.own[:m], order, comparisons)
    names, _, sizes = rows.covariates
    board = Leaderboard(
        table.sort_values("log_worth", ascending=False, kind="stable"),
        order,
        pd.DataFrame(errors.covariance[:m, :m], table.index, table.index),
        pd.DataFrame(errors.robust_covariance[:m, :m], table.index, table.index),
        fit.tie,
        promise.confidence,
        weak,
        rows.sampled,
        effects_table(names, fit.parameters[fit.effects] / sizes, errors.own[fit.effects] / sizes),
    )
    return board, cautions


def _chains_of_results(likelihood: _PooledLikelihood) -> Array:
    """Boolean (m, m): a chain of wins or draws leads from label i down to label j.

    Without one, j and all labels that lead to it could be raised without limit, and the data would
    fit no worse. So nothing speaks for i over j, whatever their fitted difference.
    """
    not_lost = sparse.csr_array(likelihood.wins + likelihood.draws > 0)
    count, circle = connected_components(not_lost, connection="strong")
    # The labels of a circle all lead to each other, so only the circles need to be searched.
    better, worse = not_lost.nonzero()
    between_circles = np.eye(count, dtype=bool)
    between_circles[circle[better], circle[worse]] = True
    return _closure(between_circles)[np.ix_(circle, circle)]


def _closure(edges: Array) -> Array:
    """The transitive closure of boolean (m, m) edges.

    Each product doubles the length of the paths. That suits one large relation that is nearly
    closed, where `threshold` suits many small ones that may have cycles.
    """
    while True:
        floats = edges.astype(np.float32)
        longer = edges | (floats @ floats > 0)
        if np.array_equal(longer, edges):
            return edges
        edges = longer


def _table(u: Array, errors: Array, order: PartialOrder, comparisons: Array) -> pd.DataFrame:
    index = pd.Index(order.labels, name="label", tupleize_cols=False)
    table = pd.DataFrame({"log_worth": u}, index)
    table["standard_error"] = errors
    table[["best_rank", "worst_rank"]] = order.position_ranges()
    if (comparisons % 1 == 0).all() and comparisons.max() < 2**62:
        comparisons = comparisons.astype(np.int64)
    table["comparisons"] = comparisons
    return table


def _caution_about_parts(parts: Array, labels: Labels) -> str:
    outside = np.flatnonzero(parts != np.bincount(parts).argmax())
    names = some_names(labels[j] for j in outside)
    return (
        f"No chain of comparisons joins {names} to the rest. Log-worths can "
        f"be compared only within each of the {parts.max() + 1} parts, and nothing is asserted "
        "between those."
    )
