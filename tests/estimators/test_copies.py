"""Copies of a row count once, and separate answers that are alike all count."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(160, n_labels=4, sharpness=1, random_state=0)
X, Y, NEW = np.asarray(X)[:120], np.asarray(Y)[:120], np.asarray(X)[120:]
FOREST = ra.ForestRanker(15, random_state=0)
RANKERS = {
    "neighbours": ra.KNeighborsRanker(),
    "five neighbours": ra.KNeighborsRanker(5, "mallows"),
    "linear": ra.LinearRanker(),
    "forest": FOREST,
    "pairwise": ra.PairwiseRanker(),
    "lvpc": ra.LVPCRanker(n_estimators=5, random_state=0),
    "stack": ra.StackingRanker(random_state=0),
    "own stack": ra.StackingRanker([ra.KNeighborsRanker(3)], cv=2, random_state=0),
    "calibrated": ra.CalibratedRanker(make_pipeline(StandardScaler(), FOREST), cv=2),
    "estimate": ra.RiskControlledRanker(ra.KNeighborsRanker(), 0.4, "estimate", cv=2),
    "search": ra.AbstainingRanker(GridSearchCV(ra.KNeighborsRanker(), {"n_neighbors": [1, 20]})),
}
REPEATS = {
    "twice": np.tile(np.arange(120), 2),
    "four times in a row": np.repeat(np.arange(120), 4),
    "some": np.r_[np.arange(120), np.random.default_rng(0).integers(60, size=90)],
}


def said_while(call, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*args, **options)
    return result, [str(each.message) for each in caught if "copies" in str(each.message)]


def copies_in(features, answers, **options):
    """How many rows a ranker says that it has merged."""
    ranker = ra.CalibratedRanker(ra.ConsensusRanker(), cv=2)
    said = said_while(ranker.fit, features, answers, **options)[1]
    return int(said[0].split()[0]) if said else 0


def survey(n, profiles, sharpness, seed, m=4):
    """Answers drawn separately for n respondents of a few kinds."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(profiles, size=n)
    utility = sharpness * rng.normal(size=(profiles, m))[kind] + rng.gumbel(size=(n, m))
    return kind, (-utility).argsort(axis=1).argsort(axis=1) + 1.0


@pytest.mark.slow
@pytest.mark.parametrize("name", RANKERS)
def test_copies_change_no_prediction(name):
    expected = clone(RANKERS[name]).fit(X, Y).predict_pairwise(NEW)
    for rows in REPEATS.values():
        fitted, said = said_while(clone(RANKERS[name]).fit, X[rows], Y[rows])
        assert len(said) == 1
        assert said[0].startswith(f"{len(rows) - 120} of the {len(rows)} rows")
        np.testing.assert_allclose(fitted.predict_pairwise(NEW), expected, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("guarantee", ["pairs", "order", "estimate"])
def test_repeated_noise_is_not_certified(guarantee):
    rng, rows = np.random.default_rng(0), np.tile(np.arange(300), 4)
    features, noise = rng.normal(size=(300, 4)), rng.random((300, 4))
    ranker = ra.RiskControlledRanker(ra.KNeighborsRanker(), 0.05, guarantee)
    said_while(ranker.fit, features[rows], noise[rows])
    assert ra.metrics.completeness_score(ranker.predict(rng.normal(size=(200, 4)))) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_evaluation_is_the_same_with_copies(n_jobs):
    rows, rankers = REPEATS["some"], {"copy": ra.KNeighborsRanker(1)}
    table, said = said_while(ra.evaluate, X[rows], Y[rows], rankers, cv=2, n_jobs=n_jobs)
    assert len(said) == 1
    pd.testing.assert_frame_equal(table, ra.evaluate(X, Y, rankers, cv=2))


def test_rejection_is_the_same_with_copies():
    rows, classes = REPEATS["four times in a row"], Y.argmin(axis=1)
    model = ra.RejectingClassifier(ra.LVPCClassifier(n_estimators=5), 0.5, cv=2, random_state=0)
    fitted, said = said_while(clone(model).fit, X[rows], classes[rows])
    assert len(said) == 1
    assert fitted.level_ == said_while(model.fit, X, classes)[0].level_


def test_groups_overrule():
    rows = REPEATS["twice"]
    fitted, said = said_while(ra.KNeighborsRanker().fit, X[rows], Y[rows], groups=np.arange(240))
    assert said == []
    assert fitted.n_neighbors_ <= 3


def test_copies_share_their_mean_weight():
    rows, weights = REPEATS["twice"], np.random.default_rng(0).random(240)
    ranker, _ = said_while(ra.KNeighborsRanker(5).fit, X[rows], Y[rows], weights)
    expected = ra.KNeighborsRanker(5).fit(X, Y, weights.reshape(2, -1).mean(axis=0))
    np.testing.assert_allclose(ranker.predict_pairwise(NEW), expected.predict_pairwise(NEW))


def test_a_copy_has_the_out_of_bag_prediction_of_its_original():
    rows = REPEATS["twice"]
    forest, _ = said_while(clone(FOREST).set_params(oob_score=True).fit, X[rows], Y[rows])
    np.testing.assert_array_equal(forest.oob_pairwise_[:120], forest.oob_pairwise_[120:])
    assert forest.oob_score_ < 0.6


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_array,
        np.asfortranarray,
        lambda x: pd.DataFrame({"x": x[:, 0], "text": "a", "gap": None, "day": pd.Timestamp(0)}),
        lambda x: pd.DataFrame({"prompt": [f"Explain {number}" for number in x[:, 0]]}),
    ],
)
def test_copies_are_found_in_every_kind_of_table(form):
    rows = REPEATS["some"]
    assert (copies_in(form(X[rows]), Y[rows]), copies_in(form(X), Y)) == (90, 0)


def test_copies_are_found_among_records_for_a_pipeline():
    rows = REPEATS["some"]
    records = [dict(zip("ab", row, strict=False)) for row in X[rows]]
    ranker = ra.CalibratedRanker(make_pipeline(DictVectorizer(), ra.KNeighborsRanker(5)), cv=2)
    assert said_while(ranker.fit, records, Y[rows])[1][0].startswith("90 of")


def test_copies_are_found_however_the_answers_are_written():
    rows = REPEATS["some"]
    rescaled = Y[rows] * np.arange(1, 211)[:, None]
    loose = (Y[:, :, None] < Y[:, None, :]) & (np.arange(16).reshape(4, 4) % 3 > 0)
    assert copies_in(X[rows], rescaled) == 90
    assert copies_in(X[rows], loose[rows]) == loose[rows[120:]].any(axis=(1, 2)).sum()


def test_one_pasted_row_is_found():
    rows = np.r_[np.arange(120), 7]
    with pytest.warns(UserWarning, match="row 120 repeats row 7"):
        ra.KNeighborsRanker(5).fit(X[rows], Y[rows])


@pytest.mark.parametrize("profiles", [1, 2, 12, 60, 400])
@pytest.mark.parametrize("sharpness", [0, 1, 5, 1000])
@pytest.mark.parametrize("m", [2, 4])
def test_the_answers_of_a_survey_all_count(profiles, sharpness, m):
    for n in (40, 300, 3000):
        kind, answers = survey(n, profiles, sharpness, n, m)
        features = np.column_stack([kind % 4, kind // 4 % 5, kind // 20])
        assert copies_in(features, answers) == 0


def test_a_few_profiles_count_whatever_their_features():
    kind, answers = survey(2000, 12, 3, 0)
    assert copies_in(X[kind], answers) == 0


def test_replicates_with_their_own_answers_count():
    kind, answers = survey(360, 120, 1, 0)
    assert copies_in(X[kind], answers) == 0


def test_a_survey_that_was_pasted_twice_keeps_its_real_repeats():
    kind, answers = survey(500, 12, 1, 0)
    assert copies_in(np.tile(kind, 2)[:, None], np.tile(answers, (2, 1))) == 500


def test_copies_are_found_among_discrete_features():
    kind, answers = survey(200, 512, 0, 0, m=6)
    rows, features = np.r_[np.arange(200), np.arange(150)], kind[:, None] >> np.arange(9) & 1
    assert copies_in(features[rows], answers[rows]) == 150


def test_a_plain_likelihood_takes_a_repeat_for_a_weight():
    rows = REPEATS["twice"]
    for ranker in (ra.ConsensusRanker(), ra.LinearRanker(alpha=1.0)):
        fitted, said = said_while(clone(ranker).fit, X[rows], Y[rows])
        weighted = ranker.fit(X, Y, np.full(120, 2))
        assert said == []
        np.testing.assert_allclose(fitted.predict_pairwise(NEW), weighted.predict_pairwise(NEW))
