import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain.evaluation import cross_validate

X, Y, _ = ra.datasets.make_rankings(100, 3, 4, random_state=0)


def test_the_protocol_is_shuffled_folds_with_scaling_inside():
    features, folds = X * [1, 100, 0.01], KFold(5, shuffle=True, random_state=0)
    result = cross_validate(features, Y, {"knn": ra.KNeighborsRanker(8)}, baseline=False)
    pipeline = make_pipeline(StandardScaler(), ra.KNeighborsRanker(8))
    taus = cross_val_score(pipeline, features, Y, cv=folds)
    assert_allclose(result.folds.tau, taus)
    assert result.summary().tau_se["knn"] == pytest.approx(taus.std(ddof=1) / np.sqrt(5))
    point = result.curves.iloc[40]
    orders = cross_val_predict(
        ra.AbstainingRanker(pipeline, point.threshold), features, Y, cv=folds
    )
    assert point.gamma == pytest.approx(ra.metrics.gamma_score(Y, orders, "pairs"))
    assert point.completeness == pytest.approx(ra.metrics.completeness_score(orders))


def test_a_ranker_with_few_values_still_has_a_curve():
    result = cross_validate(X, Y, {"votes": ra.PairwiseRanker(n_estimators=2)})
    assert set(result.curves.ranker) == {"votes", "constant"}


def test_groups_are_never_split():
    groups = np.repeat(np.arange(20), 5)
    rankers = {"copy": ra.KNeighborsRanker(1)}
    taus = [
        ra.evaluate(X[groups], Y[::-1][groups], rankers, groups=g).tau["copy"]
        for g in (np.arange(100), groups)
    ]
    assert taus[1] < 0.5 < 0.95 < taus[0]
