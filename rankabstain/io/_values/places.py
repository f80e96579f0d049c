"""Places that are spelled out, such as "1st choice", "Rank 2" or "third"."""

import re

_ORDINALS = (
    "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|"
    "thirteenth|fourteenth|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth|twentieth"
)
_VALUE_OF_ORDINAL = {word: value for value, word in enumerate(_ORDINALS.split("|"), 1)}
_NOUN = r"(?:choice|preference|pref|place|position|priority|pick|rank(?:ed|ing)?|wahl|platz|choix)"
# It has two groups, of which one is filled: the digits, or the ordinal word.
_NUMBER = rf"(?:(\d{{1,4}})(?:st|nd|rd|th|ère|ème|er|re|e|[.º°ª])?|({_ORDINALS}))"
# A sign of a shared place may stand around the number, as in =3 and T3. The third group is a
# remark, as in "1 (best)".
_PLACE = re.compile(
    rf"(?:{_NOUN}[ _.:-]*)?(?:[#=] ?|t-?|no\.? ?)?{_NUMBER}=?(?:[ _-]*(?:{_NOUN}|best|favou?rite))?"
    r"( ?\(\D*\)| ?[-–:=] ?\D+)?"
)
_GOOD = re.compile(r"best|most|highest|top|favou?rite|first")
_BAD = re.compile(r"worst|least|lowest|last|bottom")
# Within a column's name the noun is needed, before the number or after it.
_PLACE_IN_NAME = re.compile(rf"\b(?:{_NOUN}[ _.#-]*{_NUMBER}|{_NUMBER}[ _-]*{_NOUN})\b")
# A longer cell is no place, and would only make the pattern slow.
_LONGEST_PLACE = 100


def _value(number: str) -> int:
    """The value of digits or of an ordinal word."""
    return _VALUE_OF_ORDINAL.get(number) or int(number)


def place(cell: str) -> int | None:
    """The place that a cell spells. None if it spells none, or says that 1 is not the best."""
    if len(cell) > _LONGEST_PLACE:
        return None
    match = _PLACE.fullmatch(cell.casefold())
    if not match:
        return None
    value = _value(match[1] or match[2])
    remark = match[3] or ""
    if value == 1 and _BAD.search(remark):
        return None
    if value != 1 and _GOOD.search(remark) and not _BAD.search(remark):
        return None
    return value


def _place_named(column: str) -> int | None:
    """The place that a column is named for."""
    name = column.casefold().replace("_", " ")
    match = _PLACE_IN_NAME.search(name)
    if match:
        return _value(match[1] or match[2] or match[3] or match[4])
    # "2nd" alone names a place, but "2" may as well be a label.
    if re.fullmatch(_NUMBER, name) and not name.isdigit():
        return place(name) or None
    return None


def places_named(columns: list[str]) -> list[int] | None:
    """The places that these columns are named for, as "Rank1" is, if each has one of its own."""
    places = [value for value in map(_place_named, columns) if value is not None]
    if len(set(places)) == len(columns):
        return places
    return None
