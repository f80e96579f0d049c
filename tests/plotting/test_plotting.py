import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

import rankabstain as ra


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


def test_long_names_fit_beside_the_heat_maps():
    names = [f"Palladium acetate with potassium tert-butoxide at {k}" for k in range(16)]
    figure = ra.plotting.plot_structure(ra.lvpc.PreferenceStructure(np.eye(16), names))[0].figure
    figure.canvas.draw()
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


def test_positions_are_drawn_best_label_first():
    model = ra.PlackettLuce([1, 5, 2], labels=["$a", "b", "c"])
    ax = ra.plotting.plot_positions(model)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_yticklabels()] == ["b", "c", "$a"]
    assert (ax.images[0].get_array() == model.position_probabilities()[[1, 2, 0]]).all()
    with pytest.raises(ValueError, match="one distribution"):
        ra.plotting.plot_positions(ra.PlackettLuce([[1, 2], [2, 1]]))


def test_thresholds_are_marked_where_the_curve_has_them():
    curve = pd.DataFrame(
        {"threshold": [0.5, 0.6, 0.8], "completeness": [1, 0.99, 0.4], "gamma": [0.5, 0.5, 0.9]}
    )
    ax = ra.plotting.plot_tradeoff(curve, thresholds=[0.5, 0.6, 0.8, 0.95])
    assert {text.get_text(): text.xy for text in ax.texts} == {"0.5": (1, 0.5), "0.8": (0.4, 0.9)}


def test_heat_maps_of_many_labels_stay_small():
    ax = ra.plotting.plot_relation(np.zeros((400, 400)))
    assert ax.figure.get_size_inches().max() < 12
    assert len(ax.get_yticks()) < 100
