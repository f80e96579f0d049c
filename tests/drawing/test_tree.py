from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import rankabstain as ra


def tree_of(labels, max_depth=None):
    x = np.arange(90)
    ranks = np.array([np.roll(np.arange(len(labels)), k) for k in x // 30], float)
    X = pd.DataFrame({r"How many $\broken$ dollars did you spend on all of this last year?": x})
    return ra.TreeRanker(max_depth=max_depth).fit(X, pd.DataFrame(ranks, columns=labels))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "max_depth"),
    [(["$a$", r"$\no$", "c"], None), ([f"a rather long name, number {k}" for k in range(30)], 0)],
)
def test_text_stays_text_inside_the_figure_and_apart(labels, max_depth):
    ax = tree_of(labels, max_depth).plot()
    ax.figure.draw_without_rendering()
    assert set(labels) <= {text.get_text() for text in ax.texts}
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    upright = [text.get_window_extent() for text in ax.texts if text.get_rotation() == 0]
    assert not any(one.overlaps(other) for one, other in combinations(upright, 2))


def test_the_bars_are_the_worths_and_text_shrinks_on_small_axes():
    tree = tree_of(list("abc"))
    ax = pyplot.subplots(figsize=(3, 2))[1]
    assert tree.plot(ax) is ax
    heights = -np.array([bar.get_height() for bar in ax.patches]).reshape(3, 3)
    worths = ra.PlackettLuce.from_log_worths(tree.log_worths_).worths
    np.testing.assert_allclose(np.sort(heights) / heights.max(), np.sort(worths) / worths.max())
    assert max(text.get_fontsize() for text in ax.texts) < 6
