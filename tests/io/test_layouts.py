"""Random rankings, written in every layout and in every way to save a table, read back the same."""

import csv
import io
from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rankabstain._catalog import LAYOUTS
from rankabstain._data.target_checks import check_targets
from rankabstain.io import read_rankings
from tests.io.files import write

LABELS = ["Thé vert", "Rum 7", "O'Neil", "Gin", "Ale"]
DAYS = pd.date_range("2024-03-10", periods=12, tz="UTC")


def listed(row):
    return [LABELS[j] for j in np.argsort(row)]


def ordinal(rank):
    return f"{rank}{['st', 'nd', 'rd', 'th', 'th'][rank - 1]} choice"


# Each takes complete ranks. It gives the columns' names, each row's lines, the options and the
# ranks that those say.
def as_order(Y):
    return ["list"], [[[" > ".join(listed(row))]] for row in Y], {}, Y


def as_semicolons(Y):
    return ["list"], [[[";".join(listed(row)) + ";"]] for row in Y], {"order": "list"}, Y


def as_choices(Y):
    lines = [[listed(row)[:3]] for row in Y]
    return ["c1", "c2", "c3"], lines, {"choices": "c1..c3"}, np.where(Y > 3, np.nan, Y)


def as_ranks(Y):
    names = [f"rank these [{label}]" for label in LABELS]
    return names, [[[*map(ordinal, row)]] for row in Y], {"ranks": names}, Y


def as_scores(Y):
    lines = [[["DNF" if rank > 3 else 9.5 - rank for rank in row]] for row in Y]
    return LABELS, lines, {"scores": LABELS, "last": "dnf"}, np.minimum(Y, 4)


def as_best_worst(Y):
    lines = [[[*LABELS, "ABCDE"[row.argmin()], "ABCDE"[row.argmax()]]] for row in Y]
    names, options = [*"vwxyz", "top", "end"], {"best_worst": "top,end", "shown": "v..z"}
    return names, lines, options, np.where(np.isin(Y, [1, 5]), Y, 2)


def as_long(Y):
    lines = [[[label, 0.5 - rank] for label, rank in zip(LABELS, row, strict=True)] for row in Y]
    return ["what", "value"], lines, {"long": "who,what,value"}, Y


def as_pairs(Y):
    lines = [[list(pair) for pair in combinations(listed(row), 2)] for row in Y]
    return ["won", "lost"], lines, {"pairs": "who,won,lost"}, Y


def as_matches(Y):
    played = (np.arange(5) - np.arange(len(Y))[:, None]) % 5 < 2
    sides = [np.flatnonzero(own) for own in played]
    lines = [
        [[LABELS[a], LABELS[b], "model_a" if row[a] < row[b] else "model_b"]]
        for row, (a, b) in zip(Y, sides, strict=True)
    ]
    return ["model_a", "model_b", "winner"], lines, {}, np.where(played, Y, np.nan)


def as_wins(Y):
    _, lines, _, expected = as_matches(Y)
    lines = [[[a, b, 7 * (won == "model_a"), 9 * (won == "model_b")]] for ((a, b, won),) in lines]
    return ["p", "q", "p won", "q won"], lines, {"wins": "p..q won"}, expected


WRITERS = [
    as_order,
    as_semicolons,
    as_choices,
    as_ranks,
    as_scores,
    as_best_worst,
    as_long,
    as_pairs,
    as_matches,
    as_wins,
]


def test_every_layout_has_a_writer():
    assert {f"as_{name}" for name in LAYOUTS} <= {writer.__name__ for writer in WRITERS}


def picker(rng):
    return lambda *choices: choices[rng.integers(len(choices))]


def saved(rng, names, rows):
    """As `stored`, for rows that begin with a name and a date."""
    pick = picker(rng)
    day = pick("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%B %d, %Y")
    return stored(rng, names, [[who, when.strftime(day), *rest] for who, when, *rest in rows])


def stored(rng, names, rows):
    """The table in a file, with a random choice of everything that must not matter."""
    pick = picker(rng)
    kind = pick("csv", "csv", "csv", "csv", "xlsx", "json", "parquet")
    case = pick(str, str.upper, str.title)
    names = [name if name in LABELS or "[" in name else case(name) for name in names]
    if kind in ("json", "parquet"):
        table = pd.DataFrame(rows, columns=names).astype(str)
        return write(
            table.to_parquet() if kind == "parquet" else table.to_json(orient="records", lines=True)
        )
    rows.insert(rng.integers(len(rows)), pick([], [""] * len(names)))
    rows = [*pick([], [["Our survey"]], [["Our survey"], []]), names, *rows]
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save("t.csv")
        return "t.csv"
    if pick(False, True):
        rows = [[str(c).replace(".", ",") if isinstance(c, float) else c for c in r] for r in rows]
    style = {"delimiter": pick(*",;\t|"), "lineterminator": pick("\n", "\r\n", "\r")}
    csv.writer(
        text := io.StringIO(), quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), **style
    ).writerows(rows)
    return write(text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
def test_round_trip(writer):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        Y, sizes = rng.random((12, 5)).argsort() + 1, rng.integers(99, size=12) + 0.25
        names, lines, options, expected = writer(Y)
        rows = [[f"p{k}", DAYS[k], sizes[k], *line] for k in range(12) for line in lines[k]]
        data = read_rankings(saved(rng, ["who", "day", "size", *names], rows), id="who", **options)
        found = check_targets(data.Y, tuple(LABELS)).pairs()
        assert_array_equal(found, expected[:, :, None] < expected[:, None], f"seed {seed}")
        assert data.X.to_numpy().tolist() == [list(row) for row in zip(DAYS, sizes, strict=True)]
