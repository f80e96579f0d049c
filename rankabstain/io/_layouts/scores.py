"""A column for each label, whose cells are measurements."""

import pandas as pd

from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, failures, is_measured, runs
from rankabstain.io._layouts._results import at_the_worst, beside, scored
from rankabstain.io._options import Options
from rankabstain.io._source import check_label_count
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import label_names
from rankabstain.io._values import measures as _measures
from rankabstain.io._values.features import kind
from rankabstain.io._values.summaries import (
    rough_numbers,
    summary_columns,
    warn_of_features,
    warn_of_labels,
)


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    for run in runs(free, lambda column: is_measured(sheet, column))[:1]:
        summaries, _ = summary_columns(run, rough_numbers(sheet, run))
        labels = [column for column in run if column not in summaries] or run
        yield {"scores": sheet.spelling(labels), **failures(sheet, labels)}
        if run == free[1:] and len(sheet.lines) <= 200 and kind(sheet, free[0]) == "text":
            yield {"transpose": True}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    check_label_count(sheet.path, len(columns))
    values = at_the_worst(_measures.scores(sheet, columns, options), options)
    # Among scores, brackets often hold a unit or a condition, so the names stay whole.
    scores = pd.DataFrame(values, columns=label_names(sheet, columns, grids=False))
    fields = beside(sheet, columns, scores, options)
    warn_of_labels(sheet, scores)
    warn_of_features(sheet, fields["X"], scores)
    return RankingData(**scored(scores, options), **fields)
