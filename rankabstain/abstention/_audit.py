"""Test a fitted model's promise on new labelled rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rankabstain import thresholding
from rankabstain._data.segments import check_segments
from rankabstain._data.tables import as_pandas
from rankabstain._data.target_checks import check_targets
from rankabstain._data.validation import check_number, warn_if_reordered
from rankabstain._estimators.offers import among_offered
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.unwrap import final_step, relations_of, ties_of, unwrap
from rankabstain._features.call import Call
from rankabstain._features.records import with_columns
from rankabstain._features.table import CheckedTable
from rankabstain._relations.scoring import share_asserted
from rankabstain._runtime.progress import reported
from rankabstain._types import Array, Column, Table
from rankabstain.abstention._guarantees import RULES
from rankabstain.abstention._guard import GuardedRanker
from rankabstain.abstention._intervals import ErrorSums
from rankabstain.abstention._risk import RiskControlledRanker
from rankabstain.abstention._wrapper import DEFAULT_THRESHOLD, Wrapper

_ALL_ROWS = "all"
_SEGMENT_NAMED_ALL = "all (segment)"


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    verdict : {"holds", "broken", "unclear"}
        For all rows together, which is what the model's promise is about.
    table : DataFrame
        A line "all", and then one for each segment. It has the ``error`` with the ``low`` and
        ``high`` end of its interval, the ``completeness``, the number of ``rows``, and a
        ``verdict``. Where that is "unclear", ``rows_needed`` is about how many such rows in all
        would decide; it is infinite if the error is as good as on its target.
    guarantee : str
        The guarantee in whose sense the error is measured.
    max_error, confidence : float

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(1000, random_state=0)
    >>> model = ra.LinearRanker().fit(X[:500], Y[:500])
    >>> list(audit(model, X[500:], Y[500:], max_error=0.1).table)
    ['error', 'low', 'high', 'completeness', 'rows', 'verdict', 'rows_needed']
    """

    verdict: str
    table: pd.DataFrame
    guarantee: str
    max_error: float
    confidence: float

    def __repr__(self) -> str:
        return f"{self._conclusion()}\n{self.table.round(3)}"

    def _conclusion(self) -> str:
        """The verdict, in sentences."""
        whole = self.table.iloc[0]
        if math.isnan(whole.error):
            return "Unclear: the model asserts nothing that these rows could show to be wrong."
        measured = (
            f"the error is {whole.error:.1%} of {RULES[self.guarantee].error_of} "
            f"({whole.low:.1%} to {whole.high:.1%}, at confidence {self.confidence:g}), "
            f"and the target is {100 * self.max_error:g}%."
        )
        sentences = [f"{self.verdict.capitalize()}: {measured}"]
        if self.verdict == "unclear" and math.isinf(whole.rows_needed):
            sentences.append("That is so close that no reasonable number of rows would decide.")
        elif self.verdict == "unclear":
            sentences.append(f"About {whole.rows_needed:,.0f} such rows in all would decide.")

        segments = self.table.iloc[1:]
        broken = [repr(name) for name in segments.index[segments.verdict == "broken"]]
        if broken:
            sentences.append(f"The error is above the target for {', '.join(broken)}.")
        return " ".join(sentences)


@reported("auditing")
def audit(
    model: Any,
    X: Table,
    Y: Table,
    groups: Column | None = None,
    by: Column | None = None,
    max_error: float | None = None,
    confidence: float = 0.95,
) -> Audit:
    """Test on new labelled rows whether a model still keeps its error target.

    The error is that of the model's own guarantee. The promise "holds" if the error's interval lies
    at or below the target, and is "broken" if it lies above. Each of the two verdicts is false with
    a chance of about (1 - `confidence`) / 2 at most.

    Parameters
    ----------
    model : a fitted ranker or wrapper, or a Pipeline that ends in one
        One without a threshold of its own is tested at 0.8.
    X : table of shape (n, d)
        Features. Rows that a wrapper knows from its training are refused.
    Y : ranks of shape (n, m), preferences of shape (n, m, m), or matches
        The truth.
    groups : array of shape (n,), optional
        Rows that depend on each other. Groups then are the units, as in the guarantee. Without
        groups, copies of a row that chance does not explain count once, with a warning.
    by : array of shape (n,), or the name of a column of X, optional
        Divides the rows into segments. Their intervals are widened so that all hold together.
    max_error : float, optional
        By default the model's own. For a model without one, it is a share of the asserted pairs.
    confidence : float
        Of the intervals.

    Returns
    -------
    Audit

    References
    ----------
    Gaffke, "Three test statistics for a nonparametric one-sided hypothesis on the mean of a
    nonnegative variable", Mathematical Methods of Statistics, 2005.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(4000, random_state=0)
    >>> model = ra.RiskControlledRanker(ra.LinearRanker(), 0.2, "order").fit(X[:1000], Y[:1000])
    >>> audit(model, X[1000:], Y[1000:], max_error=0.3).verdict
    'holds'
    >>> audit(model, X[1000:], Y[:3000]).verdict
    'broken'
    """
    confidence = check_number(confidence, "confidence", 0, 1, strict=True)
    final = final_step(model)
    if hasattr(final, "classes_") or not hasattr(final, "predict_pairwise"):
        raise ValueError(f"model must be a ranker, but is a {type(final).__name__}.")
    if hasattr(final, "__sklearn_is_fitted__"):
        check_is_fitted(final)
    guarantee, max_error = _promise_to_test(model, max_error)
    warn_if_reordered(X=X, Y=Y, groups=groups, by=by)

    table = CheckedTable(with_columns(X, getattr(model, "_columns", None)), Call(training=False))
    truth = check_targets(Y)
    relations = relations_of(model, table, truth.labels)
    truth = truth.aligned(relations.labels, "Y").reading(ties_of(model))
    sample = Sample.check(table, truth, None, groups)
    segments = _segments(by, X, len(truth))

    kept = sample.copies().kept
    _refuse_training_rows(model, sample.take(np.flatnonzero(kept)))
    truth = among_offered(model, table, truth)
    sample = sample._replace(targets=truth)
    rows = np.flatnonzero(kept & truth.informative)
    if not len(rows):
        raise ValueError("No row of Y compares two labels.")
    threshold = getattr(final, "threshold_", DEFAULT_THRESHOLD)
    orders = thresholding.threshold(relations, threshold, keep_values=False).matrix

    tail = (1 - confidence) / 2
    names = [_ALL_ROWS]
    lines = [_line(sample, orders, rows, guarantee, max_error, tail)]
    if segments is not None:
        by_segment = pd.Series(rows).groupby(segments[rows], observed=True)
        for name, own_rows in by_segment:
            names.append(name)
            shared_tail = tail / by_segment.ngroups
            its_rows = own_rows.to_numpy()
            lines.append(_line(sample, orders, its_rows, guarantee, max_error, shared_tail))
    result = pd.DataFrame(lines, pd.Index(names, object, name="segment", tupleize_cols=False))
    return Audit(lines[0]["verdict"], result, guarantee, max_error, confidence)


def _wrappers(model: Any) -> Iterator[Any]:
    """The model, and each ranker inside it, outermost first."""
    ranker = final_step(model)
    yield ranker
    if hasattr(ranker, "ranker_"):
        yield from _wrappers(ranker.ranker_)


def risk_controller(model: Any) -> RiskControlledRanker | None:
    """The `RiskControlledRanker` that sets a model's threshold, even from inside a guard."""
    for ranker in _wrappers(model):
        if not isinstance(ranker, GuardedRanker):
            return ranker if isinstance(ranker, RiskControlledRanker) else None
    return None


def _promise_to_test(model: Any, max_error: float | None) -> tuple[str, float]:
    """The guarantee and the target."""
    guarantee = "pairs"
    controller = risk_controller(model)
    if controller is not None:
        guarantee = controller._promise.guarantee
        if max_error is None:
            max_error = controller._promise.max_error
    if max_error is None:
        raise ValueError(
            "The model has no error target of its own, so the audit needs `max_error`."
        )
    return guarantee, check_number(max_error, "max_error", 0, 1, strict=True)


def _refuse_training_rows(model: Any, sample: Sample) -> None:
    """Let each wrapper look at the rows as it gets them, after any steps of a Pipeline."""
    if not isinstance(final_step(model), Wrapper):
        return
    wrapper, table = unwrap(model, sample.table)
    sample = sample._replace(table=table)
    if wrapper._seen is not None:
        wrapper._seen.refuse_among(sample)
    _refuse_training_rows(getattr(wrapper, "ranker_", None), sample)


def _segments(by: Any, X: Any, n_rows: int) -> pd.Categorical | None:
    """Each row's segment, under a name that differs from that of the line for all rows."""
    if by is None:
        return None
    if isinstance(by, str):
        by = _column_of(X, by)
    segments = check_segments(by, n_rows)
    if _ALL_ROWS in list(segments.categories):
        segments = segments.rename_categories({_ALL_ROWS: _SEGMENT_NAMED_ALL})
    return segments


def _column_of(X: Any, name: str) -> pd.Series:
    """The column of this name, from a frame or from dicts."""
    try:
        return as_pandas(with_columns(X, [name]))[name]
    except (KeyError, IndexError, TypeError, ValueError):
        raise ValueError(f"by names the column {name!r}, which X does not have.") from None


def _line(
    sample: Sample, orders: Array, rows: Array, guarantee: str, max_error: float, tail: float
) -> dict[str, Any]:
    """The line of the table for these rows. Each end of its interval has the risk `tail`."""
    units = np.arange(len(rows))
    if sample.groups is not None:
        units = np.unique(sample.groups[rows], return_inverse=True)[1]
    truth = sample.targets.take(rows)
    sums = ErrorSums.of(*RULES[guarantee].errors(orders[rows], truth, units))
    low, high = sums.interval(tail)

    rows_needed = math.nan
    if low > max_error:
        verdict = "broken"
    elif high <= max_error:
        verdict = "holds"
    else:
        verdict = "unclear"
        rows_needed = np.ceil(sums.units_to_decide(max_error, tail) * len(rows) / sums.units)
    return {
        "error": sums.rate,
        "low": low,
        "high": high,
        "completeness": share_asserted(truth, orders[rows]),
        "rows": len(rows),
        "verdict": verdict,
        "rows_needed": rows_needed,
    }
