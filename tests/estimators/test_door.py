"""A table is checked and converted once, and may come in the forms that a service has."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import rankabstain as ra
from rankabstain._data import target_checks
from rankabstain._features import whole_table
from rankabstain.preprocessing import Preparer

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame({"age": rng.uniform(20, 70, 200), "noise": rng.normal(size=200)})
RAW = NUMBERS.assign(
    area=rng.choice(["Urban", "Rural"], 200),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=200), "D"),
)
RAW.loc[::9, "noise"] = np.nan
LEAD = 6 * (RAW.area == "Urban") - 3 + (RAW.age - 45) / 15
Y = pd.DataFrame({"bus": -LEAD, "car": 0, "foot": 4}) + rng.gumbel(size=(200, 3)) + 20

FOREST = ra.ForestRanker(10, random_state=0)
LINEAR = ra.LinearRanker(alpha=1.0)
BEHIND_A_PREPARER = make_pipeline(Preparer(), ra.KNeighborsRanker(5))
RAW_RANKERS = {
    "linear": LINEAR,
    "forest": FOREST,
    "cost": ra.CostRanker(random_state=0, n_estimators=10),
    "stack": ra.StackingRanker([LINEAR, ra.KNeighborsRanker(5)], cv=2),
    "pipeline in a wrapper": ra.AbstainingRanker(BEHIND_A_PREPARER),
    "bagging": ra.BaggingRanker(LINEAR, 2),
}


def counted(monkeypatch, module, name):
    """Replace a function by one that also lists its calls."""
    calls = []
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or original(*args))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_risk_controlled_stack_converts_x_and_parses_y_once(frame, monkeypatch):
    X = frame({name: column.tolist() for name, column in RAW.items()})
    conversions = counted(monkeypatch, whole_table, "as_pandas")
    columns_read = counted(monkeypatch, whole_table, "RawColumn")
    parsed = counted(monkeypatch, target_checks, "_parse")
    ra.RiskControlledRanker(ra.StackingRanker(random_state=0), 0.2).fit(X, Y)
    # The other tables that are checked are the arrays of numbers which the members get.
    assert [given is X for (given,) in conversions if not isinstance(given, np.ndarray)] == [True]
    assert sorted(column.name for (column,) in columns_read) == ["area", "day"]
    assert len(parsed) == 1


@pytest.mark.parametrize("name", RAW_RANKERS)
def test_dicts_and_rows_predict_as_a_frame_does(name):
    ranker = clone(RAW_RANKERS[name]).fit(RAW, Y)
    expected = ranker.predict_pairwise(RAW[:3])
    served = RAW[:3].assign(request=["a", "b", "c"]).iloc[:, ::-1]
    for several in (served, served.to_dict("records"), served.to_dict("list")):
        assert_allclose(ranker.predict_pairwise(several), expected)
    for one in (served.iloc[1], served.iloc[1].to_dict(), served.iloc[[1]]):
        assert_allclose(ranker.predict_pairwise(one), expected[1:2])


def test_a_request_may_spell_its_dates_and_gaps_as_json_does():
    ranker = clone(LINEAR).fit(RAW, Y)
    request = {"age": RAW.age[0], "noise": None, "area": RAW.area[0], "day": str(RAW.day[0].date())}
    assert_allclose(ranker.predict_pairwise(request), ranker.predict_pairwise(RAW[:1]))
    with pytest.raises(ValueError, match="'day' held dates in training.*'01/02/2024'"):
        ranker.predict(request | {"day": "01/02/2024"})


def test_a_missing_key_is_no_missing_value():
    ranker = ra.KNeighborsRanker(5).fit(NUMBERS, Y)
    with pytest.raises(ValueError, match="row 1 lacks the feature 'age'"):
        ranker.predict([{"age": 30, "noise": 0}, {"Age": 30, "noise": 0}])


def test_a_classifier_takes_a_dict():
    classifier = ra.LVPCClassifier(n_estimators=3).fit(NUMBERS / 70, NUMBERS.age > 45)
    assert classifier.predict({"age": 0.95, "noise": 0, "more": "x"}).tolist() == [True]


@pytest.mark.parametrize("kind", [ra.KNeighborsRanker, ra.PairwiseRanker, ra.LVPCRanker])
def test_text_is_refused_with_its_column_and_the_cure(kind):
    with pytest.raises(ValueError, match=r"column 'area': row 0 holds '.*preprocessing\.Preparer"):
        kind().fit(RAW[["age", "area"]], Y)


def test_an_error_in_a_fold_names_the_users_own_row():
    X = NUMBERS.copy()
    X.loc[150, "age"] = np.nan
    with pytest.raises(ValueError, match=r"row 150, column 0 \('age'\) is nan"):
        ra.RiskControlledRanker(ra.KNeighborsRanker(5), 0.2).fit(X, Y)


def test_coefficients_come_by_name_and_in_the_columns_own_units():
    ranker = clone(LINEAR).fit(RAW, Y)
    names = ["age", "noise", "day", "noise is missing", "area=Rural", "area=Urban"]
    assert ranker.coef_.index.tolist() == names
    lead = ranker.coef_.bus - ranker.coef_.car
    assert lead["area=Urban"] - lead["area=Rural"] > 3
    in_months = clone(LINEAR).fit(RAW.assign(age=12 * RAW.age), Y)
    assert_allclose(12 * in_months.coef_.loc["age"], ranker.coef_.loc["age"], atol=1e-5)
    assert clone(LINEAR).fit(RAW[["area"]], Y, groups=RAW.index).coef_.shape == (2, 3)


def test_importances_come_by_column():
    importances = clone(FOREST).fit(RAW, Y).feature_importances_
    assert importances.index.tolist() == list(RAW)
    assert importances.idxmax() == "area"
    assert importances.sum() == pytest.approx(1)
    assert isinstance(clone(FOREST).fit(NUMBERS, Y).feature_importances_, np.ndarray)


@pytest.mark.parametrize("ranker", [LINEAR, FOREST])
def test_a_gap_that_training_never_had_gets_the_median(ranker):
    ranker = clone(ranker).fit(NUMBERS, Y)
    with_gap = ranker.predict_pairwise({"age": None, "noise": 0})
    assert_array_equal(with_gap, ranker.predict_pairwise({"age": NUMBERS.age.median(), "noise": 0}))


@pytest.mark.parametrize("ranker", [LINEAR, FOREST, ra.KNeighborsRanker(5)])
def test_a_frame_of_sparse_columns_is_a_sparse_matrix(ranker):
    dense = NUMBERS.where(NUMBERS.median() < NUMBERS, 0)
    frame = dense.astype(pd.SparseDtype(float, 0))
    matrix = sparse.csr_matrix(dense.to_numpy())
    expected = clone(ranker).fit(matrix, Y).predict_pairwise(matrix)
    assert_array_equal(clone(ranker).fit(frame, Y).predict_pairwise(frame), expected)


@pytest.mark.parametrize("ranker", [LINEAR, FOREST])
def test_whole_numbers_that_come_as_text_are_numbers(ranker):
    whole = NUMBERS.assign(age=NUMBERS.age.astype(int))
    expected = clone(ranker).fit(whole, Y).predict_pairwise(whole)
    as_text = whole.astype({"age": str})
    assert_array_equal(clone(ranker).fit(as_text, Y).predict_pairwise(as_text), expected)


def test_digits_with_a_leading_zero_are_codes():
    X = pd.DataFrame({"zip": np.where(RAW.area == "Urban", "02134", "10001")})
    ranker = clone(LINEAR).fit(X, Y, groups=X.index)
    assert ranker.coef_.index.tolist() == ["zip=02134", "zip=10001"]


def test_rows_that_carry_names_go_by_them():
    ranker = ra.KNeighborsRanker(5).fit(NUMBERS, Y)
    expected = ranker.predict_pairwise(NUMBERS[:3])
    served = NUMBERS[:3].iloc[:, ::-1]
    further = pd.DataFrame(np.zeros((3, 2)), columns=["note", "note"])
    for X in (
        [row for _, row in served.iterrows()],
        list(served.itertuples()),
        served.to_dict(),
        served.to_dict("series"),
        pd.concat([served, further], axis=1),
    ):
        assert_array_equal(ranker.predict_pairwise(X), expected)
    assert_allclose(ranker.predict_pairwise(next(served.itertuples())), expected[:1])


def test_a_numbered_row_with_one_value_more_is_refused():
    ranker = ra.KNeighborsRanker(5).fit(pd.DataFrame(NUMBERS.to_numpy()), Y)
    with_id = pd.Series([1001, 30, 0.5])
    for X in (with_id, [with_id]):
        with pytest.raises(ValueError, match="X has 3 features"):
            ranker.predict(X)


def test_columns_whose_rows_do_not_line_up_are_refused():
    ranker = ra.KNeighborsRanker(5).fit(NUMBERS, Y)
    with pytest.raises(ValueError, match="rows of 'noise' have another index"):
        ranker.predict({"age": NUMBERS.age, "noise": NUMBERS.noise.sort_values()})
    with pytest.raises(ValueError, match="X has no rows"):
        ranker.predict([])


def test_dates_that_are_read_as_plain_numbers_get_a_warning():
    X = RAW[["age", "day"]]
    with pytest.warns(UserWarning, match="'day' is read as a plain count.*Preparer") as caught:
        ranker = ra.KNeighborsRanker(5).fit(X, Y)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match=r"datetime64\[s\]"):
        ranker.predict(X.assign(day=X.day.dt.as_unit("s")))
    with pytest.raises(TypeError, match=r"column 'day': row 0 holds .*Preparer"):
        ranker.fit(X.assign(day=X.day.dt.tz_localize("UTC")), Y)


def test_a_preparer_that_gives_frames_takes_a_row():
    preparer = Preparer().set_output(transform="pandas").fit(RAW)
    pd.testing.assert_frame_equal(preparer.transform(RAW.iloc[7]), preparer.transform(RAW[7:8]))
