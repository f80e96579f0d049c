import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import rankabstain as ra
from rankabstain._relations.closure import path_strengths
from tests import oracles

SLIDES = [[0, 0.3, 0.8, 0.4], [0.7, 0, 0.9, 0.7], [0.2, 0.1, 0, 0.7], [0.6, 0.3, 0.3, 0]]
values = st.floats(0, 1) | st.sampled_from([0, 0.25, 0.5, 0.75, 1])
relations = st.integers(2, 7).flatmap(
    lambda m: arrays(float, (m, m), elements=values, fill=st.nothing())
)


def test_the_slides_example():
    assert ra.min_threshold(SLIDES) == 0.6
    order = ra.threshold(SLIDES, 0.5, "ABCD")
    assert (str(order), order.threshold) == ("B > A > C > D", 0.6)
    assert order.to_networkx(reduce=False).edges["A", "D"] == {"value": 0.4, "from_closure": True}
    assert ra.threshold(SLIDES, 0.7, "ABCD").pairs() == [("A", "C"), ("B", "C")]
    assert ra.threshold(SLIDES, 1).pairs() == []


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(relations, values)
def test_any_relation_gives_the_repaired_order(P, q):
    order, (expected, level) = ra.threshold(P, q), oracles.repaired(P, q)
    assert oracles.is_partial_order(order)
    assert_array_equal(order.matrix, expected)
    assert order.threshold == level == max(q, ra.min_threshold(P))
    assert_array_equal(path_strengths(P[None])[0] > q, expected)


@pytest.mark.parametrize("m", [10, 48, 49, 70])
def test_many_labels(m):
    P = np.random.default_rng(m).random((5, m, m))
    orders = ra.threshold(P, 0.3)
    assert oracles.is_partial_order(orders)
    assert_array_equal(orders, path_strengths(P) > 0.3)
    expected, level = oracles.repaired(P[0], orders.threshold[0] - 0.01)
    assert_array_equal(orders[0], expected)
    assert orders.threshold[0] == level


@pytest.mark.parametrize("name", ["plackett_luce", *oracles.DISTANCES])
@pytest.mark.parametrize("m", [2, 5, 9])
def test_models_need_no_repair(name, m):
    rng = np.random.default_rng(m)
    scale = np.r_[0, 1e-17, 1e-15, 1e-12, 690, np.geomspace(1e-9, 60, 60)]
    if name == "plackett_luce":
        model = ra.PlackettLuce(np.exp(scale[:, None] * rng.uniform(-1, 1, (65, m)).round(1)))
    else:
        model = ra.Mallows(rng.integers(0, 2 * m, (65, m)), scale, name)
    P = model.pairwise()
    assert_array_equal(P + P.swapaxes(1, 2), np.broadcast_to(1 - np.eye(m), P.shape))
    for q in [0.5, np.nextafter(1, 0), 1, *rng.choice(P[P >= 0.5], 100)]:
        assert oracles.is_partial_order(q < P)
        assert_array_equal(ra.threshold(model, q), q < P)
        assert_array_equal(ra.threshold(P, q).threshold, q)
    assert ra.threshold(model, 0.2) == ra.threshold(P, 0.2)


@pytest.mark.parametrize(
    ("P", "q", "message"),
    [
        ([[0, np.nan], [0, 0]], 0.5, r"P\[0, 1\].*nan"),
        ([np.zeros((2, 2)), [[0, 0], [np.inf, 0]]], 0.5, r"P\[1, 1, 0\].*row 1"),
        ([[0, 1.2], [0, 0]], 0.5, "P must be between 0 and 1"),
        ([[0, -0.1], [0, 0]], 0.5, "P must be between 0 and 1"),
        ([[0, 1, 0], [0, 0, 0]], 0.5, "P must have shape"),
        (SLIDES, 1.5, "q must be"),
        (SLIDES, np.nan, "q must be"),
    ],
)
def test_bad_input(P, q, message):
    with pytest.raises(ValueError, match=message):
        ra.threshold(P, q)


def test_a_frame_is_read_by_name():
    frame = pd.DataFrame(SLIDES, list("ABCD"), list("ABCD")).iloc[::-1]
    assert ra.threshold(frame, 0.7) == ra.threshold(SLIDES, 0.7, "ABCD")


@pytest.mark.parametrize("m", [2, 3, 10, 45])
def test_large_batches_of_models(m):
    model = ra.PlackettLuce.from_log_worths(np.random.default_rng(m).normal(size=(777, m)).round(1))
    P = model.pairwise()
    for q in (0.5, P[0].max(), 1):
        assert_array_equal(ra.threshold(model, q), q < P)
