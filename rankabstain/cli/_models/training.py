"""From a table and the options of training to a fitted model."""

from argparse import Namespace
from typing import Any

from joblib import parallel_config
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from rankabstain._catalog import learns_costs
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._features.call import Call
from rankabstain.abstention import (
    _DEFAULT_THRESHOLD,
    AbstainingRanker,
    BaggingRanker,
    GuardedRanker,
    RiskControlledRanker,
)
from rankabstain.cli._models.rankers import (
    make_ranker,
    ranker_name,
    refuse_unused_options,
    with_words,
)
from rankabstain.cli._output.console import blaming, note
from rankabstain.cli._reading.files import costs_for, options_to_remember
from rankabstain.cli._reading.words import preparer_for
from rankabstain.io import ClassData, RankingData
from rankabstain.lvpc import LVPCClassifier, RejectingClassifier
from rankabstain.preprocessing import _prepared
from rankabstain.storage import _Saved


def check_guarantee(args: Namespace) -> dict[str, Any]:
    """The values of --guarantee and --confidence that were given. They need --max-error."""
    settings = {}
    for name in ("guarantee", "confidence"):
        value = getattr(args, name)
        if value is None:
            continue
        if args.max_error is None:
            raise ValueError(f"--{name} goes with --max-error, not with --threshold.")
        settings[name] = value
    return settings


def check_top(top: int | None, n_labels: int) -> None:
    """Refuse a shortlist that is longer than the list of all labels."""
    if top and top > n_labels:
        raise ValueError(f"--top is {top}, but there are only {n_labels} labels.")


def train_ranker(args: Namespace, data: RankingData) -> _Saved:
    """The fitted ranker inside its wrappers, with all else that `predict` needs."""
    name = ranker_name(args, data)
    refuse_unused_options([name], args)
    if name != args.ranker:
        note(f"The ranker is {name}, since --ranker names none.")
    bare = make_ranker(name, args, data)
    ranker = _prepared(with_words(bare, args, data))
    n_labels = data.Y.shape[1]
    if data.label_features is not None:
        n_labels = len(data.label_features)
    check_top(args.top, n_labels)
    model = _abstaining(ranker, args)
    chooser = None
    with parallel_config(n_jobs=args.jobs), blaming(args.train):
        Y: Any = data.Y
        if learns_costs(bare):
            Y = costs_for(name, data, args)
        model.fit(data.X, Y, data.sample_weight, data.groups)
        if args.top and (args.explain or args.max_error):
            # A shortlist promises nothing, so its ranker may learn from every row.
            chooser = fitted_to_all_rows(seeded(ranker, args.seed), data, Y)
    layout = _layout_of(data, args) | {"options": options_to_remember(args, data)}
    return _Saved(model, layout, args.top, chooser)


def fitted_to_all_rows(ranker: Any, data: RankingData, Y: Any) -> Any:
    """A further ranker, beside a model that learnt from only some of the rows."""
    # The user has had the warnings about the model itself. Those about this ranker would repeat
    # them or, as it sees other rows, contradict them.
    with Call(training=True, checked=True).running():
        # The wrapper passes the weights and groups through any Pipeline.
        wrapper = AbstainingRanker(ranker).fit(data.X, Y, data.sample_weight, data.groups)
    return wrapper.ranker_


def _abstaining(ranker: Any, args: Namespace) -> Any:
    """The ranker in the wrappers for --explain, --guard, and --threshold or --max-error."""
    if args.explain:
        ranker = BaggingRanker(ranker, random_state=args.seed)
    else:
        ranker = seeded(ranker, args.seed)
    if args.guard:
        ranker = GuardedRanker(ranker, random_state=args.seed)
    if args.max_error is not None:
        guarantee = check_guarantee(args)
        return RiskControlledRanker(ranker, args.max_error, random_state=args.seed, **guarantee)
    if args.threshold is not None:
        return AbstainingRanker(ranker, args.threshold)
    return AbstainingRanker(ranker, _DEFAULT_THRESHOLD)


def train_classifier(args: Namespace, data: ClassData) -> _Saved:
    """The fitted classifier behind its preparation, with all else that `classify` needs."""
    classifier = LVPCClassifier(random_state=args.seed)
    model = make_pipeline(preparer_for(args, data), MaxAbsScaler(), classifier)
    if args.accuracy is not None:
        model = RejectingClassifier(model, args.accuracy, random_state=args.seed)
    # A Pipeline hands its steps plain tables. As parts of one call, they still warn only once.
    with parallel_config(n_jobs=args.jobs), blaming(args.train), Call(training=True).running():
        model = fit_clone(model, data.X, data.y, data.sample_weight, data.groups)
    return _Saved(model, _layout_of(data, args))


def _layout_of(data: RankingData | ClassData, args: Namespace) -> dict[str, Any]:
    """How the training file was read, so that new rows can be read alike."""
    return data._layout | {"decimal": args.decimal}
