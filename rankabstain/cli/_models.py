"""A saved model in the place of a training file."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rankabstain._estimators.unwrap import centre_of, final_step
from rankabstain.abstention import RiskControlledRanker
from rankabstain.cli._inputs import note, read_new
from rankabstain.cli._reading import of_model
from rankabstain.lvpc import LVPCClassifier, RejectingClassifier
from rankabstain.preprocessing import Preparer
from rankabstain.rankers import Ranker, StackingRanker
from rankabstain.storage import _load_all, _Saved

_USERS = {"predict": Ranker, "classify": LVPCClassifier | RejectingClassifier}


def _front(part: Any) -> Iterator[Any]:
    """The model, and each part within it that gets the table as the model does."""
    yield part
    if isinstance(part, Pipeline | FrozenEstimator):
        yield from _front(part[0] if isinstance(part, Pipeline) else part.estimator)
    elif getattr(part, "_preparer", None) is not None:
        yield part._preparer
    elif isinstance(part, StackingRanker):
        yield from _front(part._fitted[0])
    elif hasattr(part, "rankers_"):
        yield from _front(part.rankers_[0])
    elif inner := getattr(part, "ranker_", None) or getattr(part, "classifier_", None):
        yield from _front(inner)


def _layout_of(args: Namespace, model: Any) -> dict[str, Any]:
    """How to read rows for a model that was saved from Python: by its columns' names."""
    parts = list(_front(model))
    names = next((own for part in parts if (own := vars(part).get("_columns"))), None)
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"{args.train}: its features have no names to look for in a file. Fit it to a "
            "DataFrame with text for column names, or use it from Python."
        )
    # To a reader, free text is text like any other.
    found = (
        ["text" if kind == "words" else kind for kind in part.kinds_.tolist()]
        for part in parts
        if isinstance(part, Preparer)
    )
    return {
        "kinds": dict(zip(names, next(found, ["number"] * len(names)), strict=True)),
        "width": 0,
    }


def open_model(args: Namespace) -> _Saved:
    saved = _load_all(args.train)
    final = final_step(saved.model)
    if not isinstance(final, _USERS[args.command]):
        fitting = (
            f"'rankabstain {name}'" for name, kind in _USERS.items() if isinstance(final, kind)
        )
        user = next(fitting, "Python")
        raise ValueError(f"{args.train} holds a {type(final).__name__}, which is for {user}.")
    table = saved.table or _layout_of(args, saved.model)
    note(describe(args.train, saved.model))
    return saved._replace(table=table | ({"id": args.id} if args.id else {}))


def describe(path: Any, model: Any) -> str:
    """One line: what the model is, and what it promises."""
    final, facts = final_step(model), []
    if hasattr(final, "threshold_"):
        facts.append(f"threshold {final.threshold_:.6g}")
    if isinstance(final, RiskControlledRanker):
        guarantee, error, confidence = final._promise
        sure = f", confidence {confidence:g}" * (guarantee == "pairs")
        met = "met" if final.certified_ else "not met, so every order is empty"
        facts.append(f"max error {error:g} (guarantee {guarantee}{sure}) was {met}")
    if isinstance(final, RejectingClassifier):
        facts.append(f"rejects {final.rejection_rate_:.0%} of the training rows")
    if hasattr(final, "classes_"):
        return of_model(path, ["LVPCClassifier", *facts], {"classes": final.classes_.tolist()})
    return of_model(path, [type(centre_of(final)).__name__, *facts], {"labels": final.labels_})


def model_and_rows(
    args: Namespace, read: Callable[[], Any], train: Callable[[Namespace, Any], _Saved]
) -> tuple[_Saved, Any]:
    """The saved model or a newly trained one, and the new rows, read as its table was."""
    if args.saved:
        saved = open_model(args)
        return saved, read_new(args, saved.table or {})
    # A fault in the new rows should show before the training, which takes longer.
    data = read()
    new = read_new(args, data._layout)
    return train(args, data), new
