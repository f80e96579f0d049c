import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankabstain as ra
from tests import oracles

THETAS = [0, 1e-9, 1e-3, 0.02, 0.1, 0.5, 1, 2.7, 8, 30]


def assert_sums_are_one(table):
    assert table.min() >= 0
    assert_allclose([table.sum(axis=-1), table.sum(axis=-2)], 1, atol=1e-9, rtol=0)


def frequencies(model, size):
    ranks = model.sample(size, 0)
    return np.array([np.bincount(own - 1, minlength=len(ranks.T)) for own in ranks.T]) / size


@pytest.mark.parametrize("m", [2, 3, 5, 7])
def test_plackett_luce_matches_enumeration(m):
    u = np.random.default_rng(m).normal(size=(6, m)) * np.c_[[0, 0.01, 1, 3, 10, 100]]
    tables = ra.PlackettLuce.from_log_worths(u).position_probabilities()
    for own, table in zip(u, tables, strict=True):
        logs = oracles.plackett_luce_log_probs(np.exp(own))
        assert_allclose(table, oracles.positions(logs, m), atol=1e-12, rtol=0)


@pytest.mark.parametrize("spread", [0, 1, 1e6])
@pytest.mark.parametrize("m", [16, 60])
def test_plackett_luce_of_many_labels(m, spread):
    model = ra.PlackettLuce.from_log_worths(spread * np.random.default_rng(0).normal(size=m))
    table = model.position_probabilities()
    assert_sums_are_one(table)
    assert_allclose(table[:, 0], model.worths, atol=1e-12)
    assert_allclose(table @ np.arange(m), model.pairwise().sum(axis=0), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", oracles.DISTANCES)
@pytest.mark.parametrize("center", [(2, 1), (3, 6, 1, 5, 2, 4), (4, 1, 4, 1, 3)])
def test_mallows_matches_enumeration(name, center):
    tables = ra.Mallows(center, THETAS, name).position_probabilities()
    for theta, table in zip(THETAS, tables, strict=True):
        expected = oracles.positions(oracles.mallows_log_probs(center, theta, name), len(center))
        alone = ra.Mallows(center, theta, name).position_probabilities()
        assert_allclose([table, alone], [expected] * 2, atol=1e-9, rtol=0)
    assert_allclose(
        ra.Mallows([2, 1], np.inf, name).position_probabilities(), 1 - np.eye(2), atol=1e-9
    )


@pytest.mark.parametrize(
    ("name", "m", "theta"),
    [
        ("kendall", 60, 0.1),
        ("hamming", 60, 3),
        ("footrule", 40, 0.1),
        ("spearman", 16, 0.02),
        ("spearman_rho", 14, 1),
    ],
)
def test_mallows_of_many_labels_agrees_with_its_pairs(name, m, theta):
    model = ra.Mallows(range(m), theta, name)
    table = model.position_probabilities()
    assert_sums_are_one(table)
    assert_allclose(table @ np.arange(m), model.pairwise().sum(axis=0), atol=1e-8)


@pytest.mark.slow
def test_an_estimate_is_as_close_as_it_says():
    with warnings.catch_warnings(action="ignore"):
        batch = ra.Mallows(range(21), np.linspace(0, 0.1, 11), "spearman")
        tables = batch.position_probabilities()
    assert_sums_are_one(tables)
    assert_allclose(tables[4], batch[4].position_probabilities(), atol=0.01)
    assert_allclose(tables[4], frequencies(batch[4], 20_000), atol=0.02)
