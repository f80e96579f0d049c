"""Which labels are better in the population, and whether that is established."""

from rankabstain.leaderboards._board import Leaderboard, leaderboard

__all__ = ["Leaderboard", "leaderboard"]
