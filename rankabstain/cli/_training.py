"""From a table and the training options to a fitted model."""

from argparse import Namespace
from typing import Any

from joblib import parallel_config
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._features.call import Call
from rankabstain.abstention import AbstainingRanker, BaggingRanker, RiskControlledRanker
from rankabstain.cli._arguments import DEFAULT_THRESHOLD
from rankabstain.cli._inputs import blaming, costs_of, make_ranker
from rankabstain.io import ClassData, RankingData
from rankabstain.lvpc import LVPCClassifier, RejectingClassifier
from rankabstain.preprocessing import Preparer, _prepared
from rankabstain.storage import _Saved


def promise(args: Namespace) -> dict[str, Any]:
    """The options that go with --max-error."""
    given = {name: value for name in ("guarantee", "confidence") if (value := getattr(args, name))}
    if given and args.max_error is None:
        raise ValueError(f"--{next(iter(given))} goes with --max-error, not with --threshold.")
    return given


def check_top(top: int | None, m: int) -> None:
    if top and top > m:
        raise ValueError(f"--top is {top}, but there are only {m} labels.")


def _layout(args: Namespace, data: RankingData | ClassData) -> dict[str, Any]:
    return data._layout | {"decimal": args.decimal}


def train_ranker(args: Namespace, data: RankingData) -> _Saved:
    base, chooser = _prepared(make_ranker(args.ranker, args)), None
    check_top(args.top, data.Y.shape[1])
    ranker = (
        BaggingRanker(base, random_state=args.seed) if args.explain else seeded(base, args.seed)
    )
    if args.max_error is None:
        q = DEFAULT_THRESHOLD if args.threshold is None else args.threshold
        ranker = AbstainingRanker(ranker, q)
    else:
        ranker = RiskControlledRanker(
            ranker, args.max_error, random_state=args.seed, **promise(args)
        )
    with parallel_config(n_jobs=args.jobs), blaming(args.train):
        Y = costs_of(data, args) if args.ranker == "cost" else data.Y
        training = data.X, Y, data.sample_weight, data.groups
        ranker.fit(*training)
        if args.top and (args.explain or args.max_error):
            # A shortlist promises nothing, so it may learn from every row.
            with Call(training=True, checked=True).running():
                chooser = AbstainingRanker(seeded(base, args.seed)).fit(*training).ranker_
    return _Saved(ranker, _layout(args, data), args.top, chooser)


def train_classifier(args: Namespace, data: ClassData) -> _Saved:
    model = make_pipeline(Preparer(), MaxAbsScaler(), LVPCClassifier(random_state=args.seed))
    if args.accuracy is not None:
        model = RejectingClassifier(model, args.accuracy, random_state=args.seed)
    with parallel_config(n_jobs=args.jobs), blaming(args.train), Call(training=True).running():
        model = fit_clone(model, data.X, data.y, data.sample_weight, data.groups)
    return _Saved(model, _layout(args, data))
