"""The names that `model` and `distance` accept. The command line reads them without numpy."""

# Each is a folder of `distributions` that offers a `_Family`. The first is the default.
FAMILIES = ["plackett_luce", "mallows"]
DISTANCES = ("kendall", "spearman", "spearman_rho", "footrule", "hamming")
