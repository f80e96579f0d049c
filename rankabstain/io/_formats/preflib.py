"""PrefLib's orders, in the current layout and the earlier one.

preflibtools passes over what it cannot parse and keeps only the last count of a repeated order,
so it serves as the tests' oracle and not as the reader.
"""

import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

from rankabstain.io._data import RankingData
from rankabstain.io._formats.ballots import Ballot, ballot_data, read_count
from rankabstain.io._source import FilePath, check_label_count, fault

_SUFFIXES = (".soc", ".soi", ".toc", ".toi")
# One place in an order: a label's number, or the numbers of tied labels in braces.
_PLACE = r"\d{1,9}|\{(?:\d{1,9}(?:,\d{1,9})*)?\}"
# The number of voters, and their order.
_ORDER = re.compile(rf"(\d+)[:,]((?:{_PLACE})(?:,(?:{_PLACE}))*)?,?", re.A)
_NAME = re.compile(r"#\s*ALTERNATIVE NAME (\d{1,9})\s*:(.*)", re.A)
_TOTAL = re.compile(r"#\s*NUMBER (ALTERNATIVES|VOTERS)\s*:\s*(\d{1,30})", re.A)
_DATA_TYPE = re.compile(r"^#\s*DATA TYPE\s*:\s*(\w+)", re.M)
# The data type and the first name stand within this many characters of the start.
_SEARCHED_CHARACTERS = 10_000

# Each line's number and text.
_Lines: TypeAlias = list[tuple[int, str]]


class _Header(NamedTuple):
    """The labels' names by their number, the totals that are declared, and the other lines."""

    names: dict[int, str]
    n_labels: int
    n_voters: int | None
    body: _Lines


def is_preflib(path: FilePath, text: str) -> bool:
    """Whether the file has one of PrefLib's suffixes, or its header."""
    if Path(path).suffix.lower() in _SUFFIXES:
        return True
    return text.lstrip().startswith("#") and bool(_NAME.search(text, 0, _SEARCHED_CHARACTERS))


def read_preflib(path: FilePath, text: str, unranked: str) -> RankingData:
    """A row for each line of orders, whose weight is its number of voters."""
    header = _read_header(path, text)
    ballots = [_read_order(path, number, line) for number, line in header.body]
    data = ballot_data(path, "PrefLib", ballots, header.names, unranked)
    n_voters = sum(ballot.voters for ballot in ballots)
    if header.n_voters is not None and n_voters != header.n_voters:
        raise fault(
            path,
            f"the counts add up to {n_voters}, but the header declares {header.n_voters}. "
            "The file may be cut short; if not, correct the header.",
        )
    return data


def _read_header(path: FilePath, text: str) -> _Header:
    """The header of either layout, once it is checked."""
    stripped = map(str.strip, text.split("\n"))
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    if not lines or lines[0][1].startswith("#"):
        header = _current_header(lines)
    else:
        header = _earlier_header(path, lines)

    data_type = _DATA_TYPE.search(text, 0, _SEARCHED_CHARACTERS)
    if data_type and data_type[1].lower() in ("cat", "wmd"):
        cause = f"PrefLib's data type {data_type[1]} is not read; soc, soi, toc and toi are."
        raise fault(path, cause)
    check_label_count(path, header.n_labels)
    if len(header.names) != header.n_labels:
        cause = f"{header.n_labels} alternatives are declared, but {len(header.names)} are named."
        raise fault(path, cause)
    return header


def _current_header(lines: _Lines) -> _Header:
    """In the current layout, the header's lines begin with #."""
    names = {}
    totals = {}
    body = []
    for number, line in lines:
        if not line.startswith("#"):
            body.append((number, line))
            continue
        name = _NAME.fullmatch(line)
        if name:
            names[int(name[1])] = name[2].strip()
        total = _TOTAL.fullmatch(line)
        if total:
            totals[total[1]] = int(total[2])
    return _Header(names, totals.get("ALTERNATIVES", len(names)), totals.get("VOTERS"), body)


def _earlier_header(path: FilePath, lines: _Lines) -> _Header:
    """The earlier layout has the number of labels, a line for each, and a line of three totals."""

    def parse(k: int, pattern: str, expected: str) -> re.Match[str]:
        # If the file ends too early, the error quotes its last line.
        number, line = lines[min(k, len(lines) - 1)]
        match = re.fullmatch(pattern, line, re.A)
        if k >= len(lines) or not match:
            raise fault(path, f"expected {expected}, found {line[:40]!r}.", number)
        return match

    n_labels = int(parse(0, r"\d{1,30}", "a PrefLib header")[0])
    check_label_count(path, n_labels, lines[0][0])
    names = {}
    for k in range(1, n_labels + 1):
        name = parse(k, r"(\d{1,9})\s*,(.*)", "a number and a name")
        names[int(name[1])] = name[2].strip()
    totals = parse(n_labels + 1, r"\d+\s*,\s*(\d{1,30})\s*,\s*\d+", "three totals")
    return _Header(names, n_labels, int(totals[1]), lines[n_labels + 2 :])


def _read_order(path: FilePath, number: int, line: str) -> Ballot:
    """The count and the order on one line."""
    without_spaces = re.sub(r"\s*([:,{}])\s*", r"\1", line)
    match = _ORDER.fullmatch(without_spaces)
    if not match:
        cause = f"expected an order such as '3: 1,{{2,4}},3', found {line[:40]!r}."
        raise fault(path, cause, number)
    count, places = match.groups("")
    order = [list(map(int, re.findall(r"\d+", place))) for place in re.findall(_PLACE, places)]
    return Ballot(number, read_count(path, number, count), order)
