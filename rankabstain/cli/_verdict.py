"""What an evaluation means for the user: whether the features help, and what to do."""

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
    folds, measure = evaluation.folds, evaluation._measure
    table = folds.pivot(index="fold", columns="ranker", values=measure).dropna()
    gains = {measure: table.drop(columns="constant").sub(table.constant, axis=0)}
    if "gap_closed" in folds and folds.gap_closed.notna().all():
        # The best single label is the baseline of this measure, at 0.
        closed = folds.pivot(index="fold", columns="ranker", values="gap_closed")
        gains["gap_closed"] = closed.drop(columns="constant")
    if len(table) < 2 or gains[measure].empty:
        unknown = "Whether the features help takes a ranker besides constant, and two scored folds."
        return Verdict("constant", unknown, "", "", _expectation(evaluation, "constant"))
    # Each ranker and measure is another chance of a false alarm, so they share it equally.
    confidence = 1 - 2 * _FALSE_ALARM / max(2, len(gains) * gains[measure].shape[1])
    tests = {name: evaluation._tested(values, confidence) for name, values in gains.items()}
    helped = [name for name, test in tests.items() if (test.gain_low > 0).any()]
    details = "; ".join(f"in {name}, {_gain(test)}" for name, test in tests.items())
    evidence = f"Over a choice that ignores them: {details} ({100 * confidence:.3g}% intervals)."
    if not helped:
        choice = (
            "Use constant, which is one order for all rows, or 'rankabstain consensus'. More rows, "
            "or --cv-repeats, may still show a small gain."
        )
        features = "There is no clear sign that the features help."
        return Verdict("constant", features, evidence, choice, _expectation(evaluation, "constant"))
    best = {name: str(tests[name].gain.idxmax()) for name in helped}
    ranker = best[helped[0]]
    choice = f"Use --ranker {ranker}, which has the highest {helped[0]}."
    if best.get("gap_closed", ranker) != ranker:
        choice += f" To pick one label for each row, {best['gap_closed']} does better."
    features = f"The features help in {' and '.join(helped)}."
    return Verdict(ranker, features, evidence, choice, _expectation(evaluation, ranker))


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
