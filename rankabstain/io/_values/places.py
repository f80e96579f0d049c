"""Places that are spelled out, such as "1st choice", "Rank 2" or "third"."""

import re

_WORDS = [
    *(
        "first",
        "second",
        "third",
        "fourth",
        "fifth",
        "sixth",
        "seventh",
        "eighth",
        "ninth",
        "tenth",
    ),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth"),
    *("eighteenth", "nineteenth", "twentieth"),
]
_NOUN = r"(?:choice|preference|pref|place|position|priority|pick|rank(?:ed|ing)?|wahl|platz|choix)"
_NUMBER = rf"(?:(\d{{1,4}})(?:st|nd|rd|th|ère|ème|er|re|e|[.º°ª])?|({'|'.join(_WORDS)}))"
# A sign of a shared place may stand around the number, as in =3 and T3. A remark may follow.
_PLACE = re.compile(
    rf"(?:{_NOUN}[ _.:-]*)?(?:[#=] ?|t-?|no\.? ?)?{_NUMBER}=?(?:[ _-]*(?:{_NOUN}|best|favou?rite))?"
    r"( ?\(\D*\)| ?[-–:=] ?\D+)?"
)
_GOOD = re.compile(r"best|most|highest|top|favou?rite|first")
_BAD = re.compile(r"worst|least|lowest|last|bottom")
_PLACE_NAME = re.compile(rf"\b(?:{_NOUN}[ _.#-]*{_NUMBER}|{_NUMBER}[ _-]*{_NOUN})\b")


def _value(digits: str | None, word: str | None) -> int:
    return int(digits) if digits else _WORDS.index(word or "") + 1


def place(cell: str) -> int | None:
    """The place that a cell spells. None if it spells none, or says that 1 is not the best."""
    if len(cell) > 100 or not (match := _PLACE.fullmatch(cell.casefold())):
        return None
    value, remark = _value(match[1], match[2]), match[3] or ""
    backward = (
        _BAD.search(remark) if value == 1 else _GOOD.search(remark) and not _BAD.search(remark)
    )
    return None if backward else value


def places_named(columns: list[str]) -> list[int] | None:
    """The places that these columns are named for, as in "Rank1" or "2nd choice", if all are."""
    places = []
    for name in columns:
        words = name.casefold().replace("_", " ")
        if match := _PLACE_NAME.search(words):
            places.append(_value(match[1] or match[3], match[2] or match[4]))
        elif not words.isdigit() and re.fullmatch(_NUMBER, words) and (value := place(words)):
            places.append(value)
    return places if len(set(places)) == len(columns) else None
