"""DyadRanker, the standings that it learns, and the slopes for new labels."""

import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from rankabstain._data.chains import Chains
from rankabstain._record import Record
from rankabstain.rankers._attributes import _dyad, _slopes
from rankabstain.rankers._attributes._standings import Standings


def described_labels(n=40, m=8):
    """Rows with a positive x like large labels, and the others like small ones."""
    rng = np.random.default_rng(0)
    sizes = pd.DataFrame({"size": np.linspace(-1, 1, m)}, index=[f"l{j}" for j in range(m)])
    X = pd.DataFrame({"x": rng.choice([-1, 1], n) + 0.1 * rng.normal(size=n)})
    utilities = 5 * X.to_numpy() * sizes["size"].to_numpy() + rng.gumbel(size=(n, m))
    return X, pd.DataFrame(-utilities, columns=sizes.index).rank(axis=1), sizes


@pytest.fixture(scope="module")
def fitted():
    X, Y, sizes = described_labels()
    return ra.DyadRanker(sizes, random_state=0).fit(X, Y.drop(columns="l2"))


def standings_of(ranks):
    ranks = np.array(ranks, float)
    return Standings.of(Chains.of_ranks(ranks), np.ones(len(ranks)), ranks.shape[1])


def test_complete_rankings_give_centred_mean_ranks():
    ranks = np.array([[1, 2, 3, 4], [2, 1, 3.5, 3.5], [3, 3, 1, 3]])
    np.testing.assert_allclose(standings_of(ranks).values, (2.5 - ranks).ravel() / 2, atol=1e-4)


def test_preferences_stand_as_their_ranking_does():
    chains = Chains.of_ranks(np.array([[2.0, 1, 4, 3]]))
    pairs = Chains.of_pairs(1, *chains.comparisons())
    values = Standings.of(pairs, np.ones(1), 4).values
    np.testing.assert_allclose(values, [0.25, 0.75, -0.75, -0.25], atol=1e-4)


def test_weak_opponents_do_not_flatter():
    # Label 1 nearly always loses and label 2 nearly always wins, but 1 beats 2.
    gap = np.nan
    matches = [[1, 2, gap, gap]] * 10 + [[gap, gap, 1, 2]] * 10 + [[gap, 1, 2, gap]] * 2
    standings = standings_of(matches)
    means = np.bincount(standings.labels, standings.values) / np.bincount(standings.labels)
    assert (np.diff(means) < 0).all()


def test_a_new_label_is_placed_by_its_features(fitted):
    ranker = fitted.with_labels(described_labels()[2].loc[["l0", "l2", "l7"]])
    assert ranker.predict(pd.DataFrame({"x": [-1, 1]})).tolist() == [[1, 2, 3], [3, 2, 1]]


def test_a_new_label_is_less_sure_than_its_seen_twin(fitted):
    sizes = pd.DataFrame({"size": [-1, 1, 1]}, index=["l0", "l7", "new"])
    P = fitted.with_labels(sizes).predict_pairwise({"x": 1})[0]
    assert 0.6 < P[2, 0] < P[1, 0]
    assert P[1, 0] == pytest.approx(fitted.predict_pairwise({"x": 1})[0, -1, 0])


@pytest.mark.parametrize("has_features", [False, True])
def test_labels_that_look_alike_are_told_apart(has_features):
    X, Y, sizes = described_labels(m=2)
    ranker = ra.DyadRanker(sizes * 0 if has_features else None, random_state=0).fit(X, Y)
    assert ranker.predict(pd.DataFrame({"x": [-1, 1]})).tolist() == [[1, 2], [2, 1]]


def test_attributes_decide_and_a_label_not_on_offer_is_last():
    prices = np.random.default_rng(0).random((80, 3))
    X = pd.DataFrame(prices, columns=["price[a]", "price[b]", "price[c]"])
    Y = pd.DataFrame(1 + (prices > prices.min(axis=1, keepdims=True)), columns=list("abc"))
    ranker = ra.DyadRanker(random_state=0).fit(X, Y)
    new = pd.DataFrame([[np.nan, 0.9, 0.1]], columns=X.columns)
    assert ranker.predict(new).tolist() == [[3, 2, 1]]


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 6)
    X = rng.normal(size=(20, 2))[groups]
    Y = rng.random((20, 3)).argsort(axis=1)[groups] + 1
    ranker = ra.DyadRanker(random_state=0).fit(X, Y, groups=groups)
    assert ranker.predict_pairwise(X).max() < 0.85


def test_threads_change_nothing(fitted):
    X, Y, sizes = described_labels()
    ranker = ra.DyadRanker(sizes, n_jobs=2, random_state=0).fit(X, Y.drop(columns="l2"))
    np.testing.assert_array_equal(
        ranker.with_labels(sizes).predict_pairwise(X), fitted.with_labels(sizes).predict_pairwise(X)
    )


def test_a_saved_model_predicts_the_same(fitted, tmp_path):
    X, _, sizes = described_labels()
    ra.save(fitted, tmp_path / "model")
    loaded = ra.load(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.with_labels(sizes).predict_pairwise(X), fitted.with_labels(sizes).predict_pairwise(X)
    )


@pytest.mark.parametrize("field", ["standings", "places"])
def test_a_damaged_field_is_named(fitted, field):
    fields = fitted.__export__() | {"ties": "unknown"}
    fields[field] = fields[field][:-1]
    with pytest.raises(ValueError, match=field):
        ra.DyadRanker.__restore__(Record(fields, "model"))


def test_too_many_dyads_are_refused(monkeypatch):
    monkeypatch.setattr(_dyad, "_MOST_DYADS", 100)
    X, Y, _ = described_labels()
    with pytest.raises(ValueError, match="Here Y compares 320"):
        ra.DyadRanker().fit(X, Y)


def test_sampled_comparisons_are_the_real_ones(monkeypatch):
    monkeypatch.setattr(_slopes, "_MOST_COMPARISONS", 500)
    chains = Chains.of_ranks(np.tile([[2, 2, 1, 3], [1, np.nan, 3, 2]], (100, 1)))
    row, winner, loser = _slopes.some_comparisons(chains, np.random.default_rng(0))
    assert len(row) == 500
    real = set(zip(*chains.take(np.arange(2)).comparisons(), strict=True))
    assert set(zip(row % 2, winner, loser, strict=True)) == real


def test_more_labels_earn_more_trust_but_more_rows_do_not():
    def slope(n, m):
        ranks = np.tile(np.arange(1.0, m + 1), (n, 1))
        rng = np.random.default_rng(0)
        return _slopes.slope_for_unseen(
            lambda _: -ranks / m, Chains.of_ranks(ranks), np.ones(n), rng
        )

    assert slope(5, 2) == 0
    assert slope(5, 4) == pytest.approx(slope(500, 4))
    assert 0 < 2 * slope(5, 4) < slope(5, 16)
