"""Ranking tasks: bundled, synthetic, and the field's standard benchmarks.

Each loader returns ``X, Y`` as DataFrames.
"""

from rankabstain.datasets._benchmarks import BENCHMARKS, fetch_benchmark
from rankabstain.datasets._bundled import load_digits_ranking, load_iris_ranking, load_wine_ranking
from rankabstain.datasets._synthetic import make_rankings

__all__ = [
    "BENCHMARKS",
    "fetch_benchmark",
    "load_digits_ranking",
    "load_iris_ranking",
    "load_wine_ranking",
    "make_rankings",
]
