"""The cells of a column of orders, such as ``a > b = c`` or ``a;b;c``.

Each distinct cell is read once, as a list. A cell with several chains gives a list for each.
"""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from rankabstain._data.cells import BLANK, MISSING
from rankabstain._data.preferences import Preferences, check_acyclic
from rankabstain._data.validation import RowError
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._options import Options
from rankabstain.io._table.cells import Cells, is_missing
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.labels import labels_among
from rankabstain.io._values.lists import Lists, split_known_ties
from rankabstain.io._values.marks import empty_marks, mark_keys
from rankabstain.io._values.separators import find_separator

# Between these separators, "=" always ties. In other lists it may be part of a name.
_ARROWS = (">", "->", "→", "≻")
# Beside ">", these would be read as parts of names. A bound such as "<5" may really be one.
_OTHER_ARROWS = re.compile(r"<(?!\s*\d)|->|≻")
# The number in front of an item, as in "1. tea".
_ITEM_NUMBER = re.compile(r"\d{1,4}[.)]\s+")
# An item of a list as JSON or Python writes it: in single quotes, in double quotes, or bare.
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"\[\]](?:[^,\[\]]*[^\s,\[\]])?)""")
# We put this between such items, since no name holds it.
_ITEM_SEPARATOR = "\x1f"
# A longer cell is not worth looking up among the words for a missing value.
_LONGEST_MISSING = max(map(len, MISSING))
_NOT_AN_ORDER = "is not an order such as 'a > b = c'."


def read_orders(sheet: Sheet, column: str, options: Options) -> pd.DataFrame | Array:
    """Ranks (n, m), with NaN for a label that a row leaves out.

    If some row has several chains, the result is preferences (n, m, m).
    """
    cells = sheet.cells[column]
    listed = options.labels or sheet.order_labels.get(column)
    texts, separator = _texts_and_separator(sheet, column, listed, options)
    lists = _split(sheet, column, texts, separator, listed)
    # The code of the cell that each list comes from.
    cell_codes = np.arange(len(texts))
    has_chains = separator == ">" and _bars_separate_chains(lists, listed)
    if has_chains:
        cell_codes = np.repeat(cell_codes, [text.count("|") + 1 for text in texts])
        chains = "|".join(texts).split("|")
        lists = _split(sheet, column, chains, separator, listed)

    marks = empty_marks(options) - mark_keys(listed)
    lists = lists.without_marks(sheet, marks, cells.counts[cell_codes])
    if separator == ">" and (listed or _letters_run_together(sheet, column, lists)):
        lists = _with_letters_apart(lists, set(listed or ()))
    labels = labels_among(sheet, [column], lists.names(), listed)
    ranks, repeats = lists.ranks(labels)
    if repeats.any():
        k, j = np.argwhere(repeats)[0]
        row = cells.index(cells.distinct[cell_codes[k]])
        raise sheet.fault(f"the order repeats the label {labels[j]!r}.", row, column)
    if has_chains:
        return _preferences(sheet, column, ranks, cell_codes, labels)
    return pd.DataFrame(ranks[cells.codes], columns=labels, copy=False)


def _texts_and_separator(
    sheet: Sheet, column: str, listed: list[str] | None, options: Options
) -> tuple[list[str], str]:
    """A text for each distinct cell, which is empty for a blank one, and what to split it at."""
    cells = sheet.cells[column]
    texts = cells.distinct
    if options.separator:
        separator = options.separator
    elif _are_in_brackets(texts):
        texts = [_joined_items(sheet, column, cell) for cell in texts]
        separator = _ITEM_SEPARATOR
    else:
        separator = find_separator(sheet, column, listed, options)
    texts = ["" if text in BLANK else text for text in texts]

    if separator == ">" and not listed and any(sign in cells.joined for sign in ("<", "->", "≻")):
        for text in texts:
            if _OTHER_ARROWS.search(text):
                raise sheet.cell_fault(column, text, _NOT_AN_ORDER)
    return texts, separator


def _are_in_brackets(cells: list[str]) -> bool:
    """Whether the cells are lists such as ``["a", "b"]``, and not orders such as ``[a] > [b]``."""
    if not all(cell in BLANK or (cell.startswith("[") and cell.endswith("]")) for cell in cells):
        return False
    return not any("] > [" in cell or "]>[" in cell for cell in cells)


def _joined_items(sheet: Sheet, column: str, cell: str) -> str:
    """The items of a list in brackets, with `_ITEM_SEPARATOR` between them."""
    if cell not in BLANK and _ITEM.sub("", cell[1:-1]).strip(", \n"):
        raise sheet.cell_fault(column, cell, "is not a flat list. Write ties as 'a > b = c'.")
    # Of each match's three groups, two are empty.
    return _ITEM_SEPARATOR.join(map("".join, _ITEM.findall(cell)))


def _split(
    sheet: Sheet, column: str, texts: list[str], separator: str, listed: list[str] | None
) -> Lists:
    """A list for each text."""
    entries, starts = Cells.split(texts, separator)
    entries = entries.rewritten(str.strip)
    if separator in _ARROWS:
        known = set(listed or ())
        tied_names = [_names_between_ties(entry, known) for entry in entries.distinct]
        _check_no_gaps(sheet, column, texts, Lists(entries, starts, tied_names))
        tied_names = [list(filter(None, names)) for names in tied_names]
    else:
        if all(_ITEM_NUMBER.match(entry) for entry in entries.distinct if entry):
            entries = entries.rewritten(lambda entry: _ITEM_NUMBER.sub("", entry, count=1))
        tied_names = split_known_ties(entries.distinct, "=", listed)
    return _without_missing_cells(texts, Lists(entries, starts, tied_names), listed)


def _names_between_ties(entry: str, known: set[str]) -> list[str]:
    """The names in ``b = c``, unless the whole entry is a known label."""
    if entry in known:
        return [entry]
    return [name.strip() for name in entry.split("=")]


def _check_no_gaps(sheet: Sheet, column: str, texts: list[str], lists: Lists) -> None:
    """Refuse a text such as ``a > > b``, in which a name is empty."""
    has_gap_by_code = np.array(["" in names for names in lists.tied_names])
    gaps_by_list = np.add.reduceat(has_gap_by_code[lists.entries.codes], lists.starts[:-1])
    for k in np.flatnonzero(gaps_by_list):
        if texts[k]:
            cell = next(cell for cell in sheet.cells[column].distinct if texts[k] in cell)
            raise sheet.cell_fault(column, cell, _NOT_AN_ORDER)


def _without_missing_cells(texts: list[str], lists: Lists, listed: list[str] | None) -> Lists:
    """Empty the list of a cell such as NA, unless NA is a label or is ranked against something."""
    lengths = np.diff(lists.starts)
    real_names = set(listed or ())
    if not listed and any(map(is_missing, lists.names())):
        uses_in_longer_lists = np.bincount(lists.entries.codes, np.repeat(lengths > 1, lengths))
        for names, n_uses in zip(lists.tied_names, uses_in_longer_lists, strict=True):
            if n_uses or len(names) > 1:
                real_names.update(names)

    lone_texts = (texts[k] for k in np.flatnonzero(lengths == 1).tolist())
    missing = {text for text in lone_texts if len(text) <= _LONGEST_MISSING and is_missing(text)}
    missing -= real_names
    tied_names = [[] if names and names[0] in missing else names for names in lists.tied_names]
    return lists._replace(tied_names=tied_names)


def _bars_separate_chains(lists: Lists, listed: list[str] | None) -> bool:
    """Whether a bar separates chains, as in WEKA-LR's ``a>b|c>d``, and is no part of a name."""
    names = lists.names()
    with_bar = [name for name in names if "|" in name and name not in (listed or ())]
    if not with_bar:
        return False
    if listed:
        return True
    pieces = {piece.strip() for piece in "|".join(with_bar).split("|")}
    return pieces <= set(names)


def _letters_run_together(sheet: Sheet, column: str, lists: Lists) -> bool:
    """Whether ``e>f>abc`` ties a, b and c, or has a label called abc. It is refused if unclear."""
    words = lists.names()
    letters = "".join(words)
    long_words = sorted(word for word in words if len(word) > 1)
    is_in_one_case = letters.islower() or letters.isupper()
    if not (letters.isalpha() and is_in_one_case and long_words):
        return False

    # If the letters are labels, no list holds one twice.
    alphabets = set()
    for start, stop in pairwise(lists.starts):
        codes = lists.entries.codes[start:stop]
        list_letters = "".join("".join(lists.tied_names[code]) for code in codes)
        if len(set(list_letters)) < len(list_letters):
            return False
        if list_letters:
            alphabets.add(frozenset(list_letters))
    words_share_letters = max(Counter(letters).values()) > 1
    if words_share_letters and len(alphabets) == 1:
        return True

    has_single_letters = len(long_words) < len(words)
    are_alphabetical = all(list(word) == sorted(word) for word in long_words)
    if has_single_letters and (words_share_letters or are_alphabetical):
        word = long_words[0]
        cells = sheet.cells[column]
        cell = next(cell for cell in cells.distinct if word in cell)
        cause = (
            f"{word!r} may be one label or tied letters; list the labels in the option `labels`."
        )
        raise sheet.fault(cause, cells.index(cell), column)
    return False


def _with_letters_apart(lists: Lists, known: set[str]) -> Lists:
    """Split names such as abc into tied letters. If labels are `known`, only into those."""
    tied_names = []
    for names in lists.tied_names:
        split_names: list[str] = []
        for name in names:
            if not known or (name not in known and set(name) <= known):
                split_names.extend(name)
            else:
                split_names.append(name)
        tied_names.append(split_names)
    return lists._replace(tied_names=tied_names)


def _preferences(
    sheet: Sheet, column: str, ranks: Array, cell_codes: Array, labels: list[str]
) -> Array:
    """(n, m, m), from the `ranks` of chains, (chains, m), and the code of each chain's cell."""
    cells = sheet.cells[column]
    m = len(labels)
    by_row = allocate((len(cells), m, m), bool, "Preferences")
    by_cell = np.zeros((len(cells.distinct), m, m), bool)
    for code, chain_ranks in zip(cell_codes, ranks, strict=True):
        by_cell[code] |= chain_ranks[:, None] < chain_ranks
    try:
        check_acyclic(by_cell, tuple(labels), "orders")
    except RowError as error:
        raise sheet.cell_fault(column, cells.distinct[error.row], error.cause) from None
    np.take(by_cell, cells.codes, axis=0, out=by_row)
    return Preferences.named(by_row, tuple(labels))
