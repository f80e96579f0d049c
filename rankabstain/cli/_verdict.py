"""What an evaluation means for the user: whether the features help, and what to do."""

import math
from typing import NamedTuple

import pandas as pd

from rankabstain.evaluation import Evaluation

ERROR_RATES = (0.05, 0.1)
# The chance of saying that the features help when they do not.
_FALSE_ALARM = 0.05


class Verdict(NamedTuple):
    """The `ranker` to use, and the answers in plain sentences."""

    ranker: str
    features: str
    evidence: str
    choice: str
    expectation: str


def verdict(evaluation: Evaluation) -> Verdict:
    measure = evaluation._measure
    gains = _gains(evaluation)
    helped: dict[str, str] = {}
    features = "Whether the features help takes a ranker besides constant, and two scored folds."
    evidence = ""
    if gains:
        # Each ranker and measure is another chance of a false alarm, so they share it equally.
        chances = sum(table.shape[1] for table in gains.values())
        confidence = 1 - 2 * _FALSE_ALARM / max(2, chances)
        tests = {name: evaluation._tested(values, confidence) for name, values in gains.items()}
        for name, test in tests.items():
            if (test.gain_low > 0).any():
                helped[name] = str(test.gain.idxmax())
        details = "; ".join(f"in {name}, {_gain(test)}" for name, test in tests.items())
        interval = f"{100 * confidence:.3g}% intervals"
        evidence = f"Over a choice that ignores them: {details} ({interval})."
        features = "There is no clear sign that the features help."
    if helped:
        features = f"The features help in {' and '.join(helped)}."

    regrets = _regrets(evaluation)
    if len(regrets):
        ranker = helped.get(measure, str(regrets.idxmin()))
        choice = _pick(evaluation, regrets, clear="gap_closed" in helped)
        if measure in helped:
            choice += f" For whole orders, use --ranker {ranker}, which has the highest {measure}."
        elif measure in gains:
            choice += " For whole orders, no ranker clearly beats constant."
    elif measure in helped:
        ranker = helped[measure]
        choice = f"Use --ranker {ranker}, which has the highest {measure}."
    else:
        ranker = "constant"
        choice = ""
        if gains:
            choice = "Use constant, which is one order for all rows, or 'rankabstain consensus'."
    if gains and not helped:
        choice += " More rows, or --cv-repeats, may still show a small gain."
    return Verdict(ranker, features, evidence, choice, _expectation(evaluation, ranker))


def number_style(value: float, measure: str = "regret") -> str:
    """The format of a figure, so that the verdict quotes it just as the table shows it."""
    size = abs(value)
    # A regret has the user's unit, in which it may be of any size.
    if "regret" in measure and (size >= 1e9 or 0 < size < 0.01):
        return ".3g"
    return ".3f" if size < 10 else ".1f"


def _gains(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    """For each measure that can be tested, each ranker's gain over its baseline in each fold."""
    folds = evaluation.folds
    table = folds.pivot(index="fold", columns="ranker", values=evaluation._measure).dropna()
    gains = {evaluation._measure: table.drop(columns="constant").sub(table.constant, axis=0)}
    if "gap_closed" in folds:
        # The best single label is the baseline of this measure, at 0.
        closed = folds.pivot(index="fold", columns="ranker", values="gap_closed")
        closed = closed.drop(columns=list({"constant", *evaluation._unjudged}))
        gains["gap_closed"] = closed.dropna(axis=1)
    return {name: table for name, table in gains.items() if len(table) > 1 and not table.empty}


def _regrets(evaluation: Evaluation) -> pd.Series:
    """The mean regret of each ranker whose choices were measured. Empty without scores."""
    folds = evaluation.folds
    if "regret" not in folds or folds.single_regret.isna().all():
        return pd.Series(dtype=float)
    means = folds.groupby("ranker", sort=False).regret.mean()
    return means.drop(list(evaluation._unjudged)).dropna()


def _pick(evaluation: Evaluation, regrets: pd.Series, clear: bool) -> str:
    """How to choose one label for each row: by the ranker of least regret, or always the same."""
    ranker = regrets.idxmin()
    least = regrets[ranker]
    single = evaluation.folds.single_regret.mean()
    of_ranker = format(least, number_style(least))
    of_single = format(single, number_style(single))
    label = evaluation.best_label
    if least >= single or math.isclose(least, single):
        return (
            f"To pick one label for each row, always take {label}. The best single label has a "
            f"regret of {of_single}, against {of_ranker} for {ranker}, the best of the rankers."
        )
    # Each fold has its own best single label, so the figure is not quite that of the named one.
    figures = (
        f"its regret is {of_ranker}, against {of_single} for always taking the best single label "
        f"({label}, over all rows)."
    )
    if clear:
        return f"To pick one label for each row, use --ranker {ranker}: {figures}"
    return f"To pick one label for each row, {ranker} did best: {figures} That lead may be chance."


def _gain(test: pd.DataFrame) -> str:
    """That of the best ranker among those whose gain is clear, or else among all."""
    clear = test[test.gain_low > 0]
    ranker = (clear if len(clear) else test).gain.idxmax()
    return (
        f"{ranker} gains {test.gain[ranker]:+.3f} ± {test.gain[ranker] - test.gain_low[ranker]:.3f}"
    )


def _expectation(evaluation: Evaluation, ranker: str) -> str:
    curve = evaluation.curves[evaluation.curves.ranker == ranker]
    shares = [
        curve.completeness[curve.gamma >= 1 - 2 * rate].to_numpy().max(initial=0)
        for rate in ERROR_RATES
    ]
    parts = (
        f"{f'about {share:.0%}' if share else 'almost none'} at {rate:.0%} error"
        for share, rate in zip(shares, ERROR_RATES, strict=True)
    )
    caveat = " A proven guarantee asserts less, the fewer rows there are." * any(shares)
    return f"Of all pairs, expect {ranker} to order {' and '.join(parts)}.{caveat}"
