"""The cross-validation protocol."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankabstain import thresholding
from rankabstain._data.cost_evidence import Evidence, listed, warn_of_weak_evidence, weigh
from rankabstain._data.costs import check_costs
from rankabstain._data.tables import count_rows
from rankabstain._data.targets import Ranks, check_targets
from rankabstain._data.validation import (
    check_count,
    check_number,
    check_same_rows,
    warn_if_reordered,
)
from rankabstain._estimators.door import (
    training_ranges,
    training_table,
)
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.routing import seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.unwrap import ties_of
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.evaluation._evaluation import Evaluation
from rankabstain.evaluation._fold import EXAMPLES, run_fold
from rankabstain.evaluation._gap import gap_closed, hardly_judged
from rankabstain.evaluation._grid import run_grid
from rankabstain.evaluation._splits import Splits, check_counts
from rankabstain.preprocessing import Preparer, _has_own_preparation, _prepared
from rankabstain.rankers import ConsensusRanker, StackingRanker

# Below this completeness, gamma rests on too few pairs to be worth drawing.
_LEAST_COMPLETENESS = 0.01


def cross_validate(
    X: Table,
    Y: Table,
    rankers: Mapping[str, Any] | None = None,
    *,
    cv: Any = 5,
    groups: Column | None = None,
    sample_weight: Column | None = None,
    scores: Table | None = None,
    higher_is_better: bool = True,
    threshold: float = 0.8,
    missing: float = 0,
    baseline: bool = True,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = False,
    ties: str | None = None,
    repeats: int = 1,
    counts: Column | None = None,
) -> Evaluation:
    """Compare rankers on the same shuffled folds.

    Features are imputed, encoded and standardised on each training fold, unless the ranker is a
    Pipeline, is frozen, or does that itself.

    Parameters
    ----------
    X : raw table of shape (n, d)
        Features.
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The rankings to learn and to score against.
    rankers : dict from name to ranker, optional
        By default a `StackingRanker`.
    cv : int, a scikit-learn splitter, or a list of (train, test) row numbers
        The number of shuffled folds, or how to make them. A stratified splitter goes by each row's
        first label.
    groups : array of shape (n,), optional
        No group is split, here or inside a ranker. Without groups, copies of a row that chance
        does not explain count once, with a warning.
    sample_weight : array of shape (n,), optional
        For training. Each test row counts once, or `counts` times, unless its weight is 0.
    scores, higher_is_better
        Real outcomes of shape (n, m). They add regret, single_regret and gap_closed, and a
        `CostRanker` is fitted to them instead of Y. A lone wild value is left out, with a warning.
    threshold : float
        For gamma and completeness. An abstaining ranker uses its own.
    missing : float
        Erase each training label with this probability.
    baseline : bool
        Add a `ConsensusRanker`, named "constant".
    random_state : int
        Seeds the folds, the erasing, and every ranker that has no seed.
    n_jobs, scheduler, cache, progress
        As in `run_grid`.
    ties : {"unknown", "equal"}, optional
        How the measures and the default rankers read equal ranks. By default "equal" if one of
        `rankers` reads them so. All rankers are measured alike, and "equal" adds tau_x.
    repeats : int
        How often to cross-validate, each time with other folds.
    counts : array of shape (n,), optional
        How many independent voters gave each row. They are split between the folds, as if each
        had a row of their own, unless `groups` or a list of row numbers keeps the row whole.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> len(cross_validate(X, Y, {"knn": ra.KNeighborsRanker(5)}).folds)
    10
    """
    if not isinstance(rankers, Mapping | None):
        raise ValueError("rankers must be a dict from name to ranker.")
    if ties is None:
        predict_ties = any(ties_of(ranker).are_outcomes for ranker in (rankers or {}).values())
        ties = "equal" if predict_ties else "unknown"
    targets = check_targets(Y).reading(ties)
    check_same_rows(
        X=count_rows(X), Y=len(targets), **({} if scores is None else {"scores": len(scores)})
    )
    warn_if_reordered(
        X=X, Y=Y, groups=groups, sample_weight=sample_weight, scores=scores, counts=counts
    )
    # The folds keep quiet, so whatever is wrong with the table is said here, and once.
    sample = Sample.check(training_table(X), targets, sample_weight, groups)
    weights = sample.weights
    units = unit_codes(groups, len(targets))
    training_ranges(sample.table, weights)
    if counts is None:
        copies = sample.copies()
        weights, voters = copies.merged(weights), copies.kept.astype(np.int64)
    else:
        voters = check_counts(counts, len(targets))
    threshold, seed = (
        check_number(threshold, "threshold", 0, 1),
        check_count(random_state, "random_state", 0, 2**32 - 1),
    )
    splits = Splits(X, targets, voters, None if groups is None else units).folds(cv, repeats, seed)
    folds = [(train.in_pieces(), test.where(weights > 0)) for train, test in splits]
    if not any(len(test.rows) for _, test in folds):
        raise ValueError("cv gives no fold that has test rows with weight.")
    train_size, test_size = np.mean([[part.voters.sum() for part in fold] for fold in splits], 0)
    chosen = {"stacking": StackingRanker(ties=ties)} if rankers is None else dict(rankers)
    if any(map(_gets_prepared, chosen.values())):
        Preparer().fit(sample.table.take(np.flatnonzero(voters)))
    if baseline:
        chosen.setdefault("constant", ConsensusRanker(ties=ties))
    costs = best_label = None
    if scores is not None:
        evidence = _weighed(scores, higher_is_better, targets.labels, weights * voters, units)
        costs = Ranks(evidence.costs, targets.labels).public()
        best_label = targets.labels[evidence.best_label]
    data = (X, targets.public(), weights, None if groups is None else units, costs, ties)
    keys = [
        (name, fold) for name in chosen for fold, (_, test) in enumerate(folds) if len(test.rows)
    ]
    cells = [
        (
            seeded(_prepared(chosen[name]), seed),
            data,
            *folds[fold],
            threshold,
            missing,
            (seed, fold),
        )
        for name, fold in keys
    ]
    results = run_grid(
        run_fold, cells, n_jobs=n_jobs, scheduler=scheduler, cache=cache, progress=progress
    )

    def stacked(part: str) -> pd.DataFrame:
        frames = {key: result[part] for key, result in zip(keys, results, strict=True)}
        return pd.concat(frames, names=["ranker", "fold", "row"]).droplevel("row").reset_index()

    points = stacked("curve").assign(gamma=lambda t: t.gamma * t.completeness)
    points["scored"] = points.completeness.where(points.gamma.notna())
    curves = points.fillna(0).groupby(["ranker", "threshold"], sort=False).mean().reset_index()
    curves["gamma"] /= curves.pop("scored")
    curves = curves[curves.completeness >= _LEAST_COMPLETENESS].drop(columns="fold")
    bins = stacked("bins").drop(columns="fold").groupby(["ranker", "bin"]).sum()
    bins[["confidence", "accuracy"]] = bins[["confidence", "accuracy"]].div(bins.pairs, axis=0)
    first = keys[0][1]
    table = stacked("scores")
    unjudged: tuple[str, ...] = ()
    if scores is not None:
        sums = pd.DataFrame([result["gaps"] for result in results])
        table.insert(table.shape[1] - 1, "gap_closed", gap_closed(sums, table.ranker))
        # The newer column comes last, so that the others keep their places.
        table.insert(table.shape[1] - 2, "single_regret", table.pop("single_regret"))
        unjudged = hardly_judged(sums, table.ranker)
    if unjudged:
        warnings.warn(
            f"The labels chosen by {listed(list(map(repr, unjudged)))} were mostly not measured in "
            "those rows. Regret and gap_closed rest on the few other rows, and may mislead.",
            stacklevel=2,
        )
    return Evaluation(
        table,
        curves.drop_duplicates(["ranker", "completeness"], keep="last", ignore_index=True),
        bins.droplevel("bin").reset_index(),
        {
            name: thresholding.threshold(result["examples"], result["threshold"], targets.labels)
            for (name, fold), result in zip(keys, results, strict=True)
            if fold == first
        },
        folds[first][1].rows[:EXAMPLES],
        test_size / train_size,
        voters.sum(dtype=float) / test_size,
        best_label,
        unjudged,
    )


def evaluate(
    X: Table, Y: Table, rankers: Mapping[str, Any] | None = None, **options: Any
) -> pd.DataFrame:
    """The summary of `cross_validate`, which takes the same arguments: a row for each ranker.

    The columns gain, gain_low and gain_high compare its tau with the baseline's, fold by fold.

    Parameters
    ----------
    X : table of shape (n, d)
        Features.
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The truth.
    rankers : dict from name to ranker, optional
        By default a `StackingRanker`.
    **options
        The other arguments of `cross_validate`.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> table = evaluate(X, Y, {"knn": ra.KNeighborsRanker(5)})
    >>> list(table.index), list(table)[:4]
    (['knn', 'constant'], ['tau', 'tau_se', 'area', 'area_se'])
    """
    return cross_validate(X, Y, rankers, **options).summary()


def _weighed(
    scores: Table, higher_is_better: bool, labels: Labels, weights: Array, units: Array
) -> Evidence:
    """The scores as costs of the labels of Y. The folds keep quiet, so the warnings come here."""
    costs = check_costs(scores, "scores").aligned(labels, "scores").values
    if higher_is_better:
        costs = 0 - costs
    evidence = weigh(costs, weights, units)
    warn_of_weak_evidence(evidence, costs, labels)
    return evidence


def _gets_prepared(ranker: Any) -> bool:
    return not _has_own_preparation(ranker) and not isinstance(ranker, ConsensusRanker)
