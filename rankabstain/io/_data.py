"""What the readers return."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rankabstain._data.matches import Matches
from rankabstain._types import Array, Sparse


@dataclass(frozen=True, kw_only=True, eq=False)
class _Data:
    """The fields that all readers fill from the columns beside the target."""

    X: pd.DataFrame | Sparse
    sample_weight: Array | None = None
    ids: pd.Series | None = None
    groups: pd.Series | pd.DataFrame | None = None
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # How the file was laid out, for reading new rows in the same way. Its keys are:
    #   name, columns       the layout, and the columns of the target
    #   kinds               the kind of each feature, by name
    #   id                  the column that names the rows, or None
    #   headless, width     whether the file has no header, and its number of columns
    #   transposed          whether the labels were its rows
    #   day_first           how its dates were read, or None if nothing showed it
    #   lines               for several lines an instance: "instance", "label", "repeats",
    #                       and "available" if a column says which labels were on offer
    #   features_file       for such a table, the file that held the features
    #   varying             for a long table, the unused columns that vary within an instance
    #   attributes          for each column of the option `attributes`, the labels that have it
    #   label_kinds         the kind of each label feature, by name
    #   labels              all labels, if there are attributes, label features or such a column
    #   by                  set by a command that reads this column or key as the only feature
    #   first_index, width  for a LIBSVM file, in the place of all others
    _layout: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class RankingData(_Data):
    r"""The result of `read_rankings`.

    Attributes
    ----------
    X : DataFrame of shape (n, d)
        Numbers, dates and text as the file has them; d may be 0.
    Y : DataFrame of ranks (n, m), boolean preferences (n, m, m), or matches
    sample_weight : ndarray of shape (n,), or None
        With `wins`, the numbers of games. Pass them to `evaluate` as its `counts`.
    ids, groups : Series of shape (n,), or None
        Two kinds of group are a DataFrame of shape (n, 2).
    scores : DataFrame of shape (n, m), or None
        The measurements that Y was made from.
    costs : DataFrame of shape (n, m), or None
        The scores, negated if higher is better, so that lower is. This is a `CostRanker`'s Y.
    label_features : DataFrame of shape (labels, features), or None
        Indexed by label, in the order of its file. It may have more labels than Y.
    folds : Series of shape (n,), or None
        Each instance's fold, for an ASlib scenario that has cv.arff.
    higher_is_better : bool
        How the scores were read.
    ignored : tuple of str
        Columns that the reader kept out of X by itself, such as a second copy of the ranking.
    notes : tuple of str
        What the reader skipped, merged or assumed.

    Examples
    --------
    >>> from pathlib import Path
    >>> from rankabstain.io import read_rankings
    >>> _ = Path("tastes.csv").write_text("age,tea,rum\n31,2,9\n")
    >>> data = read_rankings("tastes.csv", scores="tea,rum")
    >>> data.X.shape, data.Y.to_numpy().tolist(), data.scores.to_numpy().tolist()
    ((1, 1), [[2.0, 1.0]], [[2.0, 9.0]])
    """

    Y: pd.DataFrame | Array | Matches
    scores: pd.DataFrame | None = None
    higher_is_better: bool = True
    folds: pd.Series | None = None
    label_features: pd.DataFrame | None = None
    # If a row of the file gave several rows here, (n,): the position of each one's row in the file.
    _file_rows: Array | None = field(default=None, repr=False)
    # What the command line reads for a leaderboard.
    _covariates: pd.DataFrame | None = field(default=None, repr=False)
    _segments: pd.Series | None = field(default=None, repr=False)

    @property
    def costs(self) -> pd.DataFrame | None:
        """The scores, negated if higher is better."""
        if self.scores is None:
            return None
        if self.higher_is_better:
            # A plain negation would turn 0 into -0.
            return 0 - self.scores
        return self.scores.copy()


@dataclass(frozen=True, kw_only=True, eq=False)
class ClassData(_Data):
    r"""The result of `read_classes`.

    Attributes
    ----------
    X : DataFrame, or a sparse matrix from a LIBSVM file, of shape (n, d)
    y : ndarray of shape (n,)
    sample_weight, ids, groups, ignored, notes
        As in `RankingData`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from rankabstain.io import read_classes
    >>> _ = Path("pets.csv").write_text("kg,class\n4,cat\n30,dog\n")
    >>> read_classes("pets.csv").y.tolist()
    ['cat', 'dog']
    """

    y: Array
