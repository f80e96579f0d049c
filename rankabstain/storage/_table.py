"""How the command line read a training file, so that it reads new rows alike."""

from typing import Any

from rankabstain._features.kinds import KINDS
from rankabstain._record import Fields, Record

_REPEATS = ("mean", "median", "min", "max")
_MOST_COLUMNS = 10_000_000


def write(layout: dict[str, Any]) -> Fields:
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
    return fields


def _lines(record: Record) -> dict[str, Any]:
    """The columns by which a long or pairwise table is known."""
    return {
        "instance": record.text("instance"),
        "label": record.text("label"),
        "repeats": record.choice("repeats", _REPEATS) if record.has("repeats") else None,
    }


def read(record: Record) -> dict[str, Any]:
    width = record.count("width", 0, _MOST_COLUMNS)
    if record.has("libsvm_first_index"):
        return {"first_index": record.count("libsvm_first_index", 0, 1), "width": width}
    features = record.records("features")
    layout = {
        "kinds": {each.text("name"): each.choice("kind", KINDS) for each in features},
        "id": record.text("id") if record.has("id") else None,
        "headless": not record.flag("has_header"),
        "width": width,
        "transposed": record.flag("transposed"),
        "day_first": record.flag("day_first") if record.has("day_first") else None,
        "decimal": record.choice("decimal", (".", ",")) if record.has("decimal") else None,
    }
    if record.has("lines"):
        layout["lines"] = _lines(record.record("lines"))
    return layout
