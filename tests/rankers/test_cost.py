import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rankabstain as ra
from rankabstain.rankers._forest import _decisions


def solvers(n, seed):
    """Twins a and b fail on a fifth of the rows, c on another, and d is always slow."""
    rng = np.random.default_rng(seed)
    lot, noise = rng.random(n), rng.random((n, 4))
    costs = noise + 100 * np.c_[lot < 0.2, lot < 0.2, lot > 0.6, np.full(n, 0.7)]
    return rng.normal(size=(n, 3)), pd.DataFrame(costs, columns=list("abcd"))


def ranker(**options):
    return ra.CostRanker(random_state=0, n_estimators=40, **options)


def regret(costs, listed):
    places = pd.Index(costs.columns).get_indexer(listed.ravel()).reshape(listed.shape)
    return (np.take_along_axis(costs.to_numpy(), places, 1).min(axis=1) - costs.min(axis=1)).mean()


def test_a_shortlist_does_not_spend_a_place_on_a_twin():
    (X, costs), (new, truth) = solvers(300, 0), solvers(500, 1)
    fitted = ranker().fit(X, costs)
    listed, best_ranked = (
        fitted.shortlist(new, 2),
        fitted.labels_[fitted.predict(new).argsort()[:, :2]],
    )
    assert regret(truth, listed) < 0.2 * regret(truth, best_ranked)
    assert_array_equal(listed[:, 0], fitted.predict_best(new))
    assert_array_equal(listed[:, 0], best_ranked[:, 0])
    assert_array_equal(np.sort(fitted.shortlist(new, 4)), np.tile(list("abcd"), (500, 1)))
    assert_array_equal(fitted.predict_costs(new).argsort(), fitted.predict(new).argsort())
    assert_array_equal(ranker(n_jobs=2).fit(X, costs).shortlist(new, 2), listed)


def test_the_kernels_match_plain_greedy_choice():
    rng = np.random.default_rng(0)
    excess, usual = rng.normal(size=(30, 6)), rng.normal(size=6)
    excess[rng.random((30, 6)) < 0.2] = np.nan
    votes = np.array([0, 12, 30]), rng.permutation(30), rng.random(30)
    expected = _decisions.expected_excess(*votes, excess, usual, 0.5)
    listed = _decisions.shortlists(*votes, excess, expected, expected.argsort(), 3)
    for q, part in enumerate([slice(12), slice(12, 30)]):
        own, weights = excess[votes[1][part]], votes[2][part]
        mean = (weights @ np.nan_to_num(own) + 0.5 * usual) / (weights @ ~np.isnan(own) + 0.5)
        assert_allclose(expected[q], mean)
        filled, chosen = np.where(np.isnan(own), mean, own), [mean.argmin()]
        for _ in range(2):
            chosen.append(
                np.argmin([weights @ filled[:, [*chosen, j]].min(axis=1) for j in range(6)])
            )
        assert listed[q].tolist() == chosen


def test_expected_costs_count_rows_in_which_all_labels_tie():
    costs = [[1, 3]] * 30 + [[101, 101]] * 10
    assert_allclose(
        ranker().fit(np.zeros((40, 1)), costs).predict_costs([[0]]), [[26, 27.5]], atol=2
    )


def test_a_label_that_was_measured_only_on_easy_rows_is_not_flattered():
    level = np.repeat([1.0, 1000], 50)
    costs = np.c_[level, np.where(level < 10, level + 5, np.nan), np.full(100, np.nan)]
    fitted = ranker().fit(np.zeros((100, 1)), costs)
    predicted = fitted.predict_costs([[0]])[0]
    assert predicted[1] - predicted[0] == pytest.approx(5, abs=0.01)
    assert np.isnan(predicted[2])
    assert fitted.shortlist([[0]], 3).tolist() == [[0, 1, 2]]
    assert fitted.predict_order([[0]])[0].pairs() == [(0, 1)]


def test_one_measured_label_in_each_row_is_enough():
    rng = np.random.default_rng(0)
    x, tried = rng.uniform(-1, 1, (400, 1)), rng.integers(2, size=(400, 1))
    costs = np.where(tried == [0, 1], np.c_[x, -x], np.nan)
    assert ranker().fit(x, costs).predict_best([[-0.7], [0.7]]).tolist() == [0, 1]


def test_it_takes_a_raw_table_with_enormous_values():
    size = np.r_[np.linspace(0, 1, 98), 1e300, np.nan]
    X = pd.DataFrame({"size": size, "kind": ["p", "q"] * 50})
    costs = np.c_[size > 0.5, size <= 0.5, np.where(X.kind == "q", -1, 2)]
    new = pd.DataFrame({"kind": ["p", "p", "q"], "size": [0.2, 0.8, None]})
    assert ranker().fit(X, costs).predict_best(new).tolist() == [0, 1, 2]


def test_the_unit_of_cost_and_sparse_features_do_not_matter():
    X, costs = solvers(60, 0)
    plain = ranker().fit(X, costs).predict_costs(X)
    assert_allclose(ranker().fit(X, costs * 2.0**40).predict_costs(X), plain * 2.0**40)
    assert ranker().fit(sparse.csr_array(X), costs).predict(sparse.csr_array(X)).shape == (60, 4)


def test_rows_with_the_same_order_but_other_costs_are_no_copies(recwarn):
    X, costs = solvers(60, 0)
    ranker().fit(np.tile(X, (2, 1)), pd.concat([costs, 2 * costs]))
    assert not recwarn.list


def test_wrappers_hand_it_the_costs_themselves():
    X, costs = solvers(200, 0)
    wrapped = ra.AbstainingRanker(ranker()).fit(X, costs)
    assert_array_equal(wrapped.ranker_.predict_costs(X), ranker().fit(X, costs).predict_costs(X))
    assert ra.metrics.get_scorer("kendall_tau")(wrapped, X, costs) == wrapped.ranker_.score(
        X, costs
    )


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([[1, np.inf], [1, 2]], r"a large cost for a failure.*\(row 0\) is inf"),
        (np.full((2, 2), np.nan), "no measured cost"),
        (ra.rankings.from_preferences([[("a", "b")]] * 2), "must be costs of shape"),
        (ra.rankings.from_matches([0, 0], [1, 1], [1, 1]), "must be costs of shape"),
    ],
)
def test_what_is_no_cost_is_named(costs, message):
    with pytest.raises(ValueError, match=message):
        ranker().fit([[0], [1]], costs)


def test_a_shortlist_cannot_be_longer_than_the_labels():
    with pytest.raises(ValueError, match="k must be an integer from 1 to 4"):
        ranker().fit(*solvers(9, 0)).shortlist([[0, 0, 0]], 5)


@pytest.mark.parametrize(("n", "best"), [(10, 0), (1000, 1)])
def test_places_decide_a_close_call_only_while_rows_are_few(n, best):
    costs = np.tile([[1, 3]] * 9 + [[30, 3]], (n // 10, 1))
    fitted = ranker().fit(np.zeros((n, 1)), costs)
    assert fitted.predict_best([[0]]).tolist() == [best]
    assert fitted.predict_costs([[0]]).argmin() == best
    assert_allclose(fitted.predict_costs([[0]]), [[3.45, 3.45] if n == 10 else [3.9, 3]], atol=0.5)
