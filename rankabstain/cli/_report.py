"""The evaluation as one HTML page that needs no other file."""

import base64
import platform
from argparse import Namespace
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

from rankabstain._core.targets import check_targets
from rankabstain._core.versions import versions
from rankabstain.cli._outputs import curves_bytes, graph_bytes
from rankabstain.cli._verdict import verdict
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
}
_WITH_TIES = (
    " Tied labels count as equal: to assert an order between them is wrong, the probabilities are"
    " those of three outcomes, and tau is measured on the other pairs alone."
)
# Rarer bins would show noise, not calibration.
_LEAST_PAIRS = 20
_CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto;
  padding: 0 1em; }
h1 { overflow-wrap: anywhere; } h2 { margin-top: 1.6em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: left; }
.wide { overflow-x: auto; white-space: nowrap; }
.row { display: flex; flex-wrap: wrap; gap: 1.5em; }
figure { margin: 0; flex: 1 1 20em; min-width: 0; overflow-wrap: anywhere; }
img { max-width: 100%; } figcaption, .small { font-size: 13px; color: #555; }
"""


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """Each measure as mean ± standard error."""

    def cell(mean: float, error: float) -> str:
        digits = 3 if abs(mean) < 10 else 1
        return (
            "-"
            if pd.isna(mean)
            else f"{mean:.{digits}f} ± {error:.{digits}f}".replace(" ± nan", "")
        )

    columns = {
        name: list(map(cell, summary[name], summary[f"{name}_se"]))
        for name in _MEASURES
        if name in summary
    }
    return pd.DataFrame(columns, index=list(summary.index))


def _figure(png: bytes, caption: str) -> str:
    source = base64.b64encode(png).decode()
    text = escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure>{image}<figcaption>{text}</figcaption></figure>"


def _curves(table: pd.DataFrame, names: Iterable[str], plot: str, caption: str) -> str:
    return _figure(
        curves_bytes({name: table[table.ranker == name] for name in names}, plot), caption
    )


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
    measure = "tau_x" if "tau_x" in summary else "tau"
    table, best = readable(summary), summary[measure].fillna(-1).idxmax()
    ties = _WITH_TIES if measure == "tau_x" else ""
    examples = [
        _figure(
            graph_bytes(order, "png"),
            f"Row {row + 1 if data.ids is None else data.ids[row]}. Truth: {_truth(data, row)}",
        )
        for row, order in zip(evaluation.example_rows, evaluation.examples[best], strict=True)
    ]
    tradeoff = _curves(
        evaluation.curves,
        summary.index,
        "plot_tradeoff",
        "A higher threshold asserts fewer pairs (left), and more of them are right (up).",
    )
    calibration = _curves(
        evaluation.reliability.query(f"pairs >= {_LEAST_PAIRS}"),
        summary.index,
        "plot_reliability",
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
<p>{len(data.X)} rows, {data.X.shape[1]} features and {data.Y.shape[1]} labels, in {args.folds}
folds{split}. The highest {measure} is that of <b>{best}</b>. The baseline, <b>constant</b>, ignores
the features. Figures are means over the folds, with standard errors.{ties}</p>
<p>{escape(verdict(evaluation))}</p>
<div class="wide">{table.to_html(border=0, justify="left")}</div>
<h2>Correctness and calibration</h2><div class="row">{tradeoff}{calibration}</div>
<h2>Example orders</h2>
<p>Held-out rows, by {best} at threshold {args.threshold}. An arrow points from better to worse.
Nothing is asserted of a dashed label.</p><div class="row">{"".join(examples)}</div>
<h2>Measures</h2>{_listing({name: _MEASURES[name] for name in table})}
<h2>Settings and versions</h2><div class="row"><div>{_listing(settings)}</div>
<div>{_listing({"python": platform.python_version(), **versions()})}</div></div>
<p class="small">Features: {escape(", ".join(data.X))}</p>
</body></html>
"""
