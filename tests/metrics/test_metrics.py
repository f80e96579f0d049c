import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau
from sklearn import metrics as sk

import rankabstain as ra
from rankabstain import metrics
from tests import oracles

rng = np.random.default_rng(0)
Y = ra.rankings.erase_labels(rng.integers(0, 6, (40, 5)), 0.2, 0)
P = rng.random((40, 5, 5)).round(1)


@pytest.mark.parametrize("average", ["instances", "pairs"])
@pytest.mark.parametrize("truth", [Y, oracles.pairs_of(Y)])
def test_curve_follows_the_repaired_orders(truth, average):
    for q, completeness, gamma in metrics.tradeoff_curve(truth, P, average=average).to_numpy():
        orders = ra.threshold(P, q)
        assert completeness == pytest.approx(len(orders.to_frame()) / 400)
        assert completeness == pytest.approx(metrics.completeness_score(orders))
        assert_allclose(
            [gamma, metrics.gamma_score(truth, orders, average)],
            oracles.gamma(Y, orders, average),
            atol=1e-12,
        )


def test_empty_orders_are_left_out():
    orders = ra.threshold([[[0, 0.5], [0.5, 0]], [[0, 0.9], [0.1, 0]]], 0.8)
    assert metrics.completeness_score(orders[0]) == 0
    assert np.isnan(metrics.gamma_score([[1, 2]], orders[0]))
    assert metrics.gamma_score([[1, 2], [2, 1]], list(orders)) == -1


def test_tau_matches_scipy():
    a, b = rng.random((2, 30, 6))
    expected = np.mean([kendalltau(x, y).statistic for x, y in zip(a, b, strict=True)])
    assert metrics.kendall_tau_score(a, b) == pytest.approx(expected)


def test_probability_scores_match_scikit_learn():
    known = oracles.pairs_of(Y)
    seen, chance = known | known.swapaxes(1, 2), (1 + 0.9 * (P - P.swapaxes(1, 2))) / 2
    assert metrics.brier_score(Y, 0.9 * P) == pytest.approx(
        sk.brier_score_loss(known[seen], chance[seen])
    )
    assert metrics.log_loss(Y, 0.9 * P) == pytest.approx(sk.log_loss(known[seen], chance[seen]))


def test_area_shares_ties_pro_rata():
    i, j = np.triu_indices(5, 1)
    margins, truth = (P[:, i, j] - P[:, j, i]).round(6), np.nan_to_num(np.sign(Y[:, j] - Y[:, i]))
    gammas = []
    for room in np.arange(1, 11) * 40.0:
        taken = np.zeros(margins.shape)
        for size in np.unique(abs(margins))[::-1]:
            level = abs(margins) == size
            taken[level] = min(1, (room - taken.sum()) / level.sum())
        gammas.append((taken * truth * np.sign(margins)).sum() / (taken * abs(truth)).sum())
    assert metrics.tradeoff_area(Y, P) == pytest.approx(np.mean(gammas))


def test_the_truth_is_calibrated_and_a_sharpened_copy_is_not():
    _, ranks, truth = ra.datasets.make_rankings(20_000, random_state=0)
    assert metrics.calibration_error(ranks, truth) < 0.005
    assert (
        metrics.calibration_error(ranks, ra.PlackettLuce.from_log_worths(3 * truth.log_worths))
        > 0.08
    )
    assert metrics.tradeoff_curve(ranks, truth, [0.5, 0.7, 0.9]).gamma.is_monotonic_increasing
    assert metrics.brier_score(ranks, truth[0]) == pytest.approx(
        metrics.brier_score(ranks, truth[[0] * 20_000])
    )


def test_rejection_shares_ties():
    curve = metrics.accuracy_rejection_curve([1, 1, 1, 1], [0, 1, 0, 1], [0.5, 0.5, 0.9, 0.1])
    assert_allclose(curve.accuracy, [0.5, 2 / 3, 0.75, 1])


def test_decisions_align_by_name():
    scores = pd.DataFrame({"c": [9, 1], "b": [7, np.nan], "a": [2, 5]})
    ranks = ra.rankings.from_orders(["b>c>a", "b>c>a"])
    assert metrics.regret_score(scores, ranks) == 2
    assert metrics.regret_score(scores, ranks, 2) == (0 + 4) / 2
    assert metrics.regret_score(scores, ranks, 2, higher_is_better=False) == (5 + 0) / 2
    assert metrics.top_k_accuracy_score(ra.rankings.from_scores(scores), ranks, 2) == 0.5
    assert metrics.regret_score(scores, ra.threshold(np.zeros((2, 3, 3)), 0.5, "abc")) == 0


def test_mismatches_are_errors():
    with pytest.raises(ValueError, match="Y has 39, P has 40"):
        metrics.brier_score(Y[1:], P)
    with pytest.raises(ValueError, match="4 labels, but 5"):
        metrics.brier_score(Y[:, 1:], P)
    with pytest.raises(ValueError, match="boolean"):
        metrics.gamma_score(Y, P)


def test_numbers_as_names_do_not_reorder_plain_arrays():
    truth = pd.DataFrame([[1, 2, 3]] * 4, columns=[2, 0, 1])
    ranker = ra.ConsensusRanker().fit(np.zeros((4, 1)), truth)
    X = np.zeros((4, 1))
    assert metrics.kendall_tau_score(truth, ranker.predict(X)) == 1
    assert metrics.brier_score(truth, ranker.predict_pairwise(X)) == pytest.approx(0.01)
    assert metrics.gamma_score(truth.to_numpy(), ranker.predict_order(X)) == 1
    assert ranker.score(X, truth[[0, 1, 2]]) == ranker.score(X, truth.to_numpy()) == 1


@pytest.mark.parametrize(
    "metric",
    [
        metrics.tradeoff_area,
        metrics.brier_score,
        metrics.log_loss,
        metrics.calibration_error,
        lambda Y, P, **weight: metrics.gamma_score(Y, ra.threshold(P, 0.6), **weight),
        lambda Y, P, **weight: metrics.gamma_score(Y, ra.threshold(P, 0.6), "pairs", **weight),
        lambda Y, P, **weight: metrics.completeness_score(ra.threshold(P, 0.6), **weight),
        lambda Y, P, **weight: metrics.kendall_tau_score(Y, P[:, 0], **weight),
    ],
)
def test_a_weight_counts_as_repeats_of_the_row(metric):
    counts = np.arange(40) % 4
    rows = np.repeat(np.arange(40), counts)
    assert metric(Y, P, sample_weight=counts / 7) == pytest.approx(metric(Y[rows], P[rows]))


@pytest.mark.parametrize(
    "asserted",
    [
        ra.rankings.from_preferences([[("a", "b")]]),
        ra.PartialOrders(ra.rankings.from_preferences([[("a", "b")]])),
        ra.PartialOrders([ra.PartialOrder([[0, 1], [0, 0]], "ab")]),
        pd.DataFrame([[False, False], [False, True]], index=["b", "a"], columns=["a", "b"]),
    ],
)
def test_orders_keep_their_names_in_every_form(asserted):
    assert ra.metrics.gamma_score(pd.DataFrame({"b": [2], "a": [1]}), asserted) == 1
    assert ra.metrics.gamma_score(pd.DataFrame({"b": [1], "a": [2]}), asserted) == -1


def test_a_weight_is_a_repeated_row_in_curves_and_choices():
    _, Y, truth = ra.datasets.make_rankings(30, random_state=0)
    Y, P, weights = np.asarray(Y), truth.pairwise(), np.arange(30) % 4
    rows, ranks = np.repeat(np.arange(30), weights), truth.mode()
    for metric, predicted in [
        (lambda *given, **more: ra.metrics.tradeoff_curve(*given, [0.5, 0.8], **more), P),
        (ra.metrics.top_k_accuracy_score, ranks),
        (ra.metrics.regret_score, ranks),
    ]:
        weighted = metric(Y, predicted, sample_weight=weights)
        np.testing.assert_allclose(weighted, metric(Y[rows], predicted[rows]))
