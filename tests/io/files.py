"""Small files for the readers' tests."""

import csv
import random
import warnings
from pathlib import Path

import openpyxl

from rankabstain.io import read_rankings
from rankabstain.rankings import to_orders


def write(content, name="t.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content, **options):
    return read_rankings(write(content), **options)


def orders(content, **options):
    """Each row as text such as "a>b=c"."""
    return [
        ">".join("=".join(sorted(group)) if isinstance(group, set) else group for group in order)
        for order in to_orders(read(content, **options).Y)
    ]


def save_rows(rows, how):
    """Write rows of cells as a workbook, or as text with a (delimiter, encoding, quoting)."""
    if how == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell if cell != "" else None for cell in row])
        book.save("t.xlsx")
        return "t.xlsx"
    delimiter, encoding, quoting = how
    width = max(map(len, rows))
    with open("t.csv", "w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([*row, *[""] * (width - len(row))] for row in rows)
    return "t.csv"


WAYS_TO_SAVE = [
    "xlsx",
    (",", "utf-8-sig", csv.QUOTE_MINIMAL),
    (";", "cp1252", csv.QUOTE_ALL),
    ("\t", "utf-16", csv.QUOTE_MINIMAL),
]


def check_damaged_copies(content, name, count, **options):
    """Each copy with a stretch cut out or replaced is read, or refused in one line."""
    rng = random.Random(0)
    n_refused = 0
    for _ in range(count):
        start = rng.randrange(len(content))
        stop = start + rng.choice([0, 1, 1, 5, len(content)])
        filling = rng.choice([b"", b"", b'"', b"\n", b",", b"0", b"-", b"=", b"#", b"x", b"\xff"])
        write(content[:start] + filling + content[stop:], name)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                read_rankings(name, **options)
        except ValueError as error:
            assert str(error).startswith(name) and "\n" not in str(error)
            n_refused += 1
    assert n_refused > count / 5
