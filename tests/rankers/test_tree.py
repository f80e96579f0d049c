import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import rankabstain as ra
from rankabstain.rankers._tree._tails import log_any_of, log_chi_square, log_supremum

DATA = Path(os.environ.get("RANKABSTAIN_DATA", "absent"), "attributes")
with_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data sets")


def drawn(log_worths, seed=0):
    noisy = log_worths + np.random.default_rng(seed).gumbel(size=np.shape(log_worths))
    return (-noisy).argsort().argsort() + 1.0


def camps(is_second, m=3):
    """Two camps with opposite orders, each of one mind."""
    ranks = np.arange(1.0, m + 1)
    return np.where(np.asarray(is_second)[:, None], ranks[::-1], ranks)


def fitted(X, Y, weights=None, **settings):
    """Every row is a respondent of its own, so none is taken for a copy."""
    return ra.TreeRanker(**settings).fit(pd.DataFrame(X), Y, weights, np.arange(len(Y)))


def rules(X, is_second, **settings):
    return fitted(X, camps(is_second), **settings).leaves_["rule"].tolist()


def survey(n=200, m=4, shift=1.5, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 70, n), "area": rng.choice(list("abcd"), n)})
    return X, drawn(shift * np.outer(X.age > 40, np.linspace(1, -1, m)), seed + 1)


# The published trees.


@with_data
def test_the_tree_of_the_top_models():
    data = ra.io.read_rankings(DATA / "topmodel2007.csv", matches="winner,loser", group="judge")
    tree = ra.TreeRanker(min_leaf=5, prior=1e-6).fit(data.X, data.Y, groups=data.groups)
    assert dict(zip(tree.leaves_["rule"], tree.leaves_["size"], strict=True)) == {
        "age <= 52 and q2 is yes": 35,
        "age <= 52 and q2 is no and gender is female": 56,
        "age <= 52 and q2 is no and gender is male": 71,
        "age > 52": 30,
    }
    root = tree.tests_.loc[0]
    assert_allclose(root["statistic"], [17.088, 32.36, 12.632, 19.839, 6.759], atol=0.005)
    assert_allclose(root["p_value"].drop("age"), [0.0215, 0.128, 0.0067, 0.745], rtol=0.005)
    # The published value comes from a table of simulations.
    assert root["p_value"]["age"] == pytest.approx(0.00079, rel=0.1)
    published = [
        [1.3378, 1.2318, 2.0499, 0.8339, 0.6217],
        [0.9475, 0.7246, 0.4452, 0.6350, -0.4965],
        [0.4387, 0.0888, 0.8463, 0.6942, -0.1000],
        [0.2178, -1.3166, -0.3059, -0.2591, -0.2357],
    ]
    found = tree.log_worths_.sub(tree.log_worths_["Anja"], axis=0)
    assert_allclose(found[["Barbara", "Anni", "Hana", "Fiona", "Mandy"]], published, atol=1e-4)


@with_data
def test_the_first_splits_of_the_beans():
    data = ra.io.read_rankings(DATA / "beans.csv", choices="first..third", group="farmer")
    X = data.X[["season", "year", "maxTN"]].astype({"year": "category"})
    tree = ra.TreeRanker(max_depth=2).fit(X, data.Y, groups=data.groups)
    assert tree.splits_["cut"].tolist() == [18.7175, ("Pr - 16",)]
    assert tree.leaves_["size"].tolist() == [47, 489, 306]


# The tests.


def test_the_statistics_follow_their_definitions():
    X, Y = survey(60, 3)
    X["age"] += np.linspace(0, 0.5, 60)
    u = ra.PlackettLuce.fit(Y, prior=0).log_worths
    model = ra.PlackettLuce.from_log_worths
    steps = 1e-5 * np.eye(3)[1:]
    scores = np.array([model(u + h).log_prob(Y) - model(u - h).log_prob(Y) for h in steps]).T
    inverse = np.linalg.inv(scores.T @ scores / 60)

    def squared(rows):
        return scores[rows].sum(axis=0) @ inverse @ scores[rows].sum(axis=0) / len(rows)

    of_area = sum(map(squared, X.groupby("area").indices.values()))
    of_age = max(squared(np.argsort(X.age)[:i]) / (1 - i / 60) for i in range(6, 55))
    root = ra.TreeRanker(min_leaf=5).fit(X, Y).tests_.loc[0]
    assert_allclose(root["statistic"], [of_age, of_area], rtol=1e-3)
    assert root["p_value"]["area"] == pytest.approx(1 - stats.chi2.cdf(of_area, 6) ** 2, rel=1e-2)


def test_the_cut_is_that_of_the_greatest_likelihood():
    X, Y = survey(80, shift=1.0, seed=3)

    def likelihood(limit):
        sides = (Y[X.age <= limit], Y[X.age > limit])
        return sum(ra.PlackettLuce.fit(side, prior=0).log_prob(side).sum() for side in sides)

    limits = [age for age in X.age.unique() if 10 <= (X.age <= age).sum() <= 70]
    assert fitted(X, Y).splits_["cut"][0] == max(limits, key=likelihood)


@pytest.mark.parametrize(("df", "n"), [(1, 200), (5, 60), (29, 40)])
def test_the_p_value_of_a_supremum_matches_simulation(df, n):
    walks = np.random.default_rng(df).standard_normal((n, 4000, df), np.float32).cumsum(axis=0)
    ends = np.arange(n // 10, n - n // 10 + 1)
    shares = ends / n
    bridges = walks[ends - 1] - shares[:, None, None].astype(np.float32) * walks[-1]
    suprema = ((bridges**2).sum(axis=2) / (n * shares * (1 - shares))[:, None]).max(axis=0)
    for chance in (0.2, 0.05, 0.02):
        log_p = log_supremum(float(np.quantile(suprema, 1 - chance)), df, shares, n)
        assert np.exp(log_p) == pytest.approx(chance, rel=0.25)


def test_p_values_keep_falling_after_they_underflow():
    statistics = np.geomspace(1e-3, 1e7, 300)
    logs = [log_any_of(log_supremum(x, 4, np.linspace(0.1, 0.9, 99), 99), 3) for x in statistics]
    assert (np.diff(logs) <= 0).all() and logs[-1] < -4e6
    # With four degrees of freedom, the tail is exp(-x / 2) (1 + x / 2).
    assert log_chi_square(5000, 4) == pytest.approx(-2500 + np.log(2501), abs=1e-3)


def test_the_stronger_of_two_overwhelming_features_wins():
    strong = np.arange(6000) % 2
    weak = np.where(np.arange(6000) < 600, 1 - strong, strong)
    tree = fitted({"weak": weak, "strong": strong}, camps(strong == 1))
    assert tree.tests_.loc[0]["p_value"].tolist() == [0, 0]
    assert tree.splits_["feature"].tolist() == ["strong"]


def noise(kind, rng):
    judge = np.arange(120)
    tastes = np.tile([1.0, 0.5, 0], (120, 1))
    if kind in ("judges", "within judges"):
        judge = np.repeat(np.arange(40), 10)
        tastes += rng.normal(size=(120, 3))
    if kind == "lopsided":
        tastes *= 8
    X = pd.DataFrame({"x": rng.normal(size=120), "kind": rng.integers(12, size=120).astype(str)})
    X = X.iloc[judge]
    tastes = tastes[judge]
    if kind == "within judges":
        # The feature changes each judge's taste, but nobody's on average.
        X = pd.DataFrame({"x": np.arange(400) % 2})
        tastes = (tastes - [1.0, 0.5, 0]) * (2 * X.to_numpy() - 1)
    return X, drawn(tastes, rng), None, judge


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["category", "judges", "within judges", "lopsided"])
def test_noise_is_seldom_split(kind):
    rng = np.random.default_rng(0)
    trees = [ra.TreeRanker(max_depth=1).fit(*noise(kind, rng)) for _ in range(80)]
    assert sum(len(tree.splits_) for tree in trees) <= 8


def test_the_order_of_the_rows_decides_nothing():
    X, Y = survey(shift=0)
    by_answer = Y[np.lexsort(Y.T)]
    tree = fitted(X, by_answer)
    shuffled = np.random.default_rng(0).permutation(200)
    again = fitted(X.iloc[shuffled], by_answer[shuffled])
    assert_allclose(tree.tests_["robust_p_value"], again.tests_["robust_p_value"])
    assert tree.splits_.empty


def test_a_difference_within_judges_is_found_although_judges_differ_more():
    rng = np.random.default_rng(0)
    judge = np.repeat(np.arange(30), 20)
    is_cold = np.arange(600) % 2 == 0
    Y = drawn(2 * rng.normal(size=(30, 3))[judge] + np.outer(is_cold, [0.6, 0, -0.6]))
    tree = ra.TreeRanker(min_leaf=30).fit(pd.DataFrame({"cold": is_cold}), Y, groups=judge)
    assert tree.leaves_[["rule", "size"]].to_numpy().tolist() == [
        ["cold is False", 30],
        ["cold is True", 30],
    ]


def test_thirty_labels_and_few_judges():
    assert fitted(*survey(200, 30, 0.6)).splits_["feature"].tolist() == ["age"]
    assert fitted(*survey(40, 30, 2)).splits_["feature"].tolist() == ["age"]
    assert fitted(*survey(25, 30, 0)).splits_.empty


def test_unanimity_is_no_difference_even_if_the_labels_on_show_differ():
    Y = np.tile([1.0, 2, 3, 4], (100, 1))
    Y[:50, 0] = Y[50:, 3] = np.nan
    assert fitted({"x": range(100)}, Y).splits_.empty


# Weights and groups.


def test_counts_are_repeats():
    X, Y = survey(60)
    counts = 1 + np.arange(60) % 3
    counted = ra.TreeRanker().fit(X, Y, counts)
    repeated = fitted(X.loc[X.index.repeat(counts)], Y.repeat(counts, axis=0))
    assert len(counted.splits_) > 0
    pd.testing.assert_frame_equal(counted.leaves_, repeated.leaves_)
    assert_allclose(counted.tests_["robust_p_value"], repeated.tests_["robust_p_value"], 1e-3)


def test_the_scale_of_survey_weights_means_nothing():
    X, Y = survey(shift=0)
    weights = np.random.default_rng(0).integers(1, 9, 200)
    with pytest.warns(UserWarning, match="no counts of repeats"):
        small = ra.TreeRanker().fit(X, Y, weights / 7e5)
    large = ra.TreeRanker(weights="sampling").fit(X, Y, 1000 * weights)
    assert large.splits_.empty
    assert_allclose(small.tests_, large.tests_)
    assert_allclose(small.log_worths_, large.log_worths_)


def test_a_table_that_was_pasted_five_times_is_no_more_significant():
    X, Y = survey(shift=0)
    with pytest.warns(UserWarning, match="copies count once"):
        pasted = ra.TreeRanker().fit(pd.concat([X] * 5), np.tile(Y, (5, 1)))
    assert_allclose(pasted.tests_, ra.TreeRanker().fit(X, Y).tests_)


def test_a_judges_preferences_are_the_same_as_a_group_of_matches():
    X, Y = survey()
    pairs = Y[:, :, None] < Y[:, None]
    pairs[:, [0, 1, 2, 3], [1, 0, 3, 2]] = False
    judge, winner, loser = np.nonzero(pairs)
    matches = ra.rankings.from_matches(winner, loser, np.ones(len(judge)))
    of_matches = ra.TreeRanker().fit(X.iloc[judge], matches, groups=judge)
    of_pairs = ra.TreeRanker().fit(X, pairs)
    assert of_pairs.splits_["feature"][0] == "age"
    assert_allclose(of_pairs.tests_, of_matches.tests_, 1e-5)


# Raw tables, and the rules.

STEPS = np.arange(90)


@pytest.mark.parametrize(
    ("values", "first"),
    [
        (STEPS / 7, "x <= 4.14286"),
        (1 + STEPS * 1e-9, "x <= 1.000000029"),
        (pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "D"), "x <= 2024-01-30"),
        (pd.to_timedelta(STEPS, "min"), "x <= 00:29:00"),
        (STEPS >= 30, "x is False"),
        (np.where(STEPS < 30, np.nan, STEPS), "x is missing"),
        (np.where(STEPS < 10, np.nan, STEPS), "x <= 29 or missing"),
        (np.array(["b", None, "a", "c", "d", "e"])[STEPS // 15], "x is b or missing"),
        (np.where(STEPS < 30, "bed and board", "tent"), 'x is "bed and board"'),
    ],
)
def test_rules_are_in_the_users_units(values, first):
    X = pd.DataFrame({"x": values})
    tree = fitted(X, camps(STEPS >= 30))
    assert tree.leaves_["rule"][1] == first
    assert_array_equal(tree.apply(X), 1 + (STEPS >= 30))
    ra.save(tree, "tree.model")
    loaded = ra.load("tree.model")
    assert loaded.describe() == tree.describe()
    assert_array_equal(loaded.apply(X), tree.apply(X))
    pd.testing.assert_frame_equal(loaded.splits_, tree.splits_)


def test_a_rule_names_each_column_once():
    assert rules({"x": STEPS}, STEPS // 30 == 1) == ["x <= 29", "29 < x <= 59", "x > 59"]
    Y = np.array([[1, 2, 3], [3, 2, 1], [2, 3, 1]])[STEPS % 3]
    tree = fitted({"x": np.array(list("abc"))[STEPS % 3]}, Y)
    assert sorted(tree.leaves_["rule"]) == ["x is a", "x is b", "x is c"]


@pytest.mark.filterwarnings("ignore:X. column 'shop'")
def test_many_categories_are_divided_and_the_rare_ones_go_unnamed():
    codes = np.r_[np.arange(400) % 20, 100 + np.arange(30)]
    X = {"shop": [f"s{code}" for code in codes]}
    found = rules(X, np.isin(codes, [3, 7, 11]))
    assert found == ["shop is s11, s3 or s7", "shop is none of s11, s3 and s7"]


@pytest.mark.filterwarnings("ignore:X. a row is missing")
def test_what_training_never_saw_goes_to_the_larger_side():
    by_number = fitted({"x": STEPS}, camps(STEPS >= 60))
    with pytest.warns(UserWarning, match="missing"):
        assert by_number.apply(pd.DataFrame({"x": [np.nan] * 9})).tolist() == [1] * 9
    by_text = fitted({"x": np.where(STEPS < 60, "a", "b")}, camps(STEPS >= 60))
    with pytest.warns(UserWarning, match="'z', .*never saw"):
        leaves = by_text.apply(pd.DataFrame({"x": ["a", "b", "z", None]}))
    assert leaves.tolist() == [2, 1, 2, 2]


def test_ids_and_free_text_are_not_used():
    X, Y = survey()
    X["id"] = [f"p{k}" for k in range(200)]
    X["note"] = [f"I am {age} years old, and was number {k}" for k, age in enumerate(X.age)]
    with pytest.warns(UserWarning, match="'id'"), pytest.warns(UserWarning, match="free text"):
        tree = ra.TreeRanker().fit(X, Y)
    assert list(tree.tests_.loc[0].index) == ["age", "area"]


def test_a_sparse_matrix_is_its_array():
    X = np.c_[STEPS % 2, STEPS // 30] * 1.0
    tree = ra.TreeRanker().fit(sparse.csr_matrix(X), camps(STEPS >= 30), groups=STEPS)
    assert tree.leaves_["rule"].tolist() == ["x1 <= 0", "x1 > 0"]
    assert_array_equal(tree.apply(sparse.csr_matrix(X)), tree.apply(X))


# Predictions.


def test_a_leaf_abstains_on_a_label_that_it_never_compared():
    Y = camps(STEPS >= 45, 4)
    Y[:45, 3] = np.nan
    tree = fitted({"x": STEPS}, Y)
    assert tree.leaves_["order"].tolist() == ["0 > 1 > 2; too few answers on 3", "3 > 2 > 1 > 0"]
    new = pd.DataFrame({"x": [0, 89]})
    calibrated = ra.CalibratedRanker(ra.TreeRanker(), cv=2, random_state=0)
    for ranker in (tree, calibrated.fit(pd.DataFrame({"x": STEPS}), Y)):
        first, second = ranker.predict_pairwise(new)
        assert_array_equal([first[3, :3], first[:3, 3]], 0.5)
        assert second[3, :3].min() > 0.8
    assert tree.predict_order(new, 0.5)[0].pairs() == [(0, 1), (0, 2), (1, 2)]


def test_a_segment_may_differ_only_in_its_ties():
    X, Y = survey(shift=0)
    Y[X.age > 40] = np.minimum(Y[X.age > 40], 2)
    tree = ra.TreeRanker(ties="equal").fit(X, Y)
    assert tree.splits_["cut"].tolist() == [40]
    P = tree.predict_pairwise(pd.DataFrame({"age": [20, 60], "area": "a"}))
    assert_allclose(1 - P[:, 0, 1] - P[:, 1, 0], [0, 0.5], atol=0.02)
    assert not hasattr(tree, "predict_distribution")


def test_one_leaf_is_the_consensus():
    X, Y = survey()
    tree = ra.TreeRanker(max_depth=0).fit(X, Y)
    assert tree.describe().startswith("1. all rows (200 rows)")
    assert list(tree.splits_) == ["feature", "cut", "statistic", "p_value"]
    expected = ra.PlackettLuce.fit(Y).log_worths
    assert_allclose(tree.predict_distribution(X[:1]).log_worths[0], expected, atol=1e-6)


def test_the_graph_is_the_tree():
    graph = fitted({"x": STEPS}, camps(STEPS >= 30)).to_networkx()
    assert list(graph.edges(data="condition")) == [(0, 1, "x <= 29"), (0, 2, "x > 29")]
    assert graph.nodes[0]["feature"] == "x"
    assert graph.nodes[2] == {"rule": "x > 29", "size": 60, "leaf": 2, "order": "2 > 1 > 0"}


@pytest.mark.parametrize(("min_leaf", "size"), [(40, 40), (0.4, 36), ("auto", 30)])
def test_min_leaf_is_a_number_or_a_share(min_leaf, size):
    tree = fitted({"x": STEPS}, camps(STEPS >= 30), min_leaf=min_leaf)
    assert tree.leaves_["size"].min() == size


@pytest.mark.parametrize(
    "setting",
    [{"significance": 0}, {"min_leaf": 0}, {"min_leaf": 2.5}, {"max_depth": -1}, {"weights": "x"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ra.TreeRanker(**setting).fit(*survey(20))
