"""The evaluation as one HTML page that needs no other file."""

import base64
import platform
import re
from argparse import Namespace
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

from rankabstain._data.target_checks import check_targets
from rankabstain._drawing.order import FEW_LABELS
from rankabstain._features.attributes import on_offer
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._runtime.versions import versions
from rankabstain.cli._output.importance import IMPORTANCE_CSS, Reasons
from rankabstain.cli._output.orders import clipped, order_among
from rankabstain.cli._output.pictures import curves_bytes, graph_bytes, image_bytes, new_axes
from rankabstain.cli._output.verdict import ERROR_RATES, gamma_at, number_format, verdict
from rankabstain.evaluation import Evaluation
from rankabstain.io import RankingData
from rankabstain.rankings import to_orders, to_preferences

# The measures that are shown, in this order, each with its explanation.
_MEASURES = {
    "tau_x": "Agreement of the ranking, with its ties, with the truth, from -1 to 1.",
    "tau": "Agreement of the complete ranking with the truth, from -1 to 1.",
    "area": "The mean height of the curve of correctness against completeness.",
    "brier": "Squared error of the pairwise probabilities. Lower is better; a coin gets 0.25.",
    "calibration_error": "The mean gap between probability and outcome. Lower is better.",
    "gamma": "(right - wrong) / (right + wrong) among the pairs asserted at the threshold.",
    "completeness": "The share of all pairs that are asserted at the threshold.",
    "top_1": "How often the label ranked first is truly best.",
    "regret": "How much score the label ranked first loses against the best. Lower is better.",
    "gap_closed": "How much of the way from the best single label to each row's best it goes.",
    "single_regret": "The regret of always taking the training rows' best single label.",
    "gain": "The first measure less that of constant, with its 95% interval for one comparison.",
}
# What the results need in addition if ties are outcomes.
_WITH_TIES = (
    " Tied labels count as equal: to assert an order between them is wrong, the probabilities are"
    " those of three outcomes, and tau is measured on the other pairs alone."
)
# What they need in addition if labels were held out.
WITH_HELD_OUT_LABELS = (
    "Each fold hides some labels from training, and is scored on the pairs that have one of them."
    " Only top_1, the regrets and gap_closed are about all labels."
)
# Rarer bins would show noise, not calibration.
_LEAST_PAIRS = 20
# These are written along the curve of the chosen ranker.
_MARKED_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# So many columns fit the screen of a phone.
_RANKERS_PER_TABLE = 5
_CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto;
  padding: 0 1em; }
h1 { overflow-wrap: anywhere; } h2 { margin-top: 1.6em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: left; }
.verdict { background: #f1f6fa; border-left: 4px solid #0072b2; padding: .2em 1.2em; }
.verdict p:first-child { font-size: 1.3em; font-weight: 600; margin: .6em 0 .2em; }
.results { width: 100%; max-width: 60em; table-layout: fixed; margin-bottom: 1em; }
.results th { overflow-wrap: anywhere; } .results span { white-space: nowrap; }
.results span + span { color: #555; font-size: .87em; }
.results .chosen { background: #f1f6fa; }
.small td, p.small { overflow-wrap: anywhere; }
@media (max-width: 40em) {
  .results { font-size: 10.5px; } .results th, .results td { padding: .3em .2em; }
  .results th { font-weight: normal; }
  .results tr > :first-child { width: 7.4em; } .results span { display: block; }
}
.row { display: flex; flex-wrap: wrap; gap: 1.5em; }
figure { margin: 0; flex: 1 1 20em; min-width: 0; overflow-wrap: anywhere; }
.wide figure { flex: 0 1 48em; }
img { max-width: 100%; } figcaption, .small { font-size: 13px; color: #555; }
"""


def report(evaluation: Evaluation, data: RankingData, args: Namespace, reasons: Reasons) -> str:
    """The whole page."""
    summary = evaluation.summary()
    answers = verdict(evaluation, args.hold_out)
    chosen = answers.ranker
    file_name = escape(args.file.name)
    opening = "".join(f"<p>{escape(sentence)}</p>" for sentence in answers.sentences)
    tradeoff = _tradeoff_figure(evaluation.curves, summary.index, chosen)
    calibration = _calibration_figure(evaluation.reliability, summary.index, args.cv_repeats)
    measures = {name: text for name, text in _MEASURES.items() if name in summary}

    features = list(data.X)
    if data.label_features is not None:
        features += [f"{name} (of the labels)" for name in data.label_features]
    folds = folds_in_words(args)
    if data.groups is not None:
        folds += f" that keep {data.groups.nunique()} groups whole"
    remarks = ""
    if "tau_x" in summary:
        remarks = _WITH_TIES
    if args.hold_out == "labels":
        remarks += f" {WITH_HELD_OUT_LABELS}"
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rankabstain: {file_name}</title><style>{_CSS}{IMPORTANCE_CSS}</style></head><body>
<h1>{file_name}</h1>
<div class="verdict">{opening}</div>
<h2>Results</h2>
<p>{len(data.X)} rows, {len(features)} features and {data.Y.shape[1]} labels, in
{folds}. The baseline, <b>constant</b>, ignores the features. Figures are
means over the folds, with standard errors.{remarks}</p>
{_result_tables(summary, chosen)}
<h2>Which features matter</h2><p>{escape(reasons.sentence)}</p>{reasons.html}
<h2>Correctness and calibration</h2><div class="row">{tradeoff}{calibration}</div>
{_examples(evaluation, data, chosen, args.threshold)}
<h2>Measures</h2>{_listing(measures)}
<h2>Settings and versions</h2><div class="row"><div>{_listing(_settings(args))}</div>
<div>{_listing({"python": platform.python_version(), **versions()})}</div></div>
<p class="small">Features: {escape(", ".join(features))}</p>
</body></html>
"""


def folds_in_words(args: Namespace) -> str:
    """Such as "5 folds", or "3 times 5 folds"."""
    folds = f"{args.folds} folds"
    if args.cv_repeats > 1:
        folds = f"{args.cv_repeats} times {folds}"
    if args.hold_out == "labels":
        folds += " of labels and rows"
    return folds


def means_with_errors(summary: pd.DataFrame) -> pd.DataFrame:
    """A (rankers, measures) table of texts such as "0.512 ± 0.020"."""
    columns = {}
    for measure in _MEASURES:
        if f"{measure}_se" in summary:
            figures = zip(summary[measure], summary[f"{measure}_se"], strict=True)
            columns[measure] = [_mean_with_error(measure, mean, error) for mean, error in figures]
    return pd.DataFrame(columns, index=list(summary.index))


def _mean_with_error(measure: str, mean: float, error: float) -> str:
    if pd.isna(mean):
        return "-"
    style = number_format(mean, measure)
    if pd.isna(error):
        return f"{mean:{style}}"
    return f"{mean:{style}} ± {error:{style}}"


def _result_tables(summary: pd.DataFrame, chosen: str) -> str:
    """A row for each measure and a column for each ranker, in as many tables as that takes."""
    results = means_with_errors(summary).T
    margins = summary.gain_high - summary.gain
    results.loc["gain"] = [
        f"{gain:+.3f} ± {margin:.3f}".replace("nan", "-")
        for gain, margin in zip(summary.gain, margins, strict=True)
    ]
    results.loc["gain", "constant"] = "-"

    tables = []
    for start in range(0, results.shape[1], _RANKERS_PER_TABLE):
        columns = results.iloc[:, start : start + _RANKERS_PER_TABLE]
        headings = {ranker: escape(ranker) for ranker in columns}
        rows = [_table_row("", headings, "th", chosen)]
        for measure, texts in columns.iterrows():
            cells = {ranker: _in_spans(text) for ranker, text in texts.items()}
            rows.append(_table_row(measure.replace("_", " "), cells, "td", chosen))
        tables.append(f'<table class="results">{"".join(rows)}</table>')
    return "".join(tables)


def _in_spans(text: str) -> str:
    """A mean and its error in a span each, so that a narrow screen breaks the line between them."""
    pieces = re.split(" (?=±)", text)
    return " ".join(f"<span>{escape(piece)}</span>" for piece in pieces)


def _table_row(title: str, html_by_ranker: dict[str, str], tag: str, chosen: str) -> str:
    """A row of the results, in which the chosen ranker's cell is highlighted."""
    cells = [f"<th>{title}</th>"]
    for ranker, html in html_by_ranker.items():
        if ranker == chosen:
            cells.append(f'<{tag} class="chosen">{html}</{tag}>')
        else:
            cells.append(f"<{tag}>{html}</{tag}>")
    return f"<tr>{''.join(cells)}</tr>"


def _figure(png: bytes, caption: str) -> str:
    """A picture with its caption. Its bytes are part of the page."""
    source = base64.b64encode(png).decode()
    text = escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"


def _tradeoff_figure(curves: pd.DataFrame, rankers: Iterable[str], chosen: str) -> str:
    """Each ranker's gamma against its completeness, with a line at each of `ERROR_RATES`."""
    from rankabstain.plotting import plot_tradeoff

    ax = new_axes()
    for ranker in rankers:
        marked = _MARKED_THRESHOLDS if ranker == chosen else ()
        plot_tradeoff(curves[curves.ranker == ranker], ax, ranker, thresholds=marked)
    for rate in ERROR_RATES:
        gamma = gamma_at(rate)
        ax.axhline(gamma, color="#777777", linewidth=0.6, zorder=1.8)
        ax.text(1.02, gamma, f"{rate:.0%} error", va="center", fontsize=8, color="#555555")
    caption = (
        "A higher threshold asserts fewer pairs (left), and more of them are right (up). "
        f"The numbers are thresholds of {chosen}."
    )
    return _figure(image_bytes(ax.figure), caption)


def _calibration_figure(reliability: pd.DataFrame, rankers: Iterable[str], repeats: int) -> str:
    """How often each ranker is right, against how sure it was."""
    # Each repeat counts the same pairs again.
    bins = reliability[reliability.pairs >= _LEAST_PAIRS * repeats]
    curves = {ranker: bins[bins.ranker == ranker] for ranker in rankers}
    caption = (
        f"Calibration, in bins of at least {_LEAST_PAIRS} pairs. "
        "Below the diagonal, a ranker is overconfident."
    )
    return _figure(curves_bytes(curves, "plot_reliability"), caption)


def _examples(evaluation: Evaluation, data: RankingData, ranker: str, threshold: float) -> str:
    """The section that shows some of the ranker's orders."""
    if ranker == "constant":
        title = "The order for all rows"
        subject = "Every row gets the same order from constant"
        picture = graph_bytes(evaluation.examples[ranker][0], "png")
        figures = _figure(picture, "As it was learnt in the first fold.")
    else:
        title = "Example orders"
        subject = f"Held-out rows, by {ranker}"
        figures = _example_figures(evaluation, data, ranker)
    reading = "An arrow points from better to worse. Nothing is asserted of a dashed label."
    style = "row"
    if len(evaluation.examples[ranker].labels) > FEW_LABELS:
        reading = "A cell of a matrix compares its row's label with its column's."
        # Three matrices side by side would be too small to read.
        style = "row wide"
    return f"""<h2>{title}</h2>
<p>{subject} at threshold {threshold}. {reading}</p><div class="{style}">{figures}</div>"""


def _example_figures(evaluation: Evaluation, data: RankingData, ranker: str) -> str:
    """The ranker's orders for a few held-out rows, each with that row's truth."""
    figures = []
    for row, order in zip(evaluation.example_rows, evaluation.examples[ranker], strict=True):
        name = row + 1
        if data.ids is not None:
            name = data.ids[row]
        caption = f"Row {name}. Truth: {clipped(_truth(data, row)) or 'unknown'}"
        if "attributes" in data._layout:
            table = CheckedTable(data.X.iloc[[row]], Call(training=False, checked=True))
            order = order_among(order, on_offer(table, order.labels)[0])
        figures.append(_figure(graph_bytes(order, "png"), caption))
    return "".join(figures)


def _truth(data: RankingData, row: int) -> str:
    """A row's ranking, as "a > b = c", or else its preferences. Empty if it has neither."""
    target = check_targets(data.Y).take(slice(row, row + 1))
    if not target.ranked:
        return ", ".join(f"{better} > {worse}" for better, worse in to_preferences(target)[0])
    places = []
    for place in to_orders(target)[0]:
        if isinstance(place, set):  # These labels are tied.
            place = " = ".join(sorted(place))
        places.append(place)
    return " > ".join(places)


def _settings(args: Namespace) -> dict[str, Any]:
    """The options that have a value."""
    settings = {}
    for option, value in vars(args).items():
        if option == "flags":
            continue
        if isinstance(value, list):
            settings[option] = ", ".join(value)
        elif value is not None:
            settings[option] = value
    return settings


def _listing(values: dict[str, Any]) -> str:
    """A small table of names and their values."""
    rows = [
        f"<tr><th>{escape(name)}</th><td>{escape(str(value))}</td></tr>"
        for name, value in values.items()
    ]
    return f'<table class="small">{"".join(rows)}</table>'
