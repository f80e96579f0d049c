import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import model_selection as splitters

import rankabstain as ra
from rankabstain.evaluation import cross_validate

X, Y, _ = ra.datasets.make_rankings(60, n_labels=3, random_state=0)
LINEAR = {"linear": ra.LinearRanker(alpha=1)}
GROUPS = np.arange(60) % 6


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (splitters.KFold(3), None),
        (splitters.TimeSeriesSplit(3), None),
        (splitters.ShuffleSplit(2, random_state=1), None),
        (splitters.LeaveOneGroupOut(), GROUPS),
        (splitters.PredefinedSplit(GROUPS % 3 - 1), None),
        ([(np.arange(40), np.arange(40, 60))], None),
    ],
)
def test_any_splitter_gives_scikit_learns_folds(cv, groups):
    expected = splitters.cross_val_score(ra.ConsensusRanker(), X, Y, cv=cv, groups=groups)
    assert_allclose(cross_validate(X, Y, {}, cv=cv, groups=groups).folds.tau, expected)


def test_a_stratified_splitter_goes_by_the_first_label():
    ranks = np.repeat([[1, 2], [2, 1]], [45, 15], axis=0)
    assert_allclose(cross_validate(X, ranks, {}, cv=splitters.StratifiedKFold(3)).folds.tau, 0.5)


@pytest.mark.parametrize("cv", [3, splitters.KFold(3, shuffle=True)])
def test_repeats_add_other_folds_and_do_not_shrink_the_error(cv):
    once, often = (cross_validate(X, Y, LINEAR, cv=cv, repeats=r) for r in (1, 4))
    taus = often.folds.query("ranker == 'linear'").tau.to_numpy()
    assert_allclose(taus[:3], once.folds.tau[:3])
    assert len(taus) == 12 and len({*map(tuple, taus.reshape(4, 3))}) == 4
    assert often.summary().tau_se["linear"] == pytest.approx(taus.std(ddof=1) / 3**0.5)


def test_the_interval_is_the_paired_t_interval_widened_for_the_overlap():
    result = cross_validate(X, Y, LINEAR, cv=4, repeats=2)
    test = stats.ttest_rel(*result.folds.tau.to_numpy().reshape(2, 8))
    low, high = test.confidence_interval()
    found, wider = result.compare().loc["linear"], np.sqrt(1 + 8 / 3)
    assert found.gain == pytest.approx((low + high) / 2)
    assert found.gain_high - found.gain_low == pytest.approx((high - low) * wider)
    assert found.p_value == pytest.approx(2 * stats.t.sf(test.statistic / wider, 7))
    assert result.summary().gain_low["linear"] == found.gain_low
    assert result.compare("linear", "brier").loc["linear"].tolist() == [0, 0, 0, 1]


@pytest.fixture(scope="module")
def ballots():
    rng = np.random.default_rng(0)
    wards = rng.integers(4, size=(1500, 1))
    ranks = ra.PlackettLuce.from_log_worths(rng.normal(size=(4, 3))[wards[:, 0]]).sample(1, 0)[0]
    table, counts = np.unique(np.hstack([wards, ranks]), axis=0, return_counts=True)
    return table[:, :1], table[:, 1:], counts


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [3, splitters.ShuffleSplit(2)])
def test_counted_ballots_are_ballots_written_out(ballots, cv):
    wards, ranks, counts = ballots
    rows, rankers = np.repeat(np.arange(len(counts)), counts), {"linear": ra.LinearRanker()}
    counted = ra.evaluate(wards, ranks, rankers, cv=cv, counts=counts, scores=-ranks)
    written = ra.evaluate(wards[rows], ranks[rows], rankers, cv=cv, scores=-ranks[rows])
    assert_allclose(counted, written, atol=0.01)


def test_billions_of_voters_are_not_written_out(ballots):
    wards, ranks, counts = ballots
    found = ra.evaluate(wards, ranks, {}, counts=counts * 10**9)
    expected = ra.ConsensusRanker().fit(wards, ranks, counts).score(wards, ranks, counts)
    assert found.tau["constant"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": splitters.KFold(3), "repeats": 2}, "always gives the same folds"),
        ({"cv": [(np.arange(40), np.arange(30, 60))]}, "a row into both"),
        ({"cv": splitters.ShuffleSplit(), "groups": GROUPS}, "a group into both"),
        ({"cv": []}, "no fold"),
        ({"repeats": 0}, "repeats must be"),
        ({"counts": np.full(60, 0.5)}, "whole numbers"),
        ({"counts": np.full(60, 1e6), "cv": splitters.KFold()}, "cv must be a number"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        ra.evaluate(X, Y, {}, **options)
