"""Models whose parameters are linear in the features."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rankabstain._data.design import Design
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice, check_number
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.ranges import tamed
from rankabstain._permutations import DistanceFunction
from rankabstain._record import Fields, Record
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Features
from rankabstain.distributions import (
    _LIKELIHOODS,
    Distribution,
    _davidson_pairwise,
    _get_family,
    _LinearSpread,
    _merge_close,
    _scores_as_log_worths,
)
from rankabstain.preprocessing import _NO_NUMBERS, _UnscaledPreparer
from rankabstain.rankers._base import ModelRanker
from rankabstain.rankers._linear._regression import DAVIDSON, Regression, choose_settings

# Scores this close differ by rounding alone. They are made equal, so that neither label leads.
_SAME_SCORE = 1e-9


class LinearRanker(ModelRanker):
    """A Plackett-Luce or Mallows model from scores that are linear in the features.

    The scores are Plackett-Luce log-worths of greatest penalised likelihood. For Mallows their
    order is the centre, and log θ is linear in the features and in the log of the scores' spread.
    With ties, the pairs follow Davidson's model, whose log ν is linear in the features too.
    X is a raw table, with numbers of any scale, text, dates and missing values.

    Parameters
    ----------
    model : {"plackett_luce", "mallows"}
        The family of the predicted distributions.
    distance : str or function
        The Mallows model's distance.
    alpha : float or "auto"
        The penalty is alpha / 2 times the sum of the squared standardised coefficients. "auto"
        chooses it by the cross-validated Brier score, and then shifts it from the features that
        matter most to the others.
    likelihood : {"auto", "full", "pairs"}
        Of whole rankings, which is the most efficient if they follow Plackett-Luce, or of their
        pairs' marginals, which often predicts better if they do not. "auto" is chosen together
        with alpha; if alpha is a number, it means "full".
    n_jobs : int, optional
        Threads; -1 uses every core.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", a tie is a third outcome of each pair, which is predicted too.

    Attributes
    ----------
    coef_ : DataFrame of shape (terms, m)
        A column for each label. A number has a row under its name, in its own unit, and a date one
        for each second. Text has a row for each category or word, such as "area=farm".
    intercept_ : Series of shape (m,)
    alpha_ : float
    likelihood_ : {"full", "pairs"}

    References
    ----------
    Cheng, Dembczyński and Hüllermeier, "Label ranking methods based on the Plackett-Luce model",
    ICML, 2010.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> LinearRanker().fit(X, Y).coef_.loc["petal width (cm)"].idxmax()
    'virginica'
    """

    _queries_per_chunk = 4096
    _holds_rows_out = True
    _preparation = _UnscaledPreparer
    # Turns features and their scores into a batch of distributions. With ties there is none.
    _link: Any

    def __init__(
        self,
        model: str = "plackett_luce",
        distance: str | DistanceFunction = "kendall",
        *,
        alpha: float | str = "auto",
        likelihood: str = "auto",
        n_jobs: int | None = None,
        ties: str = "unknown",
    ) -> None:
        self.model = model
        self.distance = distance
        self.alpha = alpha
        self.likelihood = likelihood
        self.n_jobs = n_jobs
        self.ties = ties

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        family = _get_family(self.model, self.distance)
        family.check_size(targets.m)
        check_choice(self.likelihood, "likelihood", ("auto", *_LIKELIHOODS))
        if self._ties.are_outcomes:
            family.check_ties()
        likelihoods = self._likelihoods_to_try()

        X = tamed(X)
        with serial_blas():
            design = Design.standardising(X, weights)
            regression = Regression(design, targets, weights, likelihoods[0])
            if self.alpha == "auto":
                regression, self.alpha_ = choose_settings(
                    regression, likelihoods, more.get("groups"), self.n_jobs
                )
                coefficients = regression.solve_adaptively(self.alpha_)
            else:
                self.alpha_ = check_number(self.alpha, 'alpha, if not "auto",', strict=True)
                coefficients = regression.solve(self.alpha_)
            self._slopes, self._offsets = design.in_own_units(coefficients)
            if self._ties.are_outcomes:
                self.likelihood_ = "pairs"
            else:
                self.likelihood_ = regression.likelihood
                self._link = family.link(design, self._scores(X), targets, weights)
        self._name_coefficients()

    def _likelihoods_to_try(self) -> list[str]:
        """The likelihoods that the parameters allow. The first is used if none is chosen."""
        if self._ties.are_outcomes:
            if self.likelihood == "full":
                raise ValueError(
                    "likelihood='full' is that of rankings without ties. With ties='equal', use "
                    "'pairs' or 'auto'."
                )
            return [DAVIDSON]
        if self.likelihood == "auto":
            return list(_LIKELIHOODS)
        return [self.likelihood]

    def _name_coefficients(self) -> None:
        """Set `coef_` and `intercept_`. They leave out the column for the chance of a tie."""
        labels = list(self._labels)
        m = len(labels)
        terms = getattr(self, "feature_names_in_", None)
        if self._preparer is not None and self._is_of_raw_table():
            terms = self._preparer.get_feature_names_out()
        slopes = pd.DataFrame(self._slopes[:, :m], index=terms, columns=labels)
        self.coef_ = slopes.drop(_NO_NUMBERS, errors="ignore")
        self.intercept_ = pd.Series(self._offsets[:m], index=labels)

    def _merges_copies(self) -> bool:
        # Copies mislead only the cross-validation that chooses alpha.
        return self.alpha == "auto"

    def _scores(self, X: Features) -> Array:
        """The (rows, m) log-worths. With ties, a further column holds Davidson's log ν."""
        scores = np.ascontiguousarray(X @ self._slopes + self._offsets)
        _merge_close(scores, _SAME_SCORE)
        return scores

    def _predict_block(self, X: Features) -> Array:
        with serial_blas():
            return _davidson_pairwise(self._scores(X))

    def _model_block(self, X: Features) -> Distribution:
        with serial_blas():
            return self._link(X, self._scores(X))

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {
            "slopes": self._slopes,
            "offsets": self._offsets,
            "alpha": float(self.alpha_),
            "likelihood": self.likelihood_,
        }
        if self._is_of_raw_table():
            # A version that would overlook the preparation must refuse the file.
            fields["kind"] = "prepared_linear"
        if not self._ties.are_outcomes and isinstance(self._link, _LinearSpread):
            fields["mallows"] = self._link.export()
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record, model="plackett_luce")
        n_scores = len(ranker._labels)
        if ranker._ties.are_outcomes:
            n_scores += 1  # For Davidson's log ν.
        ranker._slopes = record.array("slopes", (ranker._n_prepared, n_scores))
        ranker._offsets = record.array("offsets", (n_scores,))
        ranker.alpha_ = record.number("alpha")
        ranker.likelihood_ = record.choice("likelihood", _LIKELIHOODS)
        if record.has("mallows"):
            mallows = record.record("mallows")
            ranker._link = _LinearSpread.restore(mallows, ranker._labels, ranker._n_prepared)
            ranker.model = "mallows"
            ranker.distance = mallows.text("distance")
        else:
            ranker._link = partial(_scores_as_log_worths, ranker._labels)
        ranker._name_coefficients()
        return ranker
