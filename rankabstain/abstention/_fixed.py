"""Abstention at a threshold that the user gives."""

from typing import Any, Self

from rankabstain._data.validation import check_number
from rankabstain._estimators.door import all_or_nothing
from rankabstain._estimators.unwrap import is_search, layers
from rankabstain._record import Fields, Record
from rankabstain._types import Column, Table
from rankabstain.abstention._training import Training
from rankabstain.abstention._wrapper import Abstainer


class AbstainingRanker(Abstainer):
    """A ranker whose `predict` gives partial orders at a fixed threshold.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        What predicts the relation. A copy of it is fitted.
    threshold : float
        A comparison is asserted if its value exceeds this.

    Attributes
    ----------
    ranker_ : the fitted ranker
    threshold_ : float

    References
    ----------
    Cheng and Hüllermeier, "Label ranking with abstention: predicting partial orders by thresholding
    probability distributions", arXiv:1112.0508, 2011.

    Cheng, Hüllermeier, Waegeman and Welker, "Label ranking with partial abstention based on
    thresholded probabilistic models", NIPS, 2012.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = [[0], [1], [2], [3]], ra.rankings.from_orders(["a>b>c", "a>c>b"] * 2)
    >>> print(AbstainingRanker(ra.ConsensusRanker()).fit(X, Y).predict([[0]])[0])
    a > b, a > c
    """

    def __init__(self, ranker: Any, threshold: float = 0.8) -> None:
        self.ranker = ranker
        self.threshold = threshold

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the ranker.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are held out together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        threshold = check_number(self.threshold, "threshold", 0, 1)
        # Nothing is held out here, so the ranker can deal with copies itself. A search cannot.
        has_search = any(map(is_search, layers(self.ranker)))
        data = Training(self, X, Y, sample_weight, groups, merge_copies=has_search)
        self._keep(data.fit(), data)
        self.threshold_ = threshold
        return self

    def __export__(self) -> Fields:
        return super().__export__() | {"threshold": self.threshold_}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        threshold = record.number("threshold", 0, 1)
        wrapper = cls._restore_with_ranker(record, threshold=threshold)
        wrapper.threshold_ = threshold
        return wrapper
