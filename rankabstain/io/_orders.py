"""Columns of orders such as ``a > b = c``."""

import re
from collections import Counter

import pandas as pd

from rankabstain._core.cells import BLANK, MISSING
from rankabstain._core.validation import RowError
from rankabstain.io._labels import labels_among
from rankabstain.io._sheet import Sheet
from rankabstain.rankings import from_orders

Order = list[list[str]]

_CHAIN = re.compile(r"[^\s>-]\s*>\s*[^\s>=]")
_MARKUP = re.compile(r"</?\w+>")


def holds_orders(sheet: Sheet, column: str) -> bool:
    filled = [cell for cell in sheet.cells[column] if cell.lower() not in MISSING]
    chains = [cell for cell in filled if _CHAIN.search(cell) and not _MARKUP.search(cell)]
    return bool(chains) and 2 * (
        len(chains) + sum("=" in c and ">" not in c for c in filled)
    ) >= len(filled)


def _letters_run_together(sheet: Sheet, column: str, orders: list[Order]) -> bool:
    """Whether ``e>f>abc`` ties a, b and c, or has a label called abc."""
    rows = [[name for group in order for name in group] for order in orders if order]
    words, spelled = {name for row in rows for name in row}, ["".join(row) for row in rows]
    letters, long = "".join(words), sorted(word for word in words if len(word) > 1)
    plausible = letters.isalpha() and (letters.islower() or letters.isupper()) and long
    if not plausible or any(len(set(row)) < len(row) for row in spelled):
        return False
    shared = Counter(letters).most_common(1)[0][1] > 1
    if shared and len(set(map(frozenset, spelled))) == 1:
        return True
    if len(long) < len(words) and (shared or all(list(word) == sorted(word) for word in long)):
        row = next(k for k, order in enumerate(orders) if any(long[0] in group for group in order))
        cause = (
            f"{long[0]!r} may be one label or tied letters; list the labels in the option `labels`."
        )
        raise sheet.fault(cause, row, column)
    return False


def read_orders(sheet: Sheet, column: str, labels: list[str] | None, unranked: str) -> pd.DataFrame:
    """Ranks from an order column."""
    cells = sheet.cells[column]
    orders = [
        [[name.strip() for name in group.split("=")] for group in cell.split(">")] for cell in cells
    ]
    labels = labels or sheet.order_labels.get(column)
    named = labels or {
        name for order in orders if order[1:] or order[0][1:] for group in order for name in group
    }
    for k, cell in enumerate(cells):
        if cell in BLANK or (cell.lower() in MISSING and cell not in named):
            orders[k] = []
        elif any("" in group for group in orders[k]) or (
            re.search(r"<(?!\s*\d)|->|≻", cell) and not labels
        ):
            raise sheet.fault(f"{cell!r} is not an order such as 'a > b = c'.", k, column)
    if labels or _letters_run_together(sheet, column, orders):
        known = set(labels or ())

        def parts(name: str) -> list[str]:
            return [name] if name in known or (known and not set(name) <= known) else list(name)

        orders = [
            [[part for name in group for part in parts(name)] for group in order]
            for order in orders
        ]
    names = labels_among(sheet, [column], [n for o in orders for g in o for n in g], labels)
    try:
        return from_orders(orders, names, unranked)
    except RowError as error:
        raise sheet.fault(f"the order {error.cause}", error.row, column) from None
