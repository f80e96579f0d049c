"""What an evaluation means for the user: whether the features help, and what to do."""

import math
from typing import NamedTuple

import pandas as pd

from rankabstain.evaluation import Evaluation

# The error rates at which the verdict says how much a ranker would assert.
ERROR_RATES = (0.05, 0.1)
# The chance of saying that the features help when they do not.
_FALSE_ALARM = 0.05


class Verdict(NamedTuple):
    """The name of the ranker to use, and four answers in plain sentences, which may be empty.

    They say whether the `features` help, the `evidence` for that, which `choice` follows from it,
    and the `expectation` of how many pairs that ranker will order. `measure` is the one for which
    it was chosen, and None unless the features clearly help.
    """

    ranker: str
    features: str
    evidence: str
    choice: str
    expectation: str
    measure: str | None = None

    @property
    def sentences(self) -> list[str]:
        """The answers that are not empty, in the order in which they are read."""
        answers = (self.features, self.evidence, self.choice, self.expectation)
        return [answer for answer in answers if answer]


def verdict(evaluation: Evaluation, hold_out: str = "rows") -> Verdict:
    """Test each ranker against a choice that ignores the features, and draw the conclusions."""
    gains = _gains_by_measure(evaluation)
    if hold_out == "labels":
        # This measure is about all labels, so it says little of those that were held out.
        gains.pop("gap_closed", None)
    # Each ranker and measure is another chance of a false alarm, so they share it equally.
    comparisons = sum(table.shape[1] for table in gains.values())
    confidence = 1 - 2 * _FALSE_ALARM / max(2, comparisons)
    tests = {measure: evaluation._tested(table, confidence) for measure, table in gains.items()}

    # The best ranker in each measure in which some ranker has a clear gain.
    winners = {}
    for measure, test in tests.items():
        if (test.gain_low > 0).any():
            winners[measure] = str(test.gain.idxmax())

    if hold_out == "labels":
        return _about_new_labels(evaluation, winners, _evidence(tests, confidence))
    if winners:
        features = f"The features help in {' and '.join(winners)}."
    elif tests:
        features = "There is no clear sign that the features help."
    else:
        features = (
            "Whether the features help takes a ranker besides constant, and two scored folds."
        )
    ranker, choice = _choice(evaluation, tests, winners)
    if tests and not winners:
        choice += " More rows, or --cv-repeats, may still show a small gain."
    evidence = _evidence(tests, confidence)
    chosen_for = None
    if evaluation._measure in winners:
        chosen_for = evaluation._measure
    elif winners and ranker != "constant":
        chosen_for = "regret"
    expectation = _expectation(evaluation, ranker)
    return Verdict(ranker, features, evidence, choice, expectation, chosen_for)


def _about_new_labels(evaluation: Evaluation, winners: dict[str, str], evidence: str) -> Verdict:
    """The verdict if labels were held out. Of those, one order for all rows knows nothing."""
    measure = evaluation._measure
    ranker = winners.get(measure)
    if ranker is None:
        features = "There is no clear sign that the features help to rank new labels."
        choice = "Do not rely on the place of a label that training never saw."
        return Verdict("constant", features, evidence, choice, "")
    expectation = (
        f"Of the pairs with a new label, expect {ranker} to order "
        f"{_shares_ordered(evaluation, ranker)}. No error target covers those pairs."
    )
    choice = f"For new labels, use --ranker {ranker}, which has the highest {measure}."
    features = "The features help to rank new labels."
    return Verdict(ranker, features, evidence, choice, expectation, measure)


def number_format(value: float, measure: str = "regret") -> str:
    """The format of a figure, so that the verdict quotes it just as the table shows it."""
    size = abs(value)
    # A regret has the user's unit, in which it may be of any size.
    if "regret" in measure and (size >= 1e9 or 0 < size < 0.01):
        return ".3g"
    if size < 10:
        return ".3f"
    return ".1f"


def gamma_at(error_rate: float) -> float:
    """The gamma of orders in which this share of the asserted pairs is wrong."""
    return 1 - 2 * error_rate


def _gains_by_measure(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    """For each measure that can be tested, a (folds, rankers) table of gains over its baseline."""
    measure = evaluation._measure
    values = evaluation._by_fold(measure).dropna()
    gains = {measure: values.drop(columns="constant").sub(values.constant, axis=0)}
    if "gap_closed" in evaluation.folds:
        # This measure is a gain already: its baseline, the best single label, has 0.
        left_out = list({"constant", *evaluation._unjudged})
        closed = evaluation._by_fold("gap_closed").drop(columns=left_out)
        gains["gap_closed"] = closed.dropna(axis=1)
    # A test takes two folds and a ranker.
    return {name: table for name, table in gains.items() if len(table) > 1 and not table.empty}


def _evidence(tests: dict[str, pd.DataFrame], confidence: float) -> str:
    """The largest gain in each measure, with its interval. A clear gain goes before any other."""
    if not tests:
        return ""
    clauses = []
    for measure, test in tests.items():
        candidates = test[test.gain_low > 0]
        if candidates.empty:
            candidates = test
        ranker = candidates.gain.idxmax()
        gain = test.gain[ranker]
        margin = gain - test.gain_low[ranker]
        clauses.append(f"in {measure}, {ranker} gains {gain:+.3f} ± {margin:.3f}")
    intervals = f"{100 * confidence:.3g}% intervals"
    return f"Over a choice that ignores them: {'; '.join(clauses)} ({intervals})."


def _choice(
    evaluation: Evaluation, tests: dict[str, pd.DataFrame], winners: dict[str, str]
) -> tuple[str, str]:
    """The ranker to use, and the advice that says so."""
    measure = evaluation._measure
    winner = winners.get(measure)
    regrets = _mean_regrets(evaluation)

    if regrets.empty:
        if winner is not None:
            return winner, f"Use --ranker {winner}, which has the highest {measure}."
        if not tests:
            return "constant", ""
        advice = "Use constant, which is one order for all rows, or 'rankabstain consensus'."
        return "constant", advice

    # With scores there are two questions: which one label to take, and how to order them all.
    advice = _how_to_pick_one_label(evaluation, regrets, is_clear="gap_closed" in winners)
    if winner is not None:
        advice += f" For whole orders, use --ranker {winner}, which has the highest {measure}."
        return winner, advice
    if measure in tests:
        advice += " For whole orders, no ranker clearly beats constant."
    return str(regrets.idxmin()), advice


def _mean_regrets(evaluation: Evaluation) -> pd.Series:
    """The mean regret of each ranker whose choices were measured. Empty without scores."""
    folds = evaluation.folds
    if "regret" not in folds or folds.single_regret.isna().all():
        return pd.Series(dtype=float)
    means = folds.groupby("ranker", sort=False).regret.mean()
    return means.drop(list(evaluation._unjudged)).dropna()


def _how_to_pick_one_label(evaluation: Evaluation, regrets: pd.Series, is_clear: bool) -> str:
    """By the ranker of least regret, or always the same. `is_clear`: a test confirms its lead."""
    ranker = regrets.idxmin()
    regret = regrets[ranker]
    single_regret = evaluation.folds.single_regret.mean()
    regret_text = format(regret, number_format(regret))
    single_text = format(single_regret, number_format(single_regret))
    label = evaluation.best_label
    if regret >= single_regret or math.isclose(regret, single_regret):
        return (
            f"To pick one label for each row, always take {label}. The best single label has a "
            f"regret of {single_text}, against {regret_text} for {ranker}, the best of the rankers."
        )
    # Each fold has its own best single label, so the figure is not quite that of the named one.
    figures = (
        f"its regret is {regret_text}, against {single_text} for always taking the best single "
        f"label ({label}, over all rows)."
    )
    if is_clear:
        return f"To pick one label for each row, use --ranker {ranker}: {figures}"
    return f"To pick one label for each row, {ranker} did best: {figures} That lead may be chance."


def _expectation(evaluation: Evaluation, ranker: str) -> str:
    """What to expect of the ranker on new rows."""
    text = f"Of all pairs, expect {ranker} to order {_shares_ordered(evaluation, ranker)}."
    if any(_share_ordered(evaluation, ranker, rate) for rate in ERROR_RATES):
        text += " A proven guarantee asserts less, the fewer rows there are."
    return text


def _shares_ordered(evaluation: Evaluation, ranker: str) -> str:
    """In words, how many of the pairs the ranker orders at each of `ERROR_RATES`."""
    clauses = []
    for rate in ERROR_RATES:
        share = _share_ordered(evaluation, ranker, rate)
        if share:
            clauses.append(f"about {share:.0%} at {rate:.0%} error")
        else:
            clauses.append(f"almost none at {rate:.0%} error")
    return " and ".join(clauses)


def _share_ordered(evaluation: Evaluation, ranker: str, error_rate: float) -> float:
    curve = evaluation.curves[evaluation.curves.ranker == ranker]
    within_rate = curve.completeness[curve.gamma >= gamma_at(error_rate)]
    return float(within_rate.to_numpy().max(initial=0))
