"""Whether the features help, in one sentence."""

import numpy as np
import pandas as pd
from scipy import stats

from rankabstain.evaluation import Evaluation


def verdict(evaluation: Evaluation) -> str:
    """Compare each ranker with the constant one, fold by fold."""
    folds = evaluation.folds
    measure = "tau_x" if "tau_x" in folds else "tau"
    table = folds.pivot(index="fold", columns="ranker", values=measure).dropna()
    gains = {measure: table.drop(columns="constant").sub(table.constant, axis=0)}
    if "gap_closed" in folds and folds.gap_closed.notna().all():
        # The best single label is the baseline of this measure, at 0.
        closed = folds.pivot(index="fold", columns="ranker", values="gap_closed")
        gains["gap_closed"] = closed.drop(columns="constant")
    if len(table) < 2 or gains[measure].empty:
        return "Whether the features help takes a ranker besides constant, and two scored folds."
    found = {name: _best(values) for name, values in gains.items()}
    details = "; ".join(
        f"in {name}, {ranker} gains {mean:+.3f} ± {margin:.3f}"
        for name, (ranker, mean, margin) in found.items()
    )
    helped = [name for name, (_, mean, margin) in found.items() if mean > margin]
    opening = f"The features help in {' and '.join(helped)}" if helped else _UNCLEAR
    return f"{opening}. Over a choice that ignores them: {details} (95% intervals)."


_UNCLEAR = "There is no clear sign that the features help"


def _best(gains: pd.DataFrame) -> tuple[str, float, float]:
    """The ranker with the surest gain, or else the greatest: its name, mean gain and margin.

    The folds share training rows, which Nadeau and Bengio's term 1 / (k - 1) allows for.
    """
    k = len(gains)
    margins = stats.t.ppf(0.975, k - 1) * gains.std() * np.sqrt(1 / k + 1 / (k - 1))
    clear = (gains.mean() > margins).any()
    ranker = (gains.mean() - margins * clear).idxmax()
    return str(ranker), float(gains[ranker].mean()), float(margins[ranker])
