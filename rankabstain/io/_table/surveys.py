"""The headers that survey tools write: several rows, or a question in front of every label."""

import re
from typing import NamedTuple

from rankabstain.io._table.grid import Grid
from rankabstain.io._table.sheet import Sheet

# Google Forms calls a row of a grid "Question [Label]". The question may be empty.
_QUESTION_AND_LABEL = re.compile(r"(|.*? )\[(.+)\]", re.S)
# What Qualtrics and SurveyMonkey call the column that names the rows.
_RESPONSE_IDS = ("responseid", "respondent id")
# Columns that Qualtrics adds by itself, each with the caption that it writes below the name.
_QUALTRICS_CAPTIONS = {
    "responseid": "response id",
    "startdate": "start date",
    "enddate": "end date",
}
# What SurveyMonkey writes below a question that has only one column.
_NO_LABEL = ("", "response", "open-ended response")


class Header(NamedTuple):
    """The columns' names, how many rows they take, and a longer text for some of the names."""

    names: list[str]
    n_rows: int
    captions: dict[str, str]

    @property
    def is_survey(self) -> bool:
        """Only survey tools write a header of several rows."""
        return self.n_rows > 1

    @property
    def response_id(self) -> str | None:
        """The column in which a survey names its rows."""
        if not self.is_survey:
            return None
        return next((name for name in self.names if name.casefold() in _RESPONSE_IDS), None)


def starts_survey(cells: list[str]) -> bool:
    """Whether this is SurveyMonkey's first row, whose many gaps could make it pass for a title."""
    return cells[0].casefold() == "respondent id"


def header_at(grid: Grid, top: int, headless: bool) -> Header:
    """The header that starts in row `top`: a survey's, or else that row alone.

    The header of a `headless` table takes no rows. Its names only show which columns are in use.
    """
    names = grid.row(top)
    if headless:
        return Header(names, 0, {})
    below = [grid.row(k) for k in range(top + 1, min(top + 3, len(grid)))]
    if not below:
        return Header(names, 1, {})
    return _qualtrics(names, below) or _survey_monkey(names, below[0]) or Header(names, 1, {})


def _qualtrics(names: list[str], below: list[list[str]]) -> Header | None:
    """Qualtrics writes the names, then the questions, and in CSV a row of import ids."""
    has_import_ids = ['{"importid"' in "".join(cells[:3]).lower() for cells in below]
    if has_import_ids[0]:
        return Header(names, 2, {})
    captions = list(zip(names, below[0], strict=False))
    if any(has_import_ids):
        return Header(names, 3, dict(captions))
    for name, caption in captions:
        if _QUALTRICS_CAPTIONS.get(name.casefold()) == caption.casefold():
            return Header(names, 2, dict(captions))
    return None


def _survey_monkey(questions: list[str], labels: list[str]) -> Header | None:
    """SurveyMonkey writes a question above the first of its columns, and their labels below."""
    if not starts_survey(questions) or labels[0]:
        return None
    padded_labels = labels + [""] * len(questions)
    names = []
    question = ""
    for cell, label in zip(questions, padded_labels, strict=False):
        question = cell or question
        if label.casefold() in _NO_LABEL:
            names.append(cell)
        else:
            names.append(f"{question} - {label}")
    return Header(names, 2, {name: name for name in names})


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
