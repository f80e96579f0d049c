"""What two equal ranks mean."""

from enum import StrEnum

from rankabstain._catalog import TIES
from rankabstain._data.validation import check_choice


class Ties(StrEnum):
    """A reading of equal ranks: their order is not known, or the labels are equally good."""

    UNKNOWN = "unknown"
    EQUAL = "equal"

    @classmethod
    def of(cls, name: str) -> "Ties":
        """The reading that a user's argument `ties` names."""
        return cls(check_choice(name, "ties", TIES))

    @property
    def are_outcomes(self) -> bool:
        """Whether a tie is observed and predicted, like a win of either label."""
        return self is Ties.EQUAL

    @property
    def outcomes(self) -> int:
        """In how many ways the comparison of a pair can end."""
        return 3 if self.are_outcomes else 2

    @property
    def even_chance(self) -> float:
        """The chance of each outcome of a pair about which nothing is known."""
        return 1 / self.outcomes
