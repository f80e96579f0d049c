"""The logit against published fits, statsmodels and the distribution's own likelihood."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import rankabstain as ra
from rankabstain._data.chains import Chains
from rankabstain._logit.likelihood import Likelihood

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MODES = ["bus", "car", "rail", "walk"]


def trips(n=300, seed=0, price=-1.0):
    """Complete rankings, in which a high price deters and a high income draws to the car."""
    rng = np.random.default_rng(seed)
    prices = rng.normal(3, 1, (n, 4))
    X = pd.DataFrame(prices, columns=[f"price[{mode}]" for mode in MODES])
    X["income"] = rng.normal(size=n)
    scores = price * prices + [0, 0.5, 0, -0.5] + np.outer(X.income, [0, 1, 0, 0])
    ranks = (-scores - rng.gumbel(size=(n, 4))).argsort(axis=1).argsort(axis=1) + 1.0
    return X, pd.DataFrame(ranks, columns=MODES)


def wide(long, instance, label, attributes):
    table = long.pivot(index=instance, columns=label, values=attributes)
    table.columns = [f"{attribute}[{name}]" for attribute, name in table.columns]
    return table


def published(name, **options):
    path = Path(os.environ.get("RANKABSTAIN_DATA", "."), "attributes", name)
    if not path.exists():
        pytest.skip("needs RANKABSTAIN_DATA")
    return pd.read_csv(path, **options)


def test_the_travel_data_gives_the_fit_of_statsmodels_and_of_greene():
    from statsmodels.datasets import modechoice
    from statsmodels.discrete.conditional_models import ConditionalLogit

    long = modechoice.load_pandas().data
    long["mode"] = long["mode"].map({1: "air", 2: "train", 3: "bus", 4: "car"})
    X = wide(long, "individual", "mode", ["gc", "ttme"])
    X["hinc[air]"] = long.groupby("individual").hinc.first()
    Y = -long.pivot(index="individual", columns="mode", values="choice")
    logit = ra.LogitRanker(reference="car").fit(X, Y)

    terms = pd.DataFrame({f"[{mode}]": long["mode"] == mode for mode in ("air", "bus", "train")})
    terms = terms.assign(gc=long.gc, ttme=long.ttme).astype(float)
    terms["hinc[air]"] = terms["[air]"] * long.hinc
    oracle = ConditionalLogit(long.choice, terms, groups=long.individual).fit(method="newton")
    assert logit.coefficients_.index.tolist() == terms.columns.tolist()
    assert_allclose(logit.coefficients_, np.c_[oracle.params, oracle.bse], atol=1e-5)
    assert logit.log_likelihood_ == pytest.approx(oracle.llf)
    assert_allclose(logit.coefficients_.loc["ttme"], [-0.096125, 0.010440], atol=1e-6)
    assert "against the label car" in logit.summary() and "-199.13" in logit.summary()


def test_the_game_data_gives_the_published_rank_ordered_logit():
    long = published("game.csv")
    X = wide(long, "person", "platform", ["own"])
    X = X.join(long.groupby("person")[["hours", "age"]].first())
    Y = long.pivot(index="person", columns="platform", values="rank")
    logit = ra.LogitRanker(reference="PC").fit(X, Y)
    expected = [[0.963367, 0.190396], [2.733774, 1.536098], [-0.235611, 0.052130]]
    assert_allclose(logit.coefficients_.loc[["own", "[Xbox]", "hours[GameBoy]"]], expected, 0, 1e-4)
    assert logit.log_likelihood_ == pytest.approx(-516.55, abs=0.005)


def test_the_salad_data_gives_the_published_fit_and_ranks_new_dressings():
    Y = published("salad.csv")
    X = np.empty((len(Y), 0))
    logit = ra.LogitRanker(published("salad_features.csv", index_col=0)).fit(X, Y)
    assert_allclose(logit.coefficients_, [[3.27431, 0.57650], [0.27392, 0.04505]], atol=1e-3)
    assert -2 * logit.log_likelihood_ == pytest.approx(152.91, abs=0.01)
    new = logit.with_labels(pd.DataFrame({"acetic": [0.5, 0], "gluconic": 5}, ["E", "F"]))
    assert new.predict_distribution(X[:1]).pairwise()[0, 0, 1] == pytest.approx(0.83715, abs=1e-3)
    assert 0.5 < new.predict_pairwise(X[:1])[0, 0, 1] < 0.83


@pytest.mark.parametrize("seed", range(5))
def test_gradient_and_hessian_are_those_of_the_loss_with_ties_and_gaps(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(4, size=(30, 6)).astype(float)
    ranks[rng.random(ranks.shape) < 0.2] = np.nan
    terms = rng.normal(size=(30, 6, 3))
    chains = Chains.of_ranks(ranks)
    likelihood = Likelihood(lambda rows, labels: terms[rows, labels], 3, chains, rng.random(30))
    point = rng.normal(size=3)
    found = likelihood.derivatives(point)
    for k, step in enumerate(1e-5 * np.eye(3)):
        above = likelihood.derivatives(point + step)
        below = likelihood.derivatives(point - step)
        assert found.gradient[k] == pytest.approx((above.loss - below.loss) / 2e-5, abs=1e-5)
        assert_allclose(found.hessian[k], (above.gradient - below.gradient) / 2e-5, atol=1e-5)


def as_kind(Y, kind):
    rng = np.random.default_rng(0)
    if kind == "matches":
        return Y.where(rng.random(Y.shape).argsort(axis=1) < 2)
    if kind == "missing":
        return Y.mask(rng.random(Y.shape) < 0.2)
    return Y.clip(upper={"choice": 2, "top-2": 3, "ranking": 4}[kind])


@pytest.mark.parametrize("kind", ["choice", "top-2", "ranking", "missing", "matches"])
def test_every_kind_of_target_has_the_exact_likelihood_and_finds_the_price(kind):
    X, Y = trips(1500)
    Y = as_kind(Y, kind)
    logit = ra.LogitRanker().fit(X, Y)
    assert logit.log_likelihood_ == pytest.approx(logit.predict_distribution(X).log_prob(Y).sum())
    estimate, error = logit.coefficients_.loc["price"]
    assert abs(estimate + 1) < 3 * error < 0.25


def test_with_intercepts_alone_ties_and_preferences_count_as_in_plackett_luce():
    X, Y = trips(60)
    rng = np.random.default_rng(0)
    preferences = (Y.to_numpy()[:, :, None] < Y.to_numpy()[:, None]) & (
        rng.random((60, 4, 4)) < 0.4
    )
    for answers in ((Y.to_numpy() + 1) // 2, preferences):
        logit = ra.LogitRanker(alpha=0).fit(X[[]], answers)
        expected = ra.PlackettLuce.fit(answers, prior=0).log_worths
        assert_allclose(logit.coefficients_.estimate, expected[1:] - expected[0], atol=1e-5)


def test_a_weight_is_a_count_and_copies_in_a_group_add_no_certainty():
    X, Y = trips(100)
    thrice = np.repeat(np.arange(100), 3)
    weighted = ra.LogitRanker().fit(X, Y, np.full(100, 3)).coefficients_
    assert_allclose(ra.LogitRanker().fit(X.iloc[thrice], Y.iloc[thrice]).coefficients_, weighted)
    by_row = ra.LogitRanker().fit(X, Y, groups=np.arange(100))
    by_group = ra.LogitRanker().fit(X.iloc[thrice], Y.iloc[thrice], groups=thrice)
    assert_allclose(by_group.coefficients_, by_row.coefficients_, rtol=1e-6)
    assert "by group, of which there are 100" in by_group.summary()


def test_with_a_group_for_each_row_the_scale_of_survey_weights_does_not_matter():
    X, Y = trips(100)
    weights = np.random.default_rng(1).uniform(0.5, 2, 100)
    usual = ra.LogitRanker().fit(X, Y, weights, np.arange(100))
    normalised = ra.LogitRanker().fit(X, Y, weights / weights.sum(), np.arange(100))
    assert_allclose(normalised.coefficients_, usual.coefficients_, rtol=1e-6)


def test_errors_by_group_are_those_of_statsmodels_for_two_labels():
    from statsmodels.api import Logit

    X, Y = trips(400)
    groups = np.arange(400) // 8
    X = X[["price[bus]", "price[car]", "income"]]
    logit = ra.LogitRanker().fit(X, Y[["bus", "car"]], groups=groups)
    terms = np.c_[np.ones(400), X["price[car]"] - X["price[bus]"], X.income]
    options = {"groups": groups, "use_correction": False}
    oracle = Logit(1.0 * (Y.car < Y.bus), terms).fit(disp=0, cov_type="cluster", cov_kwds=options)
    assert_allclose(logit.coefficients_, np.c_[oracle.params, oracle.bse * np.sqrt(50 / 49)], 1e-6)


def test_a_large_table_gives_the_same_fit_on_any_threads(monkeypatch):
    X, Y = trips(20_000)
    one = ra.LogitRanker(n_jobs=1).fit(X, Y).coefficients_
    assert_array_equal(ra.LogitRanker(n_jobs=2).fit(X, Y).coefficients_, one)
    monkeypatch.setattr("rankabstain._logit.fit._MANY_ROWS", 10**6)
    without_shortcuts = ra.LogitRanker().fit(X, Y).coefficients_
    assert_allclose(one.estimate, without_shortcuts.estimate, atol=1e-5)
    assert_allclose(one.standard_error, without_shortcuts.standard_error, rtol=3e-3)


def test_a_large_table_still_shows_a_separation_in_a_few_rows():
    X, Y = trips(20_000)
    X["coupon[bus]"] = 1e5 * ((Y.bus == 1) & X.index.isin(range(1, 8)))
    warnings.filterwarnings("ignore", "X: column")
    with pytest.raises(ValueError, match=r"Separation by 'coupon\[bus\]':"):
        ra.LogitRanker(alpha=0).fit(X, Y)


@pytest.mark.parametrize("alpha", [0, 3.0])
def test_neither_the_reference_nor_units_nor_the_order_of_columns_changes_a_prediction(alpha):
    X, Y = trips()
    expected = ra.LogitRanker(alpha=alpha).fit(X, Y).predict_pairwise(X)
    other = (1e4 * X + 1e9).iloc[:, ::-1]
    logit = ra.LogitRanker(reference="rail", alpha=alpha).fit(other, Y)
    assert_allclose(logit.predict_pairwise(other), expected, atol=1e-6)


def test_categories_are_shared_by_the_labels_and_measured_against_the_first():
    X, Y = trips()
    rng = np.random.default_rng(1)
    seats = rng.choice(["hard", "none", "soft"], (300, 4))
    seats[:, 0] = rng.choice(["none", "soft"], 300)
    area = rng.choice(["farm", "town"], 300)
    texts = X.assign(area=area)
    numbers = X.assign(**{"area=town": 1.0 * (area == "town")})
    for j, mode in enumerate(MODES):
        texts[f"seat[{mode}]"] = seats[:, j]
        for seat in ("none", "soft"):
            numbers[f"seat={seat}[{mode}]"] = 1.0 * (seats[:, j] == seat)
    logit = ra.LogitRanker().fit(texts, Y)
    pd.testing.assert_frame_equal(
        logit.coefficients_, ra.LogitRanker().fit(numbers, Y).coefficients_, check_like=True
    )
    with pytest.warns(UserWarning, match="'seat' holds 'bed', which training never saw"):
        logit.predict(texts.assign(**{"seat[bus]": "bed"}))


def test_a_label_without_attributes_is_not_on_offer():
    X, Y = trips()
    X.loc[(Y.rail > 1) & (X.index % 2 == 0), "price[rail]"] = np.nan
    absent = X["price[rail]"].isna()
    choice = Y.clip(upper=2)
    logit = ra.LogitRanker().fit(X, choice)
    unobserved = ra.LogitRanker().fit(X, choice.assign(rail=choice.rail.mask(absent)))
    assert_allclose(logit.coefficients_, unobserved.coefficients_)

    chances = logit.predict_distribution(X).position_probabilities()[absent]
    assert_allclose(chances[:, 2, 0], 0, atol=1e-15)
    assert_allclose(chances[:, 2, 3], 1)
    assert (logit.predict(X)[absent, 2] == 4).all()
    assert not logit.predict_order(X, 0.999).maximal()[absent, 2].any()
    with pytest.raises(ValueError, match=r"Y prefers 'rail' in row \d+, where all its attributes"):
        ra.LogitRanker().fit(X, Y)
    X.iloc[0, :4] = np.nan
    with pytest.raises(ValueError, match="row 0 has no attribute of any label"):
        logit.predict(X)


def test_a_gap_beside_other_attributes_has_an_indicator_or_a_warning():
    X, Y = trips()
    X[[f"time[{mode}]" for mode in MODES]] = np.random.default_rng(1).random((300, 4))
    with_gaps = X.assign(**{"time[bus]": X["time[bus]"].mask(X.index % 3 == 0)})
    assert "time is missing" in ra.LogitRanker().fit(with_gaps, Y).coefficients_.index
    with pytest.warns(UserWarning, match=r"'time\[bus\]' has a gap"):
        ra.LogitRanker().fit(X, Y).predict(with_gaps)


def faulty(kind):
    X, Y = trips()
    if kind == "collinear":
        X[[f"cents[{mode}]" for mode in MODES]] = 100 * X.iloc[:, :4].to_numpy()
    if kind == "separated":
        X[[f"loved[{mode}]" for mode in MODES]] = 1.0 * (Y == 1).to_numpy()
    if kind == "separated in a few rows":
        X["coupon[bus]"] = 1.0 * ((Y.bus == 1) & (X.index < 20))
    if kind == "never chosen":
        Y["walk"] = 9
    return X, Y


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("collinear", "terms 'price', 'cents' are collinear"),
        ("separated", "Separation by 'loved':"),
        ("separated in a few rows", r"Separation by 'coupon\[bus\]':"),
        ("never chosen", r"Separation by '\[walk\]':"),
    ],
)
def test_terms_without_an_estimate_are_named(kind, message):
    X, Y = faulty(kind)
    with pytest.raises(ValueError, match=message):
        ra.LogitRanker(alpha=0).fit(X, Y)
    with pytest.warns(UserWarning, match=message):
        logit = ra.LogitRanker().fit(X, Y)
    assert logit.alpha_ > 0 and "penalty" in logit.summary()
    assert np.isfinite(logit.coefficients_).all(axis=None) and logit.score(X, Y) > 0.4


def test_a_strong_effect_or_one_wild_price_is_no_separation():
    X, Y = trips(2000, price=-30)
    assert ra.LogitRanker().fit(X, Y).coefficients_.estimate["price"] == pytest.approx(-30, 0.2)
    X, Y = trips()
    X.loc[(Y.bus == 4).idxmax(), "price[bus]"] = 1e6
    with pytest.warns(UserWarning, match=r"'price\[bus\]' holds 1e\+06"):
        assert ra.LogitRanker().fit(X, Y).alpha_ == 0


def test_an_attribute_that_never_differs_within_a_row_is_refused():
    X, Y = trips()
    X[[f"age[{mode}]" for mode in MODES]] = np.tile(np.arange(300.0)[:, None], 4)
    with pytest.raises(ValueError, match="attribute 'age' is the same for all labels"):
        ra.LogitRanker().fit(X, Y)


def test_label_features_beside_intercepts_are_collinear():
    features = pd.DataFrame({"speed": [1, 3, 4, 0]}, MODES)
    with pytest.raises(ValueError, match=r"'speed', '\[car\]'.* are collinear"):
        ra.LogitRanker(features, intercepts=True, alpha=0).fit(*trips())


def test_a_constant_column_is_left_out_by_name():
    X, Y = trips()
    with pytest.warns(UserWarning, match="leaves out 'year'"):
        logit = ra.LogitRanker(alpha=0).fit(X.assign(year=2020), Y)
    assert_allclose(logit.coefficients_, ra.LogitRanker().fit(X, Y).coefficients_)


def test_few_rows_get_a_penalty_that_predicts_better():
    X, Y = trips(1040)
    X[list("abcdefgh")] = np.random.default_rng(1).normal(size=(1040, 8))
    auto = ra.LogitRanker().fit(X[:40], Y[:40])
    plain = ra.LogitRanker(alpha=0).fit(X[:40], Y[:40])
    losses = [ra.metrics.log_loss(Y[40:], each.predict_pairwise(X[40:])) for each in (auto, plain)]
    assert auto.alpha_ > 0 and losses[0] < 0.9 * losses[1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"price[Taxi]": 1.0}, {}, "Y has no label 'Taxi'"),
        ({"price[car]": "dear"}, {}, r"'price\[car\]' holds text"),
        ({"price[car]": np.inf}, {}, r"row 0, column 'price\[car\]' is inf"),
        ({}, {"reference": "taxi"}, "reference 'taxi' is not among"),
        ({}, {"intercepts": "no"}, "intercepts must be"),
        ({}, {"alpha": -1}, "alpha"),
        ({}, {"label_features": pd.DataFrame({"a": 1}, MODES[1:])}, "no row for 'bus'"),
        ({}, {"label_features": pd.DataFrame({"a": 1}, [*MODES, "car"])}, "one row for 'car'"),
    ],
)
def test_mistakes_are_named(change, options, message):
    X, Y = trips(50)
    warnings.filterwarnings("ignore", "X: column")
    with pytest.raises(ValueError, match=message):
        ra.LogitRanker(**options).fit(X.assign(**change), Y)


def test_a_new_label_needs_its_attributes_and_is_taken_for_an_average_one(tmp_path):
    X, Y = trips()
    logit = ra.LogitRanker().fit(X, Y)
    before = logit.predict_pairwise(X)
    larger = logit.with_labels(pd.DataFrame(index=["taxi", "car", "bus"]))
    with pytest.raises(ValueError, match=r"price\[taxi\]"):
        larger.predict(X)
    new = X.assign(**{"price[taxi]": 2.0})
    values = larger.predict_pairwise(new)
    assert_allclose(values[:, 1, 2], before[:, 1, 0])
    assert_array_equal(logit.predict_pairwise(X), before)

    at_face_value = larger.predict_distribution(new).pairwise()
    assert (abs(values[:, 0, 1:] - 0.5) < abs(at_face_value[:, 0, 1:] - 0.5)).all()
    assert larger._unseen_trust > 0.5
    ra.save(larger, tmp_path / "model")
    assert_array_equal(ra.load(tmp_path / "model").predict_pairwise(new), values)


@pytest.mark.parametrize("share_explained", [0.0, 1.0])
def test_new_labels_are_trusted_as_far_as_their_features_explain_the_old(share_explained):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(24, 4)))
    scores = 2 * (share_explained * features[0] + (1 - share_explained) * rng.normal(size=24))
    Y = -scores.to_numpy()[:16] - rng.gumbel(size=(100, 16))
    logit = ra.LogitRanker(features).fit(np.empty((100, 0)), Y).with_labels(features[16:])
    asserted = logit.predict_order(np.empty((1, 0)), 0.7).matrix.sum()
    assert asserted > 14 if share_explained else asserted == 0


def test_the_shares_are_the_softmax_of_the_printed_coefficients():
    X, Y = trips()
    logit = ra.LogitRanker().fit(X, Y)
    estimate = logit.coefficients_.estimate
    scores = estimate["price"] * X.iloc[:, :4].to_numpy()
    for j, mode in enumerate(MODES[1:], 1):
        scores[:, j] += estimate[f"[{mode}]"] + estimate[f"income[{mode}]"] * X.income
    first = logit.predict_distribution(X).position_probabilities()[:, :, 0]
    assert_allclose(first, softmax(scores, axis=1), atol=1e-8)
