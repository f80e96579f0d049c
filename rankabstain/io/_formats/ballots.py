"""What PrefLib and BLT share: orders of numbered labels, each with its count of voters."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankabstain._data.validation import RowError
from rankabstain.io._data import RankingData
from rankabstain.io._source import FilePath, fault
from rankabstain.rankings import from_orders

# A count becomes a weight, and a float holds no larger whole number exactly.
_MOST_COUNT = 2**53


class Ballot(NamedTuple):
    """A line's number, its count of voters, and for each place the numbers of its labels."""

    line: int
    voters: float
    order: list[list[int]]


def read_count(path: FilePath, line: int, text: str) -> float:
    """The value of digits, which may have a fraction. A whole number stays exact in a sum."""
    whole = text.partition(".")[0] or "0"
    # The length is tested first, since Python refuses to convert thousands of digits.
    if len(whole) > len(str(_MOST_COUNT)) or int(whole) > _MOST_COUNT:
        raise fault(path, f"a count may be at most {_MOST_COUNT}.", line)
    if "." in text:
        return float(text)
    return int(text)


def ballot_data(
    path: FilePath, layout: str, ballots: list[Ballot], names: dict[int, str], unranked: str
) -> RankingData:
    """A row for each ballot, whose weight is its count. `names` has the labels by their number."""
    if not ballots:
        raise fault(path, "there are no orders.")
    try:
        Y = from_orders([ballot.order for ballot in ballots], list(names), unranked)
    except RowError as error:
        raise fault(path, f"the order {error.cause}", ballots[error.row].line) from None
    Y.columns = _distinct_names(names)
    counts = [ballot.voters for ballot in ballots]
    total = str(round(sum(counts), 6)).removesuffix(".0")
    return RankingData(
        X=pd.DataFrame(index=Y.index),
        Y=Y,
        sample_weight=np.array(counts, float),
        notes=(f"the rows count {total} voters",),
        _layout={"name": layout},
    )


def _distinct_names(name_by_number: dict[int, str]) -> list[str]:
    """The labels' names. One that is empty or shared gets its number added."""
    uses = Counter(name_by_number.values())
    labels = []
    for number, name in name_by_number.items():
        if name and uses[name] == 1:
            labels.append(name)
        else:
            labels.append(f"{name} ({number})".strip())
    return labels
