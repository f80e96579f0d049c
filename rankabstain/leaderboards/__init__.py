"""Which labels are better in the population, and whether that is established."""

from rankabstain.leaderboards._board import Leaderboard
from rankabstain.leaderboards._covariates import first_sides_share as _first_sides_share
from rankabstain.leaderboards._leaderboard import leaderboard

__all__ = ["Leaderboard", "leaderboard"]
