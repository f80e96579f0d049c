import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankabstain as ra
from rankabstain import metrics


@pytest.mark.slow
@pytest.mark.parametrize("model", ["plackett_luce", "mallows", "vote"])
def test_calibration_mends_overconfidence(model):
    X, Y, _ = ra.datasets.make_rankings(4000, sharpness=1, random_state=0)
    raw = make_pipeline(StandardScaler(), ra.KNeighborsRanker(5, model))
    ranker = ra.CalibratedRanker(raw).fit(X[:1500], Y[:1500])
    P, before = (
        ranker.predict_pairwise(X[1500:]),
        ra.AbstainingRanker(raw).fit(X[:1500], Y[:1500]).predict_pairwise(X[1500:]),
    )
    assert (
        metrics.calibration_error(Y[1500:], P)
        < 0.025
        < 0.06
        < metrics.calibration_error(Y[1500:], before)
    )
    assert_array_equal(P > 0.5, before > 0.5)
    assert hasattr(ranker, "predict_distribution") == (model != "vote")
    if model != "vote":
        assert_array_equal(ranker.predict_distribution(X[1500:]).pairwise(), P)
        assert_array_equal(ranker.predict_order(X[1500:], 0.6), P > 0.6)


def test_calibration_keeps_unconnected_labels_open():
    Y = ra.rankings.from_orders(["a>b", "c>d"] * 10)
    ranker = ra.CalibratedRanker(ra.LinearRanker()).fit(np.zeros((20, 1)), Y)
    assert ranker.predict_order([[0]], 0.5)[0].pairs() == [("a", "b"), ("c", "d")]
