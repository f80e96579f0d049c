import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator

import rankabstain as ra
from tests import oracles

X, Y, _ = ra.datasets.make_rankings(200, n_labels=3, random_state=0)
LINEAR = ra.LinearRanker(alpha=1.0)


def test_the_relation_is_a_quantile_of_the_members():
    bag = ra.BaggingRanker(LINEAR, 11, 0.2).fit(X, Y)
    members = np.array([member.predict_pairwise(X) for member in bag.rankers_])
    assert_allclose(bag.predict_pairwise(X), np.sort(members, axis=0)[2])
    assert ((members > 0.8).sum(axis=0)[bag.predict_order(X, 0.8).matrix] >= 9).all()
    structure = bag.predict_structure(X)
    assert_allclose(structure.weak, bag.predict_pairwise(X) + np.eye(3))
    assert len(ra.plotting.plot_structure(structure[0])) == 3
    threaded = ra.BaggingRanker(LINEAR, 11, 0.2, n_jobs=2).fit(X, Y)
    assert_array_equal(threaded.predict_pairwise(X), bag.predict_pairwise(X))


def test_more_rows_remove_ignorance_but_not_conflict():
    rng, found = np.random.default_rng(0), {}
    for n in (100, 1600):
        bag = ra.BaggingRanker(LINEAR).fit(rng.normal(size=(n, 5)), rng.random((n, 2)))
        structure = bag.predict_structure(X)
        found[n] = structure.ignorance[:, 0, 1].mean(), structure.conflict[:, 0, 1].mean()
    assert found[1600][0] < found[100][0] / 2
    assert found[1600][1] == pytest.approx(0.5, abs=0.1)


class Share:
    """The share of the rows that the first label wins. It takes no weights."""

    def fit(self, X, Y):
        self.share_ = np.mean(np.diff(Y) > 0)
        return self

    def predict_pairwise(self, X):
        return np.tile([[0, self.share_], [1 - self.share_, 0]], (len(X), 1, 1))


@pytest.mark.parametrize("ranker", [ra.ConsensusRanker(), Share()])
@pytest.mark.parametrize("units", [25, 400])
def test_ignorance_is_the_sampling_error_of_the_rows_or_groups(ranker, units):
    groups = np.arange(400) % units
    ranks = np.where(groups[:, None] % 2, [1, 2], [2, 1])
    bag = ra.BaggingRanker(ranker, 200).fit(np.zeros((400, 1)), ranks, groups=groups)
    expected = 2 * 1.2816 * 0.5 / units**0.5
    assert bag.predict_structure([[0]]).ignorance[0, 0, 1] == pytest.approx(expected, rel=0.2)


def test_a_member_that_tunes_itself_is_not_misled():
    rng = np.random.default_rng(0)
    bag = ra.BaggingRanker(ra.KNeighborsRanker(), 8).fit(X, rng.random((200, 3)))
    assert max(member.predict_order(-X, 0.9).matrix.mean() for member in bag.rankers_) < 0.02


def test_ties_are_no_ignorance():
    features, ranks = oracles.tied_rankings(600, seed=0)
    plain = ra.LinearRanker(alpha=1.0, ties="equal").fit(features, ranks)
    bag = ra.BaggingRanker(plain, 10).fit(features, ranks)
    assert ra.metrics.tau_x_score(plain.predict(features), bag.predict(features)) > 0.97
    assert bag.predict_structure(features).ignorance.mean() < 0.05
    table = ra.evaluate(features, ranks, {"plain": plain, "bag": bag}, cv=2)
    assert table.tau_x["bag"] == pytest.approx(table.tau_x["plain"], abs=0.01)


@pytest.mark.parametrize(
    "wrap",
    [
        ra.AbstainingRanker,
        ra.CalibratedRanker,
        lambda bag: ra.RiskControlledRanker(bag, 0.3, "order"),
    ],
)
def test_it_works_in_the_wrappers(wrap):
    named = pd.DataFrame(Y, columns=list("abc"))
    ranker = wrap(ra.BaggingRanker(LINEAR, 4)).fit(X, named)
    assert ra.metrics.gamma_score(named[list("cab")], ranker.predict_order(X)) > 0.5
    assert not hasattr(ranker, "predict_distribution")


@pytest.mark.parametrize(
    ("bag", "options", "message"),
    [
        (ra.BaggingRanker(FrozenEstimator(LINEAR)), {}, "not a frozen one"),
        (ra.BaggingRanker(LINEAR, 1), {}, "n_estimators must be an integer of at least 2"),
        (ra.BaggingRanker(LINEAR, alpha=0.9), {}, "alpha must be"),
        (ra.BaggingRanker(LINEAR), {"groups": np.zeros(200)}, "two groups"),
    ],
)
def test_what_cannot_be_resampled_is_named(bag, options, message):
    with pytest.raises(ValueError, match=message):
        bag.fit(X, Y, **options)


@pytest.mark.parametrize(
    "ranker",
    [
        ra.ConsensusRanker(),
        ra.ConsensusRanker(ties="equal"),
        ra.LinearRanker(alpha=1),
        ra.CalibratedRanker(ra.KNeighborsRanker(5, ties="equal"), cv=2),
    ],
    ids=str,
)
def test_labels_that_never_meet_are_ignorance(ranker):
    X = np.linspace(0, 1, 80)[:, None]
    Y = ra.rankings.from_orders(["a > b", "b > a", "c > d", "d > c"] * 20)
    bag = ra.BaggingRanker(ranker, 5).fit(X, Y)
    ra.save(bag, "model")
    for each in (bag, ra.load("model")):
        structure = each.predict_structure(X[:3])
        assert (structure.ignorance[:, :2, 2:] == 1).all()
        assert (structure.conflict[:, 2:, :2] == 0).all()
        assert (structure.conflict[:, 0, 1] > 0).all()


def test_a_pair_that_never_meets_is_ignorance_unless_the_model_infers_it():
    X = np.zeros((60, 1))
    Y = ra.rankings.from_orders(["a > b", "b > c"] * 30)
    votes = ra.BaggingRanker(ra.ConsensusRanker(), 5).fit(X, Y)
    ra.save(votes, "model")
    assert ra.load("model").predict_structure(X).ignorance[0, 0, 2] == 1
    model = ra.BaggingRanker(ra.ConsensusRanker("plackett_luce"), 5).fit(X, Y)
    assert model.predict_structure(X).strict[0, 0, 2] > 0.9


def test_a_label_of_one_row_is_ignorance():
    X = np.zeros((61, 1))
    Y = ra.rankings.from_orders(["a > b", "b > a"] * 30 + ["c > a > b"])
    with pytest.warns(UserWarning, match="compare 'c'"):
        bag = ra.BaggingRanker(ra.ConsensusRanker("plackett_luce")).fit(X, Y)
    c = list(bag.labels_).index("c")
    assert bag.predict_structure(X).ignorance[0, c].sum() == 2
    assert not bag.predict_order(X[:1]).matrix.any()
