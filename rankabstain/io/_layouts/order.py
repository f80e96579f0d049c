"""One column whose cells list the labels, best first."""

import pandas as pd

from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import Guesses
from rankabstain.io._layouts._results import beside, with_unlisted
from rankabstain.io._options import Options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.features import kind
from rankabstain.io._values.orders import read_orders
from rankabstain.io._values.separators import holds_lists, holds_orders


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    return list(sheet.order_labels) or [
        column for column in free if column not in sheet.kinds and holds_orders(sheet, column)
    ]


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    for column in free:
        if holds_orders(sheet, column) or (
            kind(sheet, column) == "text" and holds_lists(sheet, column)
        ):
            yield {"order": column}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    if options.separator == "":
        raise sheet.fault("the option `separator` is empty.")
    Y = read_orders(sheet, columns[0], options)
    if isinstance(Y, pd.DataFrame):
        Y = with_unlisted(Y, options)
    elif options.unranked == "last":
        raise sheet.fault("`unranked` does not apply to orders that have several chains.")
    return RankingData(Y=Y, **beside(sheet, columns, Y, options))
