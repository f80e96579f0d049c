"""What the user has said about the columns and the rankings in a file."""

from dataclasses import dataclass, field
from typing import Any

from rankabstain._catalog import LAYOUT_OPTIONS
from rankabstain.io._source import FilePath, fault, tidy
from rankabstain.io._table.sheet import Columns, Sheet

# The ways to combine repeated measurements, by pandas's names for them.
REPEATS = ("mean", "median", "min", "max")
# The options that read the covariates of matches.
COVARIATE_OPTIONS = ("control", "neutral")


def option_items(value: Columns) -> list[str] | None:
    """The items of a list, or of text such as ``a,b``."""
    if value is None:
        return None
    if isinstance(value, str):
        value = value.split(",")
    return [tidy(str(item)).strip() for item in value]


@dataclass(frozen=True)
class Roles:
    """The options that give a role to columns beside the target.

    With `skip_features` no feature is read, so that a fault in one cannot stop a command that
    uses none. `by` names the segments of a leaderboard, for the command line.
    """

    id: str | None = None
    group: Columns = None
    weight: str | None = None
    drop: Columns = None
    text: Columns = None
    skip_features: bool = False
    by: str | None = None

    def options_set(self) -> list[str]:
        """The names of the options that the user has set."""
        names = ("id", "group", "weight", "drop", "text", "by")
        return [name for name in names if getattr(self, name) is not None]

    def reserved_columns(self, sheet: Sheet) -> list[str]:
        """The columns that are kept out of both the features and the target."""
        single_columns = [
            sheet.select_one(self.id, "id"),
            sheet.select_one(self.weight, "weight"),
            sheet.row_names,
        ]
        reserved = [column for column in single_columns if column]
        return sheet.parts(*reserved, *self.group_columns(sheet), *sheet.select(self.drop, "drop"))

    def group_columns(self, sheet: Sheet) -> list[str]:
        """A column for each kind of group."""
        columns = sheet.select(self.group, "group")
        if len(columns) > 2:
            raise sheet.fault(f"`group` takes one column or two, but got {len(columns)}.")
        return columns

    def text_columns(self, sheet: Sheet) -> list[str]:
        """The columns that the user wants read as categories."""
        columns = sheet.select(self.text, "text")
        return list(dict.fromkeys([*columns, *sheet.parts(*columns)]))

    def named_columns(self, sheet: Sheet) -> list[str]:
        """All columns that have a role."""
        return self.reserved_columns(sheet) + self.text_columns(sheet)


@dataclass(frozen=True)
class Options:
    """The arguments of `read_rankings`. `detected` says that the user named no layout.

    Only the command line sets `control` and `neutral`, the covariates of a leaderboard.
    """

    roles: Roles = field(default_factory=Roles)
    format: dict[str, Any] = field(default_factory=dict)
    detected: bool = False
    labels: list[str] | None = None
    unranked: str = "missing"
    higher_is_better: bool | None = None
    tolerance: float = 0
    repeats: str | None = None
    features: FilePath | None = None
    attributes: Columns = None
    available: str | None = None
    outcomes: list[str] | None = None
    marks: list[str] | None = None
    last: list[str] | None = None
    separator: str | None = None
    shown: Columns = None
    transpose: bool = False
    control: list[str] | None = None
    neutral: str | None = None

    @property
    def high_scores_win(self) -> bool:
        """`higher_is_better`, with its default in the place of None."""
        return self.higher_is_better is not False

    def refuse_all_but(self, path: FilePath, allowed: tuple[str, ...], layout: str) -> None:
        """Refuse an option that has no effect on this layout, since that is a misunderstanding."""
        for name in (*LAYOUT_OPTIONS, *COVARIATE_OPTIONS):
            default = getattr(Options, name)
            has_sides = layout in ("matches", "wins")
            is_allowed = name in allowed or (name in COVARIATE_OPTIONS and has_sides)
            if not is_allowed and getattr(self, name) != default:
                raise fault(path, f"the option `{name}` does not apply to a file read as {layout}.")
