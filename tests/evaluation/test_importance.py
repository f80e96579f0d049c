import numpy as np
import pandas as pd
import pytest

import rankabstain as ra
from experiments.importance import one_table
from rankabstain._data.target_checks import check_targets
from rankabstain.evaluation import _column_importance, _importance, _shuffling, cross_validate
from rankabstain.evaluation._shuffling import Column, shuffled

LINEAR = ra.LinearRanker(alpha=1)


def importance(X, Y, ranker=LINEAR, measure="tau", **options):
    evaluation = cross_validate(X, Y, {"ranker": ranker}, cv=2, baseline=False, **options)
    return _column_importance(evaluation, ranker, measure)


def by_sign(x):
    return pd.DataFrame({"a": np.where(x > 0, 1, 2), "b": np.where(x > 0, 2, 1)})


def noise(n, d, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, d))).add_prefix("x")


@pytest.mark.parametrize("ties", ["unknown", "equal"])
def test_the_rows_add_up_to_the_measure_of_the_results(ties):
    rng = np.random.default_rng(0)
    Y, ranks = rng.integers(1, 4, (2, 30, 4)).astype(float)
    Y[rng.random(Y.shape) < 0.2] = np.nan
    agreement, known = _shuffling._agreement(*(check_targets(t).reading(ties) for t in (Y, ranks)))
    metric = {"unknown": ra.metrics.kendall_tau_score, "equal": ra.metrics.tau_x_score}[ties]
    assert agreement.sum() / known.sum() == pytest.approx(metric(Y, ranks))


def test_a_column_that_decides_everything_is_worth_all_of_tau():
    X = noise(300, 2).assign(same=1).astype({"x1": pd.SparseDtype(float, 0)})
    found = importance(X, by_sign(X.x0))
    assert found.table.importance["x0"] == pytest.approx(1, abs=0.1)
    assert found.table.clear.to_dict() == {"x0": True, "x1": False}
    assert found.unvaried == ["same"]


def test_regret_is_in_the_unit_of_the_scores_and_skips_gaps():
    X = noise(300, 2)
    scores = 100.0 - 50 * by_sign(X.x0)
    scores.iloc[:9, 0] = np.nan
    found = importance(X, ra.rankings.from_scores(scores), measure="regret", scores=scores)
    # After a shuffle, half of the choices are wrong and lose 50.
    assert found.table.importance["x0"] == pytest.approx(25, abs=3)


def test_counted_voters_are_shuffled_one_by_one_and_bounded():
    X = pd.DataFrame({"x": [1, -1]})
    found = importance(X, by_sign(X.x), counts=[9 * 10**8, 10**8])
    # Another voter has the other value in 18% of the draws, and each of those loses 2.
    assert found.table.importance["x"] == pytest.approx(0.36, abs=0.05)
    assert (found.n_scored, found.n_voters) == (2000, 10**9)


def test_rows_without_weight_take_no_part():
    X = noise(400, 2)
    weights = np.arange(400) % 4 == 0
    found = importance(X, by_sign(X.x0.where(weights, X.x1)), sample_weight=weights * 1.0)
    assert found.table.clear.to_dict() == {"x0": True, "x1": False}
    assert found.n_voters == 100


def test_repeated_rows_of_a_group_neither_leak_nor_shrink_the_error():
    X = noise(40, 2)
    Y = by_sign(X.x0 + noise(40, 1, seed=1).x0)
    rows = np.repeat(np.arange(40), 12)
    nearest = ra.KNeighborsRanker(1)
    grouped = importance(X.iloc[rows], Y.iloc[rows], nearest, groups=rows).table
    assert not grouped.clear["x1"]
    assert grouped.error.mean() > 0.6 * importance(X, Y, nearest).table.error.mean()


def test_an_attribute_is_one_column_and_does_not_get_the_credit_for_offers():
    labels = ["bus", "car", "cab"]
    X = noise(200, 4).set_axis([*(f"price[{label}]" for label in labels), "price"], axis=1)
    X.iloc[::2, 0] = np.nan
    X.iloc[1::4, 1] = np.nan
    Y = pd.DataFrame([[1, 2, 3]] * 200, columns=labels).mask(X.iloc[:, :3].isna().to_numpy())
    table = importance(X, Y, ra.LogitRanker(alpha=1)).table
    assert table.importance.to_dict() == {"price[...]": 0, "price": 0}


def test_a_shuffle_moves_an_attributes_cells_together_and_keeps_its_gaps():
    X = pd.DataFrame({"p[a]": [1, 2, 3], "kind": list("xyz"), "p[b]": [4, np.nan, 6], "n": 0})
    columns = [Column("p", [0, 2], is_attribute=True), Column("kind", [1])]
    expected = X.assign(**{"p[a]": [3, 1, 2], "kind": list("zxy"), "p[b]": [6, np.nan, 4]})
    pd.testing.assert_frame_equal(shuffled(X, columns, np.array([2, 0, 1])), expected)


def test_a_wide_table_is_searched_in_blocks(monkeypatch):
    for module in (_importance, _shuffling):
        monkeypatch.setattr(module, "MOST_COLUMNS", 6)
    X = noise(400, 30)
    found = importance(X, by_sign(X.x7 + X.x29))
    assert (len(found.table), found.n_columns) == (6, 30)
    assert set(found.table.index[found.table.clear]) == {"x7", "x29"}
    assert found.confidence == pytest.approx(1 - 0.1 / 30)


@pytest.mark.slow
def test_a_useless_column_is_seldom_clear():
    tables = [one_table("40 rows", seed) for seed in range(12)]
    assert sum(table.clear.drop("useful").any() for table in tables) <= 1
    assert np.mean([table.importance["useful"] for table in tables]) > 0.1
