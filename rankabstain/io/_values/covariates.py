"""What may favour one side of a match: a home ground, a number, or a difference in size."""

import numpy as np
import pandas as pd

from rankabstain._types import Array
from rankabstain.io._table.sheet import Sheet
from rankabstain.io._values.answers import TRUTHS, read_yes_or_no
from rankabstain.io._values.numbers import read_numbers


def read_covariates(
    sheet: Sheet, controls: list[str], neutral: str | None, has_result: Array
) -> pd.DataFrame:
    """A column for each of the `controls`, after "advantage" if some grounds are `neutral`.

    A control is a column, or two columns of sizes written "A:B". Only the rows that the boolean
    (n,) `has_result` marks need a value, since a file may also list the games that are to come.
    """
    covariates = {}
    if neutral is not None:
        (column,) = sheet.select([neutral], "neutral")
        is_neutral = _in_every_result(read_yes_or_no(sheet, column), sheet, column, has_result)
        covariates["advantage"] = 1 - is_neutral
    for control in controls:
        for columns in _columns_of(sheet, control):
            name = ":".join(columns)
            if name in covariates:
                raise sheet.fault(f"`control` names {name!r} twice.")
            covariates[name] = _read_control(sheet, columns, has_result)
    return pd.DataFrame(covariates)


def _columns_of(sheet: Sheet, control: str) -> list[list[str]]:
    """One or two columns for each covariate in a text such as "rest,left_words:right_words"."""
    # A column's own name may hold a comma or a colon.
    items = [control]
    if sheet.find(control) is None:
        items = control.split(",")
    covariates = []
    for item in items:
        if sheet.find(item) is None and item.count(":") == 1:
            covariates.append(sheet.select(item.split(":"), "control"))
        else:
            covariates += [[column] for column in sheet.select([item], "control")]
    return covariates


def _read_control(sheet: Sheet, columns: list[str], has_result: Array) -> Array:
    """(n,): one column's numbers, or (A - B) / (A + B) for two."""
    if len(columns) > 2:
        raise sheet.fault("`control` takes a column, or two columns of sizes as A:B.")
    values = [_in_every_result(_numbers(sheet, name), sheet, name, has_result) for name in columns]
    if len(values) == 1:
        return values[0]
    for column, sizes in zip(columns, values, strict=True):
        if (sizes < 0).any():
            cause = "a size in the A:B of `control` cannot be negative."
            raise sheet.fault(cause, (sizes < 0).argmax(), column)
    first, second = values
    total = first + second
    # If neither side has any, then neither has more.
    return np.divide(first - second, total, np.zeros(len(total)), where=total > 0)


def _numbers(sheet: Sheet, column: str) -> Array:
    """(n,): a column of numbers, or one of yes and no as 1 and 0."""
    if any(cell.casefold() in TRUTHS for cell in sheet.cells[column].distinct):
        return read_yes_or_no(sheet, column)
    return read_numbers(sheet, column)


def _in_every_result(values: Array, sheet: Sheet, column: str, has_result: Array) -> Array:
    """The values, with 0 for a gap. It is an error if a match with a result has one."""
    is_lacking = np.isnan(values) & has_result
    if is_lacking.any():
        raise sheet.fault("the match has a result, but no value here.", is_lacking.argmax(), column)
    return np.nan_to_num(values)
