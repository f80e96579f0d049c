"""One column whose cells list the labels, best first."""

import pandas as pd

from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses, filled_cells
from rankabstain.io._layouts._results import fields_beside, with_unlisted
from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.orders import read_orders
from rankabstain.io._values.separators import holds_lists, holds_orders


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns that the header declares as orders, or else undeclared ones that hold some."""
    if sheet.order_labels:
        return list(sheet.order_labels)
    return [column for column in free if column not in sheet.kinds and holds_orders(sheet, column)]


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Each column of orders or of lists."""
    for column in free:
        # A single text with a comma in every row is a ticked box, and no list.
        varies = column_kind(sheet, column) == "text" and len(filled_cells(sheet, column)) > 1
        if holds_orders(sheet, column) or (varies and holds_lists(sheet, column)):
            yield {"order": column}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Ranks, or preferences if a cell has several chains."""
    if options.separator == "":
        raise sheet.fault("the option `separator` is empty.")
    target = read_orders(sheet, columns[0], options)
    if isinstance(target, pd.DataFrame):
        target = with_unlisted(target, options)
    elif options.unranked == "last":
        raise sheet.fault("`unranked` does not apply to orders that have several chains.")
    return RankingData(Y=target, **fields_beside(sheet, columns, target, options))
