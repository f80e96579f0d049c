"""A column for each label, whose cells are measurements."""

import pandas as pd

from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import (
    Guesses,
    could_be_labels,
    direction_option,
    failure_option,
    have_one_scale,
    is_measured,
    key_of_labels,
    matching,
    rows_may_be_labels,
    stretches,
)
from rankabstain.io._layouts._results import fields_beside, fields_from_scores
from rankabstain.io._options import Options
from rankabstain.io._source import check_label_count
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._table.surveys import label_names
from rankabstain.io._values.measures import holds_truths, read_scores
from rankabstain.io._values.summaries import (
    summary_columns,
    warn_of_summary_features,
    warn_of_summary_labels,
)


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """The longest stretch of numbers, if the table shows whether those or its rows are compared."""
    # Columns of True and False are usually features, unless there is nothing else but an id.
    truths = [column for column in free if holds_truths(sheet.cells[column])]
    candidates = stretches(free, lambda column: is_measured(sheet, column))
    are_truths = len(truths) > 1 and truths in (free, free[1:])
    if are_truths:
        candidates = [truths]
    if not candidates or matching(free, "^(class|target)$"):
        return
    longest = candidates[0]
    others = [column for column in free if column not in longest]
    key = key_of_labels(sheet, others)
    if key is not None:
        yield {"transpose": True, "id": key, **direction_option(longest)}
        return
    summaries, _ = summary_columns(sheet, longest)
    labels = [column for column in longest if column not in summaries] or longest
    if rows_may_be_labels(sheet, others):
        return
    if could_be_labels(labels, free) and (are_truths or have_one_scale(sheet, labels)):
        options = failure_option(sheet, labels) | direction_option(labels)
        yield {"scores": sheet.selector(labels), **options}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """The scores, and the ranks that they give."""
    check_label_count(sheet.path, len(columns))
    values = read_scores(sheet, columns, options).as_scores(options)
    # Among scores, brackets often hold a unit or a condition, so the names stay whole.
    scores = pd.DataFrame(values, columns=label_names(sheet, columns, in_brackets=False))
    fields = fields_beside(sheet, columns, scores, options)
    warn_of_summary_labels(sheet, scores)
    warn_of_summary_features(sheet, fields["X"], scores)
    return RankingData(**fields_from_scores(scores, options), **fields)
