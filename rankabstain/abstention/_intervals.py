"""An interval for an error rate, from the errors of independent units.

Each unit has some weight of assertions, of which some is wrong, and the rate is the ratio of their
sums. Give the units random Dirichlet weights, and the rate gets a distribution. The upper end of
the interval is a quantile of that after adding one unit that is all wrong, and the lower end after
adding one without a fault. That is Gaffke's bound. The added unit stands for the rare bad case that
a sample may have missed. Here the distribution is taken to be a beta distribution with the same
range, mean and variance. Where a unit is either right or wrong, that is exactly Clopper and
Pearson's interval.
"""

import math
from typing import NamedTuple, Self

from scipy.optimize import brentq
from scipy.special import betaincinv

from rankabstain._types import Array

# If not even this many times the units would decide, the rate is as good as on its target.
_MOST_TIMES = 1000


class ErrorSums(NamedTuple):
    """Sums over the units, of their `wrong` and `asserted` weights and of their products.

    The last three fields are no sums, but limits for a single unit.
    """

    units: float
    wrong: float
    asserted: float
    wrong_squared: float
    wrong_times_asserted: float
    asserted_squared: float
    most_asserted: float
    lowest_rate: float
    highest_rate: float

    @classmethod
    def of(cls, wrong: Array, asserted: Array, most_asserted: float) -> Self:
        """From each unit's two weights, (units,) each, and the most that a unit could assert."""
        asserts = asserted > 0
        rates = wrong[asserts] / asserted[asserts]
        return cls(
            len(wrong),
            float(wrong.sum()),
            float(asserted.sum()),
            float(wrong @ wrong),
            float(wrong @ asserted),
            float(asserted @ asserted),
            most_asserted,
            float(rates.min(initial=1)),
            float(rates.max(initial=0)),
        )

    @property
    def rate(self) -> float:
        """The share of the assertions that is wrong; NaN if there are none."""
        return self.wrong / self.asserted if self.asserted else math.nan

    def interval(self, tail: float) -> tuple[float, float]:
        """The two ends. The true rate lies beyond each with about the probability `tail`."""
        if not self.asserted:
            return 0.0, 1.0
        return self._quantile(tail, added_rate=0), self._quantile(1 - tail, added_rate=1)

    def _quantile(self, level: float, added_rate: float) -> float:
        """Of the rate, with one more unit that asserts all that it can."""
        # The most that these units assert would not do. A rare row may be both surer and worse.
        added = self.most_asserted
        added_wrong = added * added_rate
        asserted = self.asserted + added
        mean = (self.wrong + added_wrong) / asserted
        # However the units are weighted, the rate stays between their lowest and their highest.
        lowest = min(self.lowest_rate, added_rate)
        highest = max(self.highest_rate, added_rate)
        if not lowest < mean < highest:
            return mean
        # This is the sum of (wrong - mean · asserted)² over all units.
        scatter = self.wrong_squared + added_wrong**2
        scatter -= 2 * mean * (self.wrong_times_asserted + added_wrong * added)
        scatter += mean**2 * (self.asserted_squared + added**2)
        # Units that assert nothing do not move the rate, so they do not count here.
        count = asserted**2 / (self.asserted_squared + added**2)
        variance = max(scatter, 1e-12) / asserted**2 * count / (count + 1)
        size = max((mean - lowest) * (highest - mean) / variance - 1, 1e-3)
        width = highest - lowest
        place = (mean - lowest) / width
        return lowest + width * float(betaincinv(place * size, (1 - place) * size, level))

    def units_to_decide(self, target: float, tail: float) -> float:
        """How many units like these would give an interval that leaves out the target.

        It is infinite if the rate is too close to the target, or if nothing is asserted.
        """

        def overlap(times: float) -> float:
            sums = [times * value for value in self[:-3]]
            fields = [*sums, *self[-3:]]
            low, high = ErrorSums(*fields).interval(tail)
            return min(target - low, high - target)

        if overlap(_MOST_TIMES) >= 0:
            return math.inf
        if overlap(1) <= 0:
            return self.units
        return self.units * brentq(overlap, 1, _MOST_TIMES, xtol=1e-3)
