import math
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import rankabstain as ra
from rankabstain import _catalog
from rankabstain.distributions.mallows import _distances
from rankabstain.distributions.mallows._distances.footrule import Footrule
from rankabstain.distributions.mallows._distances.spearman import Spearman
from tests import oracles

every_distance = pytest.mark.parametrize("name", oracles.DISTANCES)
THETAS = [0, 1e-12, 1e-7, 1e-3, 0.02, 0.1, 0.5, 1, 2.7, 8, 17, 30, 50]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kendall", [0.6225, 0.6977, 0.7644, 0.8211]),
        ("spearman", [0.7656, 0.9480, 0.9947, 0.9996]),
        ("spearman_rho", [0.5782, 0.6457, 0.7014, 0.7455]),
        ("footrule", [0.6838, 0.7892, 0.8618, 0.9104]),
        ("hamming", [0.5428, 0.5682, 0.5937, 0.6192]),
    ],
)
def test_known_marginals(name, expected):
    assert_allclose(ra.Mallows(range(5), 0.5, name).pairwise()[0, 1:], expected, atol=5e-5)


@pytest.mark.slow
@every_distance
@pytest.mark.parametrize("m", range(2, 8))
def test_matches_enumeration(name, m):
    center = np.random.default_rng(m).permutation(m) + 1
    table = ra.Mallows(center, THETAS, name).pairwise()
    for theta, from_table in zip(THETAS, table, strict=True):
        model, logs = (
            ra.Mallows(center, theta, name),
            oracles.mallows_log_probs(center, theta, name),
        )
        assert_allclose(model.log_prob(oracles.all_rankings(m)), logs, atol=1e-9, rtol=0)
        assert_allclose(model.pairwise(), oracles.marginals(logs, m), atol=1e-9, rtol=0)
        assert_allclose(from_table, model.pairwise(), atol=1e-9, rtol=0)


@every_distance
@pytest.mark.parametrize("center", [[2, 1, 3, 5, 4], [1, 2, 2, 4, 4], [3, 1, 3, 3, 2], [1] * 5])
def test_ties_and_missing_labels_are_summed_out(name, center):
    model, logs = ra.Mallows(center, 0.7, name), oracles.mallows_log_probs(center, 0.7, name)
    assert_allclose(model.pairwise(), oracles.marginals(logs, 5), atol=1e-9)
    Y = [[5, 3, 1, 2, 4], [1, np.nan, 2, np.nan, 3], [1, 2, 3, 3, 3], [2, 2, 1, np.nan, 3], [1] * 5]
    loose = ra.rankings.from_preferences([[(0, 1), (3, 2), (3, 1)]], range(5))
    for given, pairs in [(Y, oracles.pairs_of(Y)), (loose, loose)]:
        expected = [np.logaddexp.reduce(logs[oracles.agreeing(row)]) for row in pairs]
        assert_allclose(model.log_prob(given), expected, atol=1e-9)


@pytest.mark.parametrize(("name", "m"), [("spearman", 14), ("footrule", 30)])
def test_table_is_accurate(name, m):
    theta = np.geomspace(1e-4, 25, 23)
    batch = ra.Mallows(range(m), theta, name)
    assert_allclose(batch.pairwise(), [model.pairwise() for model in batch], atol=1e-8, rtol=0)


@every_distance
@pytest.mark.parametrize("center", [[2, 4, 1, 3], [1, 3, 3, 2]])
def test_samples_follow_the_distribution(name, center):
    sample = ra.Mallows(center, 0.3, name).sample(30_000, random_state=0)
    counts = [(sample == ranking).all(axis=1).sum() for ranking in oracles.all_rankings(4)]
    expected = 30_000 * np.exp(oracles.mallows_log_probs(center, 0.3, name))
    assert chisquare(counts, expected).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "m", "theta"),
    [
        ("kendall", 60, 0.1),
        ("hamming", 60, 3.5),
        ("footrule", 50, 0.08),
        ("spearman", 20, 0.02),
        ("spearman_rho", 14, 1.0),
    ],
)
def test_large_marginals_match_samples(name, m, theta):
    model = ra.Mallows(np.random.default_rng(0).permutation(m), theta, name)
    frequencies = oracles.pairs_of(model.sample(20_000, random_state=1)).mean(axis=0)
    assert_allclose(frequencies, model.pairwise(), atol=0.016)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Spearman, Footrule])
def test_estimate_is_near_the_exact_value(kind):
    exact, estimated = kind(12), kind(12)
    estimated.exact = False
    theta = np.geomspace(1e-3, 10, 30)
    assert_allclose(estimated.marginals(theta), exact.marginals(theta), atol=0.01)
    assert_allclose(estimated.log_normaliser(theta), exact.log_normaliser(theta), atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "theta"), [("spearman", 0.02), ("spearman_rho", 1.0)])
def test_estimate_warns_once_and_keeps_the_guarantee(name, theta):
    _distances._shared.cache_clear()
    with pytest.warns(UserWarning, match="estimate") as caught:
        model = ra.Mallows(range(24), theta, name)
        P = model.pairwise()
        sample = model.sample(10_000, random_state=0)
    assert len(caught) == 1
    assert_allclose(oracles.pairs_of(sample).mean(axis=0), P, atol=0.025)
    assert oracles.is_partial_order(np.array([q < P for q in np.unique(P[P >= 0.5])]))
    with pytest.raises(ValueError, match="exact"):
        model.log_prob(sample)


def test_too_many_labels_are_refused():
    with pytest.raises(ValueError, match="at most 200 labels"):
        ra.Mallows(range(201), 1, "spearman")


@pytest.mark.slow
@every_distance
@pytest.mark.parametrize("many", [False, True])
def test_extremes(name, many):
    # The other distances are estimated from 65 labels on, which is slow for more.
    m = 2 if not many else 200 if name in ("kendall", "hamming") else 65
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Mallows with distance")
        batch = ra.Mallows(range(m), [0, 1e-12, 800, np.inf], name)
        upper = batch.pairwise()[:, *np.triu_indices(m, 1)]
    assert_array_equal(upper[0], 0.5)
    assert_allclose(upper[1], 0.5, atol=1e-6)
    assert_allclose(upper[2], 1, atol=1e-9)
    assert_array_equal(upper[3], 1)
    assert_array_equal(batch.sample(2, 0)[:, 2:], np.tile(np.arange(1, m + 1), (2, 2, 1)))


@every_distance
def test_log_prob_at_infinite_theta(name):
    model = ra.Mallows([1, 2, 3], np.inf, name)
    found = model.log_prob([[1, 2, 3], [2, 1, 3], [1, np.nan, 2], [2, np.nan, 1]])
    assert_allclose(found, [0, -np.inf, 0, -np.inf], atol=1e-9)
    assert ra.Mallows([1, 1, 2], np.inf, name).log_prob([2, 1, 3]) == pytest.approx(-math.log(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], -1), "theta must be >= 0"),
        (([1, 2], [1, np.nan]), r"theta\[1\]"),
        (([1, np.nan], 1), "center"),
        (([[1, 2]] * 3, [1, 2]), "theta has shape"),
        (([1, 2], 1, "euclid"), "distance must be one of"),
    ],
)
def test_bad_parameters(arguments, message):
    with pytest.raises(ValueError, match=message):
        ra.Mallows(*arguments)


def test_the_catalog_lists_every_distance():
    assert (
        list(_distances.DISTANCES)
        == list(_catalog.DISTANCES)
        == [*oracles.DISTANCES, *oracles.ENUMERATED]
    )
