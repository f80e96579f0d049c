"""One comparison on each line: an instance, a winner and a loser. An instance is one opinion."""

import numpy as np

from rankabstain._data.preferences import Preferences, check_acyclic
from rankabstain._data.validation import RowError
from rankabstain._runtime.memory import allocate
from rankabstain.io._data import RankingData
from rankabstain.io._layouts._guesses import warn_if_swapped
from rankabstain.io._layouts.instances import read_instances
from rankabstain.io._options import Options
from rankabstain.io._source import as_options, warn
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.labels import read_label_columns


def read(sheet: Sheet, columns: list[str], options: Options) -> RankingData:
    """Preferences (n, m, m), from the columns (instance, winner, loser)."""
    instance_column, *side_columns = columns
    warn_if_swapped(sheet, side_columns)
    instances, fields = read_instances(sheet, columns, options)
    labels, (winners, losers) = read_label_columns(sheet, side_columns, options.labels)
    preferences = allocate((len(fields["X"]), len(labels), len(labels)), bool, "Preferences")
    preferences[:] = False
    preferences[instances, winners, losers] = True

    as_matches = as_options(matches=",".join(side_columns), group=instance_column)
    cure = f"To count each line, use {as_matches}."
    try:
        check_acyclic(preferences, tuple(labels), "pairs")
    except RowError as error:
        instance = sheet.cells[instance_column].distinct[error.row]
        cause = f"{error.cause} An instance is one opinion. {cure}"
        raise sheet.cell_fault(instance_column, instance, cause) from None
    n_repeats = len(sheet) - np.count_nonzero(preferences)
    if n_repeats:
        text = f"{n_repeats} lines repeat a comparison of their instance, and were merged."
        warn(sheet.path, f"{text} {cure}")
    return RankingData(Y=Preferences.named(preferences, tuple(labels)), **fields)
