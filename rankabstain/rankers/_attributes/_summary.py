"""The printed table of a logit's coefficients."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from rankabstain._record import ANY_SIZE, Record

# With fewer groups than this, errors by group tend to be too small.
_FEW_GROUPS = 50


class Facts(NamedTuple):
    """What the table says about a fit as a whole.

    Attributes
    ----------
    n_rows, n_groups : int
        There are 0 groups if none were given.
    null_log_likelihood : float
        That of equal chances for all labels on offer.
    reference : str
        The label that own terms are measured against. Empty if there are no such terms.
    """

    n_rows: int
    n_groups: int
    null_log_likelihood: float
    reference: str

    @classmethod
    def restore(cls, record: Record) -> Self:
        """From the fields of `_asdict` in a saved model."""
        return cls(
            record.count("n_rows"),
            record.count("n_groups", 0),
            record.number("null_log_likelihood", -ANY_SIZE, ANY_SIZE),
            record.text("reference"),
        )


class Summary(str):
    """A text that a prompt or a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def summary_of(
    coefficients: pd.DataFrame, log_likelihood: float, alpha: float, facts: Facts
) -> Summary:
    """Estimates, errors, tests and intervals, with the fit's likelihood below them."""
    heading = f"Logit of {facts.n_rows:,} rows"
    if facts.reference:
        heading += f", against the label {facts.reference}"
    lines = [heading]
    if len(coefficients):
        lines += ["", _table(coefficients, facts.n_groups)]

    lines += ["", f"Log-likelihood: {log_likelihood:.2f}"]
    lines[-1] += f" (equal chances: {facts.null_log_likelihood:.2f})"
    if alpha == 0:
        lines.append(f"AIC: {2 * len(coefficients) - 2 * log_likelihood:.2f}")
    else:
        lines.append(
            f"A penalty of alpha={alpha:.3g} draws the estimates toward 0, so their tests are "
            "rough."
        )
    if facts.n_groups:
        lines.append(f"Standard errors are by group, of which there are {facts.n_groups:,}.")
        if facts.n_groups < _FEW_GROUPS:
            lines[-1] += " With so few, they may be too small."
    return Summary("\n".join(lines))


def _table(coefficients: pd.DataFrame, n_groups: int) -> str:
    letter = "z"
    distribution = stats.norm()
    if n_groups:
        letter = "t"
        distribution = stats.t(max(n_groups - 1, 1))
    estimate = coefficients["estimate"]
    error = coefficients["standard_error"]
    statistic = estimate / error
    margin = distribution.ppf(0.975) * error
    columns = {
        "estimate": estimate.map("{:.6g}".format),
        "std. error": error.map("{:.6g}".format),
        letter: statistic.map("{:.2f}".format),
        f"P>|{letter}|": [f"{p:.4f}" for p in 2 * distribution.sf(np.abs(statistic))],
        "2.5%": (estimate - margin).map("{:.4g}".format),
        "97.5%": (estimate + margin).map("{:.4g}".format),
    }
    return str(pd.DataFrame(columns).rename_axis(None).to_string())
