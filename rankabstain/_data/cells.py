"""How people write a number, or a missing value, in the cell of a table."""

import re

# In a text column, only these are missing: NA and None can be categories.
BLANK = frozenset({"", "?"})
# Among numbers and dates, all of these are missing, in any letter case.
MISSING = BLANK | {"-", "–", "—", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"}

# What stands for a workbook's formula that has no stored value.
UNCOMPUTED = "#UNCOMPUTED!"
# What a spreadsheet shows in the place of a value that it could not compute or fit.
ERROR = re.compile(r"#(?:[a-zü/_]{3,12}0?[!?])|#{3,}|err:\d\d\d", re.I)

NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.I | re.A)


def quoted(label: object, also: str = "") -> str:
    """A label for a list or an order, in double quotes if it could pass for their punctuation.

    `also` holds further characters that are punctuation there.
    """
    text = str(label)
    if text != text.strip() or re.search(rf'[>,;{re.escape(also)}]|^"|^unordered:|^$', text):
        return '"' + text.replace('"', '""') + '"'
    return text
