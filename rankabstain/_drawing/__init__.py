"""Hasse diagrams, a leaderboard's intervals, and the style of all pictures.

Matplotlib is optional, so import these modules only when a picture is asked for.
"""
