"""The cross-validation protocol: check the data, make the folds, run them, pool the results."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rankabstain import rankers as all_rankers
from rankabstain._data.cost_evidence import warn_of_weak_evidence, weigh
from rankabstain._data.costs import check_costs
from rankabstain._data.tables import count_rows
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    check_choice,
    check_count,
    check_number,
    check_same_rows,
    warn_if_reordered,
)
from rankabstain._estimators.door import training_ranges, training_table
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.routing import seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.unwrap import reads_attributes, ties_of
from rankabstain._features.attributes import attribute_columns, on_offer
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Column, Labels, Table
from rankabstain.evaluation import _pooling
from rankabstain.evaluation._evaluation import Evaluation
from rankabstain.evaluation._fold import EXAMPLES, Study, run_fold
from rankabstain.evaluation._grid import run_folds
from rankabstain.evaluation._splits import (
    Fold,
    Population,
    check_counts,
    usable_folds,
    with_held_out_labels,
)
from rankabstain.preprocessing import Preparer, _has_own_preparation, _prepared
from rankabstain.rankers import ConsensusRanker, StackingRanker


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
    hold_out: str = "rows",
) -> Evaluation:
    """Compare rankers on the same shuffled folds.

    Features are imputed, encoded and standardised on each training fold, unless the ranker is a
    Pipeline, is frozen, or does that itself. If one of the rankers reads attributes, all are
    measured on the pairs of labels that are on offer.

    Parameters
    ----------
    X : raw table of shape (n, d)
        Features.
    Y : ranks of shape (n, m) or preferences of shape (n, m, m)
        The rankings to learn and to score against.
    rankers : dict from name to ranker, optional
        By default a `StackingRanker` and, if X has attributes, a `LogitRanker` and a `DyadRanker`.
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
    hold_out : {"rows", "labels"}
        With "labels", each fold also hides a share of the labels from training. It is scored on
        its test rows' pairs that have such a label; only top_1 and regret are about all labels.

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
    check_choice(hold_out, "hold_out", ("rows", "labels"))
    if ties is None:
        ties = _ties_of_any(rankers or {})
    targets = check_targets(Y).reading(ties)
    _check_lengths(X, targets, scores)
    warn_if_reordered(
        X=X, Y=Y, groups=groups, sample_weight=sample_weight, scores=scores, counts=counts
    )

    # The folds give no warnings, so whatever is odd in the data is said in these steps, and once.
    sample = Sample.check(training_table(X), targets, sample_weight, groups)
    training_ranges(sample.table, sample.weights)
    sample, voters = _with_voters(sample, counts)
    threshold = check_number(threshold, "threshold", 0, 1)
    seed = check_count(random_state, "random_state", 0, 2**32 - 1)
    splits = Population(X, targets, voters, sample.groups).folds(cv, repeats, seed)
    if hold_out == "labels":
        splits = with_held_out_labels(splits, targets.m, repeats, seed)
    folds = usable_folds(splits, sample.weights)
    has_attributes = _has_attributes(sample.table, targets.labels)
    rankers = _rankers_to_compare(rankers, baseline, ties, has_attributes)
    offered = None
    if has_attributes and any(map(reads_attributes, rankers.values())):
        offered = on_offer(sample.table, targets.labels)
    _warn_of_columns(rankers.values(), sample.table.take(np.flatnonzero(voters)))
    costs = None
    best_label = None
    if scores is not None:
        costs, best_label = _costs_from(scores, higher_is_better, sample, voters)

    Y = targets.public()
    study = Study(X, Y, sample.weights, sample.groups, costs, ties, threshold, missing, offered)
    cells = _cells(rankers, study, folds, seed)
    outcomes = run_folds(
        run_fold,
        list(cells.values()),
        alike=len(folds),
        n_jobs=n_jobs,
        scheduler=scheduler,
        cache=cache,
        progress=progress,
    )
    results = dict(zip(cells, outcomes, strict=True))

    measures, unjudged = _pooling.pooled_measures(results)
    first_fold = min(folds)
    train_size = np.mean([split.train.counts.sum() for split in splits])
    test_size = np.mean([split.test.counts.sum() for split in splits])
    overlap = test_size / train_size
    folds_per_pass = voters.sum(dtype=float) / test_size
    if hold_out == "labels":
        # The folds share labels as they share rows. Whichever they share more sets the errors.
        share = np.mean([np.asarray(split.held_out_labels) for split in splits])
        overlap = max(overlap, share / (1 - share))
        folds_per_pass = min(folds_per_pass, 1 / share)
    return Evaluation(
        folds=measures,
        curves=_pooling.pooled_curves(results),
        reliability=_pooling.pooled_reliability(results),
        examples=_pooling.example_orders(results, first_fold, targets.labels),
        example_rows=folds[first_fold].test.rows[:EXAMPLES],
        best_label=best_label,
        _overlap=overlap,
        _folds_per_pass=folds_per_pass,
        _unjudged=unjudged,
        _study=study,
        _voters=voters,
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
        By default a `StackingRanker` and, if X has attributes, a `LogitRanker` and a `DyadRanker`.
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


def _ties_of_any(rankers: Mapping[str, Any]) -> str:
    """The default of `ties`: "equal" if any of the rankers reads ties so."""
    if any(ties_of(ranker).are_outcomes for ranker in rankers.values()):
        return Ties.EQUAL.value
    return Ties.UNKNOWN.value


def _check_lengths(X: Table, targets: Targets, scores: Table | None) -> None:
    lengths = {"X": count_rows(X), "Y": len(targets)}
    if scores is not None:
        lengths["scores"] = len(scores)
    check_same_rows(**lengths)


def _with_voters(sample: Sample, counts: Column | None) -> tuple[Sample, Array]:
    """The sample, and how many voters each row has, of shape (n,).

    Without `counts`, a row has one voter. A copy of another row has none, so that no ranker is
    tested on a row that it learnt from, and its weight is merged into that of the original.
    """
    if counts is not None:
        return sample, check_counts(counts, len(sample.targets))
    copies = sample.copies()
    merged = sample._replace(weights=copies.merged(sample.weights))
    return merged, copies.kept.astype(np.int64)


def _has_attributes(table: CheckedTable, labels: Labels) -> bool:
    """Whether X has columns such as "price[bus]"."""
    try:
        return bool(attribute_columns(table.names, labels))
    except ValueError:
        # Brackets that name no label are a fault only to a ranker of attributes, which says so.
        return False


def _rankers_to_compare(
    rankers: Mapping[str, Any] | None, baseline: bool, ties: str, has_attributes: bool
) -> dict[str, Any]:
    """The user's rankers or else the default ones, followed by the baseline if that is wanted."""
    if rankers is None:
        rankers = {"stacking": StackingRanker(ties=ties)}
        if has_attributes:
            rankers |= {"logit": all_rankers.LogitRanker(), "dyad": all_rankers.DyadRanker()}
    compared = dict(rankers)
    if baseline:
        compared.setdefault("constant", ConsensusRanker(ties=ties))
    return compared


def _warn_of_columns(rankers: Iterable[Any], table: CheckedTable) -> None:
    """Prepare the whole table as the folds will, for the warnings and errors about its columns."""
    # Rankers differ only in which columns they take for free text. Each such choice is tried once.
    preparers = {}
    for ranker in rankers:
        if reads_attributes(ranker):
            # A label that is not on offer leaves gaps, which are no fault of their columns.
            continue
        if isinstance(ranker, Pipeline) and isinstance(ranker[0], Preparer):
            preparers[repr(ranker[0].words)] = clone(ranker[0])
        elif not _has_own_preparation(ranker) and not isinstance(ranker, ConsensusRanker):
            preparers[repr("auto")] = Preparer()
    for preparer in preparers.values():
        preparer.fit(table)


def _costs_from(
    scores: Table, higher_is_better: bool, sample: Sample, voters: Array
) -> tuple[Table, Hashable]:
    """The scores as (n, m) costs of the labels of Y, and the best single label over all rows."""
    labels = sample.targets.labels
    costs = check_costs(scores, "scores").aligned(labels, "scores").values
    if higher_is_better:
        # Plain negation would turn 0 into -0.
        costs = 0 - costs
    units = unit_codes(sample.groups, len(voters))
    evidence = weigh(costs, sample.weights * voters, units)
    warn_of_weak_evidence(evidence, costs, labels)
    return Ranks(evidence.costs, labels).public(), labels[evidence.best_label]


def _cells(
    rankers: Mapping[str, Any], study: Study, folds: dict[int, Fold], seed: int
) -> dict[tuple[str, int], tuple[Any, ...]]:
    """The arguments of `run_fold`, by the ranker's name and the fold's number."""
    cells = {}
    for name, ranker in rankers.items():
        for number, fold in folds.items():
            # The seed for erasing labels depends on the fold alone, so all rankers lose the same.
            cells[name, number] = (seeded(_prepared(ranker), seed), study, fold, (seed, number))
    return cells
