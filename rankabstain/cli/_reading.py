"""What a command says about how it read a file, so that a misreading is plain at a glance."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rankabstain._data.cells import quoted
from rankabstain._data.targets import Targets
from rankabstain._types import Array, Sparse
from rankabstain.io import ClassData, RankingData

_MOST_NAMES = 8
_LONGEST_NAME = 40
# Something has almost no data if it occurs this seldom, and others ten times as often.
_SELDOM = 2


def _some(names: Iterable[object]) -> str:
    texts = [quoted(name) for name in names]
    texts = [text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..." for text in texts]
    # A line break or an escape code would garble the terminal.
    texts = [text if text.isprintable() else repr(text) for text in texts]
    if len(texts) > _MOST_NAMES:
        texts[_MOST_NAMES - 2 : -1] = ["..."]
    return ", ".join(texts)


def _layout(data: RankingData | ClassData) -> str:
    name, columns = data._layout.get("name", "LIBSVM"), data._layout.get("columns")
    # The columns of ranks or scores are the labels, which are listed anyway.
    where = f" from {_some(columns)}" if columns and name not in ("ranks", "scores") else ""
    return f"read as {name.replace('_', '-')}{where}"


def _line(
    path: Path, first: list[str], names: dict[str, Iterable[object]], notes: Iterable[str]
) -> str:
    listed = (f"{title}: {text}" for title, own in names.items() if (text := _some(own)))
    return f"{path}: {'; '.join([*first, *listed, *notes])}"


def _scarce(names: Iterable[object], counts: Array, usual: float) -> list[object]:
    """A misspelled name or a forgotten column shows in this way."""
    if usual < 10 * _SELDOM:
        return []
    return [name for name, count in zip(names, counts, strict=True) if count <= _SELDOM]


def _scarce_labels(targets: Targets, weights: Array | None) -> list[object]:
    labels = targets.chains.items
    if weights is not None:
        labels = labels[weights[targets.chains.item_rows()] > 0]
    counts = np.bincount(labels, minlength=targets.m)
    return _scarce(targets.labels, counts, np.median(counts))


def _scarce_features(X: pd.DataFrame | Sparse) -> list[object]:
    if not isinstance(X, pd.DataFrame):
        return []
    return _scarce(X.columns, X.count().to_numpy(), len(X))


def of_rankings(path: Path, data: RankingData, targets: Targets, with_features: bool) -> str:
    features = f"{data.X.shape[1]} features, " * with_features
    first = [f"{len(targets)} rows, {features}{targets.m} labels", _layout(data)]
    if data.scores is not None:
        first.append(f"{'higher' if data.higher_is_better else 'lower'} scores are better")
    if silent := int((~targets.informative).sum()):
        first.append(f"{silent} rows compare nothing")
    details: dict[str, Iterable[object]] = {"labels": targets.labels}
    details["labels with almost no data"] = _scarce_labels(targets, data.sample_weight)
    if with_features:
        details |= {"features": data.X.columns, "not used as features": data.ignored}
        details["features with almost no data"] = _scarce_features(data.X)
    return _line(path, first, details, data.notes)


def of_classes(path: Path, data: ClassData) -> str:
    classes, counts = np.unique(data.y, return_counts=True)
    first = [
        f"{len(data.y)} rows, {data.X.shape[1]} features, {len(classes)} classes",
        _layout(data),
    ]
    details = {
        "classes": classes.tolist(),
        "classes with almost no data": _scarce(classes.tolist(), counts, np.median(counts)),
        "features": getattr(data.X, "columns", ()),
        "features with almost no data": _scarce_features(data.X),
    }
    return _line(path, first, details, data.notes)


def of_new_rows(path: Path, X: pd.DataFrame | Sparse) -> str:
    notes = getattr(X, "attrs", {}).get("notes", ())
    first = [f"{X.shape[0]} rows, {X.shape[1]} features", "new rows"]
    return _line(path, first, {"features with almost no data": _scarce_features(X)}, notes)


def of_model(path: Path, facts: list[str], names: dict[str, Iterable[object]]) -> str:
    return _line(path, facts, names, ())
