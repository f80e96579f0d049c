"""BLT, the ballots of an election by single transferable vote.

::

    4 2               the numbers of candidates and of seats
    -2                candidates who withdrew, if any
    (id) 3 1 - 3=4 0  an optional id, a count, the choices with a skipped place and a tie, and 0
    0                 the end of the ballots
    "Ash"             a name for each candidate, and then the title

As CSV it may lack the zeros, and have ``Candidate 1,Ash,Red`` for a name with its party.
"""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from rankabstain.io._data import RankingData
from rankabstain.io._formats.ballots import Ballot, ballot_data, read_count
from rankabstain.io._source import (
    FilePath,
    as_options,
    check_label_count,
    counted,
    fault,
    listing,
    shown,
    warn,
)

# What a spreadsheet leaves at the end of a line, to give all lines the same number of cells.
_PADDING = ",;|\t "
# An empty row, if every cell is quoted. One pair of quotation marks alone is an empty name.
_QUOTED_PADDING = re.compile(r'""([,;|\t]"")+')
# The numbers of candidates and of seats. The second group stands between them.
_FIRST_LINE = re.compile(r"(\d{1,9})(?:\.0+)?([,;|\t ]+)\d{1,9}(?:\.0+)?", re.A)
_ID = re.compile(r"\([^)]*\)")
_COUNT = re.compile(r"\d+\.?\d*|\.\d+", re.A)
# A program that keeps numbers as floats writes 3.0 for the candidate 3.
_PLACE = re.compile(r"(\d{1,9}(?:=\d{1,9})*)(?:\.0+)?", re.A)
_WITHDRAWN = re.compile(r"-(\d{1,9})(?:\.0+)?", re.A)
_ZERO = re.compile(r"0(\.0+)?")
# A spreadsheet's error begins like a comment, but stands where a number was. Its line "sep=;"
# says nothing that the first line of numbers does not.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*|^sep=.$")
# Text in quotation marks, which is kept, or a comment. Neither "C#" nor "Plan #2" has one.
_QUOTED_OR_COMMENT = re.compile(r'("[^"]*")|(?<![^\s,;])#(?!\d).*')
_NUMBERED = re.compile(r"candidate \d+", re.I | re.A)
# After the title, some programs write a source and a remark.
_MOST_LINES_AFTER_NAMES = 3
_SEARCHED_CHARACTERS = 10_000
# So many lines of words may stand above the first line of numbers.
MOST_TITLES = 10

# Each line's number and text.
_Lines: TypeAlias = list[tuple[int, str]]


def is_blt(path: FilePath, text: str) -> bool:
    """Whether the file has BLT's suffix, or two numbers above lines that no table has."""
    if Path(path).suffix.lower() == ".blt":
        return True
    head = [bare for bare in map(_bare, text[:_SEARCHED_CHARACTERS].split("\n")) if bare]
    n_titles = _count_titles(head)
    head = head[n_titles:]
    if len(head) < 3 or not _FIRST_LINE.fullmatch(head[0]) or not _is_numeric(head[1]):
        return False
    tail = [bare for bare in map(_bare, text[-_SEARCHED_CHARACTERS:].split("\n")) if bare]
    ends_with_names = sum(not _is_numeric(line) for line in tail[-3:]) >= 2
    if n_titles:
        # The title may be a table's header, so it takes a sure sign of BLT.
        return ends_with_names and ("0" in tail or any(map(_NUMBERED.match, tail)))
    return ends_with_names or "0" in tail or head[2].endswith(" 0")


def read_blt(path: FilePath, text: str, unranked: str) -> RankingData:
    """A row for each line of ballots, whose weight is its count."""
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if not _is_blank(line)]
    n_titles = _count_titles([_bare(line) for _, line in lines[: MOST_TITLES + 1]])
    lines = lines[n_titles:]
    n_candidates, delimiter = _read_first_line(path, lines)
    ballot_lines, name_lines, has_zeros = _sections(lines[1:])
    candidates = range(1, n_candidates + 1)

    withdrawn: set[int] = set()
    ballots: list[Ballot] = []
    n_repeats = 0
    for number, line in ballot_lines:
        words = _words(line, delimiter)
        if not ballots and words and all(map(_WITHDRAWN.fullmatch, words)):
            withdrawn.update(_candidates(path, number, word[1:], candidates)[0] for word in words)
            continue
        voters, places = _read_ballot(path, number, words, candidates, has_zeros)
        order, repeats = _valid_choices(places, withdrawn)
        n_repeats += repeats
        ballots.append(Ballot(number, voters, order))

    names = _read_names(path, name_lines, delimiter, n_candidates, has_zeros)
    standing = {k: names[k - 1] for k in candidates if k not in withdrawn}
    check_label_count(path, len(standing))
    data = ballot_data(path, "BLT", ballots, standing, unranked)
    notes = list(data.notes)
    if n_titles:
        notes.append(f"skipped {counted(n_titles, 'title row')}")
    if withdrawn:
        notes.append(f"withdrawn and left out: {listing(names[k - 1] for k in sorted(withdrawn))}")
    if np.isnan(np.asarray(data.Y)).any():
        last = as_options(unranked="last")
        notes.append(f"a ballot says nothing of the candidates that it omits, unless {last} is set")
    if n_repeats:
        notes.append(f"skipped {counted(n_repeats, 'repeated choice')}")
    return replace(data, notes=tuple(notes))


def _count_titles(bare_lines: list[str]) -> int:
    """How many lines of words stand above the numbers of candidates and of seats."""
    for k, line in enumerate(bare_lines[: MOST_TITLES + 1]):
        if _FIRST_LINE.fullmatch(line):
            return k
        if not any(map(str.isalpha, line)):
            break
    return 0


def _bare(line: str) -> str:
    """A line of numbers without its comment, its padding and its quotation marks."""
    return _COMMENT.sub("", line).replace('"', "").strip(_PADDING)


def _is_blank(line: str) -> bool:
    """Whether the line holds nothing but padding or a comment."""
    if _QUOTED_PADDING.fullmatch(line):
        return True
    return not line.strip(_PADDING) or (line.startswith(("#", '"# ', "sep=")) and not _bare(line))


def _is_numeric(line: str) -> bool:
    """Whether the line begins as a ballot or a withdrawal does."""
    return bool(re.match(r"[-(.\d]", _bare(line)))


def _read_first_line(path: FilePath, lines: _Lines) -> tuple[int, str]:
    """The number of candidates, and the sign between a line's numbers."""
    if not lines:
        raise fault(path, "the file is empty.")
    number, line = lines[0]
    match = _FIRST_LINE.fullmatch(_bare(line))
    if not match:
        cause = f"BLT begins with the numbers of candidates and of seats, but found {shown(line)}."
        raise fault(path, cause, number)
    check_label_count(path, int(match[1]), number)
    delimiter = match[2].strip(" ") or " "
    return int(match[1]), delimiter[0]


def _sections(lines: _Lines) -> tuple[_Lines, _Lines, bool]:
    """The lines of ballots, those of names, and whether a line of 0 stands between them."""
    for k, (_, line) in enumerate(lines):
        if _ZERO.fullmatch(_bare(line)):
            return lines[:k], lines[k + 1 :], True
    end = next((k for k, (_, line) in enumerate(lines) if not _is_numeric(line)), len(lines))
    return lines[:end], lines[end:], False


def _words(line: str, delimiter: str) -> list[str]:
    """A line's count and places. Its id and its skipped places say nothing about the order."""
    bare = _bare(_ID.sub("", line, count=1)).replace(delimiter, " ")
    ties_closed_up = "=".join(map(str.strip, bare.split("=")))
    words = ties_closed_up.split()
    return words[:1] + [word for word in words[1:] if word != "-"]


def _candidates(path: FilePath, number: int, word: str, candidates: range) -> list[int]:
    """The candidates in one place of a ballot."""
    match = _PLACE.fullmatch(word)
    if match:
        tied = list(map(int, match[1].split("=")))
        if all(candidate in candidates for candidate in tied):
            return tied
    cause = (
        f"{shown(word)} is not the number of a candidate of this BLT file, 1 to {candidates[-1]}."
    )
    if _ZERO.fullmatch(word):
        cause += " Each ballot needs a line of its own, and a line of 0 must follow the last."
    raise fault(path, cause, number)


def _read_ballot(
    path: FilePath, number: int, words: list[str], candidates: range, has_zeros: bool
) -> tuple[float, list[list[int]]]:
    """A line's count, and the candidates in each of its places."""
    if not words or not _COUNT.fullmatch(words[0]):
        cause = f"a ballot of BLT begins with its count, but found {shown(' '.join(words))}."
        raise fault(path, cause, number)
    places = words[1:]
    if has_zeros and not (places and _ZERO.fullmatch(places.pop())):
        raise fault(path, "this ballot does not end with 0, so it may be cut short.", number)
    voters = read_count(path, number, words[0])
    return voters, [_candidates(path, number, word, candidates) for word in places]


def _valid_choices(places: list[list[int]], withdrawn: set[int]) -> tuple[list[list[int]], int]:
    """The order without withdrawn candidates and later repeats, and the number of such repeats."""
    order = []
    seen = set()
    n_repeats = 0
    for tied in places:
        valid = []
        for candidate in tied:
            if candidate in seen:
                n_repeats += 1
            elif candidate not in withdrawn:
                seen.add(candidate)
                valid.append(candidate)
        if valid:
            order.append(valid)
    return order, n_repeats


def _read_names(
    path: FilePath, lines: _Lines, delimiter: str, n_candidates: int, has_zeros: bool
) -> list[str]:
    """The candidates' names, from the lines that hold them and the title."""
    rows = [_texts(path, number, line, delimiter) for number, line in lines]
    is_numbered = delimiter != " " and any(_NUMBERED.fullmatch(row[0]) and row[1:] for row in rows)
    if is_numbered:
        for k, (number, _) in enumerate(lines[:n_candidates]):
            if rows[k][0].casefold() != f"candidate {k + 1}" or len(rows[k]) < 2:
                cause = f"expected 'Candidate {k + 1}' and a name, but found {shown(rows[k][0])}."
                raise fault(path, cause, number)
            rows[k] = rows[k][1:2]
    # What follows a name on its line is the party, unless one line has all the names.
    names = [texts[0] for texts in rows]
    all_texts = [text for texts in rows for text in texts]
    if len(all_texts) == n_candidates + 1 and len(rows[0]) >= n_candidates and len(rows) <= 2:
        names = all_texts

    # Without a line of 0, a further line may be a damaged ballot.
    most_further_lines = _MOST_LINES_AFTER_NAMES if has_zeros else 1
    n_further_lines = len(names) - n_candidates
    cause = (
        f"BLT ends with a line for each of the {n_candidates} candidates and one for the title, "
        f"but this file has {counted(len(names), 'such line')}."
    )
    if not 0 <= n_further_lines <= most_further_lines:
        raise fault(path, cause, lines[0][0] if lines else None)
    if n_further_lines != 1:
        warn(path, f"{cause} The last candidate is taken to be {shown(names[n_candidates - 1])}.")
    return names[:n_candidates]


def _texts(path: FilePath, number: int, line: str, delimiter: str) -> list[str]:
    """The one or more texts on a line of names."""
    line = _QUOTED_OR_COMMENT.sub(r"\1", line).strip(_PADDING)
    if delimiter == " " and not line.startswith('"'):
        return [line]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise fault(path, f"this is not a name ({error}).", number) from None
    # A spreadsheet that took BLT's quotation marks for text has put its own around them.
    texts = [re.sub(r'^"([^"]*)"$', r"\1", cell.strip()) for cell in cells]
    return texts or [""]
