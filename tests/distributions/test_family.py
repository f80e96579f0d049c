import sys
from pathlib import Path

import pytest

import rankabstain as ra
from rankabstain._catalog import FAMILIES
from rankabstain._relations.best_ranking import ranks_from
from rankabstain.cli import main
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


@pytest.fixture
def third_family(monkeypatch):
    """All that a new family adds: one module in `distributions`, and one name in the list."""
    monkeypatch.setitem(sys.modules, "rankabstain.distributions.toy", toy)
    FAMILIES.append("toy")
    yield
    FAMILIES.remove("toy")


@pytest.mark.usefixtures("third_family")
@pytest.mark.parametrize("kind", [ra.KNeighborsRanker, ra.ForestRanker, ra.LinearRanker])
def test_a_third_family_works_in_rankers_and_calibration(kind):
    X, Y, truth = ra.datasets.make_rankings(200, 2, 3, model="toy", random_state=0)
    ranker = ra.CalibratedRanker(kind(model="toy"), cv=2).fit(X[:150], Y[:150])
    assert isinstance(ranker.predict_distribution(X), toy.Table)
    assert ranker.score(X[150:], Y[150:]) > ra.metrics.kendall_tau_score(Y, truth.mode()) - 0.2


@pytest.mark.usefixtures("third_family")
def test_a_third_family_works_on_the_command_line(capsys):
    Path("votes.csv").write_text("L1,L2,L3\n2,1,3\n2,1,3\n")
    assert main(["consensus", "votes.csv", "--model", "toy"]) == 0
    assert capsys.readouterr().out.endswith("L2 > L1 > L3\n")
