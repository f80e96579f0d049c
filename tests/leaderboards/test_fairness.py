"""Covariates, segments, two kinds of group and repeated looks."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import studentized_range
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups
from statsmodels.tools.numdiff import approx_hess

import rankabstain as ra
from rankabstain.leaderboards._critical import critical_value, errors_of_differences, for_all_looks
from rankabstain.rankings import from_matches, from_orders
from tests.leaderboards.test_evidence import any_false, pairings

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def games(u, n, rng, favour=0.0, draws=0.0):
    """`favour` may be a function of the two sides."""
    first, second = pairings(len(u), n, rng)
    if callable(favour):
        favour = favour(first, second)
    noisy = u[first] - u[second] + favour + rng.logistic(size=n)
    outcome = np.select([noisy > draws, noisy < -draws], [1, 0], 0.5)
    return from_matches(first, second, outcome, range(len(u)))


def design_of(Y, x):
    """Against label 0, and then the advantage and the covariates."""
    labels = np.eye(len(Y.labels))
    return np.column_stack([(labels[Y.first] - labels[Y.second])[:, 1:], np.ones(len(Y)), x])


def estimates(board):
    u = board.table.log_worth.sort_index().to_numpy()
    return np.r_[u[1:] - u[0], board.effects.estimate]


def test_effects_and_errors_are_those_of_a_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 2)) * [1000, 0.01]
    Y = games(rng.normal(size=5), 900, rng, 0.4 + x @ [0.0005, -30])
    model = sm.Logit(Y.outcome, design_of(Y, x))
    plain = model.fit(disp=0)
    robust = model.fit(disp=0, cov_type="HC0")
    board = ra.leaderboard(Y, prior=0, advantage=True, covariates=x)
    assert list(board.effects.index) == ["advantage", "x0", "x1"]
    assert_allclose(estimates(board), plain.params, rtol=1e-6)
    assert_allclose(board.effects.standard_error, np.maximum(plain.bse, robust.bse)[4:], rtol=1e-5)
    penalised = ra.leaderboard(Y, advantage=True, covariates=x)
    assert_allclose(estimates(penalised), plain.params, rtol=0.03, atol=0)


def test_draws_follow_davidsons_model_of_the_lead():
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    Y = games(rng.normal(size=3), 400, rng, 0.5 + x, draws=0.8)
    design = design_of(Y, x)

    def losses(theta):
        half = design @ theta[:-1] / 2
        logs = np.array([-half, np.full(400, theta[-1]), half])
        return logsumexp(logs, axis=0) - logs[(2 * Y.outcome).astype(int), np.arange(400)]

    best = minimize(lambda theta: losses(theta).sum(), np.zeros(5), tol=1e-9).x
    inverse = np.linalg.inv(approx_hess(best, lambda theta: losses(theta).sum()))
    slopes = np.transpose([losses(best + 1e-6 * e) - losses(best - 1e-6 * e) for e in np.eye(5)])
    slopes /= 2e-6
    for groups in (None, np.arange(400) % 20):
        board = ra.leaderboard(Y, None, groups, prior=0, advantage=True, covariates=x)
        assert_allclose([*estimates(board), np.log(board.tie)], best, atol=1e-4)
        sums = slopes
        if groups is not None:
            sums = pd.DataFrame(slopes).groupby(groups).sum().to_numpy() * np.sqrt(20 / 19)
        variances = np.maximum(inverse, inverse @ sums.T @ sums @ inverse).diagonal()
        assert_allclose(board.effects.standard_error, np.sqrt(variances[2:4]), rtol=1e-3)


def test_counts_are_repeats_and_sides_can_swap():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    Y = games(rng.normal(size=4), 200, rng, x, draws=0.5)
    counts = rng.integers(4, size=200)
    board = ra.leaderboard(Y, counts, covariates=x)
    rows = np.arange(200).repeat(counts)
    swapped = from_matches(Y.second, Y.first, 1 - Y.outcome)[rows]
    same = ra.leaderboard(swapped, covariates=-x[rows])
    assert_allclose(same.table, board.table, atol=2e-3)
    assert_allclose(same.effects, board.effects, atol=2e-3)


def test_a_wordy_label_wins_every_count_but_is_not_established():
    rng = np.random.default_rng(0)
    longer = np.tile([1.0, 0.9, 0.8, -0.2, 0.1], 400)
    Y = from_matches([0] * 2000, [1] * 2000, rng.random(2000) < expit(3 * longer))
    assert ra.leaderboard(Y).order.pairs() == [(0, 1)]
    assert ra.leaderboard(Y, covariates=longer).order.pairs() == []


def test_the_penalty_does_not_tell_a_division_from_its_style():
    rng = np.random.default_rng(0)
    u = np.r_[np.linspace(0, 3, 30), np.linspace(4, 7, 30)]
    first, second = pairings(60, 20_000, rng)
    longer = first // 30 - second // 30 + 1e-3 * rng.normal(size=20_000)
    won = rng.random(20_000) < expit(u[first] - u[second] - 4 * longer)
    board = ra.leaderboard(from_matches(first, second, won), covariates=longer)
    assert not board.order.matrix[:30, 30:].any()
    assert board.order.matrix[:30, :30].sum() > 200


SIDES = from_matches(list("aabbcc") * 5, list("bcacab") * 5, [1, 0, 1, 1, 0] * 6)
SIZES = np.array([1.0, 4, 9])
NOISE = np.sin(np.arange(30))


@pytest.mark.parametrize(
    "covariates",
    [
        pd.DataFrame({"rest": NOISE}),
        pd.Series(NOISE, name="rest", dtype="Float64"),
        {"rest": list(NOISE)},
    ],
)
def test_covariates_keep_their_names(covariates):
    effects = ra.leaderboard(SIDES, covariates=covariates).effects
    assert list(effects.index) == ["rest"]
    assert_allclose(effects, ra.leaderboard(SIDES, covariates=NOISE).effects)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"covariates": {"rest": NOISE, "size": SIZES[SIDES.first] - SIZES[SIDES.second]}},
            "'size' cannot be measured: the two labels of a match explain it",
        ),
        (
            {"covariates": {"size": SIZES[SIDES.first] - SIZES[SIDES.second]}, "prior": 1},
            "'size' cannot be measured",
        ),
        ({"covariates": {"a": NOISE, "b": -2 * NOISE}}, "'a'.*the labels and 'b' explain it"),
        ({"covariates": {"home": np.ones(30)}, "advantage": True}, "'advantage'.*and 'home'"),
        ({"covariates": {"bold": np.zeros(30)}}, "'bold'.*is 0 in every match"),
        ({"covariates": {"rest": np.r_[NOISE[1:], np.nan]}}, "'rest' is nan in row 29"),
        ({"covariates": {"pitch": ["wet"] * 30}}, "'pitch'.*'wet'"),
        ({"covariates": NOISE[1:]}, "must have 30 rows"),
        ({"covariates": {"advantage": NOISE}, "advantage": True}, "has that name already"),
        ({"advantage": np.ones(30)}, "True or False"),
        ({"groups": np.ones((30, 3))}, r"\(30, 2\) for two kinds"),
        ({"by": [1, 2]}, r"by must have shape \(30,\)"),
    ],
)
def test_bad_input_is_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        ra.leaderboard(SIDES, **given)


def test_an_advantage_needs_sides():
    winners_first = from_matches(list("abca"), list("bcac"), [1, 1, 1, 0.5])
    with pytest.raises(ValueError, match="does not say which side came first"):
        ra.leaderboard(winners_first, advantage=True)
    with pytest.raises(ValueError, match="these are rankings"):
        ra.leaderboard(from_orders(["a > b", "b > a"]), advantage=True)
    always_at_home = from_matches(list("aabb"), list("cccc"), [1, 0, 1, 0])
    with pytest.raises(ValueError, match="'advantage'.*labels of a match explain it"):
        ra.leaderboard(always_at_home, advantage=True)


def test_a_list_of_winners_takes_a_covariate_that_has_both_signs():
    sign = 2 * SIDES.outcome - 1
    winners, losers = np.where(sign > 0, [SIDES.first, SIDES.second], [SIDES.second, SIDES.first])
    board = ra.leaderboard(from_matches(winners, losers, np.ones(30)), covariates=sign * NOISE)
    assert_allclose(board.effects, ra.leaderboard(SIDES, covariates=NOISE).effects)


def test_suspicious_covariates_get_a_warning():
    with pytest.warns(UserWarning, match="'margin' tells the winner"):
        board = ra.leaderboard(SIDES, covariates={"margin": SIDES.outcome - 0.5})
    assert np.isfinite(board.effects).all(axis=None) and not board.order.pairs()
    with pytest.warns(UserWarning, match="'x0' is -9999 in row 0"):
        ra.leaderboard(SIDES, covariates=np.r_[-9999, NOISE[1:]])


def test_a_match_without_a_result_needs_no_covariate():
    Y = from_matches([*SIDES.first, 0], [*SIDES.second, 1], [*SIDES.outcome, np.nan])
    board = ra.leaderboard(Y, covariates=[*NOISE, None])
    assert_allclose(board.effects, ra.leaderboard(SIDES, covariates=NOISE).effects)


def test_two_kinds_of_group_give_the_two_way_sandwich():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=(4000, 2))
    shifts = rng.normal(size=(2, 30, 3))

    def favour(first, second):
        return sum(s[g, first] - s[g, second] for s, g in zip(shifts, groups.T, strict=True))

    Y = games(np.zeros(3), 4000, rng, favour)
    board = ra.leaderboard(Y, groups=groups, prior=0)
    fit = sm.Logit(Y.outcome, design_of(Y, np.empty((4000, 0)))[:, :2]).fit(disp=0)
    expected = cov_cluster_2groups(fit, groups, use_correction=False)[0] * 30 / 29
    against_first = np.eye(3)[1:] - np.eye(3)[0]
    found = against_first @ board.robust_covariance.to_numpy() @ against_first.T
    assert_allclose(found, expected, rtol=1e-5)
    for column in groups.T:
        alone = ra.leaderboard(Y, groups=column, prior=0).table.standard_error
        assert (board.table.standard_error > alone).all()


def test_a_kind_of_group_within_another_changes_nothing():
    rng = np.random.default_rng(0)
    Y = games(np.arange(5) / 3, 2000, rng)
    prompts = np.arange(2000) % 100
    both = ra.leaderboard(Y, groups=pd.DataFrame({"prompt": prompts, "topic": prompts % 20}))
    topics = ra.leaderboard(Y, groups=prompts % 20)
    assert_allclose(both.robust_covariance, topics.robust_covariance, atol=1e-12)
    with pytest.warns(UserWarning, match="only 4 groups of one kind"):
        ra.leaderboard(Y, groups=np.column_stack([prompts, np.arange(2000) // 500]))


def test_a_segment_is_its_rows_board_at_a_share_of_the_risk():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    Y = games(np.arange(8) / 5, 3000, rng, x, draws=0.4)
    groups = rng.integers(50, size=3000)
    years = rng.integers(2021, 2024, size=3000)
    board = ra.leaderboard(Y, None, groups, covariates=x, by=years)
    assert list(board.segments) == [2021, 2022, 2023]
    assert board.order == ra.leaderboard(Y, None, groups, 1 - 0.05 / 4, covariates=x).order
    for year, segment in board.segments.items():
        rows = years == year
        alone = ra.leaderboard(Y[rows], None, groups[rows], 1 - 0.05 / 4, covariates=x[rows])
        assert segment.order == alone.order and segment.confidence == 0.95
        assert_allclose(segment.effects, alone.effects, atol=1e-3)


def test_segments_have_their_own_labels_and_reversals():
    orders = ["a > b > c", "b > a", "a > b", "d > a", "d > a", "b"]
    by = ["code", "prose", "maths", "maths", None, "empty"]
    board = ra.leaderboard(from_orders(orders), [500, 90, 90, 90, 90, 90], by=by)
    labels = {name: "".join(segment.table.index) for name, segment in board.segments.items()}
    assert labels == {"code": "abc", "maths": "dab", "prose": "ba", "(missing)": "da"}
    row = {"better": "a", "worse": "b", "overall": True}
    row |= {"holds_in": ["code", "maths"], "reversed_in": ["prose"]}
    assert board.reversals.to_dict("records") == [row]


def test_segments_of_matches_and_of_preferences_drop_the_absent_labels():
    pairs = np.zeros((2, 5, 5), bool)
    pairs[0, [1, 3], [2, 4]] = True
    pairs[1, 4, 0] = True
    with pytest.warns(UserWarning, match="No chain of comparisons"):
        segments = ra.leaderboard(pairs, [60, 60], by=["x", "y"]).segments
    assert [board.order.pairs() for board in segments.values()] == [[(1, 2), (3, 4)], [(4, 0)]]
    Y = from_matches(["d", "a"], ["b", "d"], [1, 0])
    segments = ra.leaderboard(Y, [60, 60], by=["x", "y"]).segments
    assert [str(board.order) for board in segments.values()] == ["d > b", "d > a"]


def test_without_options_the_new_tables_are_empty():
    board = ra.leaderboard(SIDES)
    assert board.segments == {} and board.effects.empty and board.reversals.empty
    assert list(board.effects) == ["estimate", "standard_error"]


def test_a_segment_that_cannot_measure_an_effect_asserts_nothing_that_depends_on_it():
    Y = from_matches(list("aabb" + "aa" + "aa"), list("bbaa" + "bb" + "bb"), [1, 0] * 4)
    counts = [700, 300, 700, 300, 700, 300, 900, 100]
    by = ["league"] * 4 + ["at a"] * 2 + ["neutral"] * 2
    with pytest.warns(UserWarning, match="segment 'at a': The effect of 'home' cannot"):
        segments = ra.leaderboard(Y, counts, covariates={"home": [1] * 6 + [0] * 2}, by=by).segments
    assert segments["at a"].order.pairs() == []
    assert segments["neutral"].order.pairs() == [("a", "b")]
    assert segments["neutral"].effects.isna().all(axis=None)
    assert segments["league"].effects.estimate["home"] == pytest.approx(np.log(7 / 3), abs=0.01)


def test_segments_that_are_numbers_in_text_sort_by_value():
    assert list(ra.leaderboard(SIDES, by=["10", "9"] * 15).segments) == ["9", "10"]


def test_the_boundary_holds_for_a_random_walk_at_all_times():
    steps = np.arange(1, 2001)
    walks = np.random.default_rng(0).normal(size=(2000, 2000)).cumsum(axis=1)
    crossed = (abs(walks) / np.sqrt(steps) > for_all_looks(steps / 10, 0.1)).any(axis=1)
    assert 0.05 < crossed.mean() < 0.11


def test_a_sequential_board_asserts_a_little_less():
    rng = np.random.default_rng(0)
    u = 2 * rng.normal(size=20)
    Y = games(u, 3000, rng)
    for groups in (None, np.arange(3000) % 300):
        once = ra.leaderboard(Y, groups=groups).order.matrix
        board = ra.leaderboard(Y, groups=groups, sequential=True)
        assert not any_false(board, u)
        assert (board.order.matrix <= once).all()
        assert 0.85 * once.sum() < board.order.matrix.sum() < once.sum()
    assert ra.leaderboard([[1, 2]], [60], sequential=True).order.pairs() == [(0, 1)]


def test_the_critical_value_skips_no_pair_that_matters():
    joined = np.ones((70, 70), bool)
    tukey = studentized_range.ppf(0.95, 70, np.inf) / np.sqrt(2)
    assert critical_value(np.eye(70) - 1 / 70, joined, 0.95) == pytest.approx(tukey, abs=0.03)
    # A ladder's errors add up along it, and differ much in size.
    rng = np.random.default_rng(0)
    root = np.tril(np.ones((12, 12))) * rng.lognormal(0, 1.5, 12)
    z = rng.normal(size=(20_000, 12)) @ root.T
    errors = errors_of_differences(root @ root.T) + np.eye(12)
    greatest = (abs(z[:, :, None] - z[:, None]) / errors).max(axis=(1, 2))
    found = critical_value(root @ root.T, joined[:12, :12], 0.95)
    assert found == pytest.approx(np.quantile(greatest, 0.95), abs=0.04)


def test_chances_are_no_evidence(tmp_path):
    path = tmp_path / "wins.csv"
    path.write_text("model,ash,elm\nash,0.5,1\nelm,0,0.5\n")
    data = ra.io.read_rankings(path, wins="matrix")
    with pytest.raises(ValueError, match="holds chances"):
        ra.leaderboard(data.Y, data.sample_weight)


@pytest.mark.parametrize("offset", [10, 2000])
def test_a_covariate_far_from_zero_keeps_its_effect(offset):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    Y = games(np.arange(3) / 2, 600, rng, 0.3 + x, draws=0.3)
    centred = ra.leaderboard(Y, advantage=True, covariates=x)
    shifted = ra.leaderboard(Y, advantage=True, covariates=x + offset, by=np.zeros(600))
    for board in (shifted, shifted.segments[0]):
        assert_allclose(board.effects.loc["x0"], centred.effects.loc["x0"], rtol=0.01)
        assert_allclose(board.table.log_worth, centred.table.log_worth, atol=0.01)


def test_single_covariates_are_named_and_checked_as_a_table_is():
    rng = np.random.default_rng(0)
    x = pd.Series(rng.normal(size=60))
    Y = games(np.zeros(3), 60, rng)
    with pytest.raises(ValueError, match=r"'rest' must have shape \(60,\), got \(5,\)"):
        ra.leaderboard(Y, covariates={"x": x, "rest": x[:5]})
    with pytest.warns(UserWarning, match="same index in a different order"):
        ra.leaderboard(Y, covariates={"x": x, "rest": x[::-1] ** 2})
    series = pytest.importorskip("polars").Series("rest", x.to_numpy())
    assert list(ra.leaderboard(Y, covariates=series).effects.index) == ["rest"]
