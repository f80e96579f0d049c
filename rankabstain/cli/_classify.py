"""``rankabstain classify``."""

from argparse import Namespace

import pandas as pd
from joblib import parallel_config
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from rankabstain._estimators.prepare import Preparer
from rankabstain._estimators.routing import fit_clone
from rankabstain._estimators.unwrap import unwrap
from rankabstain.cli._inputs import blaming, read_classes, read_new, steps
from rankabstain.cli._outputs import deliver, row_ids, table_format
from rankabstain.lvpc import LVPCClassifier, RejectingClassifier


def run(args: Namespace) -> None:
    form = table_format(args)
    data = read_classes(args)
    new = read_new(args, data)
    model = make_pipeline(Preparer(), MaxAbsScaler(), LVPCClassifier(random_state=args.seed))
    if args.accuracy is not None:
        model = RejectingClassifier(model, args.accuracy, random_state=args.seed)
    with steps(2) as bar, parallel_config(n_jobs=args.jobs):
        with blaming(args.train):
            model = fit_clone(model, data.X, data.y, data.sample_weight, data.groups)
        bar.update()
        with blaming(args.new):
            classifier, X = unwrap(getattr(model, "classifier_", model), new)
            table = pd.DataFrame(
                dict(zip(("class", "conflict", "ignorance"), classifier._decide(X), strict=True))
            )
            if args.accuracy is not None:
                table["rejected"] = model.predict(new).mask
    table.insert(0, "id", row_ids(new))
    deliver(args, form, table.to_dict("records"), {})
