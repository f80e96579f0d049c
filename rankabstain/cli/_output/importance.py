"""Which features matter, as a part of the report and as a sentence."""

from html import escape
from typing import NamedTuple

import pandas as pd

from rankabstain._data.validation import listed
from rankabstain.cli._output.verdict import number_format
from rankabstain.evaluation import _Importance

# The table shows so many columns, or all the clear ones. The others are folded away.
_ROWS_SHOWN = 12
IMPORTANCE_CSS = """
.importance { width: 100%; max-width: 60em; table-layout: fixed; color: #555; }
.importance th { overflow-wrap: anywhere; } .importance tr + tr th { font-weight: inherit; }
.importance .clear { color: #222; font-weight: 600; } .importance span { white-space: nowrap; }
.importance svg { display: block; width: 100%; height: 16px; fill: #bbb; stroke: #222; }
.importance .clear svg { fill: #56a5d8; } .importance rect { stroke: none; }
@media (max-width: 40em) { .importance { font-size: 12px; } }
"""


class Reasons(NamedTuple):
    """The answer to "which features matter": a plain `sentence`, and the `html` that follows it."""

    sentence: str
    html: str = ""


def reasons_from(importance: _Importance, ranker: str, measure: str, remarks: list[str]) -> Reasons:
    """The importances in words and as a table. The `remarks` are about the kind of data."""
    table = importance.table
    change = f"fall in {measure}"
    if measure == "regret":
        change = "rise in regret"
    # The more columns share the false alarms, the more digits tell the confidence from 100%.
    digits = len(str(importance.n_columns)) + 1
    confidence = f"{100 * importance.confidence:.{max(3, digits)}g}%"
    method = (
        f"Each figure is the {change} when that column is shuffled among held-out rows, with its "
        f"{confidence} interval. Bold columns are clearly above 0. "
        "The intervals are wide enough that fewer than 1 report in 20 has a useless column in bold."
    )
    caution = (
        "Columns that say the same thing share their importance, so each may look small though "
        f"they matter together. The figures show what {ranker} relies on, and not what causes a "
        "preference."
    )
    notes = " ".join([caution, *remarks, *_bounds(importance)])
    html = f"<p>{escape(method)}</p>{_tables(table, measure, change)}<p>{escape(notes)}</p>"
    return Reasons(_sentence(table, ranker), html)


def _sentence(table: pd.DataFrame, ranker: str) -> str:
    """Name the columns that clearly matter."""
    names = [repr(name) for name in table.index[table.clear]]
    if not names:
        return (
            f"No single column clearly matters to {ranker}. Columns may stand in for each other, "
            "or the held-out rows or groups are too few to tell."
        )
    if len(names) == 1:
        return f"One column clearly matters to {ranker}: {names[0]}."
    named = listed(names)
    return f"{len(names)} columns clearly matter to {ranker}. The most important first: {named}."


def _bounds(importance: _Importance) -> list[str]:
    """Sentences on what was left out, and why."""
    sentences = []
    if importance.n_scored < importance.n_voters:
        sentences.append(
            f"To bound the time, {importance.n_scored:,} of the {importance.n_voters:,} rankings "
            "were drawn at random and scored; the intervals allow for that."
        )
    n_tried = len(importance.table) + len(importance.unvaried)
    if n_tried < importance.n_columns:
        sentences.append(
            f"To bound the time, the {importance.n_columns:,} columns were first shuffled in "
            f"blocks, and only the {n_tried} most promising were measured one by one. That search "
            "may miss a weak column, and flatters those that it finds a little."
        )
    if importance.unvaried:
        names = listed([repr(name) for name in importance.unvaried])
        sentences.append(
            "A column cannot be measured if the rows that are held out together all have the same "
            f"value in it: {names}."
        )
    return sentences


def _tables(table: pd.DataFrame, measure: str, change: str) -> str:
    """A row for each column, with its figure and a bar. All bars have one scale."""
    if table.empty:
        return ""
    low = min(0, (table.importance - table.margin).min())
    high = max(0, (table.importance + table.margin).max())
    style = number_format(table.importance.abs().max(), measure)
    rows = []
    for name, row in table.iterrows():
        figure = f"<span>{row.importance:z{style}}</span> <span>± {row.margin:{style}}</span>"
        bar = _bar(row.importance, row.margin, low, high)
        kind = "clear" if row.clear else "unclear"
        cells = f"<th>{escape(str(name))}</th><td>{figure}</td><td>{bar}</td>"
        rows.append(f'<tr class="{kind}">{cells}</tr>')

    start = f'<table class="importance"><tr><th>column</th><th>{change}</th><th></th></tr>'
    clear_places = [place for place, is_clear in enumerate(table.clear, 1) if is_clear]
    n_shown = max([_ROWS_SHOWN, *clear_places])
    html = f"{start}{''.join(rows[:n_shown])}</table>"
    if len(rows) > n_shown:
        summary = f"<summary>{len(rows) - n_shown} more, none of them clear</summary>"
        html += f"<details>{summary}{start}{''.join(rows[n_shown:])}</table></details>"
    return html


def _bar(value: float, margin: float, low: float, high: float) -> str:
    """A bar from 0 to the value with a line for its interval, on a scale from `low` to `high`."""
    span = (high - low) or 1

    def place(x: float) -> str:
        return f"{(x - low) / span:.1%}"

    bar = f'<rect x="{place(min(0, value))}" width="{abs(value) / span:.1%}" y="2" height="12"/>'
    zero = f'<line x1="{place(0)}" x2="{place(0)}" y1="0" y2="16" stroke="#999"/>'
    interval = f'<line x1="{place(value - margin)}" x2="{place(value + margin)}" y1="8" y2="8"/>'
    return f'<svg aria-hidden="true">{bar}{zero}{interval}</svg>'
