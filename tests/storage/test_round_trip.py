import inspect
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rankabstain as ra
from rankabstain._catalog import MODELS
from rankabstain._estimators.unwrap import relations_of
from rankabstain.preprocessing import Preparer
from rankabstain.storage._scikit_learn import KINDS
from tests.storage import models

X, Y = models.NAMED[:40], models.RANKS


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", models.NAMES)
def test_a_loaded_model_predicts_the_same(name):
    model = models.fitted(name)
    ra.save(model, "first")
    loaded, expected = ra.load("first"), models.predictions(name, model)
    assert type(loaded) is type(model)
    found = models.predictions(name, loaded)
    assert found.keys() == expected.keys()
    # These two are computed in another order, from the same numbers.
    models.assert_same(found, expected, 1e-14 * (name in ("lvpc-bagged", "pipeline")))
    ra.save(loaded, "second")
    models.assert_same(models.predictions(name, ra.load("second")), found)


def test_every_public_model_has_a_saved_form_and_a_kept_file():
    public = {
        item
        for item in (getattr(ra, name) for name in ra.__all__)
        if inspect.isclass(item) and issubclass(item, BaseEstimator | ra.distributions.Distribution)
    }
    assert public <= {entry.load() for entry in MODELS}
    kept = (Path(__file__).parent / "format_1").glob("*.model")
    text = "".join(zipfile.ZipFile(path).read("rankabstain.json").decode() for path in kept)
    kinds = list(KINDS)
    kinds += [kind for entry in MODELS for kind in entry.kinds]
    assert [kind for kind in kinds if f'"kind": "{kind}"' not in text] == []


@pytest.mark.parametrize("name", ["linear", "forest", "pairwise-ties", "bagging"])
def test_a_loaded_model_can_be_fitted_again(name):
    ra.save(models.fitted(name), "model")
    _, given, target = models.ESTIMATORS[name]
    again = clone(ra.load("model")).fit(models.INPUTS[given][:40], models.TARGETS[target])
    expected = models.predictions(name, models.fitted(name))
    models.assert_same(models.predictions(name, again), expected, 1e-9)


def test_what_was_fitted_is_saved_whatever_the_arguments_say_later():
    inner = ra.KNeighborsRanker(5)
    model = ra.RiskControlledRanker(inner, 0.3, "order").fit(X, Y)
    model.set_params(max_error=0.01).ranker_.set_params(model="mallows", weights="uniform")
    ra.save(model, "model")
    assert (loaded := ra.load("model")).max_error == 0.3
    assert (loaded.predict_pairwise(X) == model.predict_pairwise(X)).all()


@pytest.mark.filterwarnings("error")
def test_columns_are_still_matched_by_name():
    scaler = StandardScaler().set_output(transform="pandas")
    model = ra.AbstainingRanker(make_pipeline(scaler, ra.LinearRanker(alpha=1))).fit(X, Y)
    ra.save(model, "model")
    assert (ra.load("model").predict_pairwise(X.iloc[:, ::-1]) == model.predict_pairwise(X)).all()


def test_a_stack_is_smaller_than_its_pickle():
    ra.save(models.fitted("stack"), "model")
    assert Path("model").stat().st_size < len(pickle.dumps(models.fitted("stack")))


class Own(ra.LinearRanker):
    pass


def steps(a, b):
    return abs(a - b).sum()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ra.PairwiseRanker(DecisionTreeClassifier()).fit(X, Y), "DecisionTreeClassifier"),
        (lambda: ra.AbstainingRanker(Own(alpha=1)).fit(X, Y), "holds a Own"),
        (lambda: ra.Mallows([1, 2, 3], 1, steps), "the function steps"),
        (lambda: ra.KNeighborsRanker(3, "mallows", steps).fit(X, Y), "the function steps"),
        (lambda: ra.KNeighborsRanker(3, metric=steps).fit(X, Y), "metric is steps"),
        (lambda: make_pipeline(FunctionTransformer(), models.LINEAR), "FunctionTransformer"),
        (lambda: ra.PlackettLuce([1, 2], pd.date_range("2024", periods=2)), "Timestamp"),
        (ra.ForestRanker, "ForestRanker is not fitted"),
        (lambda: np.eye(2), "ndarray"),
    ],
)
def test_what_has_no_saved_form_is_refused_by_name(make, message):
    with pytest.raises(ValueError, match=f"model was not written.*{message}"):
        ra.save(make(), "model")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file(failure, monkeypatch):
    ra.save(ra.PlackettLuce([3, 1]), "model")
    write = Path.write_bytes

    def fail(path, content):
        write(path, content[:50])
        assert ra.load("model").worths[0] == pytest.approx(0.75)
        raise failure

    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(type(failure)):
        ra.save(ra.PlackettLuce([1, 3]), "model")
    assert list(Path().iterdir()) == [Path("model")]
    assert ra.load("model").worths[0] == pytest.approx(0.75)


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [lambda model: model, ra.AbstainingRanker])
@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        StandardScaler(with_std=False),
        preprocessing.MinMaxScaler((-1, 2)),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
        preprocessing.Normalizer("max"),
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        PCA(2),
        TruncatedSVD(2, random_state=0),
        Preparer(),
    ],
    ids=str,
)
def test_a_loaded_pipeline_refits_as_a_new_one_does(step, wrap):
    model = wrap(make_pipeline(step, models.LINEAR))
    ra.save(clone(model).fit(X, Y), "model")
    other = 3 * (models.GAPS if isinstance(step, SimpleImputer) else models.NAMED)[6:] + 1
    found, expected = (
        relations_of(each.fit(other, Y), other)._dense()
        for each in (ra.load("model"), clone(model))
    )
    np.testing.assert_allclose(found, expected, atol=1e-12)
