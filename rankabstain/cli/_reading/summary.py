"""What a command says about how it read a file, so that a misreading is plain at a glance."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from rankabstain._data.cells import quoted
from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._types import Array, Sparse
from rankabstain.io import ClassData, RankingData, _counted

# A longer list loses its middle, so that the line stays readable.
_MOST_NAMES = 8
# A longer name, such as a survey's question, is cut after this many characters.
_LONGEST_NAME = 40
# Something has almost no data if it occurs this seldom, and others ten times as often.
_SELDOM = 2
# With this share of the observed pairs tied, how ties are read changes the results noticeably.
_MANY_TIES = 0.1


def of_rankings(
    path: Path, data: RankingData, targets: Targets, with_features: bool, free_text: list[str]
) -> str:
    """The line for a file of rankings. `free_text` names the features that are taken as such."""
    sizes = [_counted(len(targets), "row")]
    if with_features:
        sizes.append(_counted(data.X.shape[1], "feature"))
    sizes.append(f"{targets.m} labels")

    facts = [", ".join(sizes), _layout_of(data)]
    if data.scores is not None:
        direction = "higher" if data.higher_is_better else "lower"
        facts.append(f"{direction} scores are better")
    silent_rows = np.count_nonzero(~targets.informative)
    if silent_rows == 1:
        facts.append("1 row compares nothing")
    elif silent_rows:
        facts.append(f"{silent_rows} rows compare nothing")

    lists: dict[str, Iterable[object]] = {
        "labels": targets.labels,
        "labels with almost no data": _scarce_labels(targets, data.sample_weight),
    }
    if with_features:
        lists["features"] = data.X.columns
        lists["free text"] = free_text
        lists["not used as features"] = data.ignored
        lists["features with almost no data"] = _scarce_features(data.X)
    if data.label_features is not None:
        lists["label features"] = data.label_features.columns
    notes = list(data.notes)
    if with_features and data._layout.get("varying") and "attributes" not in data._layout:
        notes.append(of_varying_columns(data))
    return line(path, facts, lists, notes)


def of_varying_columns(data: RankingData) -> str:
    """How to use those columns of a long table that are no features of the instance."""
    columns = _listing(data._layout["varying"])
    return f"use --attributes for what varies within an instance: {columns}"


def of_classes(path: Path, data: ClassData, free_text: list[str]) -> str:
    """The line for a file of classes. `free_text` names the features that are taken as such."""
    classes, counts = np.unique(data.y, return_counts=True)
    sizes = f"{_size_of(data.X)}, {len(classes)} classes"
    lists = {
        "classes": classes.tolist(),
        "classes with almost no data": _scarce(classes.tolist(), counts, np.median(counts)),
        "features": getattr(data.X, "columns", ()),
        "free text": free_text,
        "features with almost no data": _scarce_features(data.X),
    }
    return line(path, [sizes, _layout_of(data)], lists, data.notes)


def of_new_rows(path: Path, X: pd.DataFrame | Sparse) -> str:
    """The line for a file of rows to predict."""
    facts = [_size_of(X), "new rows"]
    notes = getattr(X, "attrs", {}).get("notes", ())
    return line(path, facts, {"features with almost no data": _scarce_features(X)}, notes)


def _size_of(X: pd.DataFrame | Sparse) -> str:
    return f"{_counted(X.shape[0], 'row')}, {_counted(X.shape[1], 'feature')}"


def of_many_ties(targets: Targets, weights: Array | None) -> str | None:
    """What the two readings of ties mean. None if there are too few ties for it to matter."""
    targets = targets.reading(Ties.EQUAL)
    if weights is None:
        weights = np.ones(len(targets))
    all_rows = Votes.pooled(weights)
    # A tie is counted for both orders of its pair.
    tied = targets.draws(all_rows).sum() / 2
    observed = tied + targets.wins(all_rows).sum()
    if not tied or tied < _MANY_TIES * observed:
        return None
    return (
        f"{tied / observed:.0%} of the observed pairs are tied. They are left out, as "
        "pairs whose order is not known (--ties unknown). If a tie means that two labels are "
        "equally good, use --ties equal: ties then count as an outcome."
    )


def line(
    path: Path,
    facts: list[str],
    lists: Mapping[str, Iterable[object]],
    notes: Iterable[str] = (),
) -> str:
    """One line about a file: the facts, each list that is not empty after its title, the notes."""
    clauses = list(facts)
    for title, names in lists.items():
        listing = _listing(names)
        if listing:
            clauses.append(f"{title}: {listing}")
    clauses += notes
    return f"{path}: {'; '.join(clauses)}"


def _listing(names: Iterable[object]) -> str:
    """The names between commas. Of many, the first few and the last."""
    texts = [_printable(name) for name in names]
    if len(texts) > _MOST_NAMES:
        texts = [*texts[: _MOST_NAMES - 2], "...", texts[-1]]
    return ", ".join(texts)


def _printable(name: object) -> str:
    """A name as it can stand in a list on one line."""
    text = quoted(name)
    if len(text) > _LONGEST_NAME:
        text = f"{text[:_LONGEST_NAME]}..."
    if not text.isprintable():
        # A line break or an escape code would garble the terminal.
        text = repr(text)
    return text


def _layout_of(data: RankingData | ClassData) -> str:
    """The layout that the reader used, and the columns in which it found the target."""
    name = data._layout.get("name", "LIBSVM")
    columns = data._layout.get("columns")
    text = f"read as {name.replace('_', '-')}"
    # The columns of ranks or scores are the labels, which are listed anyway.
    if columns and name not in ("ranks", "scores"):
        text += f" from {_listing(columns)}"
    return text


def _scarce(names: Iterable[object], counts: Array, usual_count: float) -> list[object]:
    """The names with almost no data, which are often misspelled ones or forgotten columns."""
    if usual_count < 10 * _SELDOM:
        return []
    return [name for name, count in zip(names, counts, strict=True) if count <= _SELDOM]


def _scarce_labels(targets: Targets, weights: Array | None) -> list[object]:
    """The labels that hardly occur in the rows that have weight."""
    occurrences = targets.chains.items
    if weights is not None:
        has_weight = weights[targets.chains.item_rows()] > 0
        occurrences = occurrences[has_weight]
    counts = np.bincount(occurrences, minlength=targets.m)
    return _scarce(targets.labels, counts, np.median(counts))


def _scarce_features(X: pd.DataFrame | Sparse) -> list[object]:
    """The features whose cells are nearly all empty. A sparse matrix has no empty cells."""
    if not isinstance(X, pd.DataFrame):
        return []
    return _scarce(X.columns, X.count().to_numpy(), len(X))
