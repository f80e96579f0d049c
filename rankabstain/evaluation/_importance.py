"""Which of the user's columns a ranker relies on: permutation importance on held-out rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from rankabstain._data.target_checks import check_targets
from rankabstain._estimators.routing import seeded
from rankabstain._features.attributes import attribute_columns
from rankabstain._runtime.progress import reported
from rankabstain._types import Array, Labels
from rankabstain.evaluation._evaluation import Evaluation
from rankabstain.evaluation._grid import run_folds
from rankabstain.evaluation._shuffling import (
    MOST_COLUMNS,
    Column,
    Trial,
    measure_columns,
    shortlist,
)
from rankabstain.evaluation._splits import (
    Population,
    Voters,
    usable_folds,
    with_held_out_labels,
)
from rankabstain.preprocessing import _prepared

# Few folds take few fits, and hold out many rows among which to shuffle.
_MOST_FOLDS = 3
# So many rows are predicted for each column. With many labels they are fewer, down to the least,
# since a row costs as much as its relation has values.
_MOST_ROWS = 2000
_LEAST_ROWS = 200
_MOST_VALUES = 400_000
# A short table uses the rest of those rows for further shuffles.
_MOST_SHUFFLES = 4
# The chance that any column which says nothing about the rankings is called clear.
_FALSE_ALARM = 0.05


class Importance(NamedTuple):
    """How much worse a ranker does without each column, and what that rests on.

    Attributes
    ----------
    table : DataFrame
        A row for each column that was measured, by name and the most important first:
        ``importance``, its standard ``error``, the ``margin`` of its interval, and whether it is
        ``clear``, which means that the interval lies above 0.
    unvaried : list of str
        The columns that no shuffle changes, since the rows of each fold have one value there.
    n_columns : int
        All the user's columns. Those that are in neither list did not make the shortlist.
    n_scored, n_voters : int
        How many held-out rows or voters were scored, and how many there are.
    confidence : float
        Of each interval.
    """

    table: pd.DataFrame
    unvaried: list[str]
    n_columns: int
    n_scored: int
    n_voters: int
    confidence: float


@reported("importance")
def column_importance(
    evaluation: Evaluation,
    ranker: Any,
    measure: str,
    *,
    cv: int = _MOST_FOLDS,
    hold_out: str = "rows",
    seed: int = 0,
    **grid_options: Any,
) -> Importance:
    """Fit the ranker to new folds of the evaluation's data, and shuffle their held-out rows.

    X must have been a data frame. Rows, groups, weights and counts are used as in the evaluation.
    `measure` is its "tau" or "tau_x", or "regret". `grid_options` go to `run_folds`.
    """
    study = evaluation._study
    voters = evaluation._voters
    assert study is not None and voters is not None
    targets = check_targets(study.Y)
    population = Population(study.X, targets, voters, study.groups)
    splits = population.folds(min(cv, _MOST_FOLDS), 1, seed)
    if hold_out == "labels":
        splits = with_held_out_labels(splits, targets.m, 1, seed)
    folds = usable_folds(splits, study.weights)
    n_voters = int(sum(fold.test.counts.sum() for fold in folds.values()))

    most_rows = int(np.clip(_MOST_VALUES // targets.m**2, _LEAST_ROWS, _MOST_ROWS))
    shuffles = int(np.clip(most_rows // n_voters, 1, _MOST_SHUFFLES))
    # One fold of a long table has rows enough, which saves fits. But it would have only a part of
    # the groups, and hide only a part of the labels.
    first = min(folds)
    if folds[first].test.counts.sum() >= most_rows and study.groups is None and hold_out == "rows":
        folds = {first: folds[first]}
    ranker = seeded(_prepared(ranker), seed)
    rng = np.random.default_rng(seed)
    rows_per_fold = most_rows
    if n_voters > most_rows:
        rows_per_fold //= len(folds)
    trials = []
    for number, fold in folds.items():
        rows = _some_voters(fold.test, rows_per_fold, rng)
        trials.append(Trial(ranker, study, fold, rows, shuffles, measure, (seed, number)))

    columns = _own_columns(study.X, targets.labels)
    n_columns = len(columns)
    if n_columns > MOST_COLUMNS:
        (places,) = run_folds(shortlist, [(trials[0], columns)], **grid_options)
        columns = [columns[j] for j in places]
    results = run_folds(measure_columns, [(trial, columns) for trial in trials], **grid_options)

    # Every column is another chance of a false alarm, also one that did not make the shortlist.
    confidence = 1 - 2 * _FALSE_ALARM / max(2, n_columns)
    losses = np.concatenate([result["losses"] for result in results])
    sizes = np.concatenate([result["sizes"] for result in results])
    table = _with_errors(losses[sizes > 0], sizes[sizes > 0], confidence)
    table = table.set_axis([column.name for column in columns])
    varies = np.any([result["varies"] for result in results], axis=0)
    return Importance(
        table=table[varies].sort_values("importance", ascending=False, kind="stable"),
        unvaried=list(table.index[~varies]),
        n_columns=n_columns,
        n_scored=sum(len(trial.rows) for trial in trials),
        n_voters=n_voters,
        confidence=confidence,
    )


def _own_columns(X: pd.DataFrame, labels: Labels) -> list[Column]:
    """The columns of X, of which "price[bus]" and "price[car]" are the one column "price"."""
    names = list(X)
    try:
        attributes = attribute_columns(names, labels)
    except ValueError:
        # Some brackets name no label, so the rankers took all columns for plain ones.
        attributes = {}
    columns = []
    for name, position_by_label in attributes.items():
        positions = position_by_label[position_by_label >= 0].tolist()
        if len(positions) == 1:
            name = names[positions[0]]
        elif name in names:
            name = f"{name}[...]"
        columns.append(Column(name, positions, is_attribute=True))
    taken = {position for column in columns for position in column.positions}
    return columns + [Column(str(name), [j]) for j, name in enumerate(names) if j not in taken]


def _some_voters(test: Voters, most: int, rng: np.random.Generator) -> Array:
    """The row of each voter, or of `most` that are drawn at random.

    A counted row is written out, since its voters must be free to get different values.
    """
    ends = np.cumsum(test.counts)
    n_voters = int(ends[-1])
    drawn = np.sort(rng.choice(n_voters, min(most, n_voters), replace=False))
    return test.rows[np.searchsorted(ends, drawn, side="right")]


def _with_errors(losses: Array, sizes: Array, confidence: float) -> pd.DataFrame:
    """The table of `Importance`, from the `losses` (units, columns) and `sizes` (units,)."""
    n_units = len(sizes)
    if n_units < 2:
        raise ValueError("fewer than two held-out rows or groups could be scored.")
    importance = losses.sum(axis=0) / sizes.sum()
    # This is the usual error of a ratio of sums over independent units. Each unit's loss has the
    # chance of its shuffles in it, as well as the chance of its being in the table.
    residuals = losses - np.outer(sizes, importance)
    variance = n_units * residuals.var(axis=0, ddof=1) / sizes.sum() ** 2
    # The folds are not independent: a chance likeness of two rows counts once when the first trains
    # and the second is scored, and again the other way round. That doubles the variance.
    error = np.sqrt(2 * variance)
    margin = stats.t.ppf((1 + confidence) / 2, n_units - 1) * error
    return pd.DataFrame(
        {"importance": importance, "error": error, "margin": margin, "clear": importance > margin}
    )
