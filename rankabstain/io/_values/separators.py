"""Whether a column holds orders, and what stands between their labels."""

import re
from itertools import islice

from rankabstain.io._options import Options
from rankabstain.io._source import as_options, warn
from rankabstain.io._table.cells import TypedCells, is_missing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.sentences import are_sentences

# These separate labels unless the cells suggest otherwise.
_LIKELY = (";", ",", "|", "\n", "→", "≻")
# These are as often part of a name, so every cell must have the same pieces between them.
_POSSIBLE = (" - ", "/", "-", " ")
# A ">" between two names, which is no part of "->", ">>" or ">=".
_BETTER_THAN = re.compile(r"[^\s>-]\s*+>\s*[^\s>=]")
_HTML_TAG = re.compile(r"</?\w+>")
# This many distinct cells show which separator a column uses.
_SAMPLED_CELLS = 1000
# To find a column of orders, about this many cells are examined, from all over the column.
_EXAMINED_CELLS = 20_000


def holds_orders(sheet: Sheet, column: str) -> bool:
    """Whether most cells are orders such as ``a > b = c``, and no sentences with a formula."""
    cells = sheet.cells[column]
    if isinstance(cells, TypedCells) or ">" not in cells.joined:
        return False
    step = 1 + len(cells.distinct) // _EXAMINED_CELLS
    n_filled = 0
    n_orders = 0
    n_only_ties = 0
    for cell, n_rows in zip(cells.distinct[::step], cells.counts[::step].tolist(), strict=True):
        if is_missing(cell):
            continue
        n_filled += n_rows
        if ">" in cell:
            is_html = "<" in cell and _HTML_TAG.search(cell)
            if _BETTER_THAN.search(cell) and not is_html:
                n_orders += n_rows
        elif "=" in cell:
            n_only_ties += n_rows
    if not n_orders or 2 * (n_orders + n_only_ties) < n_filled:
        return False
    return not are_sentences(cells.distinct)


def holds_lists(sheet: Sheet, column: str) -> bool:
    """Whether the cells look like lists of labels. Ticked boxes would look the same."""
    sample = _sample(sheet, column)
    if are_sentences(sample):
        return False
    return any(_pieces_move(sample, sign) or _pieces_agree(sample, sign) for sign in _LIKELY)


def find_separator(sheet: Sheet, column: str, labels: list[str] | None, options: Options) -> str:
    """What separates the labels in this column. It is refused if several signs could."""
    text = sheet.cells[column].joined
    sample = _sample(sheet, column)
    if column in sheet.order_labels or (labels and set(sample) <= set(labels)):
        return ">"
    # Microsoft Forms ends every label with a semicolon.
    if all(cell.endswith(";") for cell in sample) and any(cell.count(";") > 1 for cell in sample):
        return ";"
    if "->" in text and text.count("->") == text.count(">"):
        return "->"

    candidates = _candidates(text, sample, labels)
    if len(candidates) == 1:
        return candidates[0]
    cure = " or ".join(as_options(separator=sign) for sign in candidates)
    # Ties, or labels that are left out on purpose, make cells without any ">" plausible.
    if candidates == [",", ">"] and ("=" in text or options.unranked == "last"):
        warn(sheet.path, f"commas were read as parts of names. To settle it, set {cure}.", column)
        return ">"
    example = max(sample, key=lambda cell: sum(sign in cell for sign in candidates))
    raise sheet.cell_fault(column, example, f"does not show what separates its labels. Set {cure}.")


def _candidates(text: str, sample: list[str], labels: list[str] | None) -> list[str]:
    """The one or more signs that could separate the labels, for a column's joined `text`.

    If the text has no ">", that sign stands for the reading in which nothing separates.
    """
    present = [sign for sign in _LIKELY if sign in text]
    proven = [sign for sign in present if _pieces_move(sample, sign)]
    if ">" in text:
        # Between chains, a bar has a meaning of its own.
        return [">", *(sign for sign in proven if sign != "|")]
    if present:
        proven = proven or [sign for sign in present if _pieces_agree(sample, sign)]
        # A comma may belong to a name, as in "Smith, John".
        if not proven and not labels and present == [","]:
            return [",", ">"]
        return proven or present
    if "=" not in text:
        for sign in _POSSIBLE:
            if _pieces_agree(sample, sign):
                return [sign]
    return [">"]


def _sample(sheet: Sheet, column: str) -> list[str]:
    """The first distinct cells that are filled."""
    filled = (cell for cell in sheet.cells[column].distinct if not is_missing(cell))
    return list(islice(filled, _SAMPLED_CELLS))


def _pieces(cell: str, sign: str) -> list[str]:
    """The stripped pieces between the signs, without the empty ones."""
    return [piece for piece in map(str.strip, cell.split(sign)) if piece]


def _pieces_move(cells: list[str], sign: str) -> bool:
    """Whether a piece is first in one cell and later in another, as part of a name would not be."""
    first_pieces: set[str] = set()
    later_pieces: set[str] = set()
    for cell in cells:
        pieces = _pieces(cell, sign)
        first_pieces.update(pieces[:1])
        later_pieces.update(pieces[1:])
    return not first_pieces.isdisjoint(later_pieces)


def _pieces_agree(cells: list[str], sign: str) -> bool:
    """Whether all cells have the same two or more pieces, in whatever order."""
    piece_sets = {frozenset(_pieces(cell, sign)) for cell in cells}
    return len(piece_sets) == 1 and len(piece_sets.pop()) > 1
