"""A leaderboard as one page of HTML, which needs no other file and runs no script.

The page is built as a tree of elements. Writing that escapes every text, so names stay text.
"""

from collections.abc import Iterable
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rankabstain._drawing.order import count_of_pairs
from rankabstain.cli._output.board_text import reversals_table
from rankabstain.leaderboards import Leaderboard

# A page with more rows of reversals would be slow to open, and nobody would read them.
_MOST_REVERSALS = 1000
# With at most this many segments, their tables start unfolded.
_FEW_SEGMENTS = 3
_NUMBER = {"class": "number"}
_SCALE = {"class": "scale"}


def page_bytes(board: Leaderboard, title: str, claims: list[str], about_effects: str) -> bytes:
    """The page. `claims` are the sentences that say what is promised."""
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"Leaderboard: {title}"),
        _tag("style", files(__package__).joinpath("board_page.css").read_text()),
    )
    body = _tag("body", _tag("h1", f"Leaderboard: {title}"), *_promise(claims))
    body.append(_labels_table(board))
    if len(board.effects):
        body.extend([_tag("h2", "Effects"), _tag("p", about_effects), _effects_table(board)])
    if board.segments:
        body.extend(_reversals(board))
        body.extend(_segments(board))
    page = tostring(_tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!doctype html>\n{page}\n".encode()


def _tag(tag: str, *content: Element | str, **attributes: str) -> Element:
    """An element that holds one text, or other elements."""
    element = Element(tag, attributes)
    for part in content:
        if isinstance(part, str):
            element.text = part
        else:
            element.append(part)
    return element


def _table(header: list[Element], rows: Iterable[list[Element]]) -> Element:
    lines = [_tag("tr", *cells) for cells in rows]
    return _tag("table", _tag("thead", _tag("tr", *header)), _tag("tbody", *lines))


def _promise(claims: list[str]) -> list[Element]:
    """What is promised, and how to read the table."""
    reading = (
        "A label's possible ranks are those that the ordered pairs leave it, so they hold with the "
        "same confidence. Labels whose order is open may still differ: the data has only not "
        "settled it. A lead of 1 in log-worth means winning 73% of the comparisons that are not "
        "drawn. An interval is about its own label alone, at one look, and is not what decides the "
        "ranks."
    )
    promise = _tag("p", _tag("strong", "What is promised. "), _tag("span", " ".join(claims)))
    return [promise, _tag("p", _tag("strong", "How to read it. "), _tag("span", reading))]


def _labels_table(board: Leaderboard) -> Element:
    """A row for each label, best first."""
    table = board.table
    margins = _margins(table, board.confidence)
    # The huge interval of a label with one game must not squeeze all the others, so it is cut.
    room = margins.clip(upper=3 * margins.median())
    ends = [(table.log_worth - room).min(), (table.log_worth + room).max()]
    header = [
        _tag("th", "Possible ranks", **_NUMBER),
        _tag("th", "Label"),
        _tag("th", "Log-worth", **_NUMBER),
        _tag("th", f"{100 * board.confidence:g}% interval", **_NUMBER),
        _tag("th", f"Scale from {ends[0]:z.1f} to {ends[1]:z.1f}", **_SCALE),
        _tag("th", "Comparisons", **_NUMBER),
    ]
    rows = []
    for row, margin in zip(table.itertuples(), margins, strict=True):
        ranks = f"{row.best_rank}"
        if row.worst_rank > row.best_rank:
            ranks += f"–{row.worst_rank}"
        low = row.log_worth - margin
        high = row.log_worth + margin
        cells = [
            _tag("td", ranks, **_NUMBER),
            _tag("td", str(row.Index), dir="auto"),
            _tag("td", f"{row.log_worth:z.2f}", **_NUMBER),
            _tag("td", f"{low:z.2f} to {high:z.2f}", **_NUMBER),
            _tag("td", _bar(*np.interp([low, row.log_worth, high], ends, [0, 100])), **_SCALE),
            _tag("td", f"{row.comparisons:,.1f}".removesuffix(".0"), **_NUMBER),
        ]
        rows.append(cells)
    return _table(header, rows)


def _margins(table: pd.DataFrame, confidence: float) -> pd.Series:
    """Half the width of each row's own interval."""
    return ndtri((1 + confidence) / 2) * table.standard_error


def _bar(low: float, middle: float, high: float) -> Element:
    """An interval and its estimate, which are given in percent of the scale."""
    bar = Element("span", {"class": "bar", "style": f"left:{low:.1f}%;width:{high - low:.1f}%"})
    dot = Element("span", {"class": "dot", "style": f"left:{middle:.1f}%"})
    return _tag("div", bar, dot)


def _effects_table(board: Leaderboard) -> Element:
    titles = ["Estimate", "Standard error", f"{100 * board.confidence:g}% interval"]
    header = [_tag("th", "Effect"), *(_tag("th", title, **_NUMBER) for title in titles)]
    margins = _margins(board.effects, board.confidence)
    rows = []
    for (name, estimate, error), margin in zip(board.effects.itertuples(), margins, strict=True):
        # An effect is in the covariate's own unit, so it may be tiny.
        interval = f"{estimate - margin:#.3g} to {estimate + margin:#.3g}"
        texts = [f"{estimate:#.3g}", f"{error:#.3g}", interval]
        if np.isnan(estimate):
            texts = ["not measurable here", "", ""]
        rows.append([_tag("td", str(name)), *(_tag("td", text, **_NUMBER) for text in texts)])
    return _table(header, rows)


def _reversals(board: Leaderboard) -> list[Element]:
    table = reversals_table(board)
    parts = [_tag("h2", "Reversals")]
    if table.empty:
        return [*parts, _tag("p", "No pair is established one way here and the other way there.")]
    text = "These pairs are established one way here, and the other way there."
    if len(table) > _MOST_REVERSALS:
        text += f" The table has the first {_MOST_REVERSALS:,} of {len(table):,}."
    header = [_tag("th", title.capitalize()) for title in table]
    rows = table.head(_MOST_REVERSALS).itertuples(index=False)
    listing = _table(header, ([_tag("td", cell) for cell in row] for row in rows))
    return [
        *parts,
        _tag("p", text),
        _folded(f"Reversed pairs: {len(table):,}", len(table) <= 20, listing),
    ]


def _segments(board: Leaderboard) -> list[Element]:
    text = "Each segment is fitted to its own rows. Log-worths compare only within one table."
    parts = [_tag("h2", "Segments"), _tag("p", text)]
    for name, segment in board.segments.items():
        tables = [_labels_table(segment)]
        if len(segment.effects):
            tables.append(_effects_table(segment))
        is_open = len(board.segments) <= _FEW_SEGMENTS
        parts.append(_folded(f"{name}: {count_of_pairs(segment.order)}", is_open, *tables))
    return parts


def _folded(summary: str, is_open: bool, *content: Element) -> Element:
    """A part that the reader can fold and unfold."""
    details = _tag("details", _tag("summary", summary), *content)
    if is_open:
        details.set("open", "")
    return details
