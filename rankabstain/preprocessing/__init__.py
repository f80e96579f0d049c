"""From a raw table, with text, dates and missing values, to numbers."""

from rankabstain.preprocessing._preparer import NO_NUMBERS as _NO_NUMBERS
from rankabstain.preprocessing._preparer import Preparer
from rankabstain.preprocessing._variants import DistancePreparer as _DistancePreparer
from rankabstain.preprocessing._variants import QuantilePreparer as _QuantilePreparer
from rankabstain.preprocessing._variants import UnscaledPreparer as _UnscaledPreparer
from rankabstain.preprocessing._variants import has_own_preparation as _has_own_preparation
from rankabstain.preprocessing._variants import prepared as _prepared

__all__ = ["Preparer"]
