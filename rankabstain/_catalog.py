"""The one list of all estimators, and the names that their arguments and the readers accept.

The command line reads this file before numpy is imported, so that its help comes at once.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A class of model. The API, the command line, storage and the contract tests all go by these.

    Attributes
    ----------
    path : str
        Its module and its name. The package ``rankabstain`` is understood before a leading dot.
    kinds : tuple of str
        What a saved file calls it. The first is the usual one; its `__export__` may choose another.
    command : str, optional
        What ``--ranker`` calls it.
    with_families : bool
        Whether ``--ranker`` also takes it with each further family, as in "knn-mallows".
    public : bool
        Whether it is ``rankabstain.<its name>``.
    learns_costs : bool
        Whether its Y is the measured costs, where other rankers get the rankings made from them.

    Whatever else a ranker can do is asked of its class: it predicts ties if it sets `_takes_ties`,
    and makes its own shortlists if it has the method `shortlist`.
    """

    path: str
    kinds: tuple[str, ...]
    command: str | None = None
    with_families: bool = False
    public: bool = True
    learns_costs: bool = False

    @property
    def name(self) -> str:
        """The name of the class."""
        return self.path.rpartition(".")[2]

    def load(self) -> Any:
        """Import the class."""
        module = self.path.rpartition(".")[0]
        return getattr(import_module(module, "rankabstain"), self.name)


# The rankers that have a `command` stand in the order in which ``--help`` lists them.
MODELS = [
    Entry(".rankers._stacking.StackingRanker", ("stack",), "stacking"),
    Entry(".rankers._forest.ForestRanker", ("forest", "prepared_forest"), "forest"),
    Entry(".rankers._forest.CostRanker", ("cost", "wild_cost"), "cost", learns_costs=True),
    Entry(".rankers._neighbors.KNeighborsRanker", ("neighbors",), "knn", with_families=True),
    Entry(
        ".rankers._linear.LinearRanker", ("linear", "prepared_linear"), "linear", with_families=True
    ),
    Entry(".rankers._tree.TreeRanker", ("tree",), "tree"),
    Entry(".rankers._attributes.LogitRanker", ("logit",), "logit"),
    Entry(".rankers._attributes.DyadRanker", ("dyad",), "dyad"),
    Entry(".rankers._pairwise.PairwiseRanker", ("pairwise",), "pairwise"),
    Entry(".lvpc.LVPCRanker", ("lvpc_ranker",), "lvpc"),
    Entry(".rankers._consensus.ConsensusRanker", ("consensus",), "constant"),
    Entry(".rankers._stacking._smooth.SmoothRanker", ("smooth",), public=False),
    Entry(".abstention.AbstainingRanker", ("abstaining",)),
    Entry(".abstention.BaggingRanker", ("bagging",)),
    Entry(".abstention.CalibratedRanker", ("calibrated",)),
    Entry(".abstention.GuardedRanker", ("guarded",)),
    Entry(".abstention.RiskControlledRanker", ("risk_controlled",)),
    Entry(".lvpc.LVPCClassifier", ("lvpc_classifier",)),
    Entry(".lvpc.RejectingClassifier", ("rejecting",)),
    Entry(".preprocessing.Preparer", ("preparation",), public=False),
    Entry(".distributions.PlackettLuce", ("plackett_luce",)),
    Entry(".distributions.Mallows", ("mallows",)),
    Entry(".distributions.Mixture", ("mixture",)),
]


def public_models() -> dict[str, Entry]:
    """The entries of the public classes, by name."""
    return {entry.name: entry for entry in MODELS if entry.public}


class RankerChoice(NamedTuple):
    """What a value of ``--ranker`` stands for: a class, and the family for its `model`, if any."""

    entry: Entry
    family: str | None = None


def ranker_choices() -> dict[str, RankerChoice]:
    """The values of ``--ranker``, such as "knn" and "knn-mallows"."""
    choices = {}
    for entry in MODELS:
        if entry.command is None:
            continue
        choices[entry.command] = RankerChoice(entry)
        if entry.with_families:
            for family in FAMILIES[1:]:
                choices[f"{entry.command}-{family}"] = RankerChoice(entry, family)
    return choices


def learns_costs(ranker: Any) -> bool:
    """Whether the ranker's class, or a base of it, is listed as learning from costs."""
    return any(entry.learns_costs and isinstance(ranker, entry.load()) for entry in MODELS)


# Each is a folder of `distributions` that offers a `_Family`. The first is the default.
FAMILIES = ["plackett_luce", "mallows"]
# The distances between rankings that have a name, and a Mallows model.
DISTANCES = ("kendall", "spearman", "spearman_rho", "footrule", "hamming", "cayley", "ulam")
# The first member of a saved model's zip, by which the command line knows one.
DOCUMENT = "rankabstain.json"
# What two equal ranks mean: that their order is not known, or that the labels are equally good.
TIES = ("unknown", "equal")
# What a leaderboard's weights are: repeats of a row, or the importance of a single observation.
WEIGHTS = ("auto", "counts", "sampling")


class Layout(NamedTuple):
    """A way to write rankings in a table.

    Attributes
    ----------
    columns : str
        How ``--help`` shows the value of its option.
    help : str
        What ``--help`` says of it.
    width : (int, int) or None
        The least and the most columns that it takes, if that is limited.
    options : tuple of str
        The options that it allows, of those that suit only some layouts.
    word : str, optional
        What its option may say in the place of columns.
    """

    columns: str
    help: str
    width: tuple[int, int] | None
    options: tuple[str, ...]
    word: str | None = None


# The options of every layout that may hold scores.
_SCORE_OPTIONS = ("higher_is_better", "tolerance")
# Each is an option of the readers, and a file of `io._layouts`. Detection tries them in this order.
LAYOUTS = {
    "order": Layout(
        "COL",
        "a column of orders such as a>b=c or a;b;c",
        (1, 1),
        ("labels", "separator", "marks", "unranked"),
    ),
    "choices": Layout(
        "COLS",
        "a column for each place, best first, whose cells are labels",
        None,
        ("labels", "marks", "unranked"),
    ),
    "best_worst": Layout(
        "BEST,WORST",
        "the best and the worst of the labels that were shown; or such a pair for each task; or "
        "a column marked Most or Least for each of --shown",
        None,
        ("shown", "labels", "marks"),
    ),
    "ranks": Layout(
        "COLS",
        "a rank column for each label; lower is better",
        None,
        ("marks", "last", "transpose", "unranked"),
    ),
    "matches": Layout(
        "COLS",
        "one match on each line: WINNER,LOSER or A,B,OUTCOME or A,B,SCORE_A,SCORE_B",
        (2, 4),
        ("labels", "outcomes", *_SCORE_OPTIONS),
    ),
    "wins": Layout(
        "COLS",
        "counts of games: A,B,WINS_A,WINS_B and perhaps DRAWS; or the word matrix, if each cell "
        "says how often its row beat its column",
        (4, 5),
        ("labels",),
        word="matrix",
    ),
    "long": Layout(
        "INSTANCE,LABEL,SCORE",
        "one score on each line",
        (3, 3),
        (
            "features",
            "attributes",
            "available",
            "repeats",
            "labels",
            "marks",
            "last",
            "unranked",
            *_SCORE_OPTIONS,
        ),
    ),
    "pairs": Layout(
        "INSTANCE,WINNER,LOSER",
        "an instance's comparisons, one a line",
        (3, 3),
        ("features", "labels"),
    ),
    "scores": Layout(
        "COLS",
        "a score column for each label",
        None,
        ("marks", "last", "transpose", "unranked", *_SCORE_OPTIONS),
    ),
}
# The options that suit only some layouts.
LAYOUT_OPTIONS = tuple(
    dict.fromkeys(option for layout in LAYOUTS.values() for option in layout.options)
)
