"""Abstention at the threshold that keeps an error rate."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from rankabstain._data.validation import check_choice, check_count, check_number, some_names
from rankabstain._estimators.door import all_or_nothing
from rankabstain._estimators.offers import fitted_centre
from rankabstain._estimators.unwrap import reads_attributes
from rankabstain._features.attributes import old_places
from rankabstain._features.call import Call
from rankabstain._record import Fields, Record
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.abstention._guarantees import RULES
from rankabstain.abstention._training import Training
from rankabstain.abstention._wrapper import Abstainer


class _Promise(NamedTuple):
    """The arguments that the threshold was chosen for, which a user may have changed since."""

    guarantee: str
    max_error: float
    confidence: float


class RiskControlledRanker(Abstainer):
    """Predict the most complete orders that keep the error below a target.

    Each promise assumes that new rows, or groups, are drawn like the calibration ones, and covers
    the pairs that such a row would have observed. If the target cannot be certified, every order
    is empty and a warning says what would help. If the ranker has ``ties="equal"``, an assertion
    on a tied pair is an error.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        With a `FrozenEstimator`, all the rows given to `fit` calibrate; it must not have seen them.
    max_error : float
        The error rate to stay below. `guarantee` says of what.
    guarantee : {"pairs", "order", "best", "cautious", "estimate"}
        - "pairs": with probability `confidence`, at most `max_error` of the asserted pairs are
          wrong in the long run.
        - "order": a new order has any wrong pair with probability at most `max_error`.
        - "best": with probability 1 - `max_error`, the labels that nothing precedes include a truly
          best one; the other pairs of such an order may well be wrong.
        - "estimate": the cross-validated share of wrong pairs is `max_error`; no proof.
        - "cautious": that share is below `max_error` even with one more row that is all wrong. It
          has no proof either, and is for tables that are too small for one.
    confidence : float
        How sure "pairs" must be of its promise.
    calibration_size : float, optional
        The share of the rows, or groups, that is held out for "pairs", "order" and "best". By
        default 0.3, but for "pairs" up to half of a small table.
    cv : int
        The folds of "cautious" and "estimate", after which the ranker is fitted to all rows. With
        few calibration rows, "pairs" plans its test by such folds of the training rows.
    random_state : int or generator, optional
        The seed of every random choice.

    Attributes
    ----------
    threshold_ : float
    certified_ : bool
        Whether a threshold that asserts something met the target. It is also False, with a
        threshold below 1, if the ranker asserts pairs of labels that calibration did not cover.
    ranker_ : the fitted ranker

    References
    ----------
    Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then test: calibrating predictive algorithms
    to achieve risk control", Annals of Applied Statistics, 2025.

    Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting", Journal of
    the Royal Statistical Society B, 2024.

    Vovk, Gammerman and Shafer, "Algorithmic learning in a random world", Springer, 2005.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y, _ = ra.datasets.make_rankings(2000, random_state=0)
    >>> ranker = RiskControlledRanker(ra.LinearRanker(), max_error=0.1).fit(X[:1500], Y[:1500])
    >>> ra.metrics.gamma_score(Y[1500:], ranker.predict(X[1500:]), "pairs") > 0.8
    True
    """

    def __init__(
        self,
        ranker: Any,
        max_error: float = 0.05,
        guarantee: str = "pairs",
        confidence: float = 0.9,
        *,
        calibration_size: float | None = None,
        cv: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.ranker = ranker
        self.max_error = max_error
        self.guarantee = guarantee
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.cv = cv
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the ranker and choose the threshold.

        Parameters
        ----------
        X, Y
            As for any ranker.
        sample_weight : array of shape (n,), optional
            For the ranker and for "estimate". The other rules count each row once, unless it has
            weight 0.
        groups : array of shape (n,), optional
            Rows that depend on each other. No group is split, and groups become the units.
        """
        check_number(self.max_error, "max_error", 0, 1, strict=True)
        check_number(self.confidence, "confidence", 0, 1, strict=True)
        if self.calibration_size is not None:
            check_number(self.calibration_size, "calibration_size", 0, 1, strict=True)
        check_choice(self.guarantee, "guarantee", tuple(RULES))
        check_count(self.cv, "cv", 2)
        data = Training(self, X, Y, sample_weight, groups)

        rule_class = RULES[self.guarantee]
        rule = rule_class(data, self.max_error, self.confidence, self.calibration_size, self.cv)
        ranker, rows, choice = rule.fit()
        self._keep(ranker, data)
        self._promise = _Promise(self.guarantee, float(self.max_error), float(self.confidence))
        if choice.threshold is None:
            # No value exceeds 1, so every order is empty.
            self.threshold_ = 1.0
            self.certified_ = False
            warnings.warn(rule.advice(rows, choice.least_error), stacklevel=3)
            return self

        self.threshold_ = choice.threshold
        self.certified_ = True
        gaps = rule.gaps(rows)
        if reads_attributes(ranker):
            gaps = self._check_labels_observed(data, rows) or gaps
        if gaps is not None:
            warnings.warn(gaps, stacklevel=3)
        return self

    def _check_labels_observed(self, data: Training, rows: Array) -> str | None:
        """A warning of the labels that no calibration row observes, if there are any.

        Other rankers leave such a label's pairs open, but a ranker of attributes asserts them.
        """
        labels = data.truth.labels
        unobserved = np.setdiff1d(np.arange(len(labels)), data.truth.take(rows).chains.items)
        if not len(unobserved):
            return None
        message = (
            f"No calibration row observes {some_names(labels[j] for j in unobserved)}, so the "
            "error target does not cover the pairs of such a label."
        )
        # A label that only the training rows have is rare, and the promise allows for its share.
        if np.isin(unobserved, data.truth.take(data.usable).chains.items).all():
            return message
        self.certified_ = False
        return f"{message} The threshold is kept, but certified_ is False."

    def _relabel(self, label_features: Table) -> None:
        old = fitted_centre(self)
        super()._relabel(label_features)
        change = _change_of_labels(old, fitted_centre(self))
        if change is None or not self.certified_:
            return
        self.certified_ = False
        Call.running_or_new(training=False).warn(
            "guarantee for other labels",
            f"The error target was calibrated on other labels: {change}. It does not cover these, "
            f"so certified_ is False. The threshold stays at {self.threshold_:.6g}; audit the "
            "model on rows that rank these labels.",
        )

    def __export__(self) -> Fields:
        fields = super().__export__()
        fields["threshold"] = self.threshold_
        fields["certified"] = self.certified_
        return fields | self._promise._asdict()

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        promise = _Promise(
            guarantee=record.choice("guarantee", RULES),
            max_error=record.number("max_error", 0, 1),
            confidence=record.number("confidence", 0, 1),
        )
        wrapper = cls._restore_with_ranker(record, **promise._asdict())
        wrapper._promise = promise
        wrapper.threshold_ = record.number("threshold", 0, 1)
        wrapper.certified_ = record.flag("certified")
        return wrapper


def _change_of_labels(old: Any, new: Any) -> str | None:
    """How the labels of two rankers of attributes differ; None if only in their order.

    Even fewer labels void a promise. The pairs that remain may be the hard ones, another label
    becomes the best, and a guard or the repair of cycles may let more pairs pass.
    """
    places = old_places(old._labels, new._labels)
    if (places < 0).any():
        return f"it never saw {some_names(new.labels_[places < 0])}"
    if len(places) < len(old._labels):
        return f"it also had {some_names(np.delete(old.labels_, places))}"
    is_same = np.isclose(old._reader.of_labels[places], new._reader.of_labels, 1e-12, 0).all(axis=1)
    if not is_same.all():
        return f"it had other features for {some_names(new.labels_[~is_same])}"
    return None
