"""Check a leaderboard's input, and share its risk among the whole and the segments."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rankabstain._catalog import TIES, WEIGHTS
from rankabstain._data.matches import Chances, MatchTargets
from rankabstain._data.segments import check_segments
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets
from rankabstain._data.validation import (
    check_choice,
    check_number,
    check_weights,
    some_names,
    uncountable,
    warn_if_reordered,
)
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.progress import Task, steps
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Column, Table
from rankabstain.leaderboards._board import Leaderboard
from rankabstain.leaderboards._covariates import check_covariates, unmeasurable
from rankabstain.leaderboards._errors import Promise
from rankabstain.leaderboards._fit import Rows, fit_board
from rankabstain.leaderboards._groups import check_groups

_MOST_LABELS = 3000
# A board keeps four tables of floats and one of booleans, with a cell for each pair of labels.
_BYTES_PER_PAIR = 33


def leaderboard(
    Y: Table,
    sample_weight: Column | None = None,
    groups: Column | Table | None = None,
    confidence: float = 0.95,
    ties: str = "auto",
    prior: float | None = None,
    *,
    weights: str = "auto",
    advantage: bool = False,
    covariates: Table | None = None,
    by: Column | None = None,
    sequential: bool = False,
) -> Leaderboard:
    """Which labels are better in the population, and which of those differences are established.

    The log-worths are Plackett-Luce's, which for matches is the Bradley-Terry model, or Davidson's
    where ties count. A label precedes another if its lead exceeds a number of standard errors that
    is chosen for all pairs at once. In large samples, the chance that any assertion is false is
    then at most 1 - `confidence`.

    Parameters
    ----------
    Y : ranks of shape (n, m), preferences of shape (n, m, m), or matches
        Rankings may be incomplete, tied or top-k lists. There may be up to 3,000 labels.
    sample_weight : array of shape (n,), optional
        How much each row counts. `weights` says in what sense.
    groups : array of shape (n,) or (n, 2), optional
        Rows with the same value, such as a prompt or a judge, may depend on each other. The errors
        then allow for that, and the order is about the population of such groups. Two columns are
        two kinds of group, and rows may depend on each other if they share either.
    confidence : float
        The chance that all assertions hold together.
    ties : {"auto", "unknown", "equal"}
        Whether equal ranks say nothing or are draws. "auto" is "equal" for matches, and otherwise
        "unknown".
    prior : float, optional
        The precision of a normal prior on each log-worth; 0 gives plain maximum likelihood. A prior
        counts as evidence, so the promise then holds only if the labels are drawn from it. By
        default Firth's penalty keeps an unbeaten label finite instead, and is no evidence.
    weights : {"auto", "counts", "sampling"}
        "counts" are repeats of a row: doubling them doubles the evidence. With "sampling" weights,
        such as a survey's, each row is one observation and their scale does not matter. "auto"
        takes whole numbers and halves for counts, and warns if it decides otherwise.
    advantage : bool
        Whether a match's first side, such as the home team, has an advantage of its own.
    covariates : table of shape (n, k), optional
        For matches, numbers that may favour the first side, such as how much longer its answer is.
        The log-worths and the order are those at covariates of 0, and without the advantage.
    by : array of shape (n,), optional
        Each value, such as a category or a year, gets a board of its own too. The assertions of all
        boards hold together, so the overall one is more cautious than without `by`.
    sequential : bool
        Whether the promise is to hold over any number of looks at data that grows. It then takes a
        wider lead to establish a difference.

    Returns
    -------
    Leaderboard

    References
    ----------
    Davidson, "On extending the Bradley-Terry model to accommodate ties in paired comparison
    experiments", Journal of the American Statistical Association, 1970.

    Firth, "Bias reduction of maximum likelihood estimates", Biometrika, 1993.

    Cameron, Gelbach and Miller, "Robust inference with multiway clustering", Journal of Business &
    Economic Statistics, 2011.

    Robbins, "Statistical methods related to the law of the iterated logarithm", Annals of
    Mathematical Statistics, 1970.

    Mogstad, Romano, Shaikh and Wilhelm, "Inference for ranks with applications to mobility across
    neighbourhoods and academic achievement across countries", Review of Economic Studies, 2024.

    Examples
    --------
    >>> import rankabstain as ra
    >>> Y = ra.rankings.from_orders(["ash > elm", "elm > ash", "new > elm"])
    >>> board = leaderboard(Y, sample_weight=[80, 20, 1])
    >>> print(board.order)
    ash > elm; unordered: new
    >>> board.table[["best_rank", "worst_rank", "comparisons"]].loc["new"].tolist()
    [1, 3, 1]

    Ash wins most games, but only because it is usually at home.

    >>> home = ["ash", "ash", "elm", "elm"]
    >>> Y = ra.rankings.from_matches(home, home[::-1], [1, 0, 1, 0])
    >>> board = leaderboard(Y, sample_weight=[600, 300, 60, 30], advantage=True)
    >>> board.order.pairs(), round(float(board.effects.estimate["advantage"]), 1)
    ([], 0.7)
    """
    confidence = check_number(confidence, "confidence", 0, 1, strict=True)
    if prior is not None:
        prior = check_number(prior, "prior")
    targets = _check_targets(Y, ties)
    tables = {"covariates": covariates, "by": by}
    if isinstance(covariates, Mapping):
        tables |= {f"covariates[{name!r}]": column for name, column in covariates.items()}
    warn_if_reordered(Y=Y, sample_weight=sample_weight, groups=groups, **tables)
    row_weights = check_weights(sample_weight, len(targets)) * targets.informative
    if not row_weights.any():
        raise ValueError(
            "No row of Y compares two labels. If equal ranks are draws, use ties='equal'."
        )

    rows = Rows(
        targets,
        row_weights,
        _are_sampling_weights(row_weights, weights),
        check_groups(groups, len(targets)),
        check_covariates(covariates, advantage, targets, row_weights),
    )
    segments = _rows_by_segment(rows, by)
    # Every board gets an equal share of the risk, so that all of them hold together.
    promise = Promise(confidence, (1 - confidence) / (1 + len(segments)), bool(sequential))

    with serial_blas(), Task("fitting the board", watched=True):
        rows, likelihood = rows.with_likelihood()
        for name, reason in unmeasurable(likelihood, rows.covariates.names).items():
            raise ValueError(f"The effect of {name!r} cannot be measured: {reason}. Leave it out.")
        board, cautions = fit_board(rows, likelihood, prior, promise)
        boards, more_cautions = _fit_segments(segments, prior, promise)
    for caution in cautions + more_cautions:
        warnings.warn(caution, stacklevel=2)
    return replace(board, segments=boards)


def _rows_by_segment(rows: Rows, by: Column | None) -> dict[Hashable, Rows]:
    """The rows of each segment in which some row compares two labels."""
    if by is None:
        return {}
    segments = check_segments(by, len(rows.weights))
    counted = np.flatnonzero(rows.weights)
    by_segment = pd.Series(counted).groupby(segments[counted], observed=True)
    parts = {}
    for name, numbers in by_segment:
        if isinstance(name, np.generic):
            name = name.item()
        parts[name] = rows.take(numbers.to_numpy())
    pairs = sum(part.targets.m**2 for part in parts.values())
    require_memory(pairs * _BYTES_PER_PAIR, f"The boards of {len(parts)} segments", "Use fewer.")
    return parts


def _fit_segments(
    segments: dict[Hashable, Rows], prior: float | None, promise: Promise
) -> tuple[dict[Hashable, Leaderboard], list[str]]:
    """A board for each segment, and at most one caution about them all."""
    boards = {}
    cautions = {}
    for name, segment in steps(segments.items(), "boards"):
        rows, likelihood = segment.with_likelihood()
        try:
            boards[name], own_cautions = fit_board(rows, likelihood, prior, promise)
        except ValueError as error:
            raise ValueError(f"In the segment {name!r}: {error}") from error
        for effect, reason in unmeasurable(likelihood, rows.covariates.names).items():
            boards[name].effects.loc[[effect]] = np.nan
            if rows.covariates.values[:, rows.covariates.names.index(effect)].any():
                own_cautions.append(
                    f"The effect of {effect!r} cannot be measured: {reason}. Nothing is asserted "
                    "that depends on it."
                )
        if own_cautions:
            cautions[name] = " ".join(own_cautions)
    if not cautions:
        return boards, []
    first, *others = cautions
    text = f"In the segment {first!r}: {cautions[first]}"
    if others:
        text += f" The evidence has gaps in {some_names(others)} too."
    return boards, [text]


def _check_targets(Y: Table, ties: str) -> Targets:
    if isinstance(Y, Chances):
        raise ValueError(
            "The table of wins holds chances, which do not say how many games were played, and so "
            "cannot show what is established. Give counts of wins, or fit `PlackettLuce` to it."
        )
    targets = check_targets(Y)
    if targets.m > _MOST_LABELS:
        raise ValueError(
            f"A leaderboard takes at most {_MOST_LABELS} labels, but Y has {targets.m}."
        )
    if check_choice(ties, "ties", ("auto", *TIES)) == "auto":
        ties = "equal" if isinstance(targets, MatchTargets) else "unknown"
    return targets.reading(ties)


def _are_sampling_weights(row_weights: Array, kind: str) -> bool:
    if check_choice(kind, "weights", WEIGHTS) != "auto":
        return kind == "sampling"
    uneven = uncountable(row_weights)
    if len(uneven):
        warnings.warn(
            f"Weights such as {uneven[0]:g} are no counts of repeats, so they are "
            "taken for sampling weights: each row is one observation. To say which they are, use "
            "`weights='sampling'` or `weights='counts'`.",
            stacklevel=3,
        )
    return len(uneven) > 0
