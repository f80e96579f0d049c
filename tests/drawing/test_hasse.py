import numpy as np
import pytest
from matplotlib import pyplot as plt

import rankabstain as ra
from rankabstain._drawing.hasse import layout


def example():
    P = np.zeros((6, 6))
    P[[0, 1, 2, 0, 3], [1, 2, 4, 3, 4]] = 0.9
    return ra.threshold(P, 0.5, "ABCDEF")


def test_the_graph_keeps_lone_labels_and_values():
    graph = example().to_networkx()
    assert list(graph) == list("ABCDEF")
    assert {a + b: v for a, b, v in graph.edges(data="value")} == dict.fromkeys(
        ["AB", "AD", "BC", "CE", "DE"], 0.9
    )


@pytest.mark.parametrize("seed", range(25))
def test_edges_point_down_and_miss_every_box(seed):
    rng = np.random.default_rng(seed)
    labels = [f"{k} " + "long name " * rng.integers(4) for k in range(16)]
    order = (
        ra.threshold(np.triu(rng.random((16, 16)), 1), rng.uniform(0.4, 1), labels)
        if seed
        else example()
    )
    plan = layout(order)
    half = np.column_stack([plan.widths, np.full(len(plan.widths), plan.height)]) / 2 - 1e-6
    assert len(plan.edges) == order.to_networkx().number_of_edges()
    for edge in plan.edges:
        assert (np.diff(edge[:, 1]) < 0).all()
        points = np.linspace(edge[:-1], edge[1:], 60).reshape(-1, 1, 2)
        assert not (abs(points - plan.centers) < half).all(axis=2).any()
    overlap = (abs(plan.centers[:, None] - plan.centers) < half[:, None] + half).all(axis=2)
    assert overlap.sum() == len(overlap)


def test_a_notebook_gets_a_picture_and_no_stray_figure():
    assert example()._repr_png_().startswith(b"\x89PNG")
    assert plt.get_fignums() == []
