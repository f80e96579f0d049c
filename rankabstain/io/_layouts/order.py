"""One column whose cells list the labels, best first."""

from rankabstain.io._data import RankingData
from rankabstain.io._options import Options
from rankabstain.io._orders import holds_orders, read_orders
from rankabstain.io._results import beside
from rankabstain.io._sheet import Sheet


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    return list(sheet.order_labels) or [
        column for column in free if column not in sheet.kinds and holds_orders(sheet, column)
    ]


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    Y = read_orders(sheet, columns[0], options.labels, options.unranked)
    return RankingData(Y=Y, **beside(sheet, columns, Y, options))
