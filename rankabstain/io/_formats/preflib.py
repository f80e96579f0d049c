"""PrefLib's orders, in the current layout and the earlier one.

preflibtools passes over what it cannot parse and keeps only the last count of a repeated order,
so it serves as the tests' oracle and not as the reader.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from rankabstain._data.validation import RowError
from rankabstain.io._data import RankingData
from rankabstain.io._source import FilePath, check_label_count, fault
from rankabstain.rankings import from_orders

_GROUP = r"\d{1,9}|\{(?:\d{1,9}(?:,\d{1,9})*)?\}"
_ORDER = re.compile(rf"(\d+)[:,]((?:{_GROUP})(?:,(?:{_GROUP}))*)?,?", re.A)
_NAME = re.compile(r"#\s*ALTERNATIVE NAME (\d{1,9})\s*:(.*)", re.A)
_TOTAL = re.compile(r"#\s*NUMBER (ALTERNATIVES|VOTERS)\s*:\s*(\d{1,30})", re.A)
_KIND = re.compile(r"^#\s*DATA TYPE\s*:\s*(\w+)", re.M)
_MOST_COUNT = 2**53

Lines = list[tuple[int, str]]


def is_preflib(path: FilePath, text: str) -> bool:
    named = text.lstrip().startswith("#") and _NAME.search(text, 0, 10_000)
    return Path(path).suffix.lower() in (".soc", ".soi", ".toc", ".toi") or bool(named)


def _header(path: FilePath, lines: Lines) -> tuple[dict[int, str], dict[str, int], Lines]:
    """The names by number, the declared totals, and the lines that are left."""
    if not lines or lines[0][1].startswith("#"):
        names = {int(n[1]): n[2].strip() for _, line in lines if (n := _NAME.fullmatch(line))}
        totals = {t[1]: int(t[2]) for _, line in lines if (t := _TOTAL.fullmatch(line))}
        return names, totals, [item for item in lines if not item[1].startswith("#")]

    def parse(k: int, pattern: str, expected: str) -> re.Match[str]:
        number, line = lines[min(k, len(lines) - 1)]
        if k >= len(lines) or not (match := re.fullmatch(pattern, line, re.A)):
            raise fault(path, f"expected {expected}, found {line[:40]!r}.", number)
        return match

    m = int(parse(0, r"\d{1,30}", "a PrefLib header")[0])
    check_label_count(path, m, lines[0][0])
    named = [parse(k + 1, r"(\d{1,9})\s*,(.*)", "a number and a name") for k in range(m)]
    voters = int(parse(m + 1, r"\d+\s*,\s*(\d{1,30})\s*,\s*\d+", "three totals")[1])
    return (
        {int(match[1]): match[2].strip() for match in named},
        {"ALTERNATIVES": m, "VOTERS": voters},
        lines[m + 2 :],
    )


def read_preflib(path: FilePath, text: str, unranked: str) -> RankingData:
    filled = [
        (number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()
    ]
    names, totals, lines = _header(path, filled)
    if (kind := _KIND.search(text, 0, 10_000)) and kind[1].lower() in ("cat", "wmd"):
        raise fault(path, f"PrefLib's data type {kind[1]} is not read; soc, soi, toc and toi are.")
    check_label_count(path, totals.get("ALTERNATIVES", len(names)))
    if len(names) != totals.get("ALTERNATIVES", len(names)):
        raise fault(
            path, f"{totals['ALTERNATIVES']} alternatives are declared, but {len(names)} are named."
        )
    counts, orders = [], []
    for number, line in lines:
        match = _ORDER.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))
        if not match:
            raise fault(
                path, f"expected an order such as '3: 1,{{2,4}},3', found {line[:40]!r}.", number
            )
        if len(match[1]) > 16 or int(match[1]) > _MOST_COUNT:
            raise fault(path, f"a count may be at most {_MOST_COUNT}.", number)
        counts.append(int(match[1]))
        groups = re.findall(_GROUP, match[2] or "")
        orders.append([[int(item) for item in re.findall(r"\d+", group)] for group in groups])
    if not orders:
        raise fault(path, "there are no orders.")
    try:
        Y = from_orders(orders, list(names), unranked)
    except RowError as error:
        raise fault(path, f"the order {error.cause}", lines[error.row][0]) from None
    if sum(counts) != totals.get("VOTERS", sum(counts)):
        raise fault(
            path,
            f"the counts add up to {sum(counts)}, but the header declares {totals['VOTERS']}. "
            "The file may be cut short; if not, correct the header.",
        )
    given = list(names.values())
    Y.columns = [
        name if name and given.count(name) == 1 else f"{name} ({k})".strip()
        for k, name in names.items()
    ]
    return RankingData(
        X=pd.DataFrame(index=Y.index),
        Y=Y,
        sample_weight=np.array(counts, float),
        notes=(f"the rows count {sum(counts)} voters",),
        _layout={"name": "PrefLib"},
    )
