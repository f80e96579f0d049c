"""The rankers of attributes inside every wrapper."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain.cli._models.saved import describe
from tests.attributes.markets import market, offers


def controlled(ranker, guarantee="pairs"):
    return ra.RiskControlledRanker(ranker, 0.2, guarantee)


WRAPPERS = {
    "fixed": ra.AbstainingRanker,
    "controlled": controlled,
    "calibrated": lambda ranker: ra.CalibratedRanker(ranker, cv=2),
    "guarded": ra.GuardedRanker,
    "bag": lambda ranker: ra.BaggingRanker(ranker, 3),
    "nested": lambda ranker: controlled(
        ra.GuardedRanker(ra.CalibratedRanker(ranker, cv=2)), "best"
    ),
    "calibrated bag": lambda ranker: ra.CalibratedRanker(ra.BaggingRanker(ranker, 2), cv=2),
    "search": lambda ranker: ra.GuardedRanker(GridSearchCV(ranker, {"n_jobs": [1]}, cv=2)),
}
RANKERS = [ra.LogitRanker, pytest.param(ra.DyadRanker, marks=pytest.mark.slow)]


def reloaded(model, folder):
    ra.save(model, folder / "model.zip")
    return ra.load(folder / "model.zip")


@pytest.mark.filterwarnings("error", "ignore:The error target was calibrated on other labels")
@pytest.mark.parametrize("kind", RANKERS)
@pytest.mark.parametrize("name", WRAPPERS)
def test_new_labels_and_labels_not_on_offer(name, kind, tmp_path):
    X, Y, features = market(300, 6, on_offer=0.7)
    X_old, Y_old, _ = market(300, 5, on_offer=0.7)
    model = WRAPPERS[name](kind(features)).fit(X_old, Y_old)
    before = model.predict_pairwise(X_old[:20])
    longer = model.with_labels(features)
    assert list(longer.labels_) == list("abcdef")
    np.testing.assert_array_equal(model.predict_pairwise(X_old[:20]), before)

    # Some rows are so remote that a guard doubts all else.
    X[:5] *= 6
    P = longer.predict_pairwise(X)
    offered = offers(X)
    precedes = offered[:, :, None] & ~offered[:, None]
    assert (P[precedes] == 1).all()
    assert (P.swapaxes(1, 2)[precedes] == 0).all()
    assert longer.predict_order(X, 0.99).matrix[precedes].all()
    np.testing.assert_array_equal(reloaded(longer, tmp_path).predict_pairwise(X), P)
    assert longer.score(X, Y) == longer.score(X, Y.where(offered))

    shorter = reloaded(model, tmp_path).with_labels(features.loc[["c", "a"]])
    assert shorter.predict_pairwise({"price[a]": 2, "price[c]": -1})[0, 0, 1] > 0.5
    reordered = model.with_labels(features[4::-1])
    np.testing.assert_allclose(reordered.predict_pairwise(X_old[:20])[:, ::-1, ::-1], before)


@pytest.mark.filterwarnings("error", "ignore:The error target was calibrated on other labels")
@pytest.mark.parametrize("kind", RANKERS)
@pytest.mark.parametrize("name", WRAPPERS)
def test_a_table_without_columns_will_do(name, kind, tmp_path):
    X, _, features = market(300, 6)
    utility = 4 * features.quality.to_numpy()[:5] + np.random.default_rng(0).gumbel(size=(300, 5))
    Y = pd.DataFrame(-utility, columns=features.index[:5])
    X = pd.DataFrame(index=X.index)
    model = WRAPPERS[name](kind(features)).fit(X, Y).with_labels(features)
    assert reloaded(model, tmp_path).predict_pairwise(X[:2])[0, 5, 0] > 0.5


def test_other_rankers_take_no_new_labels():
    assert not hasattr(controlled(ra.BaggingRanker(ra.LinearRanker())), "with_labels")


@pytest.mark.filterwarnings("error")
def test_frozen_rankers_and_pipelines():
    X, Y, features = market(300, on_offer=0.7)
    logit = ra.LogitRanker(features).fit(X, Y)
    longer = market(9, 6)[2]
    frozen = ra.AbstainingRanker(FrozenEstimator(logit)).fit(X, Y[list("edcba")])
    new_rows = market(9, 6)[0]
    expected = logit.with_labels(longer).predict_pairwise(new_rows)
    np.testing.assert_array_equal(frozen.with_labels(longer).predict_pairwise(new_rows), expected)

    scaler = StandardScaler().set_output(transform="pandas")
    piped = ra.GuardedRanker(make_pipeline(scaler, ra.LogitRanker(features))).fit(X, Y)
    assert piped.with_labels(features[:4]).predict(X.dropna()).shape[1] == 4
    assert piped.score(X, Y) == piped.score(X, Y.where(offers(X)))
    with pytest.raises(ValueError, match=r"price\[f\].*Pipeline"):
        piped.with_labels(longer)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table.rename({"e": "z"}), "never saw 'z'"),
        (lambda table: table[:4], "also had 'e'"),
        (lambda table: table.replace({1.0: 2.0}), "other features for 'e'"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_other_labels_void_the_guarantee(change, reason, tmp_path):
    X, Y, features = market(400)
    model = controlled(controlled(ra.LogitRanker(features), "estimate"), "estimate").fit(X, Y)
    assert reloaded(model, tmp_path).with_labels(features[::-1]).certified_
    with pytest.warns(UserWarning, match=reason) as caught:
        other = reloaded(model.with_labels(change(features)), tmp_path)
    assert len(caught) == 1
    assert model.certified_
    assert not other.certified_
    assert "does not cover these labels" in describe(tmp_path, other)
    assert other.threshold_ == model.threshold_ < 1

    X, Y, _ = market(200, seed=1)
    X["price[z]"] = X["price[e]"]
    Y["z"] = Y["e"]
    assert 0 < ra.audit(other, X, Y[other.labels_]).table.error["all"] < 0.3


def test_a_label_that_was_never_observed_voids_the_guarantee():
    X, Y, features = market(400)
    with pytest.warns(UserWarning, match="No calibration row observes 'c'"):
        model = controlled(ra.LogitRanker(features)).fit(X, Y.assign(c=np.nan))
    assert not model.certified_
    assert model.threshold_ < 1


@pytest.mark.filterwarnings("error")
def test_calibration_keeps_the_doubt_about_new_labels_and_a_chance_of_0():
    X, Y, features = market(300, on_offer=0.7)
    X_new, _, longer = market(50, 6, on_offer=0.7)
    # A strong penalty makes the ranker too timid, so that calibration sharpens it.
    model = ra.CalibratedRanker(ra.LogitRanker(features, alpha=300), cv=2).fit(X, Y)
    model = model.with_labels(longer)
    lead = abs(model.predict_pairwise(X_new) - 0.5)
    raw_lead = abs(model.ranker_.predict_pairwise(X_new) - 0.5)
    assert lead[:, :5, :5].mean() > raw_lead[:, :5, :5].mean()
    np.testing.assert_allclose(lead[:, 5], raw_lead[:, 5])
    assert (model.predict_distribution(X_new).worths[~offers(X_new)] == 0).all()


@pytest.mark.parametrize("guarantee", ["pairs", "order", "best", "cautious", "estimate"])
@pytest.mark.filterwarnings("error")
def test_a_last_place_for_a_label_not_on_offer_is_no_evidence(guarantee):
    X, Y, _ = market(400, on_offer=0.5)
    model = controlled(ra.LogitRanker(), guarantee).fit(X, Y)
    hidden = controlled(ra.LogitRanker(), guarantee).fit(X, Y.where(offers(X)))
    assert model.threshold_ == hidden.threshold_ < 1
    X, Y, _ = market(200, seed=1, on_offer=0.5)
    both = offers(X)[:, :, None] & offers(X)[:, None] & ~np.eye(5, dtype=bool)
    completeness = 2 * model.predict(X).matrix[both].mean()
    assert ra.audit(model, X, Y).table.completeness["all"] == pytest.approx(completeness)
    assert ra.metrics.get_scorer("completeness")(model, X, Y) == pytest.approx(completeness)
    assert (model.predict_order(X, 1).matrix.any(axis=1) == ~offers(X)).all()
    with pytest.raises(ValueError, match="not on offer"):
        model.score(X, -Y)


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore:Some calibration rows have missing labels or ties")
@pytest.mark.parametrize("top", [None, 1])
def test_the_guarantee_holds_among_the_labels_on_offer(top):
    # Most of the known pairs have a label that is not on offer, and would hide the others' errors.
    X, Y, _ = market(10_000, 4, 999, 0.2, top)
    truth = Y.where(offers(X))
    errors = []
    for seed in range(30):
        model = ra.RiskControlledRanker(ra.LogitRanker(), 0.1, random_state=seed)
        model.fit(*market(6000, 4, seed, 0.2, top)[:2])
        errors.append((1 - ra.metrics.gamma_score(truth, model.predict(X), "pairs")) / 2)
    # At the confidence 0.9, more than 7 failures in 30 have a chance below 1%.
    assert (np.array(errors) > 0.1).sum() <= 7
    assert np.mean(errors) > 0.04


@pytest.mark.filterwarnings("error")
def test_other_offers_are_not_unfamiliar():
    X, Y, _ = market(500, on_offer=0.8)
    X["price[a]"] = X["price[a]"].fillna(9.0).clip(upper=1)
    X["seat[a]"] = np.where(X["price[a]"] > 0, "soft", "hard")
    guard = ra.GuardedRanker(ra.LogitRanker()).fit(X, Y)
    rows = X.dropna(subset="price[b]").assign(**{"price[a]": np.nan, "seat[a]": None})
    assert np.mean(guard.familiarity(rows) < 0.05) < 0.08
    assert (guard.predict(rows)[:, 0] >= rows.notna().sum(axis=1)).all()
    assert guard.familiarity(rows.assign(**{"price[b]": 12})).max() < 0.01


@pytest.mark.parametrize("top", [None, 1])
@pytest.mark.parametrize(("n_designs", "n_people"), [(8, 50), (40, 10), (200, 3)])
@pytest.mark.filterwarnings("error")
def test_people_who_answer_one_design_are_no_copies(n_designs, n_people, top):
    X = market(n_designs, 3)[0].loc[np.repeat(range(n_designs), n_people)]
    utility = np.random.default_rng(0).gumbel(size=X.shape) - 1.5 * X.to_numpy()
    ranks = np.minimum((-utility).argsort(axis=1).argsort(axis=1), top or 3)
    Y = pd.DataFrame(ranks + 1, X.index, list("abc"))
    model = ra.CalibratedRanker(ra.LogitRanker(), cv=2).fit(X, Y)
    assert model.ranker_.log_likelihood_ == ra.LogitRanker().fit(X, Y).log_likelihood_


@pytest.mark.filterwarnings("error")
def test_a_stack_takes_such_a_member():
    X, Y, _ = market(200, on_offer=0.7)
    stack = ra.StackingRanker([ra.LogitRanker(), ra.ConsensusRanker()], cv=2).fit(X, Y)
    assert stack.score(X, Y) > 0.6
    assert not hasattr(stack, "with_labels")
