"""A column for each label, whose cells are measurements."""

import pandas as pd

from rankabstain.io import _measures
from rankabstain.io._data import RankingData
from rankabstain.io._options import Options
from rankabstain.io._results import at_the_worst, beside, scored
from rankabstain.io._sheet import Sheet
from rankabstain.io._source import check_label_count
from rankabstain.io._surveys import label_names


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    check_label_count(sheet.path, len(columns))
    values = at_the_worst(_measures.scores(sheet, columns, options), options)
    # Among scores, brackets often hold a unit or a condition, so the names stay whole.
    scores = pd.DataFrame(values, columns=label_names(sheet, columns, grids=False))
    return RankingData(**scored(scores, options), **beside(sheet, columns, scores, options))
