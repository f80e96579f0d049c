"""The warning about very long work, and the cheaper settings that it names."""

from typing import NamedTuple


class LongWorkWarning(UserWarning):
    """The work will take very long. Whoever holds warnings back must let this one through."""


class _Advice(NamedTuple):
    """A cheaper setting, for Python and for the command line. None if one has no such setting."""

    python: str | None
    flags: str | None


_FOREST = "--ranker forest"
# The advice for each name of a task. Every warning ends with `_OTHERWISE`.
_ADVICE = {
    "folds": _Advice("fewer folds, as with cv=2", None),
    "evaluate": _Advice(None, "--folds 2"),
    "importance": _Advice(None, "--no-importance"),
    "graphs": _Advice(None, "no --graphs"),
    "segments": _Advice(None, "--max-depth 2 with --folds 2"),
    "boards": _Advice("fewer segments in `by`", "no --by"),
    "numbers of components": _Advice("n_components=3 with n_init=1", "--components 3"),
    "starts": _Advice("n_init=1", None),
    "members": _Advice("a bag of n_estimators=5", "no --explain"),
    "fitting StackingRanker": _Advice("ForestRanker()", _FOREST),
    "fitting PairwiseRanker": _Advice("ForestRanker()", _FOREST),
    "fitting LVPCRanker": _Advice("n_estimators=10 or ForestRanker()", _FOREST),
    "fitting LVPCClassifier": _Advice("n_estimators=10", "fewer classes"),
    "fitting KNeighborsRanker": _Advice("n_neighbors=20 with model='vote'", _FOREST),
    "fitting LinearRanker": _Advice("alpha=1 with likelihood='full'", _FOREST),
    "fitting ForestRanker": _Advice("n_estimators=20 with min_samples_leaf=5", "--ranker linear"),
    "fitting CostRanker": _Advice("n_estimators=20", "--ranker linear"),
    "fitting TreeRanker": _Advice("max_depth=2", None),
    "fitting DyadRanker": _Advice("LogitRanker()", "--ranker logit"),
    "fitting LogitRanker": _Advice("alpha=1", "--alpha 1"),
    "position probabilities": _Advice("the positions in a few draws of sample()", None),
}
_OTHERWISE = "fewer rows or labels"
# The user did not set the members or folds inside these, and so gets no advice about them.
_WITH_OWN_PARTS = ("fitting StackingRanker", "fitting LinearRanker", "numbers of components")


def warning_text(seconds: float, names: list[str], command: str | None) -> str:
    """The warning, for tasks of these names from the outermost in, in a `command` or in Python."""
    settings = ", or ".join([*_cheaper_settings(names, command), _OTHERWISE])
    return (
        f"At its present pace this will take about {_roughly(seconds)}, and perhaps much longer. "
        f"To make it quicker, use {settings}."
    )


def _cheaper_settings(names: list[str], command: str | None) -> list[str]:
    """What would shorten these tasks. That for the innermost comes first, since it gains most."""
    settings: list[str] = []
    for name in names:
        python, flags = _ADVICE.get(name, (None, None))
        setting = python
        if command is not None:
            setting = flags
        if setting is not None and command == "evaluate":
            setting = setting.replace("--ranker ", "--rankers ")
        if setting is not None and setting not in settings:
            settings.insert(0, setting)
        if name in _WITH_OWN_PARTS:
            break
    return settings


def _roughly(seconds: float) -> str:
    """Such as "40 minutes", "3 hours" or "2 days"."""
    minutes = seconds / 60
    if minutes < 95:
        return f"{round(minutes, -1):.0f} minutes"
    if minutes < 48 * 60:
        return f"{minutes / 60:.0f} hours"
    return f"{minutes / (24 * 60):,.0f} days"
