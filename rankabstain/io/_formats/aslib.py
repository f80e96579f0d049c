"""Scenarios of the Algorithm Selection Library: runs, and the files that lie beside them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from rankabstain._data.costs import beyond
from rankabstain._types import Array
from rankabstain.io._formats.file import File
from rankabstain.io._source import FilePath, fault
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.numbers import read_numbers

_RUNS = "algorithm_runs.arff"
_FEATURES = "feature_values.arff"
_DESCRIPTION = "description.txt"
_FOLDS = "cv.arff"
# The columns that say which run a line is about.
_KEYS = ("instance_id", "repetition", "algorithm")
# The names of measures that are running times.
_TIME = re.compile(
    r"(run(ning)?|cpu|wall(_?clock)?)?_?(time|sec(ond)?s?)(_(m?s|sec(ond)?s?))?|par_?\d+", re.I
)
# A failed run costs this many times the cutoff, as in the field's usual score, PAR10.
_PENALTY = 10


def holds_runs(sheet: Sheet) -> bool:
    """Whether the table has the columns of a scenario's runs."""
    return all(key in sheet.cells for key in _KEYS)


def runs_file(path: FilePath) -> FilePath:
    """The table of runs of a scenario's folder. Any other path stays as it is."""
    if not Path(path).is_dir():
        return path
    if not Path(path, _RUNS).is_file():
        raise fault(path, f"this is a folder, and has no {_RUNS} as an ASlib scenario would.")
    return Path(path, _RUNS)


def features_file(path: FilePath) -> Path | None:
    """The scenario's table of features, if `path` is its table of runs and it has one."""
    return _file_beside(path, _FEATURES)


def _file_beside(path: FilePath, name: str) -> Path | None:
    other = Path(path).with_name(name)
    if Path(path).name == _RUNS and other.is_file():
        return other
    return None


@dataclass(frozen=True)
class Scenario:
    """A table of runs, with the entries of its description.txt if it has one."""

    sheet: Sheet
    description: dict[str, Any]

    @classmethod
    def of(cls, sheet: Sheet) -> "Scenario":
        """The scenario of a table that `holds_runs`."""
        path = _file_beside(sheet.path, _DESCRIPTION)
        if path is None:
            return cls(sheet, {})
        file = File(path)
        sheet.note_about(path, file.notes)
        # Older descriptions write a bare ? for "unknown", which YAML does not allow.
        text = re.sub(r"(?<=[:-] )\?[ \t]*$", "'?'", file.text, flags=re.M)
        try:
            # This loader leaves every value as text, and builds no objects.
            description = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            on_one_line = " ".join(str(error).split())
            raise fault(path, f"this is not valid YAML ({on_one_line}).") from None
        if not isinstance(description, dict):
            raise fault(path, "it must have lines such as 'maximize: false'.")
        return cls(sheet, description)

    def measures(self) -> list[str]:
        """The columns that hold results."""
        return [name for name in self.sheet.cells if name not in (*_KEYS, "runstatus")]

    def long_columns(self) -> list[str]:
        """(instance, label, score), if there is one measure or the description puts one first."""
        measures = self.measures()
        if len(measures) > 1:
            first = self._entry("performance_measures")[:1]
            measures = [measure for measure in measures if measure.lower() in first]
        if not measures:
            return []
        return ["instance_id", "algorithm", *measures]

    def higher_is_better(self, measure: str) -> bool:
        """The measure's direction, by the description or else by its name."""
        maximize = self._entry_for(measure, "maximize")
        if maximize in ("true", "yes"):
            return True
        if maximize in ("false", "no"):
            return False
        if maximize is None and _TIME.fullmatch(measure):
            return False
        # The user has chosen this one among several, so the default of all scores holds.
        if maximize is None and len(self.measures()) > 1:
            return True
        cause = "say which way this measure points, with the option `higher_is_better`."
        raise self.sheet.fault(cause, None, measure)

    def scores(self, measure: str, higher_is_better: bool) -> Array:
        """(runs,): each run's score. The runs that failed get one that is worse than any other."""
        values = read_numbers(self.sheet, measure, finite=False)
        is_not_ok = self._has_status(lambda status: status not in ("ok", "?", ""))
        measure_type = self._entry_for(measure, "performance_type")
        is_time = measure_type == "runtime" or (not measure_type and _TIME.fullmatch(measure))
        if is_time and not higher_is_better:
            # Without a cutoff the longest time stands in for it, since a time-out records it.
            cutoff = self._cutoff() or values[np.isfinite(values)].max(initial=0) or 1
            has_failed = is_not_ok | (values > cutoff)
            worst = _PENALTY * cutoff
        else:
            # The specification has a scenario's author supply a quality for every run. Without a
            # description, only a time-out is known to record the quality that it reached.
            has_quality = ~np.isnan(values)
            if measure_type != "solution_quality":
                has_quality &= self._has_status(lambda status: status == "timeout")
            has_failed = is_not_ok & ~has_quality
            worst = beyond(values, higher_is_better)
        if has_failed.any():
            self.sheet.note(f"{has_failed.sum()} failed runs tie for last, at {worst:g}")
        is_kept = is_not_ok & ~has_failed
        if is_kept.any():
            self.sheet.note(f"{is_kept.sum()} runs that are not ok keep their recorded quality")
        return np.where(has_failed, worst, values)

    def folds(self, ids: pd.Series) -> pd.Series | None:
        """Each instance's fold in the first repetition of cv.arff; <NA> if it has none."""
        path = _file_beside(self.sheet.path, _FOLDS)
        if path is None:
            return None
        table = File(path).table()
        self.sheet.note_about(path, table.notes)
        instance_column, fold_column = table.select(["instance_id", "fold"], _FOLDS)
        values = read_numbers(table, fold_column)
        is_fraction = values % 1 > 0
        if is_fraction.any():
            raise table.fault("a fold must be a whole number.", is_fraction.argmax(), fold_column)
        folds = pd.Series(values, index=table.cells[instance_column].array(), name="fold")
        if "repetition" in table.cells:
            folds = folds.iloc[np.argsort(read_numbers(table, "repetition"), kind="stable")]
        first_folds = folds[~folds.index.duplicated()]
        return first_folds.reindex(ids).astype("Int64").reset_index(drop=True)

    def _entry(self, key: str) -> list[str]:
        """The values of an entry of the description, in lower case."""
        values = self.description.get(key, [])
        # Older descriptions separate them by commas.
        if isinstance(values, str):
            values = values.split(",")
        return [value.strip().lower() for value in values if isinstance(value, str)]

    def _entry_for(self, measure: str, key: str) -> str | None:
        """The measure's value, in an entry that has one for each measure."""
        by_measure = dict(zip(self._entry("performance_measures"), self._entry(key), strict=False))
        return by_measure.get(measure.lower())

    def _cutoff(self) -> float | None:
        """The time after which a run was stopped, if the description gives it."""
        values = self._entry("algorithm_cutoff_time")
        if not values or values[0] in ("?", ""):
            return None
        cutoff = pd.to_numeric(values[0], errors="coerce")
        if not 0 < cutoff < np.inf:
            cause = f"algorithm_cutoff_time must be a positive number or ?, got {values[0]!r}."
            raise fault(Path(self.sheet.path).with_name(_DESCRIPTION), cause)
        return float(cutoff)

    def _has_status(self, is_wanted: Callable[[str], bool]) -> Array:
        """(runs,): whether each run has a status that is wanted."""
        if "runstatus" not in self.sheet.cells:
            return np.zeros(len(self.sheet), bool)
        return self.sheet.cells["runstatus"].map(lambda status: is_wanted(status.lower()))
