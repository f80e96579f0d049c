"""The audit of a model's promise on new rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain.abstention._intervals import ErrorSums

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y, _ = ra.datasets.make_rankings(1600, 3, 4, random_state=0)
X = pd.DataFrame(np.asarray(X), columns=["mass", "heat", "age"])
Y = pd.DataFrame(np.asarray(Y), columns=list("abcd"))
OLD, NEW = slice(1000), slice(1000, None)
LINEAR = ra.LinearRanker(alpha=1.0)


class Sure(BaseEstimator):
    """It always asserts that the first of two labels is the better."""

    def fit(self, X, Y):
        return self

    def predict_pairwise(self, X):
        return np.tile([[0, 0.99], [0.01, 0]], (len(X), 1, 1))


def audit_of(is_wrong, **options):
    rows = np.arange(len(is_wrong))[:, None]
    return ra.audit(Sure(), rows, np.c_[1 + is_wrong, 2 - is_wrong], **options)


@pytest.mark.parametrize(("wrong", "n"), [(0, 40), (3, 40), (25, 500), (9, 9)])
def test_for_rows_that_are_right_or_wrong_the_interval_is_clopper_and_pearsons(wrong, n):
    line = audit_of(1 * (np.arange(n) < wrong), max_error=0.05).table.loc["all"]
    assert_allclose([line.low, line.high], stats.binomtest(wrong, n).proportion_ci(), atol=1e-9)
    assert line.error == wrong / n


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10])
def test_a_few_groups_that_are_faultless_or_bad_get_the_exact_lower_end(n):
    for bad in range(1, n + 1):
        wrong = np.where(np.arange(n) < bad, 0.4, 0)
        low = ErrorSums.of(wrong, np.ones(n), 1).interval(0.025)[0]
        assert low == pytest.approx(0.4 * stats.binomtest(bad, n).proportion_ci().low)


class SeldomSure(Sure):
    """It asserts one pair of six labels, but all 15 where the first feature is negative."""

    def predict_pairwise(self, X):
        is_listed = np.arange(6) < np.where(X[:, :1] < 0, 6, 2)
        asserted = np.triu(is_listed[:, :, None] & is_listed[:, None], 1)
        return (0.5 + 0.49 * asserted - 0.49 * asserted.swapaxes(1, 2)) * (1 - np.eye(6))


def test_faultless_rows_do_not_rule_out_a_rare_row_that_is_sure_and_all_wrong():
    # One such row in 200 makes the error 7%, and 100 rows usually have none.
    ranks = np.tile(np.arange(6), (100, 1))
    report = ra.audit(SeldomSure(), np.arange(100.0)[:, None], ranks, max_error=0.05)
    assert report.table.error["all"] == 0
    assert report.verdict == "unclear"


def test_the_interval_is_near_gaffkes_own():
    rng = np.random.default_rng(0)
    asserted = rng.integers(11, size=200).astype(float)
    wrong = rng.binomial(asserted.astype(int), rng.beta(0.3, 4, 200)).astype(float)
    weights = rng.exponential(size=(20_000, 201))
    total = weights @ np.r_[asserted, 10]
    low = np.quantile(weights @ np.r_[wrong, 0] / total, 0.025)
    high = np.quantile(weights @ np.r_[wrong, 10] / total, 0.975)
    assert_allclose(ErrorSums.of(wrong, asserted, 10).interval(0.025), [low, high], rtol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("n", [20, 100, 500])
@pytest.mark.parametrize("kind", ["even", "rare disasters", "lopsided"])
def test_a_model_on_its_target_seldom_gets_either_verdict(kind, n):
    rng = np.random.default_rng(0)
    verdicts = []
    for _ in range(1000):
        asserted = (
            np.full(n, 10) if kind != "lopsided" else rng.choice([0, 1, 45], n, p=[0.5, 0.4, 0.1])
        )
        rates = {
            "even": np.full(n, 0.05),
            "rare disasters": np.where(rng.random(n) < 0.03, 1, 0.02 / 0.97),
            "lopsided": rng.beta(0.1, 1.9, n),
        }[kind]
        sums = ErrorSums.of(1.0 * rng.binomial(asserted, rates), 1.0 * asserted, asserted.max())
        low, high = sums.interval(0.025)
        verdicts.append([low > 0.05, high <= 0.05])
    assert np.mean(verdicts, axis=0).max() <= 0.04


def test_groups_keep_a_few_bad_ones_from_passing_for_many_bad_rows():
    is_wrong, groups = 1 * (np.arange(400) < 40), np.arange(400) // 20
    assert audit_of(is_wrong, max_error=0.05).verdict == "broken"
    assert audit_of(is_wrong, max_error=0.05, groups=groups).verdict == "unclear"


@pytest.mark.parametrize(("period", "verdict"), [(50, "holds"), (10, "broken")])
def test_the_rows_that_it_asks_for_do_decide(period, verdict):
    def report(n):
        return audit_of(1 * (np.arange(n) % period == period - 1), max_error=0.05)

    needed = report(50).table.rows_needed["all"]
    assert report(50).verdict == "unclear" and f"About {needed:.0f} such rows" in repr(report(50))
    assert report(int(needed // period + 1) * period).verdict == verdict
    assert report(int(needed // period - 1) * period).verdict == "unclear"


def test_segments_show_what_the_average_hides_and_share_the_risk():
    plant = np.where(np.arange(2000) < 500, "old", "new").astype(object)
    plant[-100:] = None
    is_wrong = 1 * (np.arange(2000) % 100 < np.where(plant == "old", 17, 7))
    report = audit_of(is_wrong, by=plant, max_error=0.1)
    assert report.table.index.tolist() == ["all", "new", "old", "(missing)"]
    assert report.table.verdict.tolist() == ["unclear", "holds", "broken", "unclear"]
    assert report.verdict == "unclear" and "above the target for 'old'" in repr(report)
    expected = stats.binomtest(85, 500).proportion_ci(1 - 0.05 / 3)
    assert_allclose(report.table.loc["old", ["low", "high"]].astype(float), expected)


@pytest.mark.slow
@pytest.mark.parametrize("ties", ["unknown", "equal"])
@pytest.mark.parametrize("guarantee", ["pairs", "cautious", "order", "best"])
def test_the_error_is_that_of_the_models_own_guarantee(guarantee, ties):
    coarse = Y.clip(lower=2)
    ranker = ra.LinearRanker(alpha=1.0, ties=ties)
    with warnings.catch_warnings(action="ignore"):
        model = ra.RiskControlledRanker(ranker, 0.2, guarantee).fit(X[OLD], coarse[OLD])
    orders, truth = model.predict(X[NEW]), coarse[NEW].to_numpy()
    false = truth[:, :, None] >= truth[:, None]
    known = (truth[:, :, None] != truth[:, None]) | (ties == "equal")
    wrong = orders.matrix & false & known
    expected = {
        "order": wrong.any(axis=(1, 2)).mean(),
        "best": 1 - (orders.maximal() & (truth == 2)).any(axis=1).mean(),
    }.get(guarantee, wrong.sum() / (orders.matrix & known).sum())
    # The columns of both tables go by name.
    report = ra.audit(model, X[NEW].iloc[:, ::-1], coarse[NEW].iloc[:, ::-1])
    assert report.table.error["all"] == pytest.approx(expected)
    assert report.table.completeness["all"] == pytest.approx(ra.metrics.completeness_score(orders))
    assert (report.guarantee, report.max_error) == (guarantee, 0.2)


def test_it_finds_the_promise_inside_a_guard_and_a_pipeline():
    guarded = ra.GuardedRanker(ra.RiskControlledRanker(LINEAR, 0.2, "order"))
    model = make_pipeline(StandardScaler(), guarded).fit(X[OLD], Y[OLD])
    report = ra.audit(model, X[NEW], Y[NEW].sample(frac=1, random_state=0).to_numpy())
    assert (report.guarantee, report.verdict) == ("order", "broken")


def test_training_rows_are_refused_also_after_saving():
    ra.save(ra.RiskControlledRanker(LINEAR, 0.2).fit(X[OLD], Y[OLD]), "model")
    with pytest.raises(ValueError, match="at least 20 of the 620 rows are among those.*row 0"):
        ra.audit(ra.load("model"), X[980:].assign(day=1), Y[980:])


def test_equal_rows_of_a_survey_are_not_taken_for_training_rows():
    kinds = (X > 0).astype(int)
    model = ra.AbstainingRanker(LINEAR).fit(kinds[OLD], Y[OLD])
    assert ra.audit(model, kinds[NEW], Y[NEW], max_error=0.4).verdict == "holds"


def test_copies_are_no_further_evidence():
    model = ra.AbstainingRanker(LINEAR).fit(X[OLD], Y[OLD])
    rows = np.tile(np.arange(1000, 1040), 5)
    with pytest.warns(UserWarning, match="copies count once"):
        assert ra.audit(model, X.iloc[rows], Y.iloc[rows], max_error=0.1).table.rows["all"] == 40


def test_a_model_that_asserts_nothing_is_not_said_to_hold():
    model = ra.AbstainingRanker(FrozenEstimator(Sure()), 1).fit([[-1]], [[1, 2]])
    report = ra.audit(model, [[0], [1]], [[1, 2], [2, 1]], max_error=0.1)
    assert report.verdict == "unclear" and "asserts nothing" in repr(report)


def test_what_cannot_be_audited_is_refused():
    model = ra.LinearRanker(alpha=1.0).fit(X[OLD], Y[OLD])
    for options, message in [
        ({}, "needs `max_error`"),
        ({"max_error": 0.1, "by": "town"}, "column 'town', which X does not have"),
        ({"max_error": 0.1, "by": [1, 2]}, r"by must have shape \(600,\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            ra.audit(model, X[NEW], Y[NEW], **options)
    with pytest.raises(ValueError, match="must be a ranker"):
        ra.audit(ra.LVPCClassifier(n_estimators=2).fit(X[:20], X.mass[:20] > 0), X, Y)
    with pytest.raises(NotFittedError):
        ra.audit(ra.RiskControlledRanker(LINEAR), X, Y)


def test_training_rows_are_known_behind_the_steps_of_a_pipeline():
    model = make_pipeline(StandardScaler(), ra.AbstainingRanker(LINEAR)).fit(X[OLD], Y[OLD])
    with pytest.raises(ValueError, match="at least 1000 of the 1000 rows"):
        ra.audit(model, X[OLD], Y[OLD], max_error=0.1)
    assert ra.audit(model, X[NEW], Y[NEW], max_error=0.1).table.rows["all"] == 600


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (["some", "all"], ["all (segment)", "some"]),
        (np.array(["2024", "NaT"], "M8[ns]"), [pd.Timestamp("2024"), "(missing)"]),
        (pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True), ["low", "high"]),
    ],
)
def test_segments_keep_their_kind_and_are_not_mistaken_for_all_rows(by, names):
    table = audit_of(np.array([0, 1]), by=by, max_error=0.1).table
    assert table.index.tolist() == ["all", *names]


@pytest.mark.parametrize("orient", ["records", "list"])
def test_segments_by_a_key_of_dicts(orient):
    model = ra.LinearRanker(alpha=1.0).fit(X[OLD], Y[OLD])
    rows = X[NEW].assign(site=["x", "y", "y"] * 200).to_dict(orient)
    assert ra.audit(model, rows, Y[NEW], by="site", max_error=0.1).table.rows["x"] == 200
