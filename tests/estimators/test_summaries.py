"""The kernels that summarise columns, against numpy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain._features.summaries import extremes, is_ordinary, quantiles, tally


def nearest_quantiles(values, levels):
    if not len(values):
        return np.nan
    return np.quantile(values, levels, method="nearest")


@pytest.mark.parametrize("n", [1, 2, 7, 60])
def test_summaries_match_numpy(n):
    rng = np.random.default_rng(n)
    matrix = (rng.normal(size=(n, 30)) + rng.normal(size=30)).round(1)
    matrix[rng.random((n, 30)) < rng.random(30) ** 3] = np.nan
    found = quantiles(matrix, 2, 0.02)
    for j, column in enumerate(matrix.T):
        median = nearest_quantiles(column[~np.isnan(column)], 0.5)
        distances = abs(column - median)[abs(column - median) > 0]
        assert found.gaps[j] == np.isnan(column).sum()
        assert found.n_off_median[j] == len(distances)
        assert_array_equal(found.median[j], median)
        assert_array_equal(found.usual_distance[j], nearest_quantiles(distances, 0.5))
        assert_array_equal(
            [found.low_size[j], found.usual_size[j], found.high_size[j]],
            nearest_quantiles(abs(column)[abs(column) > 0], [0.02, 0.5, 0.98]),
        )
    assert_array_equal(extremes(matrix), [np.fmin.reduce(matrix), np.fmax.reduce(matrix)])

    sizes = np.where(matrix == 0, np.nan, abs(matrix))
    sorts = [np.isnan(matrix), sizes > 0, sizes > 2, sizes < 1, sizes < 0.3]
    assert_array_equal(tally(matrix, *np.outer([2, 1, 0.3], np.ones(30))), np.sum(sorts, axis=1))


def test_inner_ends_pass_over_distinct_values():
    matrix = np.c_[[1, 1, 2, 3, 3, 4, 9, 9, np.nan], [5] * 8 + [6], [np.nan] * 9]
    found = quantiles(matrix, 2, 0.02)
    assert_array_equal([found.inner_low, found.inner_high], [[3, 6, np.nan], [3, 5, np.nan]])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1, -2, 0, 0, 0], True),
        ([1, 2, 6, 0.2], True),  # Half of the sizes are in the tails.
        ([1, 6, 0.2, 0, 0], False),  # Most are, since a 0 has no size.
        ([1, 2, -9.5], False),
        ([1, 2, 0.05], False),
        ([1, 2, np.nan], False),
    ],
)
def test_a_matrix_is_ordinary_only_within_every_bound(column, expected):
    matrix = np.c_[np.ones(len(column)), column]
    center, limit, floor, large, small = np.outer([1, 10, 0.1, 5, 0.5], np.ones(2))
    assert is_ordinary(matrix, center, limit, floor, large, small) == expected
