"""Fit one ranker to one fold, and measure it."""

import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankabstain import metrics, thresholding
from rankabstain._catalog import learns_costs
from rankabstain._data.cost_evidence import weigh
from rankabstain._data.costs import check_costs
from rankabstain._data.selection import selected
from rankabstain._data.tables import take_rows
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import alignment
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.offers import among_offered
from rankabstain._estimators.routing import fit_clone
from rankabstain._estimators.unwrap import centre_of, relations_of, unwrap
from rankabstain._features.call import Call
from rankabstain._relations.batches import Stored
from rankabstain._relations.best_ranking import ranks_from
from rankabstain._relations.scoring import confidence_bins, share_asserted
from rankabstain._types import Array, Labels, Table
from rankabstain.evaluation._gap import Regrets, regrets_of
from rankabstain.evaluation._splits import Fold, Voters
from rankabstain.rankers import ConsensusRanker
from rankabstain.rankings import erase_labels

# All folds share these thresholds, so that their curves can be pooled. They rise in even steps up
# to 0.99, and then ever closer to 1, where a very sure ranker has all its values.
_THRESHOLDS = np.concatenate([np.arange(0, 198) / 200, 1 - 10 ** -np.arange(2, 15.1, 0.2)])
# The number of bins that `metrics.reliability_curve` has by default.
_BINS = 10
# This many test rows of a fold keep their predictions, to be shown as examples.
EXAMPLES = 3


class Study(NamedTuple):
    """What all rankers and folds of a cross-validation share. Its arrays have all n rows.

    Attributes
    ----------
    X, Y : tables
    weights : ndarray of shape (n,)
    groups : ndarray of shape (n,), or None
        Each row's group, as a number.
    costs : table of shape (n, m), or None
        The scores, such that lower is better.
    ties, threshold, missing
        As in `cross_validate`.
    offered : boolean ndarray of shape (n, m), or None
        The labels on offer, if only their pairs are to be scored.
    """

    X: Table
    Y: Table
    weights: Array
    groups: Array | None
    costs: Table | None
    ties: str
    threshold: float
    missing: float
    offered: Array | None = None


class _Prediction(NamedTuple):
    """What a fitted ranker says about the test rows.

    `ranker` is the last step of any Pipeline, and `X` the test rows as it got them. `relations`,
    `ranks` and both truths have the labels in that ranker's order. `truth` has only the pairs that
    are scored, and `whole_truth` all labels on offer, whether they are held out or not.
    """

    ranker: Any
    X: Table
    relations: Stored
    ranks: Table
    truth: Targets
    whole_truth: Targets


def run_fold(ranker: Any, study: Study, fold: Fold, seed: Any) -> dict[str, Any]:
    """The results of one ranker in one fold, in plain values that the cache can hold.

    Returns
    -------
    dict
        "measures" is a table of one row, "curve" has gamma and completeness at each threshold, and
        "bins" the sums of the reliability curve. "gap_sums" is None without costs. "examples" is
        the (rows, m, m) relation of the first test rows, and "threshold" the one that was used.
    """
    # `cross_validate` has given all warnings about the data, so no fold repeats them.
    with Call(training=True, checked=True).running():
        if type(ranker) is ConsensusRanker:
            # X may be no table at all, such as texts for another ranker's Pipeline.
            study = study._replace(X=np.zeros((len(study.Y), 1)))
        started = time.perf_counter()
        fitted, labels = fit_to_fold(ranker, study, fold, seed)
        prediction = _predict(fitted, labels, study, fold)
        seconds = time.perf_counter() - started

        threshold = getattr(prediction.ranker, "threshold_", study.threshold)
        measures = _measures(prediction, threshold, study.ties, fold.test)
        gap_sums = None
        if study.costs is not None:
            regrets = _regrets(prediction, study, fold)
            measures["regret"] = regrets.regret
            measures["single_regret"] = regrets.single_regret
            gap_sums = regrets.gap_sums
        measures["seconds"] = seconds
        return {
            "measures": pd.DataFrame([measures]),
            "curve": _curve(prediction, study.ties, fold.test),
            "bins": _reliability_sums(prediction, study.ties, fold.test),
            "gap_sums": gap_sums,
            "examples": _examples(prediction.relations, labels),
            "threshold": threshold,
        }


def _training_weights(study: Study, train: Voters) -> Array:
    return study.weights[train.rows] * train.counts


def _metric_weights(test: Voters) -> Array | None:
    """The `sample_weight` for a metric: None if every test row counts once."""
    if (test.counts == 1).all():
        return None
    return test.counts


def fit_to_fold(ranker: Any, study: Study, fold: Fold, seed: Any) -> tuple[Any, Labels]:
    """A copy of the ranker that is fitted to the training rows, and the labels of their Y."""
    train = fold.train
    Y = study.Y
    if study.costs is not None and learns_costs(centre_of(ranker)):
        Y = study.costs
    Y = erase_labels(take_rows(Y, train.rows), study.missing, np.random.default_rng(seed))
    if fold.held_out_labels is not None:
        targets = check_targets(Y)
        is_kept = np.broadcast_to(~fold.held_out_labels, (len(targets), targets.m))
        Y = targets.only(is_kept).public()
    X = take_rows(study.X, train.rows)
    groups = take_rows(study.groups, train.rows)
    fitted = fit_clone(ranker, X, Y, _training_weights(study, train), groups)
    return fitted, check_targets(Y).labels


def _predict(fitted: Any, labels: Labels, study: Study, fold: Fold) -> _Prediction:
    """Predict the test rows once. All measures are then computed from the stored values."""
    rows = fold.test.rows
    ranker, X = unwrap(fitted, take_rows(study.X, rows))
    relations = relations_of(ranker, X, labels)
    whole_truth = selected(check_targets(take_rows(study.Y, rows)), take_rows(study.offered, rows))
    truth = selected(whole_truth, focus=fold.held_out_labels)
    # A Pipeline may make attributes of its own, which `study.offered` knows nothing of.
    whole_truth = check_targets(among_offered(ranker, X, whole_truth), relations.labels)
    truth = selected(check_targets(truth, relations.labels), whole_truth.offered)
    stored = Stored(relations._dense(getattr(ranker, "n_jobs", None)), relations.labels)
    # Some rankers rank by more than their relation, as by expected costs.
    ranks = relations._own_rankings()
    if ranks is None:
        ranks = ranks_from(stored)
    return _Prediction(ranker, X, stored, Ranks(ranks, stored.labels).public(), truth, whole_truth)


def _measures(prediction: _Prediction, threshold: float, ties: str, test: Voters) -> dict[str, Any]:
    """The measures that need no costs, in the order of the columns of `Evaluation.folds`."""
    ranker, X, relations, ranks, truth, whole_truth = prediction
    weights = _metric_weights(test)
    options: dict[str, Any] = {"ties": ties, "sample_weight": weights}
    orders = thresholding.threshold(relations, threshold, keep_values=False)
    # An order was repaired if the values above the threshold had a cycle or were not transitive.
    is_repaired = (orders.matrix != (relations.values > threshold)).any(axis=(1, 2))

    measures: dict[str, Any] = {}
    if Ties.of(ties).are_outcomes:
        measures["tau_x"] = metrics.get_scorer("tau_x")(ranker, X, truth, sample_weight=weights)
    measures["tau"] = metrics.kendall_tau_score(truth, ranks, sample_weight=weights)
    measures["area"] = metrics.tradeoff_area(truth, relations, **options)
    measures["brier"] = metrics.brier_score(truth, relations, **options)
    measures["calibration_error"] = metrics.calibration_error(truth, relations, **options)
    measures["gamma"] = metrics.gamma_score(truth, orders, **options)
    measures["completeness"] = share_asserted(truth, orders.matrix, weights)
    measures["repaired"] = np.average(is_repaired, axis=0, weights=test.counts)
    measures["top_1"] = metrics.top_k_accuracy_score(whole_truth, ranks, sample_weight=weights)
    return measures


def _regrets(prediction: _Prediction, study: Study, fold: Fold) -> Regrets:
    """What the ranker's first labels cost, beside the training rows' best single label."""
    train, test, held_out_labels = fold
    costs = check_costs(study.costs).aligned(prediction.relations.labels, "scores").values
    units = unit_codes(take_rows(study.groups, train.rows), len(train.rows))
    known_costs = costs[train.rows]
    if held_out_labels is not None:
        labels = check_costs(study.costs).labels
        positions = alignment(labels, prediction.relations.labels, "scores")
        if positions is not None:
            held_out_labels = held_out_labels[positions]
        known_costs = np.where(held_out_labels, np.nan, known_costs)
    single_label = weigh(known_costs, _training_weights(study, train), units).best_label
    first_labels = np.argmin(np.asarray(prediction.ranks), axis=1)
    return regrets_of(costs[test.rows], test.counts, first_labels, single_label)


def _curve(prediction: _Prediction, ties: str, test: Voters) -> pd.DataFrame:
    """Gamma over all asserted pairs, and completeness, at each of the shared thresholds."""
    return metrics.tradeoff_curve(
        prediction.truth,
        prediction.relations,
        _THRESHOLDS,
        "pairs",
        ties=ties,
        sample_weight=_metric_weights(test),
    )


def _reliability_sums(prediction: _Prediction, ties: str, test: Voters) -> pd.DataFrame:
    """The reliability curve with numbered bins, and with sums for means, so that folds add up."""
    bins = metrics.reliability_curve(
        prediction.truth, prediction.relations, ties=ties, sample_weight=_metric_weights(test)
    )
    bins["bin"] = confidence_bins(bins.confidence.to_numpy(), _BINS, ties)
    bins["confidence"] *= bins.pairs
    bins["accuracy"] *= bins.pairs
    return bins


def _examples(relations: Stored, labels: Labels) -> Array:
    """(rows, m, m) for the first test rows, with the labels in the order of Y."""
    # A frozen ranker may have its labels in another order.
    positions = alignment(relations.labels, labels, "The ranker")
    if positions is None:
        positions = np.arange(len(labels))
    return relations.values[:EXAMPLES][:, positions][:, :, positions]
