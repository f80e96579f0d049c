import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import rankabstain as ra
from rankabstain._estimators.routing import seeded
from tests import oracles


def footrule(a, b):
    return abs(a - b).sum()


def ends_meet(a, b):
    """Turning a ranking round by one place is cheap, which makes the marginals cyclic."""
    shifts = set((np.subtract(a, b) % len(a)).tolist())
    return 10 if len(shifts) > 1 else 0.001 * (shifts != {0})


@pytest.mark.slow
@pytest.mark.parametrize("distance", [*oracles.ENUMERATED, ends_meet])
@pytest.mark.parametrize("center", [(2, 1), (3, 1, 5, 2, 4), (3, 1, 3, 1)])
def test_matches_enumeration(distance, center):
    m, thetas = len(center), [0, 0.3, 2, 5000]
    batch, Y = ra.Mallows(center, thetas, distance), oracles.all_rankings(len(center))
    for k, theta in enumerate(thetas):
        logs = oracles.mallows_log_probs(center, theta, distance)
        assert_allclose(batch.pairwise()[k], oracles.marginals(logs, m), atol=1e-9)
        assert_allclose(batch.position_probabilities()[k], oracles.positions(logs, m), atol=1e-9)
        assert_allclose(batch[k].log_prob(Y), logs, atol=1e-9)
        partial = np.where(np.arange(m) == 2, np.nan, np.minimum(Y[-1], 4))
        expected = np.logaddexp.reduce(logs[oracles.agreeing(oracles.pairs_of(partial))])
        assert batch[k].log_prob(partial) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", oracles.ENUMERATED)
def test_samples_follow_the_model(name):
    counts = np.unique(
        ra.Mallows([2, 4, 1, 3], 0.7, name).sample(20_000, 0), axis=0, return_counts=True
    )[1]
    expected = np.exp(oracles.mallows_log_probs((2, 4, 1, 3), 0.7, name)) * 20_000
    assert chisquare(counts, expected).pvalue > 0.001


@pytest.mark.slow
def test_a_users_footrule_is_the_built_in_one():
    own, ours = (ra.Mallows([3, 1, 6, 2, 5, 4], [0.1, 0.5, 3], d) for d in (footrule, "footrule"))
    assert_allclose(own.pairwise(), ours.pairwise(), atol=1e-9)
    Y = ours[1].sample(200, 0)
    own, ours = (ra.Mallows.fit(Y, distance=d) for d in (footrule, "footrule"))
    assert_allclose(own.pairwise(), ours.pairwise(), atol=1e-6)
    assert ra.Mallows(range(30), 1, ra.distances.kendall).pairwise().shape == (30, 30)


def test_orders_are_repaired():
    model = ra.Mallows(range(4), 1, ends_meet)
    P = model.pairwise()
    assert not oracles.is_partial_order(P > 0.5)
    assert_array_equal(ra.threshold(model, 0.5).matrix, oracles.repaired(P, 0.5)[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", oracles.ENUMERATED)
def test_the_fit_maximises_the_likelihood(name):
    Y = ra.Mallows([2, 5, 1, 3, 4], 0.8, name).sample(60, 0)
    model = ra.Mallows.fit(Y, distance=name, prior=0)
    best = model.log_prob(Y).sum()
    for center in oracles.all_rankings(5):
        for factor in (0.99, 1, 1.01):
            assert ra.Mallows(center, factor * model.theta, name).log_prob(Y).sum() <= best + 1e-9


@pytest.mark.parametrize("name", oracles.ENUMERATED)
def test_the_search_finds_the_centre_of_more_labels(name):
    center = np.random.default_rng(0).permutation(8) + 1
    Y = ra.Mallows(center, 1.5, name).sample(500, 0).astype(float)
    Y[:50, 0] = np.nan
    model = ra.Mallows.fit(Y, distance=name)
    assert_array_equal(model.center, center)
    assert model.theta == pytest.approx(1.5, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("distance", ["cayley", "ulam", footrule])
@pytest.mark.parametrize("kind", [ra.KNeighborsRanker, ra.LinearRanker, ra.ForestRanker])
def test_rankers_take_them(kind, distance):
    X, Y, _ = ra.datasets.make_rankings(100, n_labels=4, random_state=0)
    ranker = seeded(kind(model="mallows", distance=distance), 0).fit(X[:70], Y[:70])
    assert ranker.score(X[70:], Y[70:]) > 0.2
    assert oracles.is_partial_order(ranker.predict_order(X, 0.5).matrix)


def test_a_function_whose_setting_changes_is_tabulated_again():
    scale = [1]

    def scaled(a, b):
        return scale[0] * footrule(a, b)

    expected = ra.Mallows(range(4), 1, scaled).pairwise()
    scale[0] = 1e-6
    assert_allclose(ra.Mallows(range(4), 1e6, scaled).pairwise(), expected)


@pytest.mark.parametrize(
    ("distance", "m", "message"),
    [
        ("ulam", 11, "at most 10 labels"),
        (footrule, 10, r"\(footrule\) takes at most 9 labels"),
        (lambda a, b: -footrule(a, b), 3, "finite number >= 0"),
        (lambda a, b: None, 3, "gives None"),
        (lambda a, b: abs(a[0] - b[0]), 3, "0 for equal rankings and for no others"),
        (lambda a, b: (np.maximum(a - b, 0) ** 2).sum(), 3, "must be symmetric"),
        (lambda a, b: footrule(a.argsort(), b.argsort()), 4, "whichever column a label has"),
    ],
)
def test_what_cannot_be_a_distance_is_refused(distance, m, message):
    with pytest.raises(ValueError, match=message):
        ra.Mallows(range(m), 1, distance)
