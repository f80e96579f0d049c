"""Raw tables, as the stack and `evaluate` prepare them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankabstain as ra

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
