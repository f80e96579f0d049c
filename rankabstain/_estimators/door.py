"""The door through which a user's X enters an estimator.

Every public method turns its X into a `CheckedTable` here. An estimator inside another gets that
table and not the user's X, so for it these steps cost next to nothing.
"""

import warnings
from functools import wraps
from typing import Any, cast

import numpy as np
from sklearn.utils.validation import validate_data

from rankabstain._features.attributes import column_name
from rankabstain._features.call import Call
from rankabstain._features.ranges import Ranges
from rankabstain._features.records import with_columns
from rankabstain._features.table import CheckedTable
from rankabstain._runtime.kernels import F
from rankabstain._runtime.progress import Task
from rankabstain._types import Array, Table


def all_or_nothing(fit: F) -> F:
    """Run a fit as one `Call` and `Task`. If it fails or is interrupted, nothing has changed."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            task = Task(f"fitting {type(self).__name__}", watched=True)
            with Call.running_or_new(training=True).running(), task:
                return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(F, guarded)


def training_table(X: Table | CheckedTable) -> CheckedTable:
    """The X of a fit."""
    if isinstance(X, CheckedTable):
        return X
    return CheckedTable(X, Call.running_or_new(training=True))


def new_rows(estimator: Any, X: Table | CheckedTable) -> CheckedTable:
    """The X of a prediction, with the columns that the fitted estimator had, in their order."""
    names = estimator._columns
    if not isinstance(X, CheckedTable):
        return CheckedTable(with_columns(X, names), Call.running_or_new(training=False))
    if names is None or X.names in (None, names):
        return X
    # A frozen ranker may have been fitted to other columns than the wrapper around it.
    return CheckedTable(with_columns(X.as_given(), names), X.call)


def check_columns(estimator: Any, table: CheckedTable, reset: bool) -> None:
    """Record the number and the names of the columns as scikit-learn does, or compare them."""
    whole = table.all_rows
    if reset:
        estimator._columns = table.names
    names = table.names or []
    has_text_names = len(names) > 0 and all(isinstance(name, str) for name in names)
    # scikit-learn's check is slow, and refuses a mix of text and other names.
    if has_text_names or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, whole, reset=reset, skip_check_array=True)
    elif reset:
        estimator.n_features_in_ = whole.shape[1]
    elif whole.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {whole.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def expect_columns(estimator: Any, columns: list[Any]) -> None:
    """Let a fitted estimator take an X with these columns from now on."""
    estimator._columns = columns
    estimator.n_features_in_ = len(columns)
    if hasattr(estimator, "feature_names_in_"):
        estimator.feature_names_in_ = np.array(columns, object)
    # The ranges go by the positions of the old columns.
    estimator._ranges = None


def training_ranges(table: CheckedTable, weights: Array | None = None) -> Ranges | None:
    """The ranges of the rows that have weight, with a warning if they hold wild cells.

    Only the outermost fit gets them, since it alone sees the user's own columns.
    """
    if not table.call.first_time("ranges"):
        return None
    if weights is not None and np.count_nonzero(weights) < len(weights):
        table = table.take(np.flatnonzero(weights))
    numbers = table.plain_numbers()
    if numbers is None:
        return None
    ranges = Ranges.of(numbers)
    wild_cells = ranges.wild_cells(numbers, table.names)
    if wild_cells:
        warnings.warn(
            f"X: {'; '.join(wild_cells)}, far from the column's other values. If that is "
            "a mistake or a code for a missing value, correct it or leave it empty. The stack and "
            "linear models learn as if it were the column's median.",
            stacklevel=4,
        )
    return ranges


def warn_of_new_rows(estimator: Any, table: CheckedTable) -> None:
    """Warn once if the rows are unlike those of training, unless a fit is holding them out."""
    ranges = getattr(estimator, "_ranges", None)
    if ranges is None or table.call.training or not table.call.first_time("new rows"):
        return
    numbers = table.plain_numbers()
    # A table of the wrong shape gets its error elsewhere.
    if numbers is None or numbers.shape[1] != ranges.width:
        return
    names = estimator._columns or table.names
    if names is not None and hasattr(estimator, "with_labels"):
        # To a ranker of attributes, a label's empty columns say that it is not on offer.
        endings = tuple(column_name("", label) for label in estimator.labels_)
        is_attribute = np.array([str(names[j]).endswith(endings) for j in ranges.columns])
        ranges = ranges._replace(missing=np.where(is_attribute, 1, ranges.missing))
    problems = ranges.problems(numbers, names)
    if problems:
        warnings.warn(
            f"X: {'; '.join(problems)}. Predictions for such rows are guesses, however sure they "
            "look, and no error target covers them. Check the units and the columns.",
            stacklevel=4,
        )


def takes_checked_data(method: Any) -> bool:
    """Whether a method is this package's own. Any other must get tables as the user gave them."""
    return getattr(method, "__module__", "").startswith("rankabstain.")
