"""The labels that a model ranks in new rows: those on offer, and those that training never saw."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from rankabstain._data.validation import some_names
from rankabstain._estimators.unwrap import centre_of, final_step, reads_attributes
from rankabstain._features.attributes import attribute_columns, on_offer
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._types import Array, Table
from rankabstain.abstention import _risk_controller
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._reading.files import read_label_table
from rankabstain.storage import _Saved


def with_new_labels(
    saved: _Saved, new_rows: Table, described: pd.DataFrame | None, args: Namespace
) -> _Saved:
    """The model for its own labels and those that NEW or --label-features adds.

    `described` is the table of labels that was read with TRAIN, if that is no saved model.
    """
    ranker = final_step(saved.model)
    centre = centre_of(ranker)
    labels = list(ranker.labels_)
    names = [str(label) for label in labels]
    has_label_features = getattr(centre, "label_features", None) is not None
    is_described_anew = args.saved and args.label_features is not None
    if is_described_anew:
        if not has_label_features:
            raise ValueError(f"{args.train} was trained without --label-features, so takes none.")
        described = read_label_table(args, names, saved.table or {})

    new_labels = list(getattr(new_rows, "attrs", {}).get("new_labels", ()))
    if new_labels:
        _check_can_rank(new_labels, centre, described, args)
    if described is not None:
        further = [name for name in described.index if name not in names + new_labels]
        if not attribute_columns(list(pd.DataFrame(new_rows).columns), (*labels, *new_labels)):
            new_labels += further
        elif further:
            note(f"Not on offer, since {args.new} has no lines for them: {some_names(further)}.")
    if not new_labels and not is_described_anew:
        return saved

    if not hasattr(saved.model, "with_labels"):
        kind = type(saved.model).__name__
        raise ValueError(f"{args.train} holds a {kind}, which cannot take other labels.")
    table = pd.DataFrame(index=names + new_labels)
    if described is not None:
        table = described.loc[names + new_labels]
    table = table.set_axis(labels + new_labels)
    with blaming(args.label_features or args.new):
        saved = saved._replace(model=saved.model.with_labels(table))
        if saved.chooser is not None:
            saved = saved._replace(chooser=saved.chooser.with_labels(table))
    if new_labels:
        text = f"New labels, which training never saw: {some_names(new_labels)}."
        if _risk_controller(ranker) is not None:
            text += " The error target does not cover them."
        note(text)
    return saved


def _check_can_rank(
    new_labels: list[str], centre: Any, described: pd.DataFrame | None, args: Namespace
) -> None:
    """Refuse labels of NEW about which the model could say nothing."""
    if not reads_attributes(centre):
        raise ValueError(
            f"{args.new}: training never saw {some_names(new_labels)}. Correct or remove those "
            "lines, or train with --ranker logit or dyad, which rank new labels."
        )
    if centre.label_features is None:
        return
    if described is not None:
        new_labels = [label for label in new_labels if label not in described.index]
    if new_labels:
        raise ValueError(
            f"{args.new}: training never saw {some_names(new_labels)}. To rank a new label, give "
            "it a row in the table of --label-features."
        )


def labels_on_offer(saved: _Saved, new_rows: Table) -> Array:
    """Boolean (n, m): the labels that each new row offers. Attributes or --available say so."""
    table = CheckedTable(new_rows, Call(training=False, checked=True))
    labels = tuple(final_step(saved.model).labels_)
    offered = np.ones((len(table), len(labels)), bool)
    # To other rankers, columns such as "Q1[a]" are plain features, unless --attributes made them.
    if reads_attributes(saved.model) or "attributes" in (saved.table or {}):
        offered = on_offer(table, labels)
    digits_by_label = getattr(new_rows, "attrs", {}).get("_on_offer")
    if digits_by_label is not None:
        for j, label in enumerate(labels):
            digits = digits_by_label.get(str(label), "0")
            offered[:, j] &= np.array(list(digits)) == "1"
    for row in np.flatnonzero(~offered.any(axis=1))[:1]:
        if digits_by_label is not None:
            raise ValueError(f"row {row + 1} has no label that is on offer.")
        raise ValueError(f"row {row + 1} has no attribute of any label, so none is on offer.")
    return offered
