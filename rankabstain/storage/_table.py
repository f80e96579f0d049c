"""How the command line read a training file, so that it reads new rows alike."""

from typing import Any

from rankabstain._features.kinds import KINDS
from rankabstain._record import Fields, Record

# How repeated scores of one instance and label may be combined.
_REPEATS = ("mean", "median", "min", "max")
# A damaged width must not make a reader allocate without limit.
_MOST_COLUMNS = 10_000_000


def write(layout: dict[str, Any]) -> Fields:
    """The fields for the readers' description of a file: a LIBSVM file, or any other table."""
    if "first_index" in layout:
        return {"libsvm_first_index": int(layout["first_index"]), "width": layout["width"]}
    fields = {
        "features": [{"name": name, "kind": kind} for name, kind in layout["kinds"].items()],
        "id": layout.get("id"),
        "has_header": not layout.get("headless"),
        "width": layout.get("width", 0),
        "transposed": bool(layout.get("transposed")),
        "day_first": layout.get("day_first"),
        "decimal": layout.get("decimal"),
    }
    if "lines" in layout:
        fields["lines"] = layout["lines"]
    if "options" in layout:
        fields["options"] = layout["options"]
    return fields


def read(record: Record) -> dict[str, Any]:
    """The inverse of `write`."""
    width = record.count("width", 0, _MOST_COLUMNS)
    if record.has("libsvm_first_index"):
        return {"first_index": record.count("libsvm_first_index", 0, 1), "width": width}
    features = record.records("features")
    layout: dict[str, Any] = {
        "kinds": {feature.text("name"): feature.choice("kind", KINDS) for feature in features},
        "id": None,
        "headless": not record.flag("has_header"),
        "width": width,
        "transposed": record.flag("transposed"),
        "day_first": None,
        "decimal": None,
    }
    if record.has("id"):
        layout["id"] = record.text("id")
    if record.has("day_first"):
        layout["day_first"] = record.flag("day_first")
    if record.has("decimal"):
        layout["decimal"] = record.choice("decimal", (".", ","))
    if record.has("lines"):
        layout["lines"] = _read_lines(record.record("lines"))
    if record.has("options"):
        layout["options"] = _read_options(record.record("options"))
    return layout


def _read_options(record: Record) -> dict[str, Any]:
    """The reader's options that said where the rankings were. The reader checks their values."""
    for name, value in record.fields.items():
        is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
        is_plain = isinstance(value, str | int | float)
        record.require(is_names or is_plain, name, "be a plain value or a list of names")
    return record.fields


def _read_lines(record: Record) -> dict[str, Any]:
    """For a table with several lines for each instance: the columns that say what a line is of."""
    lines = {"instance": record.text("instance"), "label": record.text("label"), "repeats": None}
    if record.has("repeats"):
        lines["repeats"] = record.choice("repeats", _REPEATS)
    return lines
