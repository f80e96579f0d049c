"""Raw tables, as the stack and `evaluate` prepare them."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankabstain as ra
from rankabstain.preprocessing import Preparer

_ = np.nan


def stack_predictions(train, new):
    ranks = np.repeat([[1, 2], [2, 1]], len(train) // 2, axis=0)
    return ra.StackingRanker(random_state=0).fit(train, ranks).predict_pairwise(new)


def test_the_stack_imputes_masked_features():
    X = np.ma.masked_equal(np.arange(20.0)[:, None], 3)
    assert_array_equal(stack_predictions(X, X), stack_predictions(X.filled(_), X.filled(_)))


@pytest.mark.parametrize(
    "as_time",
    [
        lambda days: pd.to_timedelta(days, "D"),
        lambda days: pd.to_timedelta(days, "D").astype(object),
        lambda days: pd.to_datetime(days, unit="D").dt.to_period("D"),
        lambda days: pd.to_datetime(days, unit="D").dt.to_period("D").astype(object),
    ],
)
def test_durations_and_periods_count_as_numbers(as_time):
    train, new = pd.Series([*range(0, 38, 2), _]), pd.Series([1, 35, _])
    found = stack_predictions(as_time(train).to_frame("t"), as_time(new).to_frame("t"))
    expected = stack_predictions((86400 * train).to_frame("t"), (86400 * new).to_frame("t"))
    assert_allclose(found, expected, atol=1e-6)


def test_numbers_do_not_pass_for_durations():
    train = pd.DataFrame({"wait": pd.to_timedelta(range(20), "s")})
    with pytest.raises(ValueError, match="'wait' held durations"):
        stack_predictions(train, pd.DataFrame({"wait": [3]}))
    assert np.isfinite(stack_predictions(train, pd.DataFrame({"wait": [None]}))).all()


def test_numbers_do_not_pass_for_dates():
    train = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=20)})
    with pytest.raises(ValueError, match="'day' held dates"):
        stack_predictions(train, pd.DataFrame({"day": [20200120]}))
    assert np.isfinite(stack_predictions(train, pd.DataFrame({"day": [_]}))).all()
    spelled = stack_predictions(train, pd.DataFrame({"day": ["2020-01-20"]}))
    assert_array_equal(spelled, stack_predictions(train, train[-1:]))


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["n/a", " N/A", "-", "?", "", "NULL"])
@pytest.mark.parametrize("spelled", [float, str, lambda number: str(int(number))])
def test_a_mark_among_numbers_is_a_missing_value(mark, spelled):
    clean = pd.DataFrame({"dose": [*np.arange(19.0), _]})
    typed = pd.DataFrame({"dose": [*map(spelled, np.arange(19.0)), mark]})
    assert_array_equal(stack_predictions(typed, typed), stack_predictions(clean, clean))


def test_a_mark_may_first_appear_in_new_rows():
    train = pd.DataFrame({"dose": np.arange(20.0), "day": pd.date_range("2020", periods=20)})
    new = pd.DataFrame({"dose": ["n/a", "3"], "day": [pd.Timestamp("2020"), "-"]})
    clean = pd.DataFrame({"dose": [_, 3], "day": [pd.Timestamp("2020"), pd.NaT]})
    assert_array_equal(stack_predictions(train, new), stack_predictions(train, clean))
    with pytest.raises(ValueError, match="column 'dose': row 1 holds 'high'"):
        stack_predictions(train, clean.assign(dose=[1, "high"]))


def test_a_mark_among_dates_is_a_missing_value():
    days = list(pd.date_range("2020", periods=19))
    typed, clean = (pd.DataFrame({"day": [*days, gap]}) for gap in ("n/a", pd.NaT))
    assert_array_equal(stack_predictions(typed, typed), stack_predictions(clean, clean))


def test_stray_text_among_numbers_is_named():
    train = pd.DataFrame({"dose": [*range(7), "12 mg", *range(12)]}, index=range(100, 120))
    with pytest.warns(UserWarning, match="'dose' mostly holds numbers.*row 7 holds '12 mg'"):
        stack_predictions(train, train)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("codes", [["01", "1", "2", "3"], pd.Categorical([1.5, 2.5, 3.5, "n/a"])])
def test_codes_stay_categories(codes):
    encoded = Preparer().fit_transform(pd.DataFrame({"code": codes}))
    assert_array_equal(encoded[:, 1:], np.eye(4))


@pytest.mark.filterwarnings("error")
def test_a_column_that_a_reader_was_told_is_text_stays_text():
    Path("a.csv").write_text("version,L1,L2\n1.1,1,2\n1.10,2,1\n1.2,1,2\n")
    encoded = Preparer().fit_transform(ra.io.read_rankings("a.csv", text="version").X)
    assert_array_equal(encoded[:, 1:], np.eye(3))


def warnings_of(call, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*args)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    "run",
    [
        ra.StackingRanker().fit,
        ra.CalibratedRanker(ra.StackingRanker([ra.KNeighborsRanker(3)], cv=2), cv=2).fit,
        lambda X, Y: ra.evaluate(X, Y, {"knn": ra.KNeighborsRanker(3)}, n_jobs=1),
    ],
)
def test_text_that_names_the_rows_gets_one_warning(run):
    X = pd.DataFrame({"smiles": ["C" * k for k in range(1, 41)], "kind": ["a"] * 39 + ["b"]})
    (said,) = warnings_of(run, X, np.random.default_rng(0).random((40, 3)))
    assert "'smiles' has 40 different texts in 40 rows" in said


def test_an_unseen_category_is_named():
    train = pd.DataFrame({"solvent": ["water"] * 10 + ["oil"] * 10})
    with pytest.warns(UserWarning, match="'solvent' holds 'Water', which training never saw"):
        stack_predictions(train, pd.DataFrame({"solvent": ["oil", "Water"]}))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_57_well_filled_categories_are_all_used():
    kind = np.arange(57 * 8) % 57
    X, Y = pd.DataFrame({"state": [f"s{k}" for k in kind]}), np.c_[kind % 2, 1 - kind % 2]
    assert ra.StackingRanker(random_state=0).fit(X, Y, groups=np.arange(len(X))).score(X, Y) == 1


def test_merged_categories_are_counted():
    X = pd.DataFrame({"town": [f"t{k}" for k in [*range(40), *np.arange(100) % 10]]})
    with pytest.warns(UserWarning, match="'town' has 40 categories. The 30 rarest, in 30 rows"):
        assert Preparer().fit_transform(X).shape == (140, 12)


def test_a_frozen_ranker_gets_the_features_that_it_was_fitted_to():
    X, Y, _ = ra.datasets.make_rankings(400, random_state=0)
    X, Y = 10 * np.asarray(X) + 50, np.asarray(Y)
    frozen = FrozenEstimator(ra.LinearRanker(alpha=1.0).fit(X[:200], Y[:200]))
    X, Y = X[200:], Y[200:]
    rankers = {"bare": frozen, "wrapped": ra.AbstainingRanker(frozen)}
    assert_allclose(ra.evaluate(X, Y, rankers, baseline=False).tau, frozen.score(X, Y))
    assert ra.StackingRanker([frozen]).fit(X, Y).score(X, Y) > frozen.score(X, Y) - 0.02


@pytest.mark.parametrize("width", [3, 160])
def test_pandas_output_of_transformers_changes_nothing(width):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, width))).add_prefix("x")
    expected = stack_predictions(X, X)
    with config_context(transform_output="pandas"):
        assert_array_equal(stack_predictions(X, X), expected)


def test_it_gives_what_scikit_learns_own_steps_give():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"]).mask(rng.random((50, 2)) < 0.2)
    X["c"] = rng.choice(["x", "y", "z"], 50)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    steps = make_column_transformer((numbers, ["a", "b"]), (OneHotEncoder(), ["c"]))
    found = Preparer().set_output(transform="pandas").fit_transform(X)
    assert_allclose(found, steps.fit_transform(X))
    assert list(found) == ["a", "b", "a is missing", "b is missing", "c=x", "c=y", "c=z"]


def test_a_frame_of_text_has_the_kinds_that_the_reader_finds():
    rows = [f"{k / 7:.2f},2024-03-{k:02},0:{k:02}:10,t{k % 3},1,2" for k in range(1, 20)]
    Path("a.csv").write_text("\n".join(["dose,day,took,type,L1,L2", *rows]))
    read = ra.io.read_rankings("a.csv").X
    as_text = pd.read_csv("a.csv", dtype=str)[list(read)]
    assert Preparer().fit(as_text).kinds_.tolist() == ["number", "date", "duration", "text"]
    assert_allclose(Preparer().fit_transform(as_text), Preparer().fit_transform(read))


def test_dates_that_could_be_read_in_two_ways_are_not_guessed():
    with pytest.warns(UserWarning, match="'day' mostly holds numbers or dates.*'01/02/2024'"):
        preparer = Preparer().fit(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"]}))
    assert preparer.kinds_.tolist() == ["text"]


@parametrize_with_checks([Preparer()])
def test_it_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)
