"""The names that `model`, `distance` and `ties` accept, and the layouts of a table of rankings.

The command line reads them without importing numpy.
"""

from typing import NamedTuple

# Each is a folder of `distributions` that offers a `_Family`. The first is the default.
FAMILIES = ["plackett_luce", "mallows"]
DISTANCES = ("kendall", "spearman", "spearman_rho", "footrule", "hamming", "cayley", "ulam")
# The first member of a saved model's zip, by which the command line knows one.
DOCUMENT = "rankabstain.json"
# What two equal ranks mean: that their order is not known, or that the labels are equally good.
TIES = ("unknown", "equal")
# What a leaderboard's weights are: repeats of a row, or the importance of a single observation.
WEIGHTS = ("auto", "counts", "sampling")


class Layout(NamedTuple):
    """A way to write rankings in a table.

    `columns` is how `--help` shows the value of its option, and `width` the least and the most
    columns that it takes, if that is limited. Of the options that suit only some layouts, it allows
    `options`.
    """

    columns: str
    help: str
    width: tuple[int, int] | None
    options: tuple[str, ...]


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
    "ranks": Layout(
        "COLS",
        "a rank column for each label; lower is better",
        None,
        (
            "marks",
            "last",
            "transpose",
            "unranked",
        ),
    ),
    "best_worst": Layout(
        "BEST,WORST",
        "the best and the worst of the labels that were shown",
        (2, 2),
        ("shown", "labels", "marks"),
    ),
    "matches": Layout(
        "COLS",
        "one match on each line: WINNER,LOSER or A,B,OUTCOME or A,B,SCORE_A,SCORE_B",
        (2, 4),
        ("labels", *_SCORE_OPTIONS),
    ),
    "long": Layout(
        "INSTANCE,LABEL,SCORE",
        "one score on each line",
        (3, 3),
        ("features", "repeats", "labels", "marks", "last", "unranked", *_SCORE_OPTIONS),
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
LAYOUT_OPTIONS = tuple(dict.fromkeys(name for each in LAYOUTS.values() for name in each.options))
