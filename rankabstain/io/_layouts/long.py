"""One score on each line: an instance, a label and its score. ASlib's runs are such a table."""

import re
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._runtime.memory import require_memory
from rankabstain._types import Array
from rankabstain.io._data import RankingData
from rankabstain.io._formats.aslib import Scenario, features_file, holds_runs
from rankabstain.io._layouts._guesses import (
    LABELS,
    Guesses,
    direction_option,
    failure_option,
    filled_cells,
    is_measured,
    matching,
)
from rankabstain.io._layouts._results import fields_from_scores
from rankabstain.io._layouts.attributes import Lines, add_attributes, named_attributes
from rankabstain.io._layouts.instances import read_instances, varying_columns
from rankabstain.io._layouts.offers import (
    check_choices,
    columns_like_offers,
    offered_rows,
    warn_of_offers,
)
from rankabstain.io._options import REPEATS, Options
from rankabstain.io._source import as_options, counted, shown
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.answers import holds_yes_and_no, read_yes_or_no
from rankabstain.io._values.features import column_kind
from rankabstain.io._values.labels import read_label_columns
from rankabstain.io._values.measures import read_ranks, read_scores
from rankabstain.io._values.summaries import check_instances, warn_of_summary_labels

# In a column of one of these names, the lowest number is the best.
_PLACES = re.compile(r"(final|finish(ing)?)?[ _]?(rank|place|placing|pos\.?|position)", re.I)
# A guess looks for the instance and the label among this many of the first columns.
_SEARCHED_COLUMNS = 8
# Patterns for the names of a column that numbers repeated runs, and of one that holds the result.
_RUN = r"^(seed|rep|repeat|repetition|replicate|run|fold)$"
_SCORE = r"^(is.?)?(chosen|choice|score|result|rank|place|position|yield)$"
# The memory for a cell of the wide table: three floats, and two more if scores are combined.
_BYTES_PER_CELL = 24.0
_BYTES_PER_COMBINED_CELL = 40.0
# A spreadsheet saves 15 digits, so a score may be off by half of this share of its size. The other
# half covers the arithmetic.
_ROUNDING = 1e-14


def detect(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns of an ASlib scenario."""
    if not holds_runs(sheet):
        return []
    return Scenario.of(sheet).long_columns()


def guess(sheet: Sheet, free: list[str]) -> Guesses:
    """Two columns that name each line between them, with the one score that varies."""
    if holds_runs(sheet):
        for measure in Scenario.of(sheet).measures():
            yield {"long": f"instance_id,algorithm,{measure}"}
        return
    cells = {column: filled_cells(sheet, column) for column in free[:_SEARCHED_COLUMNS]}
    repeating = [column for column in cells if len(cells[column]) < len(sheet)]
    runs = matching(free, _RUN)
    measured = [column for column in free if is_measured(sheet, column) and column not in runs]
    by_label: dict[str, dict[str, Any]] = {}
    for instance, label in combinations(repeating, 2):
        if column_kind(sheet, label) != "text" or cells[instance] & cells[label]:
            continue
        others = [column for column in free if column not in (instance, label, *runs)]
        varying = varying_columns(sheet, instance, others)
        scores = [column for column in varying or others if column in measured]
        if len(scores) > 1:
            scores = matching(scores, _SCORE)
        if len(scores) != 1 or instance in runs or label in runs:
            continue
        arguments = _arguments_for(sheet, [instance, label, *scores], varying)
        if len(sheet.cells[f"{instance}+{label}"].distinct) == len(sheet):
            by_label.setdefault(label, arguments)
        elif others == scores:
            # No further column could tell the repeated lines apart.
            by_label.setdefault(label, arguments | {"repeats": "mean"})
    # A status or a remark may happen to tell an instance's lines apart, as the labels do.
    labels = matching(list(by_label), LABELS) or list(by_label)
    if len(labels) == 1:
        yield by_label[labels[0]]


def _arguments_for(sheet: Sheet, columns: list[str], varying: list[str]) -> dict[str, Any]:
    """The options for a guess: its columns, and what else their names and cells call for."""
    score = columns[2:]
    arguments: dict[str, Any] = {"long": ",".join(columns), **failure_option(sheet, score)}
    arguments |= direction_option(score)
    if holds_yes_and_no(sheet, columns[2]):
        choices = read_yes_or_no(sheet, columns[2])
        for column in columns_like_offers(sheet, columns, varying, choices)[:1]:
            arguments["available"] = column
    return arguments


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """The scores and their ranks, from the columns (instance, label, score)."""
    instance_column, label_column, score_column = columns
    scenario = None
    if holds_runs(sheet):
        scenario = Scenario.of(sheet)
        options = _with_defaults_of(scenario, score_column, options)
    labels, (positions,) = read_label_columns(sheet, [label_column], options.labels)
    available = sheet.select_one(options.available, "available")
    taken = list(columns)
    if available in sheet.parts(*columns):
        raise sheet.fault("`available` and `long` name the same column.")
    if available is not None:
        taken.append(available)
    attributes = named_attributes(sheet, taken, labels, options)
    instances, fields = read_instances(sheet, [*taken, *attributes], options)
    layout = fields["_layout"]
    layout["varying"] = varying_columns(sheet, instance_column, fields["ignored"])
    if _PLACES.fullmatch(score_column) and not options.higher_is_better and not scenario:
        options = replace(options, higher_is_better=False)

    # From here on, a label that was not on offer is like one without a line.
    rows: Array | slice = slice(None)
    offers = sheet
    if available is not None:
        rows = offered_rows(sheet, available)
        check_choices(sheet, columns, available, options.high_scores_win)
        offers = sheet.take(rows)
        sheet.note(f"the label was not on offer in {counted(len(sheet) - len(offers), 'line')}")
        layout["lines"]["available"] = available
    lines = Lines(instances[rows], positions[rows], labels, len(fields["X"]))

    if scenario:
        scores = scenario.scores(score_column, bool(options.higher_is_better))[rows]
        fields["folds"] = scenario.folds(fields["ids"])
    else:
        scores = _read_line_scores(offers, score_column, options)
    table = _wide_table(offers, columns, lines, scores, options)
    check_instances(sheet, instance_column, table.to_numpy())
    warn_of_summary_labels(sheet, table)
    if available is None:
        candidates = varying_columns(sheet, instance_column, [*layout["varying"], *attributes])
        gains = scores if options.high_scores_win else -scores
        for column in columns_like_offers(sheet, columns, candidates, gains)[:1]:
            warn_of_offers(sheet, column)

    fields |= fields_from_scores(table, options)
    if options.attributes is not None or available is not None:
        # A label that was not on offer did not come last, whatever `unranked` says.
        fields["Y"] = fields["Y"].where(lines.rows() >= 0)
    if attributes:
        add_attributes(offers, attributes, lines, fields, options)
    if attributes or available is not None:
        layout["labels"] = labels
    return RankingData(**fields)


def _read_line_scores(sheet: Sheet, column: str, options: Options) -> Array:
    """(lines,): the scores, which may be spelled places if the column is named for those."""
    read_measures = read_scores
    if _PLACES.fullmatch(column) and not options.high_scores_win:
        read_measures = read_ranks
    return read_measures(sheet, [column], options).as_scores(options)[:, 0]


def _with_defaults_of(scenario: Scenario, measure: str, options: Options) -> Options:
    """The options, with what the scenario says in the place of those that are not set."""
    if not options.features:
        options = replace(options, features=features_file(scenario.sheet.path))
    if options.higher_is_better is None:
        options = replace(options, higher_is_better=scenario.higher_is_better(measure))
    if not options.repeats and scenario.description:
        options = replace(options, repeats="mean")
    return options


def _wide_table(
    sheet: Sheet, columns: list[str], lines: Lines, scores: Array, options: Options
) -> pd.DataFrame:
    """The (n, m) table of scores, from each line's instance and score."""
    instance_column, label_column, _ = columns
    instances, label_positions, labels, n = lines
    shape = (n, len(labels))
    # Each line's cell of the wide table, where the cells are numbered row by row.
    cells = instances.astype(np.int64) * len(labels) + label_positions
    repeats = np.flatnonzero(pd.Series(cells).duplicated())
    bytes_per_cell = _BYTES_PER_COMBINED_CELL if len(repeats) else _BYTES_PER_CELL
    require_memory(bytes_per_cell * n * len(labels), "The table of scores")

    if not len(repeats):
        table = np.full(shape, np.nan)
        table[instances, label_positions] = scores
    elif options.repeats is None:
        row = repeats[0]
        instance = sheet.cells[instance_column][row]
        label = sheet.cells[label_column][row]
        cure = f"Set the option `repeats` to one of {', '.join(REPEATS)}."
        for column in _columns_that_tell_apart(sheet, columns)[:1]:
            as_key = as_options(long=",".join([f"{instance_column}+{column}", *columns[1:]]))
            cure += f" If each {shown(column)} is an instance of its own, use {as_key}."
        cause = f"{instance!r} has a second score for {label!r}. {cure}"
        raise sheet.fault(cause, row, label_column)
    else:
        table = _combined(cells, scores, shape, options.repeats)
        sheet.note(f"{len(repeats)} repeated scores were combined by their {options.repeats}")
    return pd.DataFrame(table, columns=labels)


def _columns_that_tell_apart(sheet: Sheet, columns: list[str]) -> list[str]:
    """The columns that would leave no repeated line, as a further part of the instance."""
    taken = sheet.parts(*columns)
    found = []
    for column in list(sheet.cells)[:_SEARCHED_COLUMNS]:
        if column in taken or 2 * len(sheet.cells[column].distinct) > len(sheet):
            continue
        if len(sheet.cells["+".join([*columns[:2], column])].distinct) == len(sheet):
            found.append(column)
    return found


def _combined(cells: Array, scores: Array, shape: tuple[int, int], statistic: str) -> Array:
    """The table with the statistic of each cell's scores. Rounding orders no equal results."""
    results = pd.Series(scores).groupby(cells).agg(statistic)
    filled = results.index.to_numpy()
    table = np.full(shape, np.nan)
    np.put(table, filled, results.to_numpy())
    # The minimum and the maximum involve no arithmetic.
    if statistic in ("mean", "median"):
        errors = np.zeros(shape)
        np.put(errors, filled, _rounding_errors(cells, scores, statistic))
        _tie_within_errors(table, errors)
    return table


def _rounding_errors(cells: Array, scores: Array, statistic: str) -> Array:
    """How far rounding may have moved each combined score, in the order of the cells."""
    by_cell = pd.Series(scores).groupby(cells)
    if statistic == "mean":
        sizes = pd.Series(abs(scores)).groupby(cells).mean().to_numpy()
    else:
        # Only the two middle scores enter a median, so a wild one must not widen its error.
        lower = by_cell.quantile(0.5, interpolation="lower").to_numpy()
        higher = by_cell.quantile(0.5, interpolation="higher").to_numpy()
        sizes = np.maximum(abs(lower), abs(higher))
    is_combined = by_cell.count().to_numpy() > 1
    return np.where(is_combined & np.isfinite(sizes), _ROUNDING * sizes, 0)


def _tie_within_errors(table: Array, errors: Array) -> None:
    """Give one value to those scores of a row that are within their errors of each other."""
    order = np.argsort(table, axis=1)
    ascending = np.take_along_axis(table, order, axis=1)
    errors = np.take_along_axis(errors, order, axis=1)
    for j in range(1, table.shape[1]):
        tied = ascending[:, j] <= ascending[:, j - 1] + (errors[:, j - 1] + errors[:, j])
        ascending[tied, j] = ascending[tied, j - 1]
        # One vague score must not join two others that differ.
        errors[tied, j] = np.minimum(errors[tied, j], errors[tied, j - 1])
    np.put_along_axis(table, order, ascending, axis=1)
