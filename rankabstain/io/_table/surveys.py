"""The headers that survey tools write: several rows, or a question in front of every label.

One rule says where a header ends, whichever tool wrote it: the row below the names belongs to it
if more of its cells name their column than hold a value. So does a row of tags for programs.
"""

import re
from itertools import zip_longest
from typing import NamedTuple

from rankabstain._features.kinds import count_shapes, spelled_kind
from rankabstain.io._table.cells import is_missing, is_number
from rankabstain.io._table.sheet import Sheet

# Google Forms calls a row of a grid "Question [Label]". The question may be empty.
_QUESTION_AND_LABEL = re.compile(r"(|.*? )\[(.+)\]", re.S)
# The name of one column among several of a question, such as Q1_2.
_PART_OF_QUESTION = re.compile(r".*_\d+")
# Tags: an import id of Qualtrics, and the types of the KEBI data sets.
_IMPORT_ID = re.compile(r"""\{\s*["']importid""", re.I)
_TYPES = {"DOUBLE", "NUMERIC", "INTEGER", "NOMINAL", "STRING", "REAL", "FLOAT"}
# The words below are compared by their `_letters`. These name the column that names the rows.
_RESPONSE_IDS = {"responseid", "respondentid"}
# These stand below a question that has only one column.
_NO_LABEL = {"response", "openendedresponse"}
# A survey records these, and they look like numbers.
_ADDRESS = "ipaddress"


class Header(NamedTuple):
    """The columns' names, how many rows they take, and a longer text for some of the names.

    A header `is_split` if each question stands above the first of its columns, and their labels
    below it.
    """

    names: list[str]
    n_rows: int
    captions: dict[str, str]
    is_split: bool = False

    def called(self, words: set[str]) -> list[str]:
        """The columns whose name or caption is one of these words."""
        return [
            name
            for name in self.names
            if _letters(name) in words or _letters(self.captions.get(name, "")) in words
        ]


class _Column(NamedTuple):
    """A column's cell in the first row, its cell in the second, and some of the cells below."""

    name: str
    cell: str
    below: list[str]


def header_of(rows: list[list[str]]) -> Header:
    """The header that starts in the first of these rows. The others show what the data are like."""
    names = rows[0]
    if len(rows) == 1 or rows[1] == names:
        return Header(names, 1, {})
    if _are_tags(rows[1], rows[2:]):
        return Header(names, 2, {})
    captions = dict(zip(names, map(_with_hyphen, rows[1]), strict=False))
    if len(rows) > 2 and _are_tags(rows[2], rows[1:2] + rows[3:]):
        return Header(names, 3, captions)

    columns = [
        _Column(name, cell, below) for name, cell, *below in zip_longest(*rows, fillvalue="")
    ]
    named = [column for column in columns if column.name]
    # The first column is an id or a single question, so a row of labels adds nothing to it.
    n_labels = 0
    if _adds_nothing(named[0].cell, named[0].name):
        later = columns[columns.index(named[0]) :]
        n_labels = sum(bool(column.cell) for column in later if not column.name)
    n_names = n_labels + sum(map(_names_its_column, named))
    if not n_names or n_names <= sum(map(_holds_a_value, named)):
        return Header(names, 1, {})
    if n_labels or not named[0].cell:
        joined = _joined(columns)
        return Header(joined, 2, {name: name for name in joined}, is_split=True)
    return Header(names, 2, captions)


def holds_questions(rows: list[list[str]]) -> bool:
    """Whether the first row, whose gaps make it look like a title, helps to name the columns."""
    if sum(map(bool, rows[0])) < 2:
        return False
    header = header_of(rows)
    if not header.is_split:
        return False
    # A first column without a name is usual, so that gap alone needs no row above it.
    pairs = list(zip(rows[0], rows[1], strict=False))[1:]
    has_gaps = any(question and _adds_nothing(label, "") for question, label in pairs)
    labels = [label for label in rows[1] if label]
    return has_gaps or len(set(labels)) < len(labels) or bool(header.called(_RESPONSE_IDS))


def _letters(text: str) -> str:
    """What "ResponseId", "Response ID" and "response_id" have in common."""
    return re.sub(r"[\W_]", "", text.casefold())


def _with_hyphen(caption: str) -> str:
    """The caption with a hyphen between its question and its label, if a dash stands there."""
    if " - " in caption:
        return caption
    return caption.replace(" – ", " - ")


def _are_tags(cells: list[str], other_rows: list[list[str]]) -> bool:
    """Whether the row tells a program about the columns."""
    if any(map(_IMPORT_ID.match, cells)):
        return True
    types = {j: cell for j, cell in enumerate(cells) if cell in _TYPES}
    if len(types) < max(2, len(cells) / 2) or any(map(is_number, cells)):
        return False
    # A word such as REAL may be data. Then other rows have it too, and are no copies of this one.
    others = [row for row in other_rows if row != cells]
    return not any(types.get(j) == cell for row in others for j, cell in enumerate(row))


def _are_values(cells: list[str]) -> bool:
    """Whether the cells are numbers, dates or durations, as far as they are filled."""
    filled = [cell for cell in cells if not is_missing(cell)]
    return bool(filled) and spelled_kind(count_shapes(filled, [1] * len(filled))) != "text"


def _holds_a_value(column: _Column) -> bool:
    """Whether the second row's cell is a number, a date, a duration, or an order among orders."""
    if ">" in column.cell[1:]:
        return all(">" in cell for cell in column.below[:1] if cell)
    return _are_values([column.cell])


def _names_its_column(column: _Column) -> bool:
    """Whether the second row's cell cannot be one of the data.

    It is not enough to be a word above numbers, since DNF is one too.
    """
    name, cell, below = column
    # A response always has an id, and that is not the words "Response ID".
    if _letters(cell or name) in _RESPONSE_IDS:
        return True
    repeats_the_name = bool(_letters(name)) and _letters(cell) == _letters(name)
    asks_about_a_label = " - " in _with_hyphen(cell) and bool(_PART_OF_QUESTION.fullmatch(name))
    if not (repeats_the_name or asks_about_a_label):
        return False
    return _are_values(below) and not _are_values([cell])


def _adds_nothing(label: str, question: str) -> bool:
    """Whether a cell of the second row leaves the question above it as the column's name."""
    return label in ("", question) or _letters(label) in _NO_LABEL


def _joined(columns: list[_Column]) -> list[str]:
    """The names of a split header. A question holds for all columns up to the next one."""
    names = []
    question = ""
    for cell, label, _ in columns:
        question = cell or question
        if _adds_nothing(label, cell):
            names.append(cell)
        else:
            names.append(f"{question} - {label}".removeprefix(" - "))
    return names


def describe_survey(sheet: Sheet, header: Header) -> None:
    """Tell the sheet what a header of several rows says about its columns."""
    sheet.note(f"a header of {header.n_rows} rows")
    sheet.row_names = next(iter(header.called(_RESPONSE_IDS)), sheet.row_names)
    sheet.kinds = dict.fromkeys(header.called({_ADDRESS}), "text")
    sheet.captions = {name: text for name, text in header.captions.items() if name in sheet.cells}

    # A survey may ask people to tick the labels, and also to rank them. A label alone then means
    # the column of ranks, so the column of ticks is found only by its whole name.
    labels = {name: text.rpartition(" - ")[2].casefold() for name, text in sheet.captions.items()}
    ticks = {name for name in labels if _are_ticks(sheet.cells[name].distinct, labels[name])}
    other_labels = {labels[name] for name in labels.keys() - ticks}
    for name in ticks:
        if labels[name] in other_labels:
            del sheet.captions[name]


def _are_ticks(distinct: list[str], label: str) -> bool:
    """Whether a column has nothing but its label, or one other word such as "x"."""
    words = {cell.casefold() for cell in distinct} - {"", label}
    return len(words) <= 1 and not any(map(str.isdigit, "".join(words)))


def google_forms_labels(columns: list[str]) -> list[str]:
    """The labels, if these columns are the rows of one question of Google Forms. Else none."""
    questions = set()
    labels = []
    for column in columns:
        match = _QUESTION_AND_LABEL.fullmatch(column)
        if not match:
            return []
        questions.add(match[1])
        labels.append(match[2].strip())
    if len(labels) > 1 and len(questions) == 1:
        return labels
    return []


def label_names(sheet: Sheet, columns: list[str], in_brackets: bool) -> list[str]:
    """The labels that these columns stand for, without the question that they share.

    `in_brackets` says whether to look for them in brackets too, where Google Forms puts them.
    """
    labels = []
    if all(sheet.captions.get(column) for column in columns):
        captions = [sheet.captions[column].split(" - ") for column in columns]
        while all(len(pieces) > 1 and pieces[0] == captions[0][0] for pieces in captions):
            captions = [pieces[1:] for pieces in captions]
        labels = [" - ".join(pieces).strip() for pieces in captions]
    elif in_brackets:
        labels = google_forms_labels(columns)
    if all(labels) and len(set(labels)) == len(columns):
        return labels
    return columns
