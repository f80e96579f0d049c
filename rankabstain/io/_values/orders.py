"""The cells of a column of orders, such as ``a > b = c`` or ``a;b;c``."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from rankabstain._data.cells import BLANK, MISSING
from rankabstain._data.preferences import Preferences, check_acyclic
from rankabstain._data.validation import RowError
from rankabstain._runtime.memory import allocate
from rankabstain._types import Array
from rankabstain.io._options import Options
from rankabstain.io._table.cells import Cells
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import marks as _marks
from rankabstain.io._values.labels import labels_among
from rankabstain.io._values.lists import Lists, tied_where_known
from rankabstain.io._values.separators import separator

_OTHER_ARROWS = re.compile(r"<(?!\s*\d)|->|≻")
_ITEM_NUMBER = re.compile(r"\d{1,4}[.)]\s+")
# A list as JSON or Python writes it, without lists inside.
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"\[\]](?:[^,\[\]]*[^\s,\[\]])?)""")
_BETWEEN = "\x1f"
_NOT_AN_ORDER = "is not an order such as 'a > b = c'."


def _bracketed(sheet: Sheet, column: str) -> list[str] | None:
    """The cells with `_BETWEEN` between their items, if they are lists such as ``["a", "b"]``."""
    cells = sheet.cells[column].distinct
    if not all(cell in BLANK or (cell[0], cell[-1]) == ("[", "]") for cell in cells):
        return None
    if any("] > [" in cell or "]>[" in cell for cell in cells):
        return None
    for cell in cells:
        if cell not in BLANK and _ITEM.sub("", cell[1:-1]).strip(", \n"):
            raise sheet.cell_fault(column, cell, "is not a flat list. Write ties as 'a > b = c'.")
    return [_BETWEEN.join(map("".join, _ITEM.findall(cell))) for cell in cells]


def _rows(lists: Lists) -> Iterator[list[str]]:
    for start, stop in pairwise(lists.starts):
        if row := [name for e in lists.entries.codes[start:stop] for name in lists.groups[e]]:
            yield row


def _letters_run_together(sheet: Sheet, column: str, lists: Lists) -> bool:
    """Whether ``e>f>abc`` ties a, b and c, or has a label called abc."""
    words = lists.names()
    letters, long = "".join(words), sorted(word for word in words if len(word) > 1)
    if not (letters.isalpha() and (letters.islower() or letters.isupper()) and long):
        return False
    alphabets = set()
    for spelled in map("".join, _rows(lists)):
        if len(own := frozenset(spelled)) < len(spelled):
            return False
        alphabets.add(own)
    shared = Counter(letters).most_common(1)[0][1] > 1
    if shared and len(alphabets) == 1:
        return True
    if len(long) < len(words) and (shared or all(list(word) == sorted(word) for word in long)):
        cell = next(cell for cell in sheet.cells[column].distinct if long[0] in cell)
        cause = f"{long[0]!r} may be one label or tied letters; list the labels in the option "
        raise sheet.fault(cause + "`labels`.", sheet.cells[column].index(cell), column)
    return False


def _without_gaps(texts: list[str], lists: Lists, labels: list[str] | None) -> Lists:
    """A cell such as NA is missing, unless NA is also ranked against something."""
    lengths, named = np.diff(lists.starts), set(labels or ())
    if not labels and any(name.lower() in MISSING for name in lists.names()):
        inside = np.bincount(lists.entries.codes, np.repeat(lengths > 1, lengths))
        pairs = zip(lists.groups, inside, strict=True)
        named = {name for group, used in pairs if used or len(group) > 1 for name in group}
    alone = (texts[k] for k in np.flatnonzero(lengths == 1).tolist())
    whole = {text for text in alone if len(text) < 5 and text.lower() in MISSING} - named
    return lists._replace(groups=[[] if own and own[0] in whole else own for own in lists.groups])


def _lists(
    sheet: Sheet, column: str, texts: list[str], sign: str, labels: list[str] | None
) -> Lists:
    """Between ``>``, a ``=`` always ties. In other lists it may be part of a name."""
    entries, starts = Cells.split(texts, sign)
    entries = entries.rewritten(str.strip)
    known = set(labels or ())
    if sign in (">", "->", "→", "≻"):
        groups = [
            [entry] if entry in known else [name.strip() for name in entry.split("=")]
            for entry in entries.distinct
        ]
        gaps = np.array(["" in group for group in groups])[entries.codes]
        for k in np.flatnonzero(np.add.reduceat(gaps, starts[:-1])):
            if texts[k]:
                cell = next(cell for cell in sheet.cells[column].distinct if texts[k] in cell)
                raise sheet.cell_fault(column, cell, _NOT_AN_ORDER)
        groups = [[name for name in group if name] for group in groups]
    else:
        if all(_ITEM_NUMBER.match(entry) for entry in entries.distinct if entry):
            entries = entries.rewritten(lambda entry: _ITEM_NUMBER.sub("", entry, count=1))
        groups = tied_where_known([*entries.distinct, *known], "=")[: len(entries.distinct)]
    return _without_gaps(texts, Lists(entries, starts, groups), labels)


def _has_chains(lists: Lists, labels: list[str] | None) -> bool:
    """Whether a bar separates chains, as in WEKA-LR's ``a>b|c>d``, and is no part of a name."""
    names = lists.names()
    barred = [name for name in names if "|" in name and name not in (labels or ())]
    parts = {part.strip() for name in barred for part in name.split("|")}
    return bool(barred) and (bool(labels) or parts <= set(names))


def _preferences(
    sheet: Sheet, column: str, ranks: Array, cell_of: Array, labels: list[str]
) -> Array:
    """(n, m, m) from the `ranks` of chains, and the distinct cell that each chain is part of."""
    cells = sheet.cells[column]
    pairs = allocate((len(cells), len(labels), len(labels)), bool, "Preferences")
    distinct = np.zeros((len(cells.distinct), *pairs.shape[1:]), bool)
    for k, own in zip(cell_of, ranks, strict=True):
        distinct[k] |= own[:, None] < own
    try:
        check_acyclic(distinct, tuple(labels), "orders")
    except RowError as error:
        raise sheet.cell_fault(column, cells.distinct[error.row], error.cause) from None
    return Preferences.named(np.take(distinct, cells.codes, axis=0, out=pairs), tuple(labels))


def read_orders(sheet: Sheet, column: str, options: Options) -> pd.DataFrame | Array:
    """Ranks, with NaN for a label that a row leaves out. Preferences, if a row has two chains."""
    cells, labels = sheet.cells[column], options.labels or sheet.order_labels.get(column)
    items = None if options.separator else _bracketed(sheet, column)
    sign = _BETWEEN if items else options.separator or separator(sheet, column, labels, options)
    texts = ["" if text in BLANK else text for text in items or cells.distinct]
    if sign == ">" and not labels and any(mark in cells.joined for mark in ("<", "->", "≻")):
        for cell in filter(_OTHER_ARROWS.search, texts):
            raise sheet.cell_fault(column, cell, _NOT_AN_ORDER)
    lists, cell_of = _lists(sheet, column, texts, sign, labels), np.arange(len(texts))
    if chained := sign == ">" and _has_chains(lists, labels):
        cell_of = np.repeat(cell_of, [text.count("|") + 1 for text in texts])
        lists = _lists(sheet, column, "|".join(texts).split("|"), sign, labels)
    marks = _marks.empty_marks(options) - _marks.keys(labels)
    lists = lists.without_marks(sheet, marks, cells.counts[cell_of])
    if sign == ">" and (labels or _letters_run_together(sheet, column, lists)):
        known = set(labels or ())

        def parts(name: str) -> list[str]:
            return [name] if name in known or (known and not set(name) <= known) else list(name)

        lists = lists._replace(groups=[[*chain(*map(parts, group))] for group in lists.groups])
    labels = labels_among(sheet, [column], lists.names(), labels)
    ranks, again = lists.ranks(labels)
    if again.any():
        k, j = np.argwhere(again)[0]
        row = cells.index(cells.distinct[cell_of[k]])
        raise sheet.fault(f"the order repeats the label {labels[j]!r}.", row, column)
    if chained:
        return _preferences(sheet, column, ranks, cell_of, labels)
    return pd.DataFrame(ranks[cells.codes], columns=labels, copy=False)
