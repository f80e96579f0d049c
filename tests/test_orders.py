import pickle

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankabstain as ra
from tests import oracles


def test_graphs_match_networkx():
    P = np.random.default_rng(0).random((30, 6, 6))
    for order, relation in zip(ra.threshold(P, 0.7), P, strict=True):
        full, hasse = order.to_networkx(reduce=False), order.to_networkx()
        assert list(hasse) == list(range(6))
        assert set(hasse.edges) == set(nx.transitive_reduction(full).edges)
        assert all(relation[i, j] == value for i, j, value in full.edges(data="value"))
        assert order.maximal() == [label for label in full if not full.in_degree(label)]
        assert len(order.pairs()) + len(order.incomparable()) == 15


def test_positions_match_the_linear_extensions():
    for order in ra.threshold(np.random.default_rng(0).random((20, 5, 5)), 0.6):
        rankings = oracles.all_rankings(5)[oracles.agreeing(order.matrix)]
        assert_array_equal(order.position_ranges().T, [rankings.min(0), rankings.max(0)])
        assert order.top_k(2) == np.flatnonzero((rankings <= 2).any(0)).tolist()
        assert order.top_k(2, certain=True) == np.flatnonzero((rankings <= 2).all(0)).tolist()


def test_batches_keep_their_own_values():
    P = np.random.default_rng(0).random((9, 4, 4))
    orders, original = ra.threshold(P, 0.5), P.copy()
    P[:] = 0
    part = pickle.loads(pickle.dumps(orders[[7, 2, 5]][1:]))
    frame = part.to_frame()
    where = np.array([2, 5])[frame.row], frame.better.astype(int), frame.worse.astype(int)
    assert_array_equal(frame.value, original[where])
    assert nx.utils.graphs_equal(part[0].to_networkx(), orders[2].to_networkx())
    assert "value" not in ra.threshold(original, 0.5, keep_values=False).to_frame()


@pytest.mark.parametrize("matrix", [[[0, 1], [1, 0]], [[0, 1, 0], [0, 0, 1], [0, 0, 0]], np.eye(2)])
def test_only_partial_orders_can_be_built(matrix):
    with pytest.raises(ValueError, match="cycle or is not transitive"):
        ra.PartialOrder(matrix)


def test_different_orders_never_print_alike():
    labels = ["a", "b", "a > b", "a, b", "b; unordered: a", '"a"', " a"]
    single_pairs = np.eye(49, dtype=bool).reshape(49, 7, 7)[~np.eye(7, dtype=bool).ravel()]
    assert len(set(map(str, ra.PartialOrders(single_pairs, labels)))) == 42
    first, second = (
        str(ra.PartialOrder([[0, 1], [0, 0]], names)) for names in (["a > b", "c"], ["a", "b > c"])
    )
    assert (first, second) == ('"a > b" > c', 'a > "b > c"')
