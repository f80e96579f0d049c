"""The evaluation as one HTML page that needs no other file."""

import base64
import platform
import re
from argparse import Namespace
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

from rankabstain._data.targets import check_targets
from rankabstain._runtime.versions import versions
from rankabstain.cli._outputs import curves_bytes, graph_bytes, image_bytes, new_axes
from rankabstain.cli._verdict import ERROR_RATES, number_style, verdict
from rankabstain.evaluation import Evaluation
from rankabstain.io import RankingData
from rankabstain.rankings import to_orders, to_preferences

_MEASURES = {
    "tau_x": "Agreement of the ranking, with its ties, with the truth, from -1 to 1.",
    "tau": "Agreement of the complete ranking with the truth, from -1 to 1.",
    "area": "The mean height of the curve below.",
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
_WITH_TIES = (
    " Tied labels count as equal: to assert an order between them is wrong, the probabilities are"
    " those of three outcomes, and tau is measured on the other pairs alone."
)
# Rarer bins would show noise, not calibration.
_LEAST_PAIRS = 20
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
img { max-width: 100%; } figcaption, .small { font-size: 13px; color: #555; }
"""


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """Each measure as mean ± standard error."""

    def cell(measure: str, mean: float, error: float) -> str:
        if pd.isna(mean):
            return "-"
        style = number_style(mean, measure)
        return f"{mean:{style}} ± {error:{style}}".replace(" ± nan", "")

    columns = {
        name: [cell(name, *pair) for pair in zip(summary[name], summary[f"{name}_se"], strict=True)]
        for name in _MEASURES
        if f"{name}_se" in summary
    }
    return pd.DataFrame(columns, index=list(summary.index))


def folds_in_words(args: Namespace) -> str:
    return f"{args.cv_repeats} times " * (args.cv_repeats > 1) + f"{args.folds} folds"


def _figure(png: bytes, caption: str) -> str:
    source = base64.b64encode(png).decode()
    text = escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"


def _results(summary: pd.DataFrame, chosen: str) -> str:
    """A row for each measure and a column for each ranker, in as many tables as that takes."""
    table = readable(summary).T
    gains = zip(summary.gain, summary.gain_high - summary.gain, strict=True)
    table.loc["gain"] = [
        f"{gain:+.3f} ± {margin:.3f}".replace("nan", "-") for gain, margin in gains
    ]
    table.loc["gain", "constant"] = "-"

    def row(title: str, cells: pd.Series, tag: str) -> str:
        parts = [f"<th>{title.replace('_', ' ')}</th>"]
        for ranker, text in cells.items():
            spans = (f"<span>{escape(part)}</span>" for part in re.split(" (?=±)", text))
            mark = ' class="chosen"' * (ranker == chosen)
            parts.append(f"<{tag}{mark}>{' '.join(spans) if tag == 'td' else escape(text)}</{tag}>")
        return f"<tr>{''.join(parts)}</tr>"

    pages = []
    for start in range(0, table.shape[1], _RANKERS_PER_TABLE):
        own = table.iloc[:, start : start + _RANKERS_PER_TABLE]
        rows = [
            row("", own.columns.to_series(), "th"),
            *(row(name, cells, "td") for name, cells in own.iterrows()),
        ]
        pages.append(f'<table class="results">{"".join(rows)}</table>')
    return "".join(pages)


def _tradeoff(curves: pd.DataFrame, names: Iterable[str], chosen: str) -> str:
    from rankabstain.plotting import plot_tradeoff

    ax = new_axes()
    for name in names:
        marked = _MARKED_THRESHOLDS if name == chosen else ()
        plot_tradeoff(curves[curves.ranker == name], ax, name, thresholds=marked)
    for rate in ERROR_RATES:
        ax.axhline(1 - 2 * rate, color="#777777", linewidth=0.6, zorder=1)
        ax.text(1.02, 1 - 2 * rate, f"{rate:.0%} error", va="center", fontsize=8, color="#555555")
    caption = "A higher threshold asserts fewer pairs (left), and more of them are right (up). "
    return _figure(image_bytes(ax.figure), caption + f"The numbers are thresholds of {chosen}.")


def _listing(items: dict[str, Any]) -> str:
    rows = (
        f"<tr><th>{escape(key)}</th><td>{escape(str(value))}</td></tr>"
        for key, value in items.items()
    )
    return f'<table class="small">{"".join(rows)}</table>'


def _truth(data: RankingData, row: int) -> str:
    target = check_targets(data.Y).take(slice(row, row + 1))
    if target.ranked:
        groups = (" = ".join(sorted(g)) if isinstance(g, set) else g for g in to_orders(target)[0])
        return " > ".join(groups) or "unknown"
    return ", ".join(f"{a} > {b}" for a, b in to_preferences(target)[0]) or "unknown"


def report(evaluation: Evaluation, data: RankingData, args: Namespace) -> str:
    summary = evaluation.summary()
    answers = verdict(evaluation)
    best, ties = answers.ranker, _WITH_TIES * ("tau_x" in summary)
    opening = "".join(f"<p>{escape(text)}</p>" for text in answers[1:] if text)
    examples = [
        _figure(
            graph_bytes(order, "png"),
            f"Row {row + 1 if data.ids is None else data.ids[row]}. Truth: {_truth(data, row)}",
        )
        for row, order in zip(evaluation.example_rows, evaluation.examples[best], strict=True)
    ]
    tradeoff = _tradeoff(evaluation.curves, summary.index, best)
    bins = evaluation.reliability.query(f"pairs >= {_LEAST_PAIRS * args.cv_repeats}")
    calibration = _figure(
        curves_bytes(
            {name: bins[bins.ranker == name] for name in summary.index}, "plot_reliability"
        ),
        f"Calibration, in bins of at least {_LEAST_PAIRS} pairs. "
        "Below the diagonal, a ranker is overconfident.",
    )
    settings = {
        k: ", ".join(v) if isinstance(v, list) else v
        for k, v in vars(args).items()
        if v is not None
    }
    split = "" if data.groups is None else f" that keep {data.groups.nunique()} groups whole"
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rankabstain: {escape(args.file.name)}</title><style>{_CSS}</style></head><body>
<h1>{escape(args.file.name)}</h1>
<div class="verdict">{opening}</div>
<h2>Results</h2>
<p>{len(data.X)} rows, {data.X.shape[1]} features and {data.Y.shape[1]} labels, in
{folds_in_words(args)}{split}. The baseline, <b>constant</b>, ignores the features. Figures are
means over the folds, with standard errors.{ties}</p>
{_results(summary, best)}
<h2>Correctness and calibration</h2><div class="row">{tradeoff}{calibration}</div>
<h2>Example orders</h2>
<p>Held-out rows, by {best} at threshold {args.threshold}. An arrow points from better to worse.
Nothing is asserted of a dashed label.</p><div class="row">{"".join(examples)}</div>
<h2>Measures</h2>{_listing({name: text for name, text in _MEASURES.items() if name in summary})}
<h2>Settings and versions</h2><div class="row"><div>{_listing(settings)}</div>
<div>{_listing({"python": platform.python_version(), **versions()})}</div></div>
<p class="small">Features: {escape(", ".join(data.X))}</p>
</body></html>
"""
