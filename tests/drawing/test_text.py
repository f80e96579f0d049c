import re

import networkx as nx
import numpy as np
import pytest

import rankabstain as ra
from rankabstain.cli._output.orders import order_fields


def dominance(m, seed=0):
    """The order in which a label precedes another if it has more of both of two scores."""
    scores = np.random.default_rng(seed).random((m, 2))
    return ra.PartialOrder((scores[:, None] > scores).all(axis=2), [f"L{j}" for j in range(m)])


def pairs_in(chains):
    graph = nx.DiGraph()
    for chain in chains.partition(";")[0].split(", "):
        nx.add_path(graph, chain.split(" > "))
    return set(nx.transitive_closure(graph).edges)


@pytest.mark.parametrize("m", [5, 12, 25, 70])
def test_the_exact_text_and_the_result_field_hold_every_pair(m):
    order = dominance(m)
    assert pairs_in(order.to_string()) == set(order.pairs())
    assert order_fields(order, "csv")["order"] == order.to_string()
    assert (str(order) == order.to_string()) == (m <= 12)


def test_a_tangle_prints_as_positions_best_first():
    order = dominance(25)
    first, *rows, last = str(order).splitlines()
    assert first.startswith(f"{len(order.pairs())} of 300 pairs")
    assert "even if their ranges overlap" in last
    names = [row.split()[-1] for row in rows]
    assert sorted(names) == sorted(order.labels)
    assert all(names.index(better) < names.index(worse) for better, worse in order.pairs())
    for row, name in zip(rows, names, strict=True):
        numbers = re.findall(r"\b\d+", row)
        expected = order.position_ranges()[order.labels.index(name)].tolist()
        assert [int(numbers[0]), int(numbers[-1])] == expected


def test_a_complete_ranking_of_any_length_can_be_read_back():
    names = [f"L{j}" for j in range(100)]
    order = ra.PartialOrder(np.triu(np.ones((100, 100)), 1), names)
    assert ra.rankings.to_orders(ra.rankings.from_orders([str(order)])) == [names]


def test_a_few_pairs_among_many_labels_are_named():
    matrix = np.zeros((200, 200), bool)
    matrix[7, 3] = True
    printed = str(ra.PartialOrder(matrix))
    assert printed.startswith("7 > 3; unordered: 0, 1, 2, 4,")
    assert "168 more labels" in printed


def test_texts_stay_short_with_many_labels():
    order = dominance(400)
    assert len(str(order).splitlines()) == 33
    assert len(repr(order)) < 120
    lines = repr(ra.PartialOrders([order, order])).splitlines()
    assert len(lines) == 3
    assert lines[1].startswith(f"0: {order.matrix.sum()} of 79800 pairs are ordered; may be best")
