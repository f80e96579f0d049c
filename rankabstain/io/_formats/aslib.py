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
from rankabstain.io._values.numbers import numbers

RUNS = "algorithm_runs.arff"
FEATURES = "feature_values.arff"
_KEYS = ("instance_id", "repetition", "algorithm")
_TIME = re.compile(
    r"(run(ning)?|cpu|wall(_?clock)?)?_?(time|sec(ond)?s?)(_(m?s|sec(ond)?s?))?|par_?\d+", re.I
)
# A failed run costs this many times the cutoff, as in the field's usual score, PAR10.
_PENALTY = 10


def holds_runs(sheet: Sheet) -> bool:
    return {*_KEYS} <= {*sheet.cells}


def runs_file(path: FilePath) -> FilePath:
    """The table of runs of a scenario's folder. Any other path stays as it is."""
    if not Path(path).is_dir():
        return path
    if not Path(path, RUNS).is_file():
        raise fault(path, f"this is a folder, and has no {RUNS} as an ASlib scenario would.")
    return Path(path, RUNS)


def beside(path: FilePath, name: str) -> Path | None:
    """Another file of the same scenario, if there is one."""
    other = Path(path).with_name(name)
    return other if Path(path).name == RUNS and other.is_file() else None


@dataclass(frozen=True)
class Scenario:
    """A table of runs, with its description.txt if it has one."""

    sheet: Sheet
    description: dict[str, Any]

    @classmethod
    def of(cls, sheet: Sheet) -> "Scenario":
        if (path := beside(sheet.path, "description.txt")) is None:
            return cls(sheet, {})
        file = File(path)
        sheet.note_about(path, file.notes)
        # Older descriptions write a bare ? for "unknown", which YAML does not allow.
        text = re.sub(r"(?<=[:-] )\?[ \t]*$", "'?'", file.text, flags=re.M)
        try:
            # This loader leaves every value as text, and builds no objects.
            description = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise fault(path, f"this is not valid YAML ({' '.join(str(error).split())}).") from None
        if not isinstance(description, dict):
            raise fault(path, "it must have lines such as 'maximize: false'.")
        return cls(sheet, description)

    def _listed(self, key: str) -> list[str]:
        """An entry's values. Older descriptions separate them by commas."""
        entry = self.description.get(key, [])
        values = entry.split(",") if isinstance(entry, str) else entry
        return [value.strip().lower() for value in values if isinstance(value, str)]

    def _of_measure(self, key: str, measure: str) -> str | None:
        return dict(zip(self._listed("performance_measures"), self._listed(key), strict=False)).get(
            measure.lower()
        )

    def measures(self) -> list[str]:
        return [name for name in self.sheet.cells if name not in (*_KEYS, "runstatus")]

    def columns(self) -> list[str] | None:
        """(instance, label, score), if there is one measure or the description puts one first."""
        measures = self.measures()
        if len(measures) > 1:
            measures = [
                m for m in measures if [m.lower()] == self._listed("performance_measures")[:1]
            ]
        return [_KEYS[0], _KEYS[2], *measures] if measures else None

    def higher_is_better(self, measure: str) -> bool:
        said = self._of_measure("maximize", measure)
        if said in ("true", "yes", "false", "no"):
            return said in ("true", "yes")
        if said is None and (_TIME.fullmatch(measure) or len(self.measures()) > 1):
            return not _TIME.fullmatch(measure)
        cause = "say which way this measure points, with the option `higher_is_better`."
        raise self.sheet.fault(cause, None, measure)

    def _cutoff(self) -> float | None:
        (text,) = self._listed("algorithm_cutoff_time")[:1] or ["?"]
        if text in ("?", ""):
            return None
        if not 0 < (cutoff := pd.to_numeric(text, errors="coerce")) < np.inf:
            path = Path(self.sheet.path).with_name("description.txt")
            raise fault(
                path, f"algorithm_cutoff_time must be a positive number or ?, got {text!r}."
            )
        return float(cutoff)

    def _has_status(self, wanted: Callable[[str], bool]) -> Array:
        if "runstatus" not in self.sheet.cells:
            return np.zeros(len(self.sheet.lines), bool)
        return self.sheet.cells["runstatus"].map(lambda status: wanted(status.lower()))

    def results(self, measure: str, higher_is_better: bool) -> Array:
        """Each run's score. The runs that failed get one that is worse than any other."""
        values = numbers(self.sheet, measure, finite=False)
        stopped = self._has_status(lambda status: status not in ("ok", "?", ""))
        kind = self._of_measure("performance_type", measure)
        is_time = kind == "runtime" if kind else _TIME.fullmatch(measure)
        if is_time and not higher_is_better:
            # Without a cutoff the longest time stands in for it, since a time-out records it.
            cutoff = self._cutoff() or values[np.isfinite(values)].max(initial=0) or 1
            failed = stopped | (values > cutoff)
            worst = _PENALTY * cutoff
        else:
            # The specification has a scenario's author supply a quality for every run. Without a
            # description, only a time-out is known to record the quality that it reached.
            counts = ~np.isnan(values)
            if kind != "solution_quality":
                counts &= self._has_status(lambda status: status == "timeout")
            failed = stopped & ~counts
            worst = beyond(values, higher_is_better)
        if failed.any():
            self.sheet.note(f"{failed.sum()} failed runs tie for last, at {worst:g}")
        kept = stopped & ~failed
        if kept.any():
            self.sheet.note(f"{kept.sum()} runs that are not ok keep their recorded quality")
        return np.where(failed, worst, values)

    def folds(self, ids: pd.Series) -> pd.Series | None:
        """Each instance's fold in the first repetition of cv.arff; <NA> if it has none."""
        if (path := beside(self.sheet.path, "cv.arff")) is None:
            return None
        table = File(path).table()
        self.sheet.note_about(path, table.notes)
        instance, fold = table.select(["instance_id", "fold"], "cv.arff")
        values = numbers(table, fold)
        if len(odd := np.flatnonzero(values % 1 > 0)):
            raise table.fault("a fold must be a whole number.", odd[0], fold)
        folds = pd.Series(values, table.cells[instance].array(), name="fold")
        if "repetition" in table.cells:
            folds = folds.iloc[np.argsort(numbers(table, "repetition"), kind="stable")]
        return folds[~folds.index.duplicated()].reindex(ids).astype("Int64").reset_index(drop=True)
