"""One score on each line: an instance, a label and its score. ASlib's runs are such a table."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from rankabstain._runtime.memory import require_memory
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._formats import aslib as _aslib
from rankabstain.io._layouts._guesses import Guesses, failures, filled, is_measured
from rankabstain.io._layouts._repeats import combined
from rankabstain.io._layouts._results import at_the_worst, scored
from rankabstain.io._layouts.instances import instances_of
from rankabstain.io._options import REPEATS, Options
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values import measures as _measures
from rankabstain.io._values.features import kind
from rankabstain.io._values.labels import label_columns
from rankabstain.io._values.summaries import check_instances, warn_of_labels

# In a column of one of these names, the lowest number is the best.
_PLACES = re.compile(r"(final|finish(ing)?)?[ _]?(rank|place|placing|pos\.?|position)", re.I)


def detect(sheet: Sheet, free: list[str]) -> list[str] | None:
    return _aslib.Scenario.of(sheet).columns() if _aslib.holds_runs(sheet) else None


def _wide(
    sheet: Sheet, columns: list[str], rows: Array, n: int, scores: Array, options: Options
) -> pd.DataFrame:
    """The (n, m) table of the lines' `scores`."""
    labels, (places,) = label_columns(sheet, columns[1:2], options.labels)
    keys = rows.astype(np.int64) * len(labels) + places
    again = np.flatnonzero(pd.Series(keys).duplicated())
    bytes_per_cell = 40.0 if len(again) else 24.0
    require_memory(bytes_per_cell * n * len(labels), "The table of scores")
    if not len(again):
        table = np.full((n, len(labels)), np.nan)
        table[rows, places] = scores
    elif options.repeats is None:
        instance, label = (sheet.cells[column][again[0]] for column in columns[:2])
        cure = f"Set the option `repeats` to one of {', '.join(REPEATS)}."
        cause = f"{instance!r} has a second score for {label!r}. {cure}"
        raise sheet.fault(cause, again[0], columns[1])
    else:
        table = combined(keys, scores, (n, len(labels)), options.repeats)
        sheet.note(f"{len(again)} repeated scores were combined by their {options.repeats}")
    return pd.DataFrame(table, columns=labels)


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    if _aslib.holds_runs(sheet):
        for measure in _aslib.Scenario.of(sheet).measures():
            yield {"long": f"instance_id,algorithm,{measure}"}
        return
    scores = [column for column in free if is_measured(sheet, column)]
    keys = [
        c for c in free[:8] if c not in scores[-1:] and len(filled(sheet, c)) < len(sheet.lines)
    ]
    for instance, label in combinations(keys if scores else [], 2):
        if kind(sheet, label) == "text" and not filled(sheet, instance) & filled(sheet, label):
            own = {"long": f"{instance},{label},{scores[-1]}", **failures(sheet, scores[-1:])}
            pairs = set(zip(sheet.cells[instance], sheet.cells[label], strict=True))
            if len(pairs) == len(sheet.lines):
                yield own
            elif len(free) <= 4:
                yield {**own, "repeats": "mean"}


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    scenario = _aslib.Scenario.of(sheet) if _aslib.holds_runs(sheet) else None
    if scenario:
        higher = options.higher_is_better
        options = replace(
            options,
            features=options.features or _aslib.beside(sheet.path, _aslib.FEATURES),
            higher_is_better=scenario.higher_is_better(columns[2]) if higher is None else higher,
            repeats=options.repeats or ("mean" if scenario.description else None),
        )
    rows, fields = instances_of(sheet, columns, options)
    if scenario:
        scores = scenario.results(columns[2], bool(options.higher_is_better))
        fields["folds"] = scenario.folds(fields["ids"])
    elif _PLACES.fullmatch(columns[2]) and not options.higher_is_better:
        options = replace(options, higher_is_better=False)
        scores = at_the_worst(_measures.ranks(sheet, columns[2:], options), options)[:, 0]
    else:
        scores = at_the_worst(_measures.scores(sheet, columns[2:], options), options)[:, 0]
    table = _wide(sheet, columns, rows, len(fields["X"]), scores, options)
    check_instances(sheet, columns[0], table.to_numpy())
    warn_of_labels(sheet, table)
    return RankingData(**scored(table, options), **fields)
