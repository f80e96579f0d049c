import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankabstain as ra
from rankabstain._drawing import grid, hasse, picture
from tests.drawing.test_text import dominance


def texts(ticks):
    return [tick.get_text() for tick in ticks]


def board_of(m):
    """A board on which only the gaps of at least two places are established."""
    labels = [f"${j}$ of a rather long name, which takes up most of a line" for j in range(m)]
    truth = ra.PlackettLuce(np.exp(0.3 * np.random.default_rng(0).permutation(m)), labels=labels)
    return ra.leaderboard(truth.sample(80, random_state=0))


def test_the_matrix_shows_each_pair_under_its_names():
    order = dominance(13)
    ax = order.plot()
    names = texts(ax.get_yticklabels())
    assert names == texts(ax.get_xticklabels())
    cells = ax.images[0].get_array()
    assert {(names[i], names[j]) for i, j in np.argwhere(cells == 1)} == set(order.pairs())
    assert (cells == -cells.T).all()
    assert (np.triu(cells) >= 0).all()
    for name, note in zip(names, texts(ax.child_axes[0].get_yticklabels()), strict=True):
        ends = note.split(" to ")
        expected = order.position_ranges()[order.labels.index(name)].tolist()
        assert [int(ends[0]), int(ends[-1])] == expected


def test_the_kind_can_be_chosen():
    assert not dominance(12).plot().images
    assert len(dominance(13).plot(kind="hasse").texts) == 13
    assert dominance(3).plot(kind="matrix").images
    with pytest.raises(ValueError, match="kind"):
        dominance(3).plot(kind="ranges")
    with pytest.raises(ValueError, match="at most 300 labels"):
        dominance(301).plot(kind="hasse")


def test_very_many_labels_get_a_small_picture_that_says_what_it_leaves_out():
    figure = picture.figure(dominance(600))
    ax = figure.axes[0]
    assert figure.get_size_inches().max() < 12
    assert ax.get_ylabel() == f"One label in {ax.get_yticks()[1]} is named"


def test_names_stay_text_and_inside_the_figure():
    names = [rf"$\broken{{$ palladium acetate with potassium butoxide {j}" for j in range(13)]
    figure = picture.figure(ra.PartialOrder(dominance(13).matrix, names))
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


def test_cut_names_still_differ():
    names = [f"{'a' * 25}{j}{'z' * 25}" for j in range(3)]
    assert len(set(grid.short_names(names))) == 3
    assert len(grid.short_names(["a" * 500])[0]) == 40


def test_a_boards_diagram_has_each_label_beside_its_interval():
    board = board_of(5)
    assert board.order.incomparable()
    left, right = board.plot()
    left.figure.draw_without_rendering()
    heights = {}
    for name in right.texts:
        heights[name.get_text()] = right.transData.transform(name.get_position())[1]
    rows = left.transData.transform([(0, row) for row in range(5)])[:, 1]
    assert_allclose([heights[name] for name in texts(left.get_yticklabels())], rows)
    assert all((np.diff(edge[:, 1]) < 0).all() for edge in hasse.layout(board.order).edges)


def test_a_boards_matrix_has_the_rows_of_its_table():
    board = board_of(13)
    left, right = board.plot()
    assert left.get_ylim() == right.get_ylim()
    assert ((right.images[0].get_array() == 1) == board._matrix_of(board.table.index)).all()
    assert "worst_rank" in repr(board)
