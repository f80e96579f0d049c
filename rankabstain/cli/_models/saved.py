"""A saved model in the place of a training file."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rankabstain._estimators.unwrap import centre_of, final_step
from rankabstain._types import Table
from rankabstain.abstention import GuardedRanker, RiskControlledRanker, _risk_controller
from rankabstain.cli._output.console import note
from rankabstain.cli._reading import summary
from rankabstain.cli._reading.files import read_new_rows
from rankabstain.cli._reading.words import free_text_of
from rankabstain.lvpc import LVPCClassifier, RejectingClassifier
from rankabstain.preprocessing import Preparer
from rankabstain.rankers import Ranker, StackingRanker
from rankabstain.storage import _load_all, _Saved


def model_and_new_rows(
    args: Namespace,
    read: Callable[[Namespace, Path], Any],
    train: Callable[[Namespace, Any], _Saved],
) -> tuple[_Saved, Table, Any]:
    """The model that TRAIN holds or yields, the rows of NEW, and the data of TRAIN or else None."""
    if args.saved:
        saved = open_model(args.train, args.command, args.id)
        return saved, read_new_rows(args, args.new, saved.table or {}), None
    data = read(args, args.train)
    # A fault in the new rows should show before the training, which takes longer.
    new_rows = read_new_rows(args, args.new, data._layout)
    return train(args, data), new_rows, data


def open_model(path: Path, suits: str, id_column: str | None = None) -> _Saved:
    """Load a model and say what it is. The result always has a `table`, by which to read rows.

    `suits` is "predict" if it must be a ranker, and "classify" if it must be a classifier.
    `id_column` replaces the id column of training.
    """
    saved = _load_all(path)
    final = final_step(saved.model)
    command = _command_for(final)
    if command != suits:
        user = "Python"
        if command is not None:
            user = f"'rankabstain {command}'"
        raise ValueError(f"{path} holds a {type(final).__name__}, which is for {user}.")
    layout = saved.table or _layout_from_columns(path, saved.model)
    if id_column:
        layout = layout | {"id": id_column}
    note(describe(path, saved.model))
    return saved._replace(table=layout)


def _command_for(estimator: Any) -> str | None:
    """The command that predicts with such an estimator, if any does."""
    if isinstance(estimator, Ranker):
        return "predict"
    if isinstance(estimator, LVPCClassifier | RejectingClassifier):
        return "classify"
    return None


def describe(path: Path, model: Any) -> str:
    """One line: what the model is, what it promises, and what it predicts."""
    final = final_step(model)
    if hasattr(final, "classes_"):
        name = "LVPCClassifier"
        lists = {"classes": final.classes_.tolist()}
    else:
        name = type(centre_of(final)).__name__
        lists = {"labels": final.labels_}
    preparer = _first_preparer(model)
    if preparer is not None:
        lists["free text"] = free_text_of(preparer)

    facts = [name]
    if hasattr(final, "threshold_"):
        facts.append(f"threshold {final.threshold_:.6g}")
    controller = _risk_controller(final)
    if controller is not None:
        facts.append(_promise_of(controller))
    if any(isinstance(part, GuardedRanker) for part in _parts_that_get_the_table(final)):
        facts.append("guarded")
    if isinstance(final, RejectingClassifier):
        facts.append(f"rejects {final.rejection_rate_:.0%} of the training rows")
    return summary.line(path, facts, lists)


def _promise_of(ranker: RiskControlledRanker) -> str:
    """The error target, and whether training could meet it."""
    guarantee, max_error, confidence = ranker._promise
    terms = f"guarantee {guarantee}"
    if guarantee == "pairs":
        terms += f", confidence {confidence:g}"
    target = f"max error {max_error:g} ({terms})"
    if ranker.certified_:
        return f"{target} was met"
    if ranker.threshold_ < 1:
        return f"{target} does not cover these labels, so the threshold promises nothing"
    return f"{target} was not met, so every order is empty"


def _layout_from_columns(path: Path, model: Any) -> dict[str, Any]:
    """How to read rows for a model that was saved from Python, and so knows of no file."""
    names = _column_names(model)
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"{path}: its features have no names to look for in a file. Fit it to a "
            "DataFrame with text for column names, or use it from Python."
        )
    kinds = dict.fromkeys(names, "number")
    preparer = _first_preparer(model)
    if preparer is not None:
        for name, kind in zip(names, preparer.kinds_.tolist(), strict=True):
            # To a reader, free text is text like any other.
            kinds[name] = "text" if kind == "words" else kind
    return {"kinds": kinds, "width": 0}


def _column_names(model: Any) -> list[Any]:
    """The names of the columns of training. Empty if they had none."""
    for part in _parts_that_get_the_table(model):
        names = vars(part).get("_columns")
        if names:
            return names
    return []


def _first_preparer(model: Any) -> Preparer | None:
    """The `Preparer` that gets the user's table, if the model has one."""
    for part in _parts_that_get_the_table(model):
        if isinstance(part, Preparer):
            return part
    return None


def _parts_that_get_the_table(model: Any) -> Iterator[Any]:
    """The model, and each part within it that gets the user's table unchanged, outermost first."""
    part = model
    while part is not None:
        yield part
        part = _next_to_get_the_table(part)


def _next_to_get_the_table(part: Any) -> Any:
    """The part to which this one hands its table, or None. Of several members, the first."""
    if isinstance(part, Pipeline):
        return part[0]
    if isinstance(part, FrozenEstimator):
        return part.estimator
    if getattr(part, "_preparer", None) is not None:
        return part._preparer
    if isinstance(part, StackingRanker):
        return part._fitted[0]
    if hasattr(part, "rankers_"):
        return part.rankers_[0]
    if hasattr(part, "ranker_"):
        return part.ranker_
    return getattr(part, "classifier_", None)
