"""The kernels that summarise columns, against numpy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain._features.summaries import SortedColumns, extremes, tally


@pytest.mark.parametrize("n", [1, 2, 7, 60])
def test_summaries_match_numpy(n):
    rng = np.random.default_rng(n)
    matrix = (rng.normal(size=(n, 30)) + rng.normal(size=30)).round(1)
    matrix[rng.random((n, 30)) < rng.random(30) ** 3] = np.nan
    levels, origins = [0.02, 0.5, 0.98], rng.normal(size=30).round(1)
    quantiles, counts = SortedColumns(matrix).distances(origins, levels)
    for column, origin, found, count in zip(matrix.T, origins, quantiles.T, counts, strict=True):
        distances = abs(column - origin)[abs(column - origin) > 0]
        assert count == len(distances)
        expected = np.quantile(distances, levels, method="nearest") if count else [np.nan] * 3
        assert_array_equal(found, expected)
    assert_array_equal(extremes(matrix), [np.fmin.reduce(matrix), np.fmax.reduce(matrix)])

    sizes = np.where(matrix == 0, np.nan, abs(matrix))
    sorts = [np.isnan(matrix), sizes > 0, sizes > 2, sizes < 1, sizes < 0.3]
    assert_array_equal(tally(matrix, *np.outer([2, 1, 0.3], np.ones(30))), np.sum(sorts, axis=1))


def test_inner_ends_pass_over_distinct_values():
    matrix = np.c_[[1, 1, 2, 3, 3, 4, 9, 9, np.nan], [5] * 8 + [6], [np.nan] * 9]
    assert_array_equal(SortedColumns(matrix).inner_ends(2), [[3, 6, np.nan], [3, 5, np.nan]])
