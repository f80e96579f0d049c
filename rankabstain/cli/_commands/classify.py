"""``rankabstain classify``: each new row's class, with its conflict and ignorance."""

from argparse import Namespace
from typing import Any

import pandas as pd
from joblib import parallel_config

from rankabstain._estimators.unwrap import unwrap
from rankabstain._types import Table
from rankabstain.cli._models.saved import model_and_new_rows
from rankabstain.cli._models.training import train_classifier
from rankabstain.cli._output.console import blaming
from rankabstain.cli._output.results import check_outputs, deliver, row_ids
from rankabstain.cli._reading.files import read_classes
from rankabstain.lvpc import RejectingClassifier


def run(args: Namespace) -> None:
    """Train or open a classifier, and write its decisions."""
    table_format = check_outputs(args)
    with parallel_config(n_jobs=args.jobs):
        saved, new_rows, _ = model_and_new_rows(args, read_classes, train_classifier)
        with blaming(args.new):
            decisions = _decisions(saved.model, new_rows)
    decisions.insert(0, "id", row_ids(new_rows))
    deliver(args, table_format, decisions.to_dict("records"), {})


def _decisions(model: Any, X: Table) -> pd.DataFrame:
    """Each row's class, conflict and ignorance, and whether it is rejected if the model rejects."""
    model, X = unwrap(model, X)
    # A rejecting classifier has the one that decides inside it, perhaps behind a preparation.
    classifier, prepared = unwrap(getattr(model, "classifier_", model), X)
    classes, conflict, ignorance = classifier._decide(prepared)
    decisions = pd.DataFrame({"class": classes, "conflict": conflict, "ignorance": ignorance})
    if isinstance(model, RejectingClassifier):
        decisions["rejected"] = model.predict(X).mask
    return decisions
