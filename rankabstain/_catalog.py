"""The names that `model`, `distance` and `ties` accept.

The command line reads them without importing numpy.
"""

# Each is a folder of `distributions` that offers a `_Family`. The first is the default.
FAMILIES = ["plackett_luce", "mallows"]
DISTANCES = ("kendall", "spearman", "spearman_rho", "footrule", "hamming")
# What two equal ranks mean: that their order is not known, or that the labels are equally good.
TIES = ("unknown", "equal")
