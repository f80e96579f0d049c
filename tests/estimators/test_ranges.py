"""Wild training cells, and new rows that are unlike those of training."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain._features.ranges import Ranges, tamed
from rankabstain.cli import main
from rankabstain.preprocessing import Preparer

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal([0, 0, 8], size=(400, 3)), columns=["mass", "heat", "age"])
COSTS = TABLE.to_numpy() @ [[3, -3, 0], [0, 1, -1], [0, 0, 0]] + RNG.normal(0, 0.3, (400, 3))
X, NEW = TABLE[:300], TABLE[300:]
Y = pd.DataFrame(COSTS[:300], columns=["a", "b", "c"])
LINEAR = ra.LinearRanker(alpha=1)
FEW = {"n_estimators": 3, "random_state": 0}
MODELS = {
    "linear": LINEAR,
    "neighbors": ra.KNeighborsRanker(5),
    "votes": ra.KNeighborsRanker(5, "vote"),
    "forest": ra.ForestRanker(**FEW),
    "cost": ra.CostRanker(**FEW),
    "pairwise": ra.PairwiseRanker(),
    "lvpc": ra.LVPCRanker(**FEW),
    "stack": ra.StackingRanker(random_state=0),
    "own stack": ra.StackingRanker([LINEAR, ra.KNeighborsRanker(5)], cv=2),
    "abstaining": ra.AbstainingRanker(make_pipeline(Preparer(), LINEAR)),
    "calibrated": ra.CalibratedRanker(make_pipeline(StandardScaler(), LINEAR), cv=2),
    "risk": ra.RiskControlledRanker(ra.BaggingRanker(LINEAR, 2), 0.2, "order"),
    "bagging": ra.BaggingRanker(make_pipeline(SimpleImputer(), LINEAR), 3, n_jobs=2),
    "classifier": ra.LVPCClassifier(**FEW),
    "rejecting": ra.RejectingClassifier(
        make_pipeline(Preparer(), ra.LVPCClassifier(**FEW)), 0.5, cv=2
    ),
}
METHODS = ["predict", "predict_pairwise", "predict_order", "predict_distribution"]
METHODS += ["predict_structure", "predict_costs", "predict_best", "predict_set", "ignorance"]


def said(call, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*args, **kwargs)
    return [str(each.message) for each in caught]


def target(name):
    return Y.idxmin(axis=1) if name in ("classifier", "rejecting") else Y


def with_cells(value, rows):
    table = X.copy()
    table.iloc[rows, 0] = value
    return table


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_other_units_get_one_warning_that_names_the_column(name):
    model = clone(MODELS[name])
    assert said(model.fit, X, target(name)) == []
    ra.save(model, "model")
    for each in (model, ra.load("model")):
        for method in (getattr(each, key) for key in METHODS if hasattr(each, key)):
            assert said(method, NEW) == []
            (message,) = said(method, NEW.assign(heat=NEW.heat * 1000).iloc[:, ::-1])
            assert "column 'heat'" in message
            assert "'mass'" not in message


@pytest.mark.parametrize("name", ["stack", "cost", "abstaining", "bagging", "rejecting"])
def test_an_empty_row_is_named_unless_training_had_one(name):
    new = pd.concat([NEW] * 30, ignore_index=True)
    new.iloc[[5, 2900]] = np.nan
    (message,) = said(clone(MODELS[name]).fit(X, target(name)).predict, new)
    assert "missing in every column ('mass', 'heat', 'age')" in message
    gappy = X.mask(np.tile(np.c_[X.index == 7], 3))
    assert said(clone(MODELS[name]).fit(gappy, target(name)).predict, new) == []


def test_what_one_row_or_only_a_batch_can_show():
    model = ra.CostRanker(**FEW).fit(X.assign(kind=["oak", "elm"] * 150), Y)
    new = NEW.assign(kind="oak")
    for rows, change, expected in [
        (1, {"age": 8000}, "'age' holds 8000"),
        (1, {"age": 0.008}, "'age' comes far closer to 0"),
        (20, {"mass": NEW.mass / 1000}, "'mass' is far smaller"),
        (20, {"heat": np.nan}, "'heat' is missing throughout"),
        (1, {"age": "8000"}, "'age' holds 8000"),
    ]:
        (message,) = said(model.predict, new.assign(**change)[:rows])
        assert expected in message
    assert said(model.predict, new.assign(mass=0.001, heat=np.nan, age="n/a")[:1]) == []


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_columns_of_any_shape_are_silent_until_their_unit_changes(seed, form):
    rng = np.random.default_rng(seed)
    n = 1500
    columns = [
        rng.lognormal(0, 2, n),
        rng.standard_t(2, n),
        rng.random(n) < 0.2,
        rng.exponential(size=n) * (rng.random(n) < 0.1),
        rng.choice([1, 100, 10_000], n),
        np.full(n, 7),
        50 * (np.arange(n) == n - 1),
    ]
    table = np.column_stack(columns)
    train = form(table[:1200])
    ranges = Ranges.of(train)
    assert tamed(train) is train
    assert ranges.findings(form(table[1200:])) == {}
    for j in range(6):
        factors = np.where(np.arange(7) == j, 1000, 1)
        assert list(ranges.findings(form(table[1200:] * factors))) == [j]


def test_rankers_that_do_not_read_the_features_are_silent():
    for model in (ra.ConsensusRanker(), ra.BaggingRanker(ra.ConsensusRanker(), 2)):
        assert said(model.fit, with_cells(1e20, [3]), Y) == []
        assert said(model.predict, NEW * 1000) == []


def test_a_frozen_ranker_warns_once_and_not_during_a_fit():
    wrapper = ra.CalibratedRanker(FrozenEstimator(clone(LINEAR).fit(X, Y)))
    assert said(wrapper.fit, X * 1000, Y) == []
    assert len(said(wrapper.predict, NEW * 1000)) == 1


@pytest.mark.parametrize(
    ("value", "rows"), [(1e20, [3]), (-9999, [3]), (-9999, slice(0, 300, 10))], ids=str
)
@pytest.mark.parametrize("name", ["linear", "pairwise", "lvpc", "stack", "own stack", "abstaining"])
def test_wild_training_cells_are_named_and_do_no_harm(name, value, rows):
    model = clone(MODELS[name])
    (message,) = said(model.fit, with_cells(value, rows), Y)
    assert f"column 'mass' holds {value:g}" in message
    ranks = ra.rankers.Ranker.predict(model, NEW)
    assert ra.metrics.kendall_tau_score(COSTS[300:], ranks) > 0.88


def test_wild_cells_of_two_sizes_and_in_a_sparse_table():
    table = with_cells(-9999, [3, 4]).to_numpy(copy=True)
    table[5, 0] = 1e20
    for form in (np.asarray, sparse.csr_matrix, sparse.csr_array):
        given = form(table)
        result = sparse.csr_matrix(tamed(given)).toarray()
        assert np.argwhere(result != table).tolist() == [[3, 0], [4, 0], [5, 0]]
        assert abs(result[:, 0]).max() < 5
        assert given[5, 0] == 1e20


def test_a_far_level_of_a_design_is_kept_but_a_code_among_ratings_is_not():
    doses = np.tile([0, 1, 2, 3, 4, 5, 6, 80.0], 50)[:, None]
    assert tamed(doses) is doses
    ratings = np.tile([1, 2, 3, 4, 5, 2, 3, 4, 3, -99.0], 50)[:, None]
    assert tamed(ratings).min() == 1


def test_a_row_without_weight_is_no_wild_cell():
    assert said(clone(LINEAR).fit, with_cells(1e20, [0]), Y, np.arange(300) > 0) == []


def test_the_folds_of_evaluate_do_not_warn_of_their_rows():
    messages = said(ra.evaluate, with_cells(-9999, [3]), Y, {"linear": LINEAR})
    assert [message for message in messages if "guesses" in message] == []


@pytest.mark.parametrize(
    "options",
    [
        ["predict", "--ranks", "a..c", "--ranker", "linear", "--threshold", "0.8"],
        ["predict", "--ranks", "a..c", "--ranker", "constant", "--explain", "--threshold", "0.8"],
        ["classify", "--target", "best", "--accuracy", "0.5"],
    ],
    ids=" ".join,
)
def test_the_command_line_names_the_columns_of_the_files(options, capsys):
    answers = Y.rank(axis=1) if options[0] == "predict" else Y.idxmin(axis=1).rename("best")
    with_cells(-9999, [3]).join(answers)[:100].to_csv("train.csv", index=False)
    NEW.assign(age=NEW.age * 1000).to_csv("new.csv", index=False)
    assert main([options[0], "train.csv", "new.csv", *options[1:], "--jobs", "1"]) == 0
    lines = [line for line in capsys.readouterr().err.splitlines() if "warning: X" in line]
    if "constant" in options:
        assert lines == []
    else:
        training, new = lines
        assert "column 'mass' holds -9999" in training
        assert "column 'age'" in new
