"""Fingerprints of the rows that a model has seen, by which an audit knows them again."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from rankabstain._data import fingerprints
from rankabstain._estimators.sample import Sample
from rankabstain._record import Record
from rankabstain._types import Array

# Of a larger table only the smallest hashes are kept, which are a random sample of its rows.
_MOST_HASHES = 65_536
# Chance explains as many known rows as have at least this probability.
_LEVEL = 1e-3


class SeenRows(NamedTuple):
    """Hashes of the features and the answers of training rows.

    Attributes
    ----------
    hashes : ndarray
        Distinct, and in rising order.
    chance : float
        About how often a truly new row equals one of those rows, as it will in a survey with a few
        kinds of respondent. By Good and Turing, that is the share of them that have a twin.
    """

    hashes: Array
    chance: float

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """From the training rows, without their copies."""
        hashes, counts = np.unique(_hashes(sample), return_counts=True)
        kept = counts[:_MOST_HASHES]
        # One twin is imagined, since a chance of 0 would make a single equal row a proof.
        twins = kept[kept > 1].sum() + 1
        return cls(hashes[:_MOST_HASHES], float(twins / (counts.sum() + 1)))

    def refuse_among(self, sample: Sample) -> None:
        """Raise an error if more of these rows are known than chance explains."""
        # The `isin` of numpy 2.0 overflows on such large integers.
        known = np.flatnonzero(pd.Index(_hashes(sample)).isin(self.hashes))
        n = len(sample.targets)
        if len(known) and pdtrc(len(known) - 1, n * self.chance) < _LEVEL:
            raise ValueError(
                f"at least {len(known)} of the {n} rows are among those that the model was fitted "
                f"to, such as row {sample.table.row_number(known[0])}, counting from 0. A model "
                "does too well on those. An audit needs rows that it has not seen."
            )

    @classmethod
    def restore(cls, record: Record) -> Self:
        """From the fields of `_asdict` in a saved model."""
        hashes = record.array("hashes", (None,), 0, 2.0**64, np.uint64)
        return cls(hashes, record.number("chance", 0, 1))


def _hashes(sample: Sample) -> Array:
    """(n,): equal for rows with the same features and the same answer."""
    X = fingerprints.as_hashable_table(sample.table.as_converted())
    if isinstance(X, pd.DataFrame):
        # A file gives whole numbers as floats, where a frame may have had integers.
        X = X.astype({name: float for name, dtype in X.dtypes.items() if dtype.kind in "iubf"})
        if (X.dtypes == np.dtype(float)).all():
            X = X.to_numpy()
    return fingerprints.of_features(X) + fingerprints.of_answers(sample.targets.chains)
