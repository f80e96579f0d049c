"""``rankabstain classify``."""

from argparse import Namespace

import pandas as pd
from joblib import parallel_config

from rankabstain._estimators.unwrap import unwrap
from rankabstain.cli._inputs import blaming, read_classes, steps
from rankabstain.cli._models import model_and_rows
from rankabstain.cli._outputs import deliver, row_ids, table_format
from rankabstain.cli._training import train_classifier
from rankabstain.lvpc import RejectingClassifier


def run(args: Namespace) -> None:
    form = table_format(args)
    with steps(2) as bar, parallel_config(n_jobs=args.jobs):
        saved, new = model_and_rows(args, lambda: read_classes(args), train_classifier)
        bar.update()
        with blaming(args.new):
            model, X = unwrap(saved.model, new)
            classifier, prepared = unwrap(getattr(model, "classifier_", model), X)
            decisions = classifier._decide(prepared)
            table = pd.DataFrame(
                dict(zip(("class", "conflict", "ignorance"), decisions, strict=True))
            )
            if isinstance(model, RejectingClassifier):
                table["rejected"] = model.predict(X).mask
    table.insert(0, "id", row_ids(new))
    deliver(args, form, table.to_dict("records"), {})
