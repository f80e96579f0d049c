"""Tables with several lines for each instance: one score a line, or one comparison."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._core.memory import require_memory
from rankabstain._core.types import Array
from rankabstain._core.validation import RowError
from rankabstain.io._aslib import holds_runs
from rankabstain.io._orders import found_labels
from rankabstain.io._roles import Roles
from rankabstain.io._sheet import Sheet
from rankabstain.io._source import check_label_count
from rankabstain.rankings import from_preferences

REPEATS = ("mean", "median", "min", "max")


def join_instances(
    sheet: Sheet, columns: list[str], features: Sheet | None, roles: Roles
) -> tuple[Array, dict[str, Any]]:
    """Each line's instance, numbered from 0, and the shared fields with one row an instance."""
    key = columns[0]
    codes, instances = pd.factorize(sheet.names(key))
    firsts = np.unique(codes, return_index=True)[1]
    others = [name for name in sheet.cells if name not in columns]
    if features is None:
        table, named = sheet.take(firsts), roles.named(sheet)
        changes = {
            c: np.flatnonzero(sheet.cells[c].codes[firsts][codes] != sheet.cells[c].codes)
            for c in others
        }
        for column in (sheet.one(roles.group, "group"), sheet.one(roles.weight, "weight")):
            if column in changes and len(changes[column]):
                raise sheet.fault(
                    "the value differs from its instance's first line.", changes[column][0], column
                )
        outcome = ("repetition", "runstatus") if holds_runs(sheet) else ()
        ignored = [c for c in others if (len(changes[c]) or c in outcome) and c not in named]
        taken = [*columns, *ignored]
    else:
        key = (
            features.one(
                roles.id or (key if key in features.cells else features.row_names or key), "id"
            )
            or key
        )
        listed = features.names(key)
        if listed.duplicated().any():
            row = int(listed.duplicated().argmax())
            raise features.fault(f"{listed[row]!r} has a second row of features.", row, key)
        rows = pd.Index(listed).get_indexer(instances)
        if (rows < 0).any():
            lost = int(rows.argmin())
            raise sheet.fault(
                f"{instances[lost]!r} has no row in {features.path}.", firsts[lost], columns[0]
            )
        # Instances that have features but no result stay, as rows without evidence.
        table = features.take(np.r_[rows, np.setdiff1d(np.arange(len(listed)), rows)])
        taken = ["repetition"] if key == "instance_id" and "repetition" in table.cells else []
        ignored = list(dict.fromkeys([*others, *taken]))
    fields = replace(roles, id=roles.id or key).read(table, taken)
    return codes, {**fields, "ignored": tuple(ignored)}


def labels_in(sheet: Sheet, columns: list[str], given: list[str] | None) -> list[str]:
    """The labels that these columns name, or the given ones if they cover those."""
    labels = given or found_labels(
        sheet, columns, (name for c in columns for name in sheet.names(c).unique())
    )
    check_label_count(sheet.path, len(labels), column=columns[0])
    for column in columns:
        if len(unknown := np.flatnonzero(~sheet.names(column).isin(labels))):
            raise sheet.fault(
                f"{sheet.cells[column][unknown[0]]!r} is not in `labels`.", unknown[0], column
            )
    return labels


def read_scores(
    sheet: Sheet,
    columns: list[str],
    codes: Array,
    n: int,
    labels: list[str] | None,
    repeats: str | None,
    scores: Array,
) -> pd.DataFrame:
    """The (n, m) table of the lines' `scores`."""
    instance, label, _ = columns
    labels = labels_in(sheet, [label], labels)
    require_memory(24.0 * n * len(labels), "The table of scores")
    long = pd.DataFrame({"row": codes, "label": sheet.cells[label].array(), "score": scores})
    again = np.flatnonzero(long.duplicated(["row", "label"]))
    if len(again) and repeats is None:
        k = again[0]
        raise sheet.fault(
            f"{sheet.cells[instance][k]!r} has a second score for {sheet.cells[label][k]!r}. "
            f"Set the option `repeats` to one of {', '.join(REPEATS)}.",
            k,
            label,
        )
    wide = long.groupby(["row", "label"]).score.agg(repeats or "first").unstack()
    return wide.reindex(index=range(n), columns=labels).rename_axis(index=None, columns=None)


def read_pairs(
    sheet: Sheet, columns: list[str], codes: Array, n: int, labels: list[str] | None
) -> Array:
    """The (n, m, m) preferences."""
    instance, winner, loser = columns
    each_line = f"To count each line, use `matches` {winner},{loser} with `group` {instance}."
    rows: list[list[tuple[str, str]]] = [[] for _ in range(n)]
    for code, pair in zip(
        codes, zip(sheet.cells[winner], sheet.cells[loser], strict=True), strict=True
    ):
        rows[code].append(pair)
    try:
        preferences = from_preferences(rows, labels_in(sheet, [winner, loser], labels))
    except RowError as error:
        k = int(np.argmax(codes == error.row))
        advice = f"An instance is one opinion. {each_line}"
        raise sheet.fault(
            f"{sheet.cells[instance][k]!r} {error.cause} {advice}", k, instance
        ) from None
    if merged := len(codes) - int(preferences.sum()):
        warnings.warn(
            f"{sheet.path}: {merged} lines repeat a comparison of their instance, and were merged. "
            + each_line,
            stacklevel=3,
        )
    return preferences
