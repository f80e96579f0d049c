"""Plackett-Luce with scores that are linear in what is known of the rows and the labels."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.chains import Chains
from rankabstain._data.validation import check_number, some_names
from rankabstain._estimators.sample import Sample
from rankabstain._logit.fit import Fit, Problem
from rankabstain._logit.likelihood import Likelihood
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._types import Array, Table
from rankabstain.rankers._attributes._base import AttributeRanker
from rankabstain.rankers._attributes._dyads import Dyads
from rankabstain.rankers._attributes._slopes import MOST_TRUST, slope_for_unseen
from rankabstain.rankers._attributes._summary import Facts, summary_of
from rankabstain.rankers._attributes._terms import Terms

# With fewer choices for each coefficient than this, plain maximum likelihood is much too sure.
_CHOICES_PER_TERM = 10
# The fits that hold labels out take about this many rows. It is the labels that limit them.
_ROWS_WITHOUT_LABELS = 500
# Those fits need some penalty, since nothing else determines the own terms of a held-out label.
_LEAST_ALPHA_WITHOUT_LABELS = 0.1


class LogitRanker(AttributeRanker):
    """The conditional logit and the rank-ordered logit, with standard errors.

    A label's score in a row is a sum of terms. The columns "price[bus]", "price[car]" and so on
    share one coefficient, and a label without such a column has 0 there. Any other column of X gets
    a coefficient for each label but the reference. Each label feature gets one. A label whose
    attributes are all missing in a row is not on offer: it has no chance, and ranks last.

    Parameters
    ----------
    label_features : DataFrame of shape (labels, features), optional
        Indexed by the labels' names. It may describe more labels than Y has.
    intercepts : bool or "auto"
        Whether each label but the reference has a constant. "auto" is True unless there are
        `label_features`, which constants would leave nothing to explain.
    reference : label, optional
        The label whose own coefficients are 0; by default the first. No prediction depends on it.
    alpha : float or "auto"
        The strength of a ridge penalty on the scaled terms. 0 is plain maximum likelihood, or an
        error that names the terms for which there is none. "auto" is 0 if that exists and there are
        ten choices for each coefficient. Otherwise it takes the penalty of the greatest evidence.
    n_jobs : int, optional
        Threads. The result does not depend on their number.

    Attributes
    ----------
    coefficients_ : DataFrame
        The ``estimate`` and ``standard_error`` of terms such as "price", "[bus]" and "income[bus]",
        in the columns' own units. With `groups` the errors are by group.
    log_likelihood_ : float
        Of the training rows, without the penalty.
    alpha_ : float

    References
    ----------
    McFadden, "Conditional logit analysis of qualitative choice behavior", in Frontiers in
    Econometrics, 1974.

    Beggs, Cardell and Hausman, "Assessing the potential demand for electric cars", Journal of
    Econometrics, 1981.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"price[bus]": [2, 2, 2, 2], "price[car]": [3, 3, 3, 3]})
    >>> Y = pd.DataFrame({"bus": [1, 1, 1, 2], "car": [2, 2, 2, 1]})
    >>> logit = LogitRanker(intercepts=False, alpha=0).fit(X, Y)
    >>> logit.coefficients_.round(2)
           estimate  standard_error
    price      -1.1            1.15
    >>> logit.predict_pairwise({"price[bus]": 4, "price[car]": 3}).round(2).tolist()
    [[[0.0, 0.25], [0.75, 0.0]]]
    """

    def __init__(
        self,
        label_features: Table | None = None,
        intercepts: bool | str = "auto",
        reference: Hashable | None = None,
        alpha: float | str = "auto",
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.label_features = label_features
        self.intercepts = intercepts
        self.reference = reference
        self.alpha = alpha
        self.n_jobs = n_jobs

    def _merges_copies(self) -> bool:
        return False

    def _has_intercepts(self) -> bool:
        if isinstance(self.intercepts, bool | np.bool_):
            return bool(self.intercepts)
        if isinstance(self.intercepts, str) and self.intercepts == "auto":
            return self._reader.label_features is None
        raise ValueError(f"intercepts must be True, False or 'auto', got {self.intercepts!r}.")

    def _place_of_reference(self) -> int:
        if self.reference is None:
            return 0
        names = [str(label) for label in self._labels]
        if str(self.reference) not in names:
            raise ValueError(
                f"reference {self.reference!r} is not among the labels: {some_names(self._labels)}."
            )
        return names.index(str(self.reference))

    def _learn(self, dyads: Dyads, chains: Chains, sample: Sample) -> None:
        reference = self._place_of_reference()
        terms = Terms(dyads, self._reader, self._has_intercepts(), reference)
        if terms.left_out:
            sample.table.call.warn(
                "constant features",
                f"X: the logit leaves out {some_names(terms.left_out)}, since a feature that is "
                "the same in every row cannot be identified.",
            )
        likelihood = Likelihood(terms.design, len(terms.names), chains, sample.weights, self.n_jobs)
        problem = Problem(likelihood)
        choice_weights, choice_sizes = likelihood.choices()
        # A survey's weights may sum to 1, which must not pass for a lack of data.
        n_choices = max(choice_weights.sum(), len(choice_weights))
        self.alpha_, fit = self._best_fit(problem, terms, sample, n_choices)

        groups = None
        if sample.groups is not None:
            groups = np.unique(sample.groups, return_inverse=True)[1]
        to_own_units = terms.in_own_units()
        estimates = to_own_units @ fit.coefficients
        variances = ((to_own_units @ fit.covariance(likelihood, groups)) * to_own_units).sum(axis=1)
        shown = terms.order_to_show()
        names = [terms.names[k] for k in shown]
        self.coefficients_ = _table(names, estimates[shown], np.sqrt(abs(variances))[shown])
        self.log_likelihood_ = -float(fit.derivatives.loss)
        self._shared, self._intercepts, self._slopes = terms.split(estimates)

        has_own_terms = len(terms.names) > terms.n_shared
        self._facts = Facts(
            n_rows=len(sample.weights),
            n_groups=0 if groups is None else int(groups.max()) + 1,
            null_log_likelihood=-float(choice_weights @ np.log(choice_sizes)),
            reference=str(self._labels[reference]) if has_own_terms else "",
        )
        self._unseen_trust = self._trust_without_labels(dyads, terms, likelihood)

    def _best_fit(
        self, problem: Problem, terms: Terms, sample: Sample, n_choices: float
    ) -> tuple[float, Fit]:
        """The penalty and the fit. Terms that the data cannot determine are named."""
        is_auto = isinstance(self.alpha, str) and self.alpha == "auto"
        alpha = 0.0 if is_auto else check_number(self.alpha, "alpha")
        names = np.array(terms.names, object)
        fixed, scaled = terms.penalties()
        self._refuse_constant_attributes(problem, terms, sample)
        if alpha > 0:
            return alpha, problem.solve(fixed + alpha * scaled)

        fault = _unidentified(problem, names)
        has_enough_data = n_choices >= _CHOICES_PER_TERM * len(names)
        if fault is None and (has_enough_data or not is_auto):
            fit = problem.solve(np.zeros(fixed.shape))
            separating = problem.separating_terms(fit)
            if not separating.any():
                return 0.0, fit
            fault = (
                f"Separation by {some_names(names[separating])}: some answers are predicted "
                "without a fault, as when a label never wins, so the estimates would be infinite."
            )
        if not is_auto:
            raise ValueError(f"{fault} Drop such a term, or let alpha be positive or 'auto'.")
        if fault is not None:
            message = f"{fault} A penalty settles such coefficients, so do not interpret them."
            sample.table.call.warn("terms of a logit", message)
        return problem.solve_by_evidence(fixed, scaled)

    def _refuse_constant_attributes(self, problem: Problem, terms: Terms, sample: Sample) -> None:
        """An attribute that never differs within a row is a mistake, whatever the penalty."""
        # In a fold or a resample, a rare attribute may be constant by chance.
        if len(self._used) < sample.table.all_rows.shape[0] or self._used.mean() < 0.5:
            return
        is_constant = problem.constant_terms()
        sources = self._reader.attribute_sources()
        for k, attribute in enumerate(self._reader.attributes):
            if is_constant[: len(sources)][sources == k].all():
                raise ValueError(
                    f"The attribute {attribute.name!r} is the same for all labels that a row "
                    "compares, so it cannot be identified. Drop it, make it a plain column, or "
                    "give it to some labels only."
                )

    def _trust_without_labels(self, dyads: Dyads, terms: Terms, likelihood: Likelihood) -> float:
        """The share of the log-odds that held up for labels which a fit had not seen."""
        if not terms.n_shared:
            return 0.0
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(likelihood.weights))[:_ROWS_WITHOUT_LABELS])
        few = likelihood.take(rows)
        fixed, scaled = terms.penalties()
        share_of_rows = len(rows) / len(likelihood.weights)
        penalty = fixed + max(self.alpha_ * share_of_rows, _LEAST_ALPHA_WITHOUT_LABELS) * scaled

        def scores_from(chains: Chains) -> Array:
            fit = Problem(few._replace(chains=chains)).solve(penalty)
            return _linear(dyads.take(rows), *terms.split(terms.in_own_units() @ fit.coefficients))

        slope = slope_for_unseen(scores_from, few.chains, few.weights, rng)
        return min(slope, MOST_TRUST)

    def _scores(self, dyads: Dyads) -> Array:
        # Labels that the data cannot tell apart must not be ordered by a rounding error.
        return _linear(dyads, self._shared, self._intercepts, self._slopes).round(11)

    def _relabel(self, old_place: Array) -> None:
        # A new label has no coefficients of its own, and is taken for an average one.
        self._intercepts = np.r_[self._intercepts, self._intercepts.mean()][old_place]
        self._slopes = np.vstack([self._slopes, self._slopes.mean(axis=0)])[old_place]
        if str(self.reference) not in map(str, self._labels):
            self.reference = None

    def summary(self) -> str:
        """The coefficients with their errors, tests and 95% intervals, and the log-likelihood."""
        check_is_fitted(self)
        return summary_of(self.coefficients_, self.log_likelihood_, self.alpha_, self._facts)

    def __export__(self) -> Fields:
        fields = super().__export__()
        return fields | {
            "shared": self._shared,
            "intercepts": self._intercepts,
            "slopes": self._slopes,
            "terms": self.coefficients_.index.tolist(),
            "estimates": self.coefficients_["estimate"].to_numpy(),
            # One group gives no error, which is saved as -1.
            "errors": self.coefficients_["standard_error"].fillna(-1).to_numpy(),
            "log_likelihood": self.log_likelihood_,
            "alpha": self.alpha_,
            "facts": self._facts._asdict(),
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = super().__restore__(record)
        reader = ranker._reader
        m = len(ranker._labels)
        n_shared = len(reader.attribute_names()) + len(reader.label_names())
        ranker._shared = record.array("shared", (n_shared,))
        ranker._intercepts = record.array("intercepts", (m,))
        ranker._slopes = record.array("slopes", (m, len(reader.row_names())))
        names = record.names("terms")
        errors = record.array("errors", (len(names),), -1, ANY_SIZE)
        estimates = record.array("estimates", (len(names),))
        ranker.coefficients_ = _table(names, estimates, np.where(errors < 0, np.nan, errors))
        ranker.log_likelihood_ = record.number("log_likelihood", -ANY_SIZE, ANY_SIZE)
        ranker.alpha_ = record.number("alpha", 0, ANY_SIZE)
        ranker._facts = Facts.restore(record.record("facts"))
        return ranker


def _linear(dyads: Dyads, shared: Array, intercepts: Array, slopes: Array) -> Array:
    """The scores (n, m) for coefficients as `Terms.split` gives them."""
    n_attributes = dyads.attributes.shape[2]
    of_labels = intercepts + dyads.of_labels @ shared[n_attributes:]
    return dyads.attributes @ shared[:n_attributes] + dyads.of_rows @ slopes.T + of_labels


def _table(names: list[Any], estimates: Array, errors: Array) -> pd.DataFrame:
    return pd.DataFrame({"estimate": estimates, "standard_error": errors}, pd.Index(names, object))


def _unidentified(problem: Problem, names: Array) -> str | None:
    """A sentence on the terms that no answers to these rows could determine; None if all can be."""
    constant = problem.constant_terms()
    if constant.any():
        return (
            f"{some_names(names[constant])} cannot be identified: such a term is the same for all "
            "labels that a row compares."
        )
    collinear = problem.collinear_terms()
    if collinear.any():
        return f"The terms {some_names(names[collinear])} are collinear."
    return None
