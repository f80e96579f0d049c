"""Fit a ranker to one fold, and see how much worse it does when a column is shuffled."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance

from rankabstain._data.costs import check_costs
from rankabstain._data.selection import selected
from rankabstain._data.tables import take_rows
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Targets, as_signs
from rankabstain._features.call import Call
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import Task
from rankabstain._types import Array
from rankabstain.evaluation._fold import Study, fit_to_fold
from rankabstain.evaluation._splits import Fold

# No more columns than this are shuffled one by one. A wider table is searched in as many blocks.
MOST_COLUMNS = 40


class Column(NamedTuple):
    """A column as the user knows it, and its positions in X. An attribute has several."""

    name: str
    positions: list[int]
    is_attribute: bool = False


class Trial(NamedTuple):
    """What is to be measured in one fold.

    Attributes
    ----------
    ranker : unfitted ranker
    study : Study
    fold : Fold
    rows : ndarray of shape (voters,)
        The row of each held-out voter that is scored.
    shuffles : int
        How often each of them gets another's value.
    measure : {"tau", "tau_x", "regret"}
    seed : tuple of int
    """

    ranker: Any
    study: Study
    fold: Fold
    rows: Array
    shuffles: int
    measure: str
    seed: tuple[int, int]


def measure_columns(trial: Trial, columns: list[Column]) -> dict[str, Array]:
    """What each unit loses if a column is shuffled, in plain values that the cache can hold.

    Returns
    -------
    dict
        "losses" is (units, columns), and "sizes" (units,) has the known pairs, or for regret the
        measured rows. The ratio of their sums is the change in the measure. "varies" (columns,)
        says whether the rows differ in the column at all.
    """
    with Call(training=True, checked=True).running():
        held_out = _HeldOut(trial)
        losses = held_out.losses([[column] for column in columns])
    varies = [held_out.varies(column) for column in columns]
    return {"losses": losses, "sizes": held_out.sizes, "varies": np.array(varies)}


def shortlist(trial: Trial, columns: list[Column]) -> list[int]:
    """The places in `columns` of the `MOST_COLUMNS` that seem to matter most.

    Each round shuffles whole blocks of columns and keeps the half in the blocks that lose most, so
    the number of predictions grows only with the logarithm of the width.
    """
    rng = np.random.default_rng(trial.seed)
    candidates = np.arange(len(columns))
    with Call(training=True, checked=True).running():
        held_out = _HeldOut(trial)
        while len(candidates) > MOST_COLUMNS:
            # Neighbours often matter together, and one block should not hold all that matter.
            blocks = np.array_split(rng.permutation(candidates), MOST_COLUMNS)
            losses = held_out.losses([[columns[j] for j in block] for block in blocks])
            most_first = np.argsort(-losses.sum(axis=0), kind="stable")
            n_kept = max(MOST_COLUMNS, len(candidates) // 2)
            candidates = np.concatenate([blocks[k] for k in most_first])[:n_kept]
    return sorted(candidates.tolist())


class _HeldOut:
    """A fitted ranker with the rows that it has not seen."""

    def __init__(self, trial: Trial) -> None:
        study = trial.study
        self.trial = trial
        self.fitted, self.labels = fit_to_fold(trial.ranker, study, trial.fold, trial.seed)
        # One prediction of several copies is much quicker than several predictions.
        rows = np.tile(trial.rows, trial.shuffles)
        self.X = take_rows(study.X, rows).reset_index(drop=True)

        unit_of_voter = np.arange(len(trial.rows))
        if study.groups is not None:
            unit_of_voter = np.unique(study.groups[trial.rows], return_inverse=True)[1]
        self.units = np.tile(unit_of_voter, trial.shuffles)

        truth = check_targets(take_rows(study.Y, rows)).reading(study.ties)
        self.truth = selected(truth, take_rows(study.offered, rows), trial.fold.held_out_labels)
        self.costs = None
        if trial.measure == "regret":
            self.costs = check_costs(study.costs).values[rows]
        self.unshuffled, sizes = self._scores(self.X)
        self.sizes = self._by_unit(sizes)

    def varies(self, column: Column) -> bool:
        """Whether a shuffle can change any cell of this column."""
        cells = self.X.iloc[:, column.positions]
        return bool((cells.nunique(dropna=column.is_attribute) > 1).any())

    def losses(self, blocks: list[list[Column]]) -> Array:
        """(units, blocks): what each unit loses if the columns of a block are shuffled together."""
        # scikit-learn shuffles one column at a time. So it gets a column of row numbers for each
        # block, and these say from which row the block's cells are to be taken.
        own_rows = np.arange(len(self.X))
        row_numbers = np.tile(own_rows[:, None], len(blocks))

        def gain_by_unit(_: Any, sources: Array, __: Any) -> dict[str, float]:
            gains = np.zeros(len(own_rows))
            for k in np.flatnonzero((sources != row_numbers).any(axis=0)):
                scores, _ = self._scores(shuffled(self.X, blocks[k], sources[:, k]))
                # A row says nothing of the change if either of its choices was not measured.
                gains = np.nan_to_num(scores - self.unshuffled)
                task.step()
            # Each unit is a score of its own, since the error comes from how the units differ.
            return {str(unit): gain for unit, gain in enumerate(self._by_unit(gains))}

        seed = int(np.random.default_rng(self.trial.seed).integers(2**32))
        with Task("columns", len(blocks)) as task:
            by_unit = permutation_importance(
                self.fitted, row_numbers, None, scoring=gain_by_unit, n_repeats=1, random_state=seed
            )
        return np.array([result.importances_mean for result in by_unit.values()])

    def _scores(self, X: pd.DataFrame) -> tuple[Array, Array]:
        """Each row's part of the measure's numerator, where more is better, and of its divisor."""
        predicted = check_targets(self.fitted.predict(X), self.labels)
        if self.costs is None:
            return _agreement(self.truth, predicted.reading(self.trial.study.ties))
        costs = self.costs[np.arange(len(X)), np.nanargmin(predicted.ranks, axis=1)]
        return -costs, ~np.isnan(costs)

    def _by_unit(self, values: Array) -> Array:
        """The sum of each unit's rows, as a mean over the shuffles."""
        return np.bincount(self.units, values) / self.trial.shuffles


def shuffled(X: pd.DataFrame, columns: list[Column], sources: Array) -> pd.DataFrame:
    """X, in which these columns have the cells of the rows `sources` (n,), a permutation."""
    plain = [column.positions[0] for column in columns if not column.is_attribute]
    pieces = [X.iloc[sources, plain]]
    for column in columns:
        if not column.is_attribute:
            continue
        for position in column.positions:
            # A gap may say that the label is not on offer, so only the other cells change places.
            is_filled = X.iloc[:, position].notna().to_numpy()
            among_filled = np.arange(len(X))
            among_filled[is_filled] = sources[is_filled[sources]]
            pieces.append(X.iloc[among_filled, [position]])
    moved = pd.concat([piece.set_axis(X.index) for piece in pieces], axis=1)
    return pd.concat([X.drop(columns=moved.columns), moved], axis=1)[X.columns]


def _agreement(truth: Targets, predicted: Targets) -> tuple[Array, Array]:
    """For each row, the numerator of tau or tau_x and its divisor, which is the known pairs."""
    agreement = np.empty(len(truth))
    known = np.empty(len(truth))
    for rows in chunks(len(truth), truth.m**2):
        true_signs = as_signs(*truth.outcomes(rows))
        predicted_signs = as_signs(*predicted.outcomes(rows))
        # Each pair is marked in both of its directions.
        agreement[rows] = (true_signs * predicted_signs).sum(axis=(1, 2)) / 2
        known[rows] = abs(true_signs).sum(axis=(1, 2)) / 2
    return agreement, known
