import rankabstain as ra
from rankabstain._core.best_ranking import ranks_from
from tests import oracles
from tests.distributions import toy


def test_a_family_that_claims_no_guarantee_is_repaired():
    # The rankings abc, cab and bca: a beats b, b beats c, and c beats a.
    model = toy.Table([[0.3, 0, 0, 0.32, 0.38, 0]], tuple("abc"))
    assert not oracles.is_partial_order(model.pairwise() > 0.5)
    orders = ra.threshold(model, 0.5)
    assert orders == ra.threshold(model.pairwise(), 0.5, "abc")
    assert oracles.is_partial_order(orders)
    assert not (orders.matrix & ~oracles.pairs_of(ranks_from(model))).any()
