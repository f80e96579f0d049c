import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import chisquare

import rankabstain as ra
from rankabstain._data.target_checks import check_targets
from rankabstain.distributions import _get_family
from rankabstain.distributions._family import Mixed
from tests import oracles

SHARES = [0.5, 0.3, 0.2]
CENTERS = np.array([[1, 2, 3, 4, 5, 6], [6, 4, 5, 1, 3, 2], [3, 6, 1, 5, 2, 4]])
CAMPS = {
    "plackett_luce": ra.PlackettLuce.from_log_worths(-1.2 * CENTERS),
    "mallows": ra.Mallows(CENTERS, 1.2),
}
KINDS = {
    "complete": lambda Y: Y,
    "top-3": lambda Y: np.minimum(Y, 4),
    "incomplete": lambda Y: ra.rankings.erase_labels(Y, 0.25, random_state=0),
}


def test_matches_enumeration():
    worths = np.array([[9, 3, 1, 2], [1, 2, 8, 5]])
    mixture, rankings = ra.Mixture([3, 1], ra.PlackettLuce(worths)), oracles.all_rankings(4)
    joint = np.transpose([oracles.plackett_luce_log_probs(v) for v in worths]) + np.log(
        [0.75, 0.25]
    )
    logs = logsumexp(joint, axis=1)
    assert_allclose(mixture.log_prob(rankings), logs)
    assert_allclose(mixture.responsibilities(rankings), np.exp(joint - logs[:, None]))
    assert_allclose(mixture.pairwise(), oracles.marginals(logs, 4))
    assert_allclose(mixture.position_probabilities(), oracles.positions(logs, 4))
    assert_array_equal(mixture.mode(), rankings[logs.argmax()])
    counts = np.unique(mixture.sample(20_000, 0), axis=0, return_counts=True)[1]
    assert chisquare(counts, 20_000 * np.exp(logs)).pvalue > 0.001


def test_a_batch_has_a_row_of_weights_for_each_model():
    batch = ra.Mixture(np.eye(3), list(CAMPS["mallows"]))
    assert_allclose(batch.pairwise(), CAMPS["mallows"].pairwise())
    assert_array_equal(batch.mode(), CENTERS)
    assert_array_equal(batch.responsibilities(CENTERS[::-1]), np.eye(3))
    assert batch[1].weights.tolist() == [0, 1, 0] and batch.sample(2).shape == (2, 3, 6)


def test_the_mode_of_many_labels_may_be_no_components_mode():
    u = np.tile(-3.0 * np.arange(9), (2, 1))
    u[0, :2], u[1, 4:6] = [-0.1, 0], [-12.1, -12]
    u[0, 4:6], u[1, :2] = [-12, -12.5], [0, -0.5]
    mixture = ra.Mixture([1, 1], ra.PlackettLuce.from_log_worths(u))
    assert mixture.mode().tolist() == list(range(1, 10))


def test_a_cycle_is_repaired():
    mixture = ra.Mixture([0.4, 0.35, 0.25], ra.Mallows([[1, 2, 3], [3, 1, 2], [2, 3, 1]], np.inf))
    assert not oracles.is_partial_order(mixture.pairwise() > 0.5)
    order = ra.threshold(mixture, 0.5)
    assert order.pairs() == [(0, 1), (0, 2), (1, 2)] and order.threshold == pytest.approx(0.6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", CAMPS)
def test_three_camps_are_found(model, kind):
    Y = KINDS[kind](ra.Mixture(SHARES, CAMPS[model]).sample(3000, 0))
    mixture = ra.Mixture.fit(Y, model=model, random_state=0)
    assert_allclose(mixture.weights, SHARES, atol=0.03)
    assert_array_equal(mixture.components.mode(), CENTERS)
    assert mixture.bic.idxmin() == 3


@pytest.mark.parametrize("n", [30, 1000])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", CAMPS)
def test_one_camp_is_the_plain_fit(model, kind, n):
    Y = KINDS[kind](CAMPS[model][1].sample(n, 1))
    mixture = ra.Mixture.fit(Y, model=model, random_state=0)
    assert len(mixture.weights) == 1
    assert_allclose(mixture.pairwise(), type(CAMPS[model]).fit(Y).pairwise(), atol=2e-3)


@pytest.mark.parametrize("distance", ["kendall", "footrule", "spearman", "hamming", None])
def test_the_e_step_has_the_exact_likelihood(distance):
    rng = np.random.default_rng(0)
    Y = np.vstack([kind(rng.random((8, 6)).argsort() + 1) for kind in KINDS.values()])
    components = ra.Mallows(CENTERS, [0.3, 1, 4], distance) if distance else CAMPS["plackett_luce"]
    Y = np.vstack([Y, Y // 2]) if distance else Y
    family = _get_family("mallows" if distance else "plackett_luce", distance or "kendall")
    weights = rng.random(len(Y))
    value = family.mixer(check_targets(Y), weights).step(Mixed(np.array(SHARES), components))[0]
    assert value == pytest.approx(weights @ ra.Mixture(SHARES, components).log_prob(Y))


def test_ties_and_preferences_are_read_as_in_the_plain_fit():
    Y = CAMPS["plackett_luce"][0].sample(200, 0) // 2
    pairs = oracles.pairs_of(Y) & (np.random.default_rng(0).random((200, 6, 6)) < 0.4)
    for data in (Y, pairs):
        found = ra.Mixture.fit(data, n_components=1).components.log_worths[0]
        assert_allclose(found, ra.PlackettLuce.fit(data).log_worths, atol=0.01)


def test_long_rankings_do_not_underflow():
    u = np.linspace(0, 8, 250) * np.c_[[1, -1]]
    Y = ra.Mixture([2, 1], ra.PlackettLuce.from_log_worths(u)).sample(90, 0)
    mixture = ra.Mixture.fit(Y, n_components=2, random_state=0)
    assert mixture.weights[0] == pytest.approx((Y[:, 0] > Y[:, -1]).mean())


@pytest.mark.parametrize("model", CAMPS)
def test_counts_are_rows_written_out(model):
    Y = ra.Mixture(SHARES, CAMPS[model]).sample(300, 0)
    distinct, counts = np.unique(Y, axis=0, return_counts=True)
    a, b = (
        ra.Mixture.fit(*data, 3, model, 0) for data in [(Y, None), (distinct[::-1], counts[::-1])]
    )
    assert_array_equal(a.pairwise(), b.pairwise())


@pytest.mark.parametrize("distance", ["spearman_rho", "ulam"])
def test_other_distances_take_complete_rankings(distance):
    Y = ra.Mixture(SHARES, ra.Mallows(CENTERS, 2.5, distance)).sample(400, 0)
    options = {"model": "mallows", "distance": distance, "random_state": 0}
    assert_array_equal(ra.Mixture.fit(Y, None, 3, **options).components.mode(), CENTERS)
    with pytest.raises(ValueError, match="only with the distances kendall"):
        ra.Mixture.fit(np.minimum(Y, 3), **options)


def test_a_search_that_ends_at_its_limit_says_so():
    Y = ra.Mixture(SHARES, CAMPS["plackett_luce"]).sample(500, 0)
    with pytest.warns(UserWarning, match="greatest that was tried, 2"):
        ra.Mixture.fit(Y, max_components=2, random_state=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ra.Mixture.fit([[1, 2]] * 5, n_components=2), "only 1 distinct"),
        (lambda: ra.Mixture.fit([[1, 2]], n_components="many"), "integer or 'auto'"),
        (lambda: ra.Mixture.fit([[1, 1]]), "no row that compares"),
        (lambda: ra.Mixture([1, 1], CAMPS["mallows"]), r"shape \(3,\)"),
        (lambda: ra.Mixture([0, 0, 0], CAMPS["mallows"]), "not all be 0"),
        (lambda: ra.Mixture([1, 1], [camps[0] for camps in CAMPS.values()]), "same family"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
