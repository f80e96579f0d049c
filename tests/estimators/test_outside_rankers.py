"""A ranker from elsewhere needs only `fit` and `predict_pairwise`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(200, n_labels=3, random_state=0)
Y = pd.DataFrame(Y, columns=["tea", "milk", "rum"])
REORDERED = Y[["rum", "tea", "milk"]]


class Plain:
    def fit(self, X, Y):
        self.inner_ = ra.LinearRanker(alpha=1.0).fit(X, np.asarray(Y))
        return self

    def predict_pairwise(self, X):
        return self.inner_.predict_pairwise(X)


class Estimator(Plain, BaseEstimator):
    pass


@pytest.mark.parametrize("outside", [Plain, Estimator])
@pytest.mark.parametrize(
    "wrap",
    [
        ra.AbstainingRanker,
        ra.CalibratedRanker,
        lambda ranker: ra.RiskControlledRanker(ranker, 0.2, "estimate"),
        lambda ranker: ra.StackingRanker([ranker], random_state=0),
    ],
)
def test_the_names_come_from_y(outside, wrap):
    ranker = wrap(outside()).fit(X, Y)
    assert list(ranker.labels_) == list(ranker.predict_order(X).labels) == list(Y)
    assert ranker.score(X, REORDERED) == ranker.score(X, Y) > 0.3
    tau = ra.metrics.get_scorer("kendall_tau")
    assert tau(ranker, X, REORDERED) == tau(ranker, X, Y) > 0.3


@pytest.mark.parametrize("outside", [Plain, Estimator])
def test_evaluation_and_scorers_take_it(outside):
    result = ra.evaluation.cross_validate(
        X, Y, {"own": outside(), "ours": ra.LinearRanker(alpha=1)}
    )
    assert result.examples["own"].labels == tuple(Y)
    assert result.summary().tau["own"] == result.summary().tau["ours"]
    fitted = outside().fit(X, Y)
    assert ra.metrics.get_scorer("kendall_tau")(fitted, X, Y) == fitted.inner_.score(X, Y)


def test_the_stack_matches_a_frozen_members_labels_by_name():
    member = ra.LinearRanker(alpha=1.0).fit(X, REORDERED)
    stack = ra.StackingRanker([FrozenEstimator(member)]).fit(X, Y)
    assert stack.score(X, Y) == pytest.approx(member.score(X, Y), abs=0.02)
