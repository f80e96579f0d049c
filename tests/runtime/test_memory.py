import tracemalloc

import numpy as np
import pytest

import rankabstain as ra


@pytest.mark.slow
@pytest.mark.parametrize("model", ["plackett_luce", "vote"])
def test_orders_and_metrics_never_hold_the_relation(model):
    features, ranks, _ = ra.datasets.make_rankings(12_000, 2, 30, random_state=0)
    ranker = ra.KNeighborsRanker(2, model).fit(features[:50], ranks[:50])
    P = ranker.predict_pairwise(features)
    for call in (
        lambda: ra.metrics.gamma_score(ranks, ranker.predict_order(features, keep_values=False)),
        lambda: ra.metrics.brier_score(ranks, P),
        lambda: ra.metrics.tradeoff_area(ranks, P),
    ):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.6 * P.nbytes


def test_a_request_that_cannot_fit_gives_its_size():
    huge = np.broadcast_to(0.5, (10**9, 200, 200))
    with pytest.raises(MemoryError, match="40,000.0 GB"):
        ra.threshold(huge, 0.5)
