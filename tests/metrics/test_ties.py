"""The metrics, with equal ranks read as equal labels."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankabstain as ra
from rankabstain import metrics
from tests import oracles

rng = np.random.default_rng(0)
Y, RANKS = rng.choice([1, 2, 3, np.nan], (80, 4)), rng.integers(1, 4, (80, 4))
P, WEIGHTS = oracles.davidson(2 * rng.normal(size=(80, 4)), 1.5), rng.integers(3, size=80)


def known_pairs():
    """Each known pair's three chances, and which of them came true."""
    for k, (i, j) in ((k, pair) for k in range(80) for pair in combinations(range(4), 2)):
        if not np.isnan(gap := Y[k, i] - Y[k, j]):
            yield (
                [P[k, i, j], P[k, j, i], 1 - P[k, i, j] - P[k, j, i]],
                [gap < 0, gap > 0, gap == 0],
            )


CHANCES, HAPPENED = map(np.array, zip(*known_pairs(), strict=True))


def test_tau_x_is_emond_and_masons():
    truth, guess = oracles.tau_x_codes(Y), oracles.tau_x_codes(RANKS)
    assert_allclose(metrics.tau_x_score(Y, RANKS), (truth * guess).sum() / abs(truth).sum())
    assert metrics.tau_x_score(Y, Y) == metrics.tau_x_score([[1, 1]], [[7, 7]]) == 1
    assert np.isnan(metrics.tau_x_score([[1, None]], [[1, 2]]))


def test_tau_x_is_scikit_lrs():
    theirs = pytest.importorskip("sklr.metrics").tau_x_score
    truth, guess = (pd.DataFrame(r).rank(axis=1, method="dense") for r in (RANKS, RANKS[::-1]))
    assert_allclose(metrics.tau_x_score(truth, guess), theirs(truth.astype(int), guess.astype(int)))


def test_tau_x_is_tau_without_ties_and_goes_by_name():
    truth, guess = (pd.DataFrame(rng.random((20, 3)), columns=list("abc")) for _ in range(2))
    expected = metrics.kendall_tau_score(truth, guess)
    assert_allclose(metrics.tau_x_score(truth[["c", "a", "b"]], guess), expected)


@pytest.mark.parametrize("average", ["instances", "pairs"])
def test_an_asserted_tie_is_wrong(average):
    levels = [0.3, 0.5, 0.8]
    curve = metrics.tradeoff_curve(Y, P, levels, average, ties="equal")
    for q, on_curve in zip(levels, curve.gamma, strict=True):
        asserted = ra.threshold(P, q).matrix
        right = (asserted & (Y[:, :, None] < Y[:, None])).sum(axis=(1, 2))
        wrong = (asserted & (Y[:, :, None] >= Y[:, None])).sum(axis=(1, 2))
        net, scored = (right - wrong)[right + wrong > 0], (right + wrong)[right + wrong > 0]
        expected = net.sum() / scored.sum() if average == "pairs" else (net / scored).mean()
        assert_allclose(
            [metrics.gamma_score(Y, asserted, average, ties="equal"), on_curve], expected
        )


def test_the_area_takes_the_likeliest_assertions_first():
    i, j = np.triu_indices(4, 1)
    ahead, behind, gaps = (
        P[:, i, j].ravel(),
        P[:, j, i].ravel(),
        (RANKS[:, j] - RANKS[:, i]).ravel(),
    )
    right = (np.sign(gaps) == np.sign(ahead - behind))[np.argsort(-np.maximum(ahead, behind))]
    expected = np.mean([2 * right[: 48 * tenth].mean() - 1 for tenth in range(1, 11)])
    assert_allclose(metrics.tradeoff_area(RANKS, P, ties="equal"), expected)


def test_the_probability_scores_have_three_outcomes():
    brier = ((CHANCES - HAPPENED) ** 2).sum(axis=1).mean() / 2
    assert_allclose(metrics.brier_score(Y, P, ties="equal"), brier)
    assert_allclose(metrics.log_loss(Y, P, ties="equal"), -np.log(CHANCES[HAPPENED]).mean())
    table = pd.DataFrame({"p": CHANCES.max(axis=1), "hit": CHANCES.argmax(1) == HAPPENED.argmax(1)})
    bins = table.groupby(pd.cut(table.p, np.linspace(1 / 3, 1, 5)), observed=True)
    curve = metrics.reliability_curve(Y, P, 4, ties="equal")
    assert_allclose(curve, bins.mean().assign(pairs=bins.size()))
    gap = abs(curve.confidence - curve.accuracy) @ curve.pairs / len(table)
    assert_allclose(metrics.calibration_error(Y, P, 4, ties="equal"), gap)


@pytest.mark.parametrize("name", ["brier_score", "log_loss", "tradeoff_area", "calibration_error"])
def test_a_weight_is_a_repeat(name):
    score, rows = getattr(metrics, name), np.repeat(np.arange(80), WEIGHTS)
    expected = score(Y[rows], P[rows], ties="equal")
    assert_allclose(score(Y, P, sample_weight=WEIGHTS, ties="equal"), expected)
    assert_allclose(
        metrics.tau_x_score(Y, RANKS, sample_weight=WEIGHTS),
        metrics.tau_x_score(Y[rows], RANKS[rows]),
    )


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="must be at most 1, got 1.6"):
        metrics.brier_score([[1, 1]], [[[0, 0.8], [0.8, 0]]], ties="equal")
    with pytest.raises(ValueError, match="ties must be one of 'unknown', 'equal'"):
        metrics.gamma_score(Y, ra.threshold(P, 0.5), ties=True)
