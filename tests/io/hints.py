"""A hint is a claim. So each file that a test reads is also read with no option, to check it."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

from rankabstain._data.target_checks import check_targets
from rankabstain.io import _NoRankings, _rankings, read_rankings

# Larger files, and a test's further ones, are mostly random copies of one kind.
MOST_BYTES = 20_000
MOST_FILES = 3


def hints(path, **format):
    """The options that the error for this file suggests."""
    try:
        read_rankings(path, **format)
    except _NoRankings as error:
        suggested = str(error).partition("would work:")[2]
        return [eval(f"dict({options})") for options in re.findall("`(.*?)`", suggested)]
    except ValueError:
        pass
    return []


def source_of(data):
    """The layout and its columns. Those that are labels may stand in any order."""
    name = data._layout["name"]
    columns = data._layout["columns"]
    if name in ("ranks", "scores"):
        columns = set(columns)
    return name, columns


def agree(hinted, meant):
    """Whether both take the rankings from the same columns, or find the same comparisons."""
    if source_of(hinted) == source_of(meant):
        return True
    first = check_targets(hinted.Y)
    second = check_targets(meant.Y)
    if set(first.labels) != set(second.labels):
        return False
    first = first.aligned(second.labels, "Y")
    return np.array_equal(first.pairs().sum(axis=0), second.pairs().sum(axis=0))


@pytest.fixture(autouse=True)
def _hints_are_right(tmp_path, monkeypatch):
    """After each test, every hint for a file must agree with a way in which the test read it."""
    readings = {}
    from_table = _rankings._from_table

    def recording(file, chosen, options):
        is_named = bool(chosen) or options.transpose
        data = from_table(file, chosen, options)
        content = file._content
        has_room = content in readings or len(readings) < MOST_FILES
        if is_named and has_room and len(content) <= MOST_BYTES:
            readings.setdefault(content, (options.format, []))[1].append(data)
        return data

    monkeypatch.setattr(_rankings, "_from_table", recording)
    yield
    monkeypatch.undo()
    path = Path(tmp_path, "hinted")
    for content, (format, meant) in readings.items():
        path.write_bytes(content)
        with warnings.catch_warnings(action="ignore"):
            for options in hints(path, **format, _skip_features=True):
                hinted = read_rankings(path, **options, **format, _skip_features=True)
                assert any(agree(hinted, data) for data in meant), (options, content[:200])
