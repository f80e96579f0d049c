"""Names in messages, and cells that a plain conversion to floats would misread, such as NaT."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rankabstain as ra
from rankabstain._data.validation import some_names
from rankabstain.lvpc import RejectingClassifier

_ = np.nan
Y = [[1, 2], [1, 2], [2, 1], [2, 1]]
SECOND = [False, True, False, False]


def test_masked_ranks_scores_and_preferences_are_not_observed():
    assert ra.rankings.to_orders(np.ma.masked_equal([[2, 0, 1]], 0)) == [[2, 0]]
    assert_array_equal(ra.rankings.from_scores(np.ma.masked_equal([[5, 99, 7]], 99)), [[2, _, 1]])
    pairs = np.ma.array([[[0, 1, 1], [0, 0, 0], [0, 0, 0]]], bool)
    pairs[0, 0, 2] = np.ma.masked
    assert ra.rankings.to_preferences(pairs) == [[(0, 1)]]


def test_a_mask_that_hides_nothing_changes_nothing():
    assert ra.rankings.to_orders(np.ma.array([[2, 3, 1]])) == [[2, 0, 1]]
    ranker = ra.KNeighborsRanker(1).fit(np.ma.array([[0], [1], [2], [3]]), Y)
    assert_array_equal(ranker.predict(np.ma.array([[3]])), [[2, 1]])


@pytest.mark.parametrize("unit", ["m8[s]", "M8[D]"])
def test_a_missing_time_is_not_the_best_score(unit):
    times = np.array([[5, 1, 2]]).astype(unit)
    hidden = np.ma.array(times, mask=[[0, 1, 0]], copy=True)
    times[0, 1] = "NaT"
    for scores in (times, hidden):
        assert_array_equal(ra.rankings.from_scores(scores, higher_is_better=False), [[2, _, 1]])


@pytest.mark.parametrize(
    "X",
    [
        np.ma.array([0, 1, 2, 3], mask=SECOND)[:, None],
        np.array([[0], ["NaT"], [2], [3]], "m8[s]"),
        pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None, "2020-01-03", "2020-01-04"])}),
    ],
)
def test_gaps_in_features_are_refused(X):
    with pytest.raises(ValueError, match="X contains NaN.*row 1, column 0"):
        ra.PairwiseRanker().fit(X, Y)


def test_other_masked_arguments_are_refused():
    X, gappy = [[0], [1], [2], [3]], np.ma.array([1, 1, 2, 2], mask=SECOND)
    with pytest.raises(ValueError, match="sample_weight.*row 1"):
        ra.LinearRanker().fit(X, Y, gappy)
    with pytest.raises(ValueError, match="groups: row 1"):
        ra.LinearRanker().fit(X, Y, groups=gappy)
    for classifier in (ra.LVPCClassifier(), RejectingClassifier()):
        with pytest.raises(ValueError, match="y must be a class.*row 1"):
            classifier.fit(X, gappy)
    with pytest.raises(ValueError, match=r"P\[0, 1\]"):
        ra.threshold(np.ma.masked_equal([[0, 0.9], [0.1, 0]], 0.9), 0.5)


def indexed():
    X, Y, _truth = ra.datasets.make_rankings(30, 2, 3, random_state=0)
    return pd.DataFrame(X).sample(frac=1, random_state=0), pd.DataFrame(Y, columns=list("abc"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        lambda X, Y: ra.ForestRanker(3).fit(X, Y),
        lambda X, Y: ra.StackingRanker().fit(X, Y),
        lambda X, Y: ra.LinearRanker().fit(X, Y.to_numpy(), groups=Y.a),
        lambda X, Y: ra.ConsensusRanker().fit(X, Y.to_numpy(), Y.a),
        lambda X, Y: ra.CalibratedRanker(ra.ConsensusRanker()).fit(X, Y),
        lambda X, Y: ra.ConsensusRanker().fit(X, Y.to_numpy()).score(X, Y),
        lambda X, Y: ra.AbstainingRanker(ra.ConsensusRanker()).fit(X, Y.to_numpy()).score(X, Y),
        lambda X, Y: ra.LVPCClassifier(None, 3).fit(X, Y.a),
        lambda X, Y: RejectingClassifier(ra.LVPCClassifier(None, 3), 0.1).fit(X, Y.a),
        lambda X, Y: ra.evaluate(X, Y, {}),
        lambda X, Y: ra.PlackettLuce.fit(Y, abs(X[0])),
        lambda X, Y: ra.metrics.kendall_tau_score(Y, Y.loc[X.index]),
        lambda X, Y: ra.metrics.regret_score(Y, Y.loc[X.index]),
        lambda X, Y: ra.distances.kendall(Y, Y.loc[X.index]),
    ],
)
def test_the_same_index_in_another_order_warns_once(call):
    X, Y = indexed()
    with pytest.warns(UserWarning, match="same index in a different order") as caught:
        call(X, Y)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        call(X, Y.loc[X.index])


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ([], ""),
        (["a", 2], "'a', 2"),
        (range(5), "0, 1, 2, 3, 4"),
        (iter(range(7)), "0, 1, 2, 3, 4 and 2 more"),
    ],
)
def test_a_message_lists_the_first_names_and_counts_the_rest(names, text):
    assert some_names(names) == text
