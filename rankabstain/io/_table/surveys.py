"""The headers that survey tools write: several rows, or a question in front of every label."""

import re
from typing import NamedTuple

from rankabstain.io._table.grid import Grid
from rankabstain.io._table.sheet import Sheet

# Google Forms calls a row of a grid "Question [Label]". The question may be empty.
_GRID_ROW = re.compile(r"(|.*? )\[(.+)\]", re.S)
_RESPONSE_IDS = ("responseid", "respondent id")
_BOOKKEEPING = {"responseid": "response id", "startdate": "start date", "enddate": "end date"}


class Header(NamedTuple):
    """The columns' names, the `rows` that they take, and a longer text for some of the names."""

    names: list[str]
    rows: int
    captions: dict[str, str]

    @property
    def id(self) -> str | None:
        found = (name for name in self.names if name.casefold() in _RESPONSE_IDS)
        return next(found, None) if self.rows > 1 else None


def starts_survey(cells: list[str]) -> bool:
    """SurveyMonkey's first row has so many gaps that it could pass for a title."""
    return cells[0].casefold() == "respondent id"


def _qualtrics(names: list[str], below: list[list[str]]) -> Header | None:
    """Names, then the questions, and in CSV a row of import ids."""
    imports = [k for k, cells in enumerate(below) if '{"importid"' in "".join(cells[:3]).lower()]
    pairs = list(zip(names, below[0], strict=False)) if below else []
    if not imports and not any(_BOOKKEEPING.get(a.casefold()) == b.casefold() for a, b in pairs):
        return None
    return Header(names, 2 + sum(imports[:1]), {} if imports == [0] else dict(pairs))


def _survey_monkey(names: list[str], below: list[list[str]]) -> Header | None:
    """A question above the first of its columns, and below it their labels."""
    if not (starts_survey(names) and below and not below[0][0]):
        return None
    joined, question = [], ""
    for name, label in zip(names, [*below[0], *[""] * len(names)], strict=False):
        question = name or question
        plain = label.casefold() in ("", "response", "open-ended response")
        joined.append(name if plain else f"{question} - {label}")
    return Header(joined, 2, {name: name for name in joined})


def header_at(grid: Grid, top: int) -> Header:
    names, *below = (grid.row(k) for k in range(top, min(top + 3, len(grid))))
    return _qualtrics(names, below) or _survey_monkey(names, below) or Header(names, 1, {})


def grid_labels(columns: list[str]) -> list[str]:
    """The labels, if these columns are the rows of one question of Google Forms."""
    found = [match for column in columns if (match := _GRID_ROW.fullmatch(column))]
    is_grid = len(found) == len(columns) > 1 and len({match[1] for match in found}) == 1
    return [match[2].strip() for match in found] if is_grid else []


def label_names(sheet: Sheet, columns: list[str], grids: bool) -> list[str]:
    """The labels that these columns stand for, without the question that they share."""
    labels = grid_labels(columns) if grids else []
    if all(sheet.captions.get(column) for column in columns):
        parts = [sheet.captions[column].split(" - ") for column in columns]
        while all(len(own) > 1 and own[0] == parts[0][0] for own in parts):
            parts = [own[1:] for own in parts]
        labels = [" - ".join(own).strip() for own in parts]
    return labels if all(labels) and len(set(labels)) == len(columns) else columns
