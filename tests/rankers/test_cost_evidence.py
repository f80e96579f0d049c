"""CostRanker on labels with few measurements, and on wild costs."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankabstain as ra

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def table(n, seed):
    """Costs of 1 to 10. The first feature says which of a, b and c is best."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 2))
    costs = rng.uniform(4, 10, (n, 3))
    costs[np.arange(n), (3 * X[:, 0]).astype(int)] = rng.uniform(1, 2, n)
    return X, pd.DataFrame(costs, columns=list("abc"))


X, COSTS = table(150, 0)
NEW, TRUTH = table(200, 1)
ROW = np.arange(150)


def fit(costs, **more):
    return ra.CostRanker(random_state=0, n_estimators=40).fit(X, costs, **more)


def found(ranker):
    return (ranker.predict_best(NEW) == TRUTH.idxmin(axis=1)).mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "more"),
    [
        (1, {}),
        (4, {}),
        (1, {"sample_weight": np.where(ROW < 1, 5, 1)}),
        (30, {"sample_weight": np.where(ROW < 30, 0.01, 1)}),
        (30, {"groups": np.maximum(ROW, 29)}),
    ],
)
def test_a_few_wins_do_not_make_a_label_the_choice(runs, more):
    with pytest.warns(UserWarning, match=rf"Too few .* 'new' \({runs} of 150 rows\)"):
        ranker = fit(COSTS.assign(new=np.where(np.less(ROW, runs), 0.5, np.nan)), **more)
    assert found(ranker) > 0.9
    assert (ranker.predict(NEW)[:, 3] > 1).all()
    assert (ranker.predict_costs(NEW)[:, 3] > 4).all()
    assert (ranker.predict_pairwise(NEW)[:, 3] > 0.8).mean() < 0.02


def test_one_win_is_not_enough_against_a_single_rival():
    costs = pd.DataFrame({"old": COSTS.a, "new": np.where(ROW == 0, 0, np.nan)})
    with pytest.warns(UserWarning, match="'new'"):
        assert set(fit(costs).predict_best(NEW)) == {"old"}


def test_many_wins_are_enough():
    new = np.where(ROW % 3, -3, np.nan)
    assert set(fit(COSTS.assign(new=new)).predict_best(NEW)) == {"new"}


def test_a_label_competes_only_where_it_was_measured():
    with pytest.warns(UserWarning, match="Only some kinds of row .* 'new'"):
        ranker = fit(COSTS.assign(new=np.where(X[:, 1] < 0.4, -3, np.nan)))
    inside = NEW[NEW[:, 1] < 0.25]
    outside = NEW[NEW[:, 1] > 0.6]
    assert set(ranker.predict_best(inside)) == {"new"}
    assert "new" not in ranker.predict_best(outside)
    assert np.median(ranker.predict_pairwise(inside)[:, 3, :3]) > 0.9
    assert_allclose(ranker.predict_pairwise(outside)[:, 3, :3], 0.5, atol=0.2)


def test_gaps_at_random_cost_little_and_get_no_warning():
    assert found(fit(COSTS.mask(np.random.default_rng(0).random((150, 3)) < 0.3))) > 0.9


@pytest.mark.parametrize("value", [1e9, 1e30])
def test_a_label_that_is_always_wild_changes_nothing_else(value):
    with pytest.warns(UserWarning, match="Several values of 'never'"):
        predicted = fit(COSTS.assign(never=value)).predict_costs(NEW)
    assert_allclose(predicted[:, :3], fit(COSTS).predict_costs(NEW))
    assert_allclose(predicted[:, 3], value)


@pytest.mark.slow
@pytest.mark.parametrize("value", [1e7, 1e30, -1e30])
def test_a_lone_wild_cost_is_not_measured(value):
    costs = COSTS.copy()
    costs.loc[7, "b"] = value
    with pytest.warns(UserWarning, match="A value of 'b'"):
        ranker = fit(costs)
    without = fit(costs.replace(value, np.nan))
    assert_array_equal(ranker.predict_costs(NEW), without.predict_costs(NEW))
    assert_array_equal(ranker.predict_pairwise(NEW), without.predict_pairwise(NEW))


def test_a_wild_code_for_failure_counts_and_spares_the_other_labels():
    risky = np.select([ROW % 10 == 0, ROW % 10 == 1], [1e30, np.nan], 0.5)
    with pytest.warns(UserWarning, match="Several values of 'risky'"):
        ranker = fit(COSTS.assign(risky=risky))
    assert found(ranker) > 0.9
    assert_allclose(ranker.predict_costs(NEW)[:, :3], 5.5, atol=4.5)


def test_a_lone_time_out_weighs_in_full():
    costs = COSTS.assign(risky=np.where(ROW == 0, 36_000, 0.5))
    ranker = ra.CostRanker(random_state=0, n_estimators=40).fit(np.zeros((150, 1)), costs)
    assert ranker.predict_costs([[0]])[0, 3] > 100


@pytest.mark.parametrize(("small", "large"), [(0, 1e9), (1e-16, 1)])
def test_a_few_tiny_costs_make_no_others_wild(small, large):
    costs = large * COSTS
    costs.loc[:3, "a"] = small
    assert found(fit(costs)) > 0.9


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (np.where(ROW == 0, 0.5, np.nan), "cost"),
        (np.where(X[:, 1] < 0.4, 0.5, np.nan), "cost"),
        (1e30, "wild_cost"),
    ],
)
def test_it_is_saved_whole(column, kind, tmp_path):
    with pytest.warns(UserWarning, match="'new'"):
        ranker = fit(COSTS.assign(new=column))
    ra.save(ranker, tmp_path / "model")
    loaded = ra.load(tmp_path / "model")
    assert_array_equal(loaded.predict_costs(NEW), ranker.predict_costs(NEW))
    assert_allclose(loaded.predict_pairwise(NEW), ranker.predict_pairwise(NEW))
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert json.loads(archive.read("rankabstain.json"))["model"]["kind"] == kind


@pytest.mark.parametrize("failed", [0, 1])
def test_negated_scores_of_0_and_1_are_not_taken_for_padding(failed):
    costs = 0 - (COSTS < 3).astype(float)
    costs.loc[:5] = [failed, 0, 0]
    wrapped = ra.AbstainingRanker(ra.CostRanker(random_state=0, n_estimators=40)).fit(X, costs)
    assert found(wrapped.ranker_) > 0.9


def test_the_many_fits_of_a_wrapper_warn_once():
    costs = COSTS.assign(d=np.where(ROW < 3, 0.5, np.nan))
    wrapper = ra.CalibratedRanker(ra.CostRanker(n_estimators=5), random_state=0)
    with pytest.warns(UserWarning) as caught:
        wrapper.fit(X, costs)
    messages = [str(warning.message) for warning in caught]
    assert sum("Too few independent measurements" in message for message in messages) == 1
