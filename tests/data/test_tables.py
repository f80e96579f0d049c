"""Frames of other libraries, and columns that come in another order."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankabstain as ra

X, Y, _ = ra.datasets.make_rankings(60, 3, 3, sharpness=9, random_state=0)
CELLS = {
    "size": [None, *X[1:, 0].tolist()],
    "count": [*range(59), None],
    "kind": ["p", "q", None] * 20,
    "day": [dt.date(2020, 1, 1) + dt.timedelta(int(9 * x)) for x in X[:, 1]],
    "wait": [dt.timedelta(x) for x in X[:, 2].round(2)],
    "flag": [True, False, None, True] * 15,
}


def test_the_stack_reads_a_raw_polars_frame_as_it_does_pandas():
    expected = ra.StackingRanker(random_state=0).fit(pd.DataFrame(CELLS), Y)
    frame = pl.DataFrame(CELLS).with_columns(pl.col("kind").cast(pl.Categorical))
    ranker = ra.StackingRanker(random_state=0).fit(frame, Y)
    assert_allclose(
        ranker.predict_pairwise(frame[:, ::-1]), expected.predict_pairwise(pd.DataFrame(CELLS))
    )
    with pytest.raises(ValueError, match="feature names"):
        ranker.predict(frame.rename({"size": "mass"}))


@pytest.mark.parametrize("kind", [ra.StackingRanker, ra.KNeighborsRanker])
def test_numbered_columns_go_by_name_too(kind):
    frame = pd.DataFrame(X)
    ranker = kind().fit(frame, Y)
    assert_array_equal(ranker.predict(frame[[2, 0, 1]]), ranker.predict(frame))


def test_conversions_keep_a_polars_frames_names():
    scores = pl.DataFrame({"b": [1, None], "a": [5, 2], "c": [3, 4]})
    ranks = ra.rankings.from_scores(scores)
    assert ra.rankings.to_orders(ranks) == [["a", "c", "b"], ["c", "a"]]
    assert ra.rankings.erase_labels(ranks, 0.5).columns == ["b", "a", "c"]
    assert ra.rankings.to_scores(ranks).columns == ["b", "a", "c"]
    listed = ra.rankings.from_orders(pl.DataFrame({"first": ["b", "a"], "second": ["a", "c"]}))
    assert ra.rankings.to_orders(listed) == [["b", "a"], ["a", "c"]]
    assert ra.metrics.regret_score(scores, listed.fillna(3)) == (4 + 2) / 2


def test_evaluate_takes_polars_throughout():
    groups, weights = np.arange(60) % 12, np.arange(60) % 3 + 1.0
    found, expected = (
        ra.evaluate(
            frame(dict(zip("uvw", X.T, strict=True))),
            frame(dict(zip("abc", Y.T, strict=True))),
            {"knn": ra.KNeighborsRanker(5)},
            groups=series(groups),
            sample_weight=series(weights),
            scores=frame(dict(zip("cba", -Y.T[::-1], strict=True))),
        )
        for frame, series in [(pl.DataFrame, pl.Series), (pd.DataFrame, pd.Series)]
    )
    assert_allclose(found, expected)
