"""What stands between the labels in a column of orders."""

import re
from itertools import islice

from rankabstain._data.cells import MISSING
from rankabstain.io._options import Options
from rankabstain.io._source import spelled, warn
from rankabstain.io._table.sheet import Sheet

# These separate labels unless the cells suggest otherwise.
_LIKELY = (";", ",", "|", "\n", "→", "≻")
# These are as often part of a name, so every cell must have the same pieces between them.
_POSSIBLE = (" - ", "/", "-", " ")
_CHAIN = re.compile(r"[^\s>-]\s*+>\s*[^\s>=]")
_MARKUP = re.compile(r"</?\w+>")
_EXAMINED_CELLS = 1000


def holds_orders(sheet: Sheet, column: str) -> bool:
    """Whether most cells are orders such as ``a > b = c``, which nothing else looks like."""
    cells = sheet.cells[column]
    if ">" not in cells.joined:
        return False
    filled = chains = ties = 0
    spread = slice(None, None, 1 + len(cells.distinct) // (20 * _EXAMINED_CELLS))
    for cell, rows in zip(cells.distinct[spread], cells.counts[spread].tolist(), strict=True):
        filled += rows * (cell.lower() not in MISSING)
        if ">" not in cell:
            ties += rows * ("=" in cell)
        elif _CHAIN.search(cell) and not ("<" in cell and _MARKUP.search(cell)):
            chains += rows
    return chains > 0 and 2 * (chains + ties) >= filled


def _sample(sheet: Sheet, column: str) -> list[str]:
    filled = (cell for cell in sheet.cells[column].distinct if cell.lower() not in MISSING)
    return list(islice(filled, _EXAMINED_CELLS))


def _pieces(cells: list[str], sign: str) -> list[list[str]]:
    return [[piece.strip() for piece in cell.split(sign) if piece.strip()] for cell in cells]


def _moves(cells: list[str], sign: str) -> bool:
    """Some piece stands first in one cell and later in another, as a part of a name would not."""
    pieces = _pieces(cells, sign)
    return bool({own[0] for own in pieces if own} & {piece for own in pieces for piece in own[1:]})


def _same_pieces(cells: list[str], sign: str) -> bool:
    sets = {frozenset(own) for own in _pieces(cells, sign)}
    return len(sets) == 1 and len(sets.pop()) > 1


def holds_lists(sheet: Sheet, column: str) -> bool:
    """Whether the cells look like lists of labels. Ticked boxes would look the same."""
    cells = _sample(sheet, column)
    return any(_moves(cells, sign) or _same_pieces(cells, sign) for sign in _LIKELY)


def separator(sheet: Sheet, column: str, labels: list[str] | None, options: Options) -> str:
    text, cells = sheet.cells[column].joined, _sample(sheet, column)
    if column in sheet.order_labels or (labels and {*cells} <= {*labels}):
        return ">"
    # Microsoft Forms ends every label with a semicolon.
    if all(cell.endswith(";") for cell in cells) and any(cell.count(";") > 1 for cell in cells):
        return ";"
    if "->" in text and text.count("->") == text.count(">"):
        return "->"
    found = [sign for sign in _LIKELY if sign in text]
    sure = [sign for sign in found if _moves(cells, sign)]
    if ">" in text:
        # Between chains, a bar has a meaning of its own.
        unclear = [">", *(sign for sign in sure if sign != "|")]
    elif found:
        sure = sure or [sign for sign in found if _same_pieces(cells, sign)]
        # A comma may belong to a name, as in "Smith, John".
        unclear = sure or (found if labels or found != [","] else [",", ">"])
    else:
        unclear = [sign for sign in _POSSIBLE if "=" not in text and _same_pieces(cells, sign)][:1]
    if len(unclear) < 2:
        return unclear[0] if unclear else ">"
    cure = " or ".join(spelled(separator=sign) for sign in unclear)
    if unclear == [",", ">"] and ("=" in text or options.unranked == "last"):
        warn(sheet.path, f"commas were read as parts of names. To settle it, set {cure}.", column)
        return ">"
    cell = max(cells, key=lambda cell: sum(sign in cell for sign in unclear))
    raise sheet.cell_fault(column, cell, f"does not show what separates its labels. Set {cure}.")
