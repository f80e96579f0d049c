"""How people write a number, a missing value or a label in the cell of a table."""

import re

# In a text column, only these are missing: NA and None can be categories.
BLANK = frozenset({"", "?"})
# Among numbers and dates, all of these are missing, in any letter case.
MISSING = BLANK | {"-", "–", "—", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"}

# What the reader of workbooks puts in place of a formula that has no stored value.
UNCOMPUTED = "#UNCOMPUTED!"
# What a spreadsheet shows for a value that it could not compute or fit into its column: codes such
# as #DIV/0! and #NAME? in any language, a row of ###, or LibreOffice's Err:502.
ERROR = re.compile(r"#(?:[a-zü/_]{3,12}0?[!?])|#{3,}|err:\d\d\d", re.IGNORECASE)

# A plain number, such as -1, .5, 2e3 or inf. Python's `float` would also take 1_000, nan and the
# digits of other scripts.
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


def quoted(label: object, also: str = "") -> str:
    """A label for a list or an order, in double quotes if it could pass for their punctuation.

    `also` holds further characters that are punctuation there.
    """
    text = str(label)
    has_punctuation = any(mark in text for mark in ">,;" + also)
    # A printed order lists the labels that it leaves open after the word "unordered:".
    starts_like_syntax = text.startswith(('"', "unordered:"))
    would_be_trimmed = text == "" or text != text.strip()
    if has_punctuation or starts_like_syntax or would_be_trimmed:
        return '"' + text.replace('"', '""') + '"'
    return text
