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
    plan = layout(order._covers(), order.labels)
    half = np.column_stack([plan.widths, np.full(len(plan.widths), plan.height)]) / 2 - 1e-6
    assert len(plan.edges) == order.to_networkx().number_of_edges()
    for edge in plan.edges:
        assert (np.diff(edge[:, 1]) < 0).all()
        points = np.linspace(edge[:-1], edge[1:], 60).reshape(-1, 1, 2)
        assert not (abs(points - plan.centers) < half).all(axis=2).any()
    overlap = (abs(plan.centers[:, None] - plan.centers) < half[:, None] + half).all(axis=2)
    assert overlap.sum() == len(overlap)


def test_dollars_stay_text():
    names = [r"$\broken{$", "$5 or $6"]
    structure, curve = (
        ra.lvpc.PreferenceStructure(np.eye(2), names),
        ra.metrics.tradeoff_curve([[1, 2]], np.eye(2)[::-1]),
    )
    figure, axes = plt.subplots(2, 4)
    X = [[0, 0], [1, 1]]
    assert ra.threshold([[0, 1], [0, 0]], 0.5, names).plot(axes[0, 0]) is axes[0, 0]
    assert ra.plotting.plot_relation(np.eye(2), axes[0, 1], names) is axes[0, 1]
    assert ra.plotting.plot_tradeoff(curve, axes[0, 2], names[0]) is axes[0, 2]
    assert (
        ra.plotting.plot_uncertainty_map(ra.LVPCClassifier().fit(X, names), X, names, ax=axes[0, 3])
        is axes[0, 3]
    )
    ra.plotting.plot_structure(structure, axes[1, :3])
    figure.canvas.draw()
    assert [text.get_text() for text in axes[0, 0].texts] == names


def test_a_notebook_gets_a_picture_and_no_stray_figure():
    assert example()._repr_png_().startswith(b"\x89PNG")
    assert plt.get_fignums() == []


def test_long_names_fit_beside_the_heat_maps():
    names = [f"Palladium acetate with potassium tert-butoxide at {k}" for k in range(16)]
    figure = ra.plotting.plot_structure(ra.lvpc.PreferenceStructure(np.eye(16), names))[0].figure
    figure.canvas.draw()
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()
