"""What the user has said about the rankings in a file."""

from dataclasses import dataclass, field
from typing import Any

from rankabstain._catalog import LAYOUT_OPTIONS
from rankabstain.io._source import FilePath, fault, tidy
from rankabstain.io._table.sheet import Columns
from rankabstain.io._values.roles import Roles

REPEATS = ("mean", "median", "min", "max")


def words(value: Columns) -> list[str] | None:
    """The items of a list, or of text such as ``a,b``."""
    if value is None:
        return None
    items = value.split(",") if isinstance(value, str) else value
    return [tidy(str(item)).strip() for item in items]


@dataclass(frozen=True)
class Options:
    """The arguments of `read_rankings`. `detected` says that the user named no layout."""

    roles: Roles
    format: dict[str, Any] = field(default_factory=dict)
    detected: bool = False
    labels: list[str] | None = None
    unranked: str = "missing"
    higher_is_better: bool | None = None
    tolerance: float = 0
    repeats: str | None = None
    features: FilePath | None = None
    marks: list[str] | None = None
    last: list[str] | None = None
    separator: str | None = None
    shown: Columns = None
    transpose: bool = False

    def refuse_all_but(self, path: FilePath, allowed: tuple[str, ...], layout: str) -> None:
        """An option without an effect is a misunderstanding."""
        for name in LAYOUT_OPTIONS:
            if name not in allowed and getattr(self, name) != getattr(Options, name):
                raise fault(path, f"the option `{name}` does not apply to a file read as {layout}.")
