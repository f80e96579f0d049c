import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment, minimize_scalar

import rankabstain as ra
from rankabstain._relations.kemeny import kemeny
from tests import oracles

every_distance = pytest.mark.parametrize("name", oracles.DISTANCES)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kendall", "spearman", "footrule", "hamming"])
def test_the_mode_is_optimal_and_only_what_all_optima_share_is_asserted(name):
    rng, missed, kept = np.random.default_rng(0), 0, 0
    for trial in range(60):
        Y = np.array([rng.permutation(6) + 1 for _ in range(rng.integers(3, 9))])
        weights = rng.random(len(Y)) if trial % 2 else np.ones(len(Y))
        totals = weights @ [oracles.distances_to(tuple(y), name) for y in Y.tolist()]
        fit = ra.Mallows.fit(Y, weights, name)
        assert_allclose(totals[oracles.agreeing(oracles.pairs_of(fit.mode()))], totals.min())
        agreed = oracles.pairs_of(oracles.all_rankings(6)[totals < totals.min() + 1e-9]).all(axis=0)
        asserted = ra.threshold(fit, 0.5).matrix
        assert_array_equal(asserted, fit.pairwise() > 0.5)
        assert oracles.is_partial_order(asserted)
        assert not (asserted & ~agreed).any()
        missed, kept = missed + (agreed & ~asserted).sum(), kept + agreed.sum()
    assert missed <= 0.05 * kept


def test_rho_center_is_a_local_optimum_and_mostly_the_best():
    rng, best = np.random.default_rng(0), 0
    for _ in range(30):
        Y = np.array([rng.permutation(5) + 1 for _ in range(5)]).tolist()
        totals = sum(oracles.distances_to(tuple(y), "spearman_rho") for y in Y)
        mode = tuple(ra.Mallows.fit(Y, distance="spearman_rho", prior=0).mode().tolist())
        moved = oracles.distances_to(mode, "hamming")
        assert totals[moved == 0] <= totals[moved == 2].min() + 1e-9
        best += totals[moved == 0][0] <= totals.min() + 1e-9
    assert best >= 27


@pytest.mark.slow
def test_kemeny_is_exact_at_16_labels():
    rng, sets = np.random.default_rng(3), np.arange(1 << 16)
    members = (sets[:, None] >> np.arange(16) & 1).astype(bool)
    for _ in range(6):
        Y = np.array([rng.permutation(16) for _ in range(7)])
        late = ~members @ oracles.pairs_of(Y).sum(axis=0)
        cost = np.where(sets == 0, 0, np.inf)
        for size in range(16):
            for j in range(16):
                grow = sets[(members.sum(axis=1) == size) & ~members[:, j]]
                cost[grow | 1 << j] = np.minimum(cost[grow | 1 << j], cost[grow] + late[grow, j])
        assert ra.distances.kendall(Y, ra.Mallows.fit(Y).mode()).sum() == cost[-1]


def test_assignment_matches_scipy():
    Y = np.argsort(np.random.default_rng(0).random((15, 40)), axis=1)
    costs = abs(Y[:, :, None] - np.arange(40)).sum(axis=0)
    found = ra.distances.footrule(Y, ra.Mallows.fit(Y, distance="footrule").mode()).sum()
    assert found == costs[linear_sum_assignment(costs)].sum()


def test_kemeny_is_not_borda():
    Y = [[1, 2, 3]] * 3 + [[3, 1, 2]] * 2
    assert ra.Mallows.fit(Y).center.tolist() == [1, 2, 3]
    assert ra.Mallows.fit(Y, distance="spearman").center.tolist() == [2, 1, 3]


@every_distance
def test_theta_maximises_the_likelihood(name):
    Y = ra.Mallows([2, 1, 4, 3, 5], 0.6, name).sample(200, random_state=0)
    fit = ra.Mallows.fit(Y, distance=name, prior=0)
    best = minimize_scalar(
        lambda theta: -ra.Mallows(fit.center, theta, name).log_prob(Y).sum(),
        bounds=(0, 3),
        options={"xatol": 1e-9},
    )
    assert fit.theta == pytest.approx(best.x, abs=1e-6)
    assert ra.Mallows.fit([[1, 2, 3]] * 2, distance=name, prior=0).theta == np.inf


@every_distance
@pytest.mark.parametrize("missing", [0, 0.5])
def test_fit_recovers_the_parameters(name, missing):
    center, theta = [3, 1, 6, 2, 5, 4], {"spearman": 0.15, "hamming": 1.2}.get(name, 0.7)
    Y = ra.Mallows(center, theta, name).sample(6000, random_state=0)
    fit = ra.Mallows.fit(ra.rankings.erase_labels(Y, missing, 1), distance=name)
    assert fit.center.tolist() == center
    assert fit.theta == pytest.approx(theta, rel=0.06)


@every_distance
def test_opposite_rankings_give_no_opinion(name):
    fit = ra.Mallows.fit([[1, 2, 3, 4], [4, 3, 2, 1]], distance=name)
    assert ra.threshold(fit, 0.5).pairs() == []


@every_distance
@pytest.mark.parametrize("spoiled", [[1, 2, np.nan, 3, 4, 5], [1, 1, 2, 3, 4, 5]])
def test_one_incomplete_row_moves_every_fit_by_one_rows_worth(name, spoiled):
    # No Mallows model is true here, so a fit to the pairs and one to the distances differ.
    Y = ra.PlackettLuce([20, 9, 5, 3, 2, 1]).sample(1000, 0).astype(float)
    X = np.random.default_rng(0).normal(size=(1000, 1))

    def thetas():
        rankers = [
            ra.KNeighborsRanker(500, "mallows", name, "uniform"),
            ra.LinearRanker("mallows", name, alpha=1),
        ]
        local = [ranker.fit(X, Y).predict_distribution(X[:1]).theta[0] for ranker in rankers]
        return [ra.Mallows.fit(Y, distance=name).theta, *local]

    before = thetas()
    Y[0] = spoiled
    assert_allclose(thetas(), before, rtol=0.01)


@every_distance
@pytest.mark.parametrize("missing", [0.03, 0.15])
def test_whole_and_incomplete_rows_together_recover_the_model(name, missing):
    center, theta = [3, 1, 6, 2, 5, 4], {"spearman": 0.15, "hamming": 1.2}.get(name, 0.7)
    Y = ra.rankings.erase_labels(ra.Mallows(center, theta, name).sample(4000, 0), missing, 1)
    fit = ra.Mallows.fit(Y, distance=name)
    assert fit.center.tolist() == center
    assert fit.theta == pytest.approx(theta, rel=0.05)


@every_distance
def test_one_whole_row_does_not_overrule_many_incomplete_ones(name):
    Y = ra.rankings.from_orders(["a>b>c", "b>c>d"] * 50 + ["d>c>b>a"])
    assert ra.Mallows.fit(Y, distance=name).center.tolist() == [1, 2, 3, 4]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "theta"),
    [("spearman", 0.02), ("spearman", 0.3), ("kendall", 1.5), ("footrule", 0.8), ("hamming", 3)],
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_the_prior_does_not_outweigh_rankings_of_many_labels(name, theta, missing):
    Y = ra.rankings.erase_labels(ra.Mallows(range(20), theta, name).sample(100, 0), missing, 1)
    for n in (12, 30, 100):
        free = ra.Mallows.fit(Y[:n], distance=name, prior=0).theta
        assert 0.9 * free < ra.Mallows.fit(Y[:n], distance=name).theta < free


@pytest.mark.parametrize("missing", [0, 0.1])
def test_nor_does_the_linear_rankers_prior(missing):
    Y = ra.rankings.erase_labels(ra.Mallows(range(14), 0.5, "spearman").sample(30, 0), missing, 1)
    ranker = ra.LinearRanker("mallows", "spearman", alpha=1).fit(np.zeros((30, 1)), Y)
    free = ra.Mallows.fit(Y, distance="spearman", prior=0).theta
    assert ranker.predict_distribution([[0]]).theta[0] == pytest.approx(free, rel=0.1)


@every_distance
def test_the_prior_keeps_theta_finite_and_a_greater_one_lowers_it(name):
    thetas = [ra.Mallows.fit([range(9)] * 50, None, name, prior).theta for prior in (1, 30, 1e6)]
    assert np.inf > thetas[0] > thetas[1] > 0.01 > thetas[2]


@every_distance
@pytest.mark.parametrize("m", [6, 19])
def test_a_perfect_cycle_is_left_open_whatever_the_columns(name, m):
    if m > 6 and name.startswith("spearman"):
        m = 10
    rest = list(range(3, m))
    Y = ra.rankings.from_orders([[0, 1, 2, *rest], [1, 2, 0, *rest], [2, 0, 1, *rest]] * 10)
    for seed in range(4):
        shuffled = Y[np.random.default_rng(seed).permutation(m)]
        local = ra.KNeighborsRanker(30, "mallows", name).fit(np.zeros((30, 1)), shuffled)
        for model in (
            ra.Mallows.fit(shuffled, distance=name),
            local.predict_distribution([[0]])[0],
        ):
            open_pairs = ra.threshold(model, 0.5).incomparable()
            assert sorted(map(sorted, open_pairs)) == [[0, 1], [0, 2], [1, 2]]


def test_a_cycle_too_long_for_the_exact_search_is_left_open():
    Y = ra.rankings.from_orders([[k, (k + 1) % 20] for k in range(20)] * 5)
    assert ra.threshold(ra.Mallows.fit(Y), 0.5).pairs() == []


def test_a_label_that_fits_in_several_places_is_ordered_only_where_they_agree():
    Y = ra.rankings.from_orders(["a>b>c>d", "a>x"] * 9)
    assert str(ra.threshold(ra.Mallows.fit(Y), 0.5)) == "a > b > c > d, a > x"


def test_kemeny_finds_the_firm_pairs_of_sparse_tournaments():
    rng, everything = np.random.default_rng(0), oracles.pairs_of(oracles.all_rankings(6))
    wins = rng.integers(0, 3, (300, 6, 6)) * (rng.random((300, 6, 6)) < 0.6) * 0.1
    for own, firm in zip(wins, kemeny(wins).firm, strict=True):
        kept = (everything * own).sum(axis=(1, 2))
        agreed = everything[kept > kept.max() - 1e-9].all(axis=0)
        assert not (firm & ~agreed).any()
        assert firm[agreed & (own > own.T)].all()
