"""Labels and rows that carry too little evidence, or too much weight."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rankabstain as ra

X, RANKS, _ = ra.datasets.make_rankings(120, 3, 3, random_state=0)
RANKERS = [
    ra.ConsensusRanker("plackett_luce"),
    ra.LinearRanker(alpha=1),
    ra.KNeighborsRanker(5),
    ra.ForestRanker(5, random_state=0),
    ra.StackingRanker(random_state=0),
    ra.CalibratedRanker(ra.KNeighborsRanker(5, "vote"), cv=2),
]


def with_newcomer(rows):
    """A fourth label that wins the first few rows, and is missing from the others."""
    table = pd.DataFrame(np.asarray(RANKS), columns=["a", "b", "c"])
    return table.assign(new=np.where(table.index < rows, 0, np.nan))


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("ranker", RANKERS, ids=str)
def test_a_label_of_very_few_rows_stays_open(ranker, rows):
    with pytest.warns(UserWarning, match="fewer than 10 rows compare 'new'") as caught:
        ranker = clone(ranker).fit(X, with_newcomer(rows))
    assert len(caught) == 1
    ra.save(ranker, "model")
    for each in (ranker, ra.load("model")):
        values = each.predict_pairwise(X)
        assert (values[:, 3, :3] == 0.5).all()
        assert (values[:, 0, 1] != 0.5).any()


def test_groups_are_the_units_and_weights_are_counts():
    ranker = ra.ConsensusRanker()
    with pytest.warns(UserWarning, match="groups compare 'new'"):
        ranker.fit(X, with_newcomer(12), groups=np.arange(120) // 4)
    assert ranker.predict_pairwise(X)[0, 3, 0] == 0.5
    ranker.fit(X, with_newcomer(1), np.r_[50, np.ones(119)])
    assert ranker.predict_pairwise(X)[0, 3, 0] > 0.95


def test_a_label_of_a_few_more_rows_is_predicted_with_a_warning():
    with pytest.warns(UserWarning, match="'new'"):
        ranker = ra.ConsensusRanker().fit(X, with_newcomer(6))
    assert ranker.predict_pairwise(X)[0, 3, 0] == pytest.approx(6.5 / 7)


@pytest.mark.filterwarnings("error")
def test_no_label_of_a_small_table_is_rare():
    ranker = ra.ConsensusRanker().fit(X[:8], with_newcomer(2)[:8])
    assert ranker.predict_pairwise(X)[0, 3, 0] == pytest.approx(2.5 / 3)


def test_a_weight_that_drowns_all_others_is_named():
    with pytest.warns(UserWarning, match=r"one row has the weight 1e\+09"):
        ra.KNeighborsRanker(5).fit(X, RANKS, np.r_[1e9, np.ones(119)])
