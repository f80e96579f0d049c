"""Orders as texts and pictures, a leaderboard's intervals, trees, and the style of all pictures.

Matplotlib is optional. Only `order` and `text` do without it, so import the other modules only when
a picture is asked for.
"""
