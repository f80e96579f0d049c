"""What may favour one side of a match: its checks, and whether the data can measure it."""

import warnings
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from rankabstain._data.matches import Matches, MatchTargets
from rankabstain._data.tables import as_pandas
from rankabstain._data.targets import Targets
from rankabstain._data.validation import as_floats, some_names
from rankabstain._types import Array, Table
from rankabstain.distributions import _PooledLikelihood
from rankabstain.leaderboards._board import Leaderboard

ADVANTAGE = "advantage"
# The time of a fit grows with the square of their number.
_MOST_COVARIATES = 200
# This many values are enough to tell a covariate's usual size.
_SAMPLED_VALUES = 10_000
# A value of this many usual sizes can decide an effect all by itself.
_WILD = 1000
# A covariate is explained if less than this share of its variation is its own.
_LEAST_OWN_SHARE = 1e-9
# Up to this, the prior on an effect stays weak, and a new unit is not worth its time.
_HARMLESS_INFLATION = 3.0
# Without a side's advantage, so many standard errors arise in one file of 370.
_SURPRISING = 3.0
# A smaller surplus of wins would hardly move a rank.
_NOTABLE_SHARE = 0.02


class Covariates(NamedTuple):
    """The `values` (n, k) of checked covariates, divided by their usual `sizes` (k,)."""

    names: list[Hashable]
    values: Array
    sizes: Array


def check_covariates(
    covariates: Table | None, advantage: bool, targets: Targets, weights: Array
) -> Covariates:
    """The advantage and the covariates, which need a value only in the rows that have weight."""
    if not isinstance(advantage, bool | np.bool_):
        raise ValueError(
            f"advantage must be True or False, got a {type(advantage).__name__}. If only some "
            "matches have a home side, give covariates a column of 1 and 0."
        )
    columns = _named_columns(covariates, len(targets))
    if advantage:
        if ADVANTAGE in columns:
            raise ValueError("`advantage` is asked for, but a covariate has that name already.")
        columns = {ADVANTAGE: np.ones(len(targets))} | columns
    values = np.empty((len(targets), len(columns)))
    sizes = np.ones(len(columns))
    if not columns:
        return Covariates([], values, sizes)
    if not isinstance(targets, MatchTargets):
        raise ValueError(
            "`advantage` and covariates favour the first side of a match, but these are rankings. "
            "Give matches, as `rankings.from_matches` makes them."
        )

    counts = weights > 0
    # +1 where the first side won, and -1 where it lost.
    results = np.where(counts, 2 * targets.matches.outcome - 1, 0)
    for k, (name, column) in enumerate(columns.items()):
        column = np.where(counts, column, 0)
        if not np.isfinite(column).all():
            row = np.isfinite(column).argmin()
            raise ValueError(f"The covariate {name!r} is {column[row]} in row {row}.")
        sizes[k] = _usual_size(name, column)
        values[:, k] = column / sizes[k]
        _check_results(name, column, results)
    return Covariates(list(columns), values, sizes)


def _named_columns(covariates: Table | None, n_rows: int) -> dict[Hashable, Array]:
    """Each covariate as floats (n,). Those without a name are called x0, x1 and so on."""
    if covariates is None:
        return {}
    table = as_pandas(covariates)
    if isinstance(table, Mapping):
        for name, column in table.items():
            if np.shape(column) != (n_rows,):
                raise ValueError(
                    f"The covariate {name!r} must have shape ({n_rows},), got {np.shape(column)}."
                )
        table = pd.DataFrame({name: np.asarray(column) for name, column in table.items()})
    if isinstance(table, pd.Series) and table.name is not None:
        table = table.to_frame()
    # Another library's series has become an array, which has no name.
    own_name = getattr(covariates, "name", None)
    if isinstance(table, np.ndarray) and own_name:
        table = pd.DataFrame({own_name: table})
    if not isinstance(table, pd.DataFrame):
        numbers = as_floats(table, "covariates")
        if numbers.ndim not in (1, 2):
            raise ValueError(f"covariates must have shape ({n_rows}, k), got {numbers.shape}.")
        table = pd.DataFrame(numbers, copy=False).add_prefix("x")
    if len(table) != n_rows:
        raise ValueError(f"covariates must have {n_rows} rows, as Y has, but has {len(table)}.")
    if table.shape[1] > _MOST_COVARIATES:
        raise ValueError(f"There are {table.shape[1]} covariates; the limit is {_MOST_COVARIATES}.")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"Two covariates have the name {repeated!r}.")
    return {name: as_floats(column, f"The covariate {name!r}") for name, column in table.items()}


def _usual_size(name: Hashable, column: Array) -> float:
    """The median size of the values that are not 0. It warns if one is far beyond all others."""
    sizes = abs(column[column != 0])
    if not len(sizes):
        return 1.0
    sample = sizes[:: 1 + len(sizes) // _SAMPLED_VALUES]
    usual, large = np.quantile(sample, [0.5, 0.9])
    if sizes.max() > _WILD * large:
        row = abs(column).argmax()
        warnings.warn(
            f"The covariate {name!r} is {column[row]:g} in row {row}, but usually of the size "
            f"{usual:.3g}. Such a value may decide the effect all by itself.",
            stacklevel=4,
        )
    return float(usual)


def _check_results(name: Hashable, column: Array, results: Array) -> None:
    """Object to a covariate whose sign tells the winner, since its effect has no finite value."""
    if not _has_one_sign(column * results):
        return
    if _has_one_sign(results) and _has_one_sign(column):
        raise ValueError(
            f"The effect of {name!r} cannot be measured, since the same side wins every match that "
            "is decided. A list of winners and losers does not say which side came first: give the "
            "first side, the second side and the outcome."
        )
    warnings.warn(
        f"The sign of the covariate {name!r} tells the winner of every match in which it is not 0. "
        "If it follows from the result, leave it out: it takes the credit from the labels.",
        stacklevel=4,
    )


def _has_one_sign(values: Array) -> bool:
    """Whether there are positive or negative values, but not both."""
    return bool((values.max() > 0) != (values.min() < 0))


def unmeasurable(likelihood: _PooledLikelihood, names: list[Hashable]) -> dict[Hashable, str]:
    """The covariates whose effects these matches cannot tell, each with the reason."""
    if not names:
        return {}
    own_shares, whole = _own_shares(likelihood)
    reasons = {names[k]: "it is 0 in every match" for k in np.flatnonzero(whole == 0)}
    for k in np.flatnonzero(own_shares.diagonal() < _LEAST_OWN_SHARE):
        reasons.setdefault(names[k], "the two labels of a match explain it completely")
    shares, directions = np.linalg.eigh(own_shares)
    part_in_flat = np.linalg.norm(directions[:, shares < _LEAST_OWN_SHARE], axis=1)
    tangled = [names[k] for k in np.flatnonzero(part_in_flat > 1e-3) if names[k] not in reasons]
    for name in tangled:
        others = some_names(other for other in tangled if other != name)
        reasons[name] = f"the labels and {others or 'the other covariates'} explain it completely"
    return reasons


def inflations(likelihood: _PooledLikelihood) -> Array:
    """(k,): by what factor each covariate is larger than the part of it that is its own.

    Beside the advantage, a year is 2,000 in size but varies by 10. Only that variation shows its
    effect, so a prior that is weak for the size would outweigh the data. A small factor is given
    as 1.
    """
    if not likelihood.n_effects:
        return np.ones(0)
    shares, directions = np.linalg.eigh(_own_shares(likelihood)[0])
    measurable = shares >= _LEAST_OWN_SHARE
    factors = np.sqrt(directions[:, measurable] ** 2 @ (1 / shares[measurable]))
    return np.where(factors > _HARMLESS_INFLATION, factors, 1)


def _own_shares(likelihood: _PooledLikelihood) -> tuple[Array, Array]:
    """The information (k, k) that the labels leave the effects, in shares of the whole (k,)."""
    m = likelihood.targets.m
    effects = slice(m, m + likelihood.n_effects)
    hessian = likelihood.at_origin[2]
    whole = hessian.diagonal()[effects]
    # Take from each covariate what a difference between two labels can express. Holding one label
    # of each part fixed makes that a regular system.
    is_free = np.ones(m, bool)
    is_free[np.unique(likelihood.parts, return_index=True)[1]] = False
    with_labels = hessian[:m, effects][is_free]
    explained = with_labels.T @ np.linalg.solve(hessian[:m, :m][is_free][:, is_free], with_labels)
    scales = np.sqrt(np.where(whole > 0, whole, 1))
    return (hessian[effects, effects] - explained) / np.outer(scales, scales), whole


def first_sides_share(
    board: Leaderboard, Y: Matches, weights: Array | None, covariates: pd.DataFrame | None
) -> tuple[float, float] | None:
    """The share of the decided matches that the first side won, and the share that `board` expects.

    It is None unless the two differ clearly, in matches that have sides.
    """
    if weights is None:
        weights = np.ones(len(Y))
    weights = weights * np.isin(Y.outcome, (0, 1))
    won = Y.outcome == 1
    if not (weights[won].any() and weights[~won].any()):
        return None
    u = board.table.log_worth.loc[list(Y.labels)].to_numpy()
    leads = u[Y.first] - u[Y.second]
    if covariates is not None:
        leads += covariates.to_numpy() @ board.effects.estimate.loc[covariates.columns].to_numpy()
    chances = expit(leads)

    variances = weights * chances * (1 - chances)
    if board._sampled:
        variances *= weights
    surplus = abs(weights @ (won - chances))
    if surplus < max(_SURPRISING * np.sqrt(variances.sum()), _NOTABLE_SHARE * weights.sum()):
        return None
    return np.average(won, weights=weights), np.average(chances, weights=weights)
