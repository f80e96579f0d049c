"""Cross-validation of the rankers of attributes, over rows and over labels."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.evaluation import cross_validate
from tests.attributes.markets import market, offers

pytestmark = pytest.mark.filterwarnings("error")


class Spy:
    """Sure of the order of the columns. It notes which labels each training Y had."""

    seen: ClassVar = []

    def fit(self, X, Y):
        Spy.seen.append(Y.notna().any().to_numpy())
        self.m = Y.shape[1]
        return self

    def predict_pairwise(self, X):
        return np.tile(np.triu(np.ones((self.m, self.m)), 1), (len(X), 1, 1))


def test_each_label_is_hidden_once_and_only_its_pairs_are_scored():
    X, Y, _ = market(60, 6)
    rows = np.arange(60)
    cv = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]
    Spy.seen = []
    folds = cross_validate(X, Y, {"spy": Spy()}, cv=cv, hold_out="labels", baseline=False).folds
    assert (~np.array(Spy.seen)).sum(axis=0).tolist() == [1] * 6
    i, j = np.triu_indices(6, 1)
    for (_, test), seen, tau in zip(cv, Spy.seen, folds.tau, strict=True):
        signs = np.sign(Y.to_numpy()[test][:, j] - Y.to_numpy()[test][:, i])
        assert tau == pytest.approx(signs[:, ~(seen[i] & seen[j])].mean())
    assert folds.completeness.tolist() == [1, 1, 1]
    assert folds.area.to_numpy() == pytest.approx(folds.tau.to_numpy())


@pytest.mark.parametrize("form", ["ranks", "choices", "pairs"])
def test_only_a_ranker_of_attributes_knows_held_out_labels(form):
    X, Y, features = market(200, 6, top=1 if form == "choices" else None)
    if form == "pairs":
        pairs = Y.to_numpy()[:, :, None] < Y.to_numpy()[:, None]
        Y = pairs & (np.random.default_rng(0).random(pairs.shape) < 0.4)
        X.columns = [f"price[{j}]" for j in range(6)]
        features.index = range(6)
    table = ra.evaluate(X, Y, {"logit": ra.LogitRanker(features)}, cv=3, hold_out="labels")
    assert table.brier["constant"] == pytest.approx(0.25)
    assert table.completeness["constant"] == 0
    assert table.brier["logit"] < 0.2


def test_bad_ways_to_hold_out_are_refused():
    X, Y, _ = market(20, 2)
    with pytest.raises(ValueError, match="three labels"):
        ra.evaluate(X, Y, {}, hold_out="labels")
    with pytest.raises(ValueError, match="hold_out"):
        ra.evaluate(X, Y, {}, hold_out="columns")


def test_the_cache_tells_apart_what_is_held_out_and_the_label_features(tmp_path):
    X, Y, features = market(60)

    def files_after(features, **options):
        rankers = {"logit": ra.LogitRanker(features)}
        ra.evaluate(X, Y, rankers, cv=2, baseline=False, cache=tmp_path, **options)
        return len(list(tmp_path.iterdir()))

    assert [files_after(features), files_after(features.copy())] == [2, 2]
    assert files_after(features, hold_out="labels") == 4
    assert files_after(features**3) == 6


def test_labels_not_on_offer_count_for_no_ranker():
    X, Y, _ = market(300, on_offer=0.5)
    rankers = {"logit": ra.LogitRanker()}
    cv = [(np.arange(200), np.arange(200, 300))]
    result = cross_validate(X, Y, rankers, cv=cv, threshold=0.5)
    logit = result.folds.iloc[0]
    truth = Y.where(offers(X))[200:]
    P = ra.LogitRanker().fit(X[:200], Y[:200]).predict_pairwise(X[200:])
    assert logit.brier == pytest.approx(ra.metrics.brier_score(truth, P))
    assert logit.completeness == result.curves.completeness.max() == 1
    assert logit.tau < logit.area < 0.95

    ranks = ra.ConsensusRanker().fit(X[:200].fillna(0), Y[:200]).predict(X[200:].fillna(0))
    assert result.folds.tau[1] == pytest.approx(ra.metrics.kendall_tau_score(truth, ranks))
    alone = cross_validate(X, Y, {}, cv=cv).folds
    assert alone.tau[0] == pytest.approx(ra.metrics.kendall_tau_score(Y[200:], ranks))


@pytest.mark.parametrize("hold_out", ["rows", "labels"])
def test_a_table_without_columns_will_do(hold_out):
    X, Y, features = market(80, 6)
    rankers = {
        "logit": ra.LogitRanker(features),
        "dyad": ra.DyadRanker(features),
        "fixed": ra.AbstainingRanker(ra.LogitRanker(features)),
    }
    table = ra.evaluate(pd.DataFrame(index=X.index), Y, rankers, cv=3, hold_out=hold_out)
    assert (table.tau[list(rankers)] > 0).all()


@pytest.mark.slow
def test_attributes_add_their_rankers_to_the_default_ones():
    X, Y, _ = market(40, 3)
    assert list(ra.evaluate(X, Y, cv=2).index) == ["stacking", "logit", "dyad", "constant"]
    X.columns = ["weight[kg]", "weight[lb]", "age"]
    assert list(ra.evaluate(X, Y, cv=2).index) == ["stacking", "constant"]
