"""Fit one ranker to one fold, and measure it."""

import time
from typing import Any

import numpy as np
import pandas as pd

from rankabstain import metrics, thresholding
from rankabstain._data.cost_evidence import weigh
from rankabstain._data.costs import check_costs
from rankabstain._data.tables import take_rows
from rankabstain._data.targets import Ranks, check_targets
from rankabstain._data.validation import alignment
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.routing import fit_clone
from rankabstain._estimators.unwrap import centre_of, relations_of, unwrap
from rankabstain._features.call import Call
from rankabstain._relations.batches import Stored
from rankabstain._relations.best_ranking import ranks_from
from rankabstain._relations.scoring import confidence_bins
from rankabstain.evaluation._gap import judge
from rankabstain.evaluation._splits import Part
from rankabstain.rankers import ConsensusRanker, CostRanker
from rankabstain.rankings import erase_labels

_THRESHOLDS = np.r_[np.arange(0, 198) / 200, 1 - 10 ** -np.arange(2, 15.1, 0.2)]
EXAMPLES = 3


@Call(training=True, checked=True).running()
def run_fold(
    ranker: Any,
    data: tuple[Any, ...],
    training: Part,
    testing: Part,
    q: float,
    missing: float,
    seed: Any,
) -> dict[str, Any]:
    X, Y, weights, groups, costs, ties = data
    (train, test), weights = (training.rows, testing.rows), weights[training.rows] * training.voters
    counted: dict[str, Any] = (
        {} if (testing.voters == 1).all() else {"sample_weight": testing.voters}
    )
    if type(ranker) is ConsensusRanker:
        # It ignores X, which may be anything that another ranker's Pipeline takes, such as texts.
        X = np.zeros((len(Y), 1))
    started = time.perf_counter()
    learnt = costs if costs is not None and isinstance(centre_of(ranker), CostRanker) else Y
    known = erase_labels(take_rows(learnt, train), missing, np.random.default_rng(seed))
    fitted = fit_clone(ranker, take_rows(X, train), known, weights, take_rows(groups, train))
    final, queries = unwrap(fitted, take_rows(X, test))
    labels = check_targets(known).labels
    relations = relations_of(final, queries, labels)
    q, truth = getattr(final, "threshold_", q), check_targets(take_rows(Y, test), relations.labels)
    P = Stored(relations._dense(getattr(final, "n_jobs", None)), relations.labels)
    own = relations._own_rankings()
    ranks = Ranks(ranks_from(P) if own is None else own, P.labels).public()
    seconds = time.perf_counter() - started
    orders = thresholding.threshold(P, q, keep_values=False)
    measures = {
        "tau": metrics.kendall_tau_score(truth, ranks, **counted),
        "area": metrics.tradeoff_area(truth, P, ties=ties, **counted),
        "brier": metrics.brier_score(truth, P, ties=ties, **counted),
        "calibration_error": metrics.calibration_error(truth, P, ties=ties, **counted),
        "gamma": metrics.gamma_score(truth, orders, ties=ties, **counted),
        "completeness": metrics.completeness_score(orders, **counted),
        "repaired": np.average(
            (orders.matrix != (P.values > q)).any(axis=(1, 2)), 0, testing.voters
        ),
        "top_1": metrics.top_k_accuracy_score(truth, ranks, **counted),
    }
    if ties == "equal":
        measures = {
            "tau_x": metrics.get_scorer("tau_x")(final, queries, truth, **counted),
            **measures,
        }
    sums = None
    if costs is not None:
        table = check_costs(costs).aligned(P.labels, "scores").values
        units = unit_codes(take_rows(groups, train), len(train))
        single = weigh(table[train], weights, units).best_label
        sums = judge(table[test], testing.voters, np.argmin(np.asarray(ranks), axis=1), single)
        measures["regret"] = sums.pop("regret")
        measures["single_regret"] = sums.pop("single_regret")
    bins = metrics.reliability_curve(truth, P, ties=ties, **counted)
    bins["bin"] = confidence_bins(bins.confidence.to_numpy(), 10, ties)
    bins[["confidence", "accuracy"]] = bins[["confidence", "accuracy"]].mul(bins.pairs, axis=0)
    # A frozen ranker may have its labels in another order than Y.
    columns = alignment(P.labels, labels, "The ranker")
    columns = np.arange(truth.m) if columns is None else columns
    return {
        "scores": pd.DataFrame([{**measures, "seconds": seconds}]),
        "curve": metrics.tradeoff_curve(truth, P, _THRESHOLDS, "pairs", ties=ties, **counted),
        "bins": bins,
        "gaps": sums,
        "examples": P.values[:EXAMPLES][:, columns][:, :, columns],
        "threshold": q,
    }
