"""Why an error target was not met: too few rows, or too weak a ranker."""

import math
from typing import Any

from rankabstain._types import Array
from rankabstain.abstention import _bounds
from rankabstain.abstention._wrapper import Training

# A threshold that keeps less than this share of the assertions can be faultless by luck.
_LEAST_KEPT = 0.02
_WITHOUT_PROOF = (
    "guarantee='cautious' uses every row and suits small tables, but like 'estimate' it proves "
    "nothing."
)


def least_share(wrong: Array, asserted: Array) -> float:
    """The least share of wrong pairs, from totals for each threshold. NaN if none asserts any."""
    counted = asserted > _LEAST_KEPT * asserted.max()
    if not counted.any():
        return math.nan
    return float((wrong[counted] / asserted[counted]).min())


def advice(wrapper: Any, data: Training, count: int, least: float) -> str:
    """The warning of a `RiskControlledRanker` that reached the error `least` on `count` units."""
    unit = "rows" if data.groups is None else "groups"
    text = f"max_error={wrapper.max_error} cannot be met"
    needed = _units_needed(wrapper, data.frozen)
    if count < needed:
        text += f" on {count} calibration {unit}, so every order is empty. "
        return text + _too_few(wrapper, data.frozen, count, needed, unit)
    text += ", so every order is empty. "
    if math.isnan(least):
        return text + "The ranker is too weak: it asserts no known pair at any threshold."
    of_what = "the orders" if wrapper.guarantee == "order" else "the asserted pairs"
    reached = f"the least error that it reached is {least:.3g} of {of_what}"
    if least > wrapper.max_error:
        text += f"The ranker is too weak for this target: {reached}. "
        return text + "Raise max_error above that, or improve the ranker."
    text += f"The ranker is too weak to be sure of this target: {reached}, but by too small a "
    text += "margin, or on too few pairs. Raise max_error, or improve the ranker."
    if wrapper.guarantee == "pairs":
        text += f" More data would help too. {_WITHOUT_PROOF}"
    return text


def _units_needed(wrapper: Any, frozen: bool) -> int:
    """How many units the guarantee needs if the ranker is faultless."""
    if wrapper.guarantee == "estimate":
        return 0
    if wrapper.guarantee != "pairs":
        return _bounds.units_for_order(wrapper.max_error)
    if frozen:
        return _bounds.units_for_pairs(wrapper.max_error, wrapper.confidence)
    return _bounds.units_for_plan(wrapper.max_error, wrapper.confidence)


def _too_few(wrapper: Any, frozen: bool, count: int, needed: int, unit: str) -> str:
    if wrapper.guarantee == "cautious":
        text = f"guarantee='cautious' needs at least {needed} {unit}. "
        return text + "guarantee='estimate' needs no minimum, but is often too bold."
    text = f"guarantee={wrapper.guarantee!r} needs at least {needed} calibration {unit}"
    if wrapper.guarantee == "order":
        return f"{text}. {_WITHOUT_PROOF}"
    if not frozen:
        text += f", so {math.ceil(needed / (wrapper.calibration_size or 0.5))} in all,"
    text += " for a faultless ranker, and more the less it can assert. "
    if count >= _bounds.units_for_order(wrapper.max_error):
        text += "There are enough for guarantee='order'. "
    return text + _WITHOUT_PROOF
