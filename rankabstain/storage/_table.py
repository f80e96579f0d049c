"""How the command line read a training file, so that it reads new rows alike."""

from typing import Any

from rankabstain._features.attributes import column_name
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
        "features": _write_kinds(layout["kinds"]),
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
    # A release that knows no attributes looks for features such as "price[bus]". So it reads a wide
    # file rightly, and refuses a long one.
    if "attributes" in layout:
        owners = layout["attributes"].items()
        fields["attributes"] = [{"name": name, "labels": labels} for name, labels in owners]
    if "labels" in layout:
        fields["labels"] = layout["labels"]
    if "label_kinds" in layout:
        fields["label_features"] = _write_kinds(layout["label_kinds"])
    return fields


def _write_kinds(kinds: dict[str, str]) -> list[Fields]:
    return [{"name": name, "kind": kind} for name, kind in kinds.items()]


def read(record: Record) -> dict[str, Any]:
    """The inverse of `write`."""
    width = record.count("width", 0, _MOST_COLUMNS)
    if record.has("libsvm_first_index"):
        return {"first_index": record.count("libsvm_first_index", 0, 1), "width": width}
    layout: dict[str, Any] = {
        "kinds": _read_kinds(record, "features"),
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
    if record.has("labels"):
        layout["labels"] = _read_labels(record)
    if record.has("attributes"):
        layout["attributes"] = _read_attributes(record, layout)
    if record.has("label_features"):
        layout["label_kinds"] = _read_kinds(record, "label_features")
    return layout


def _read_kinds(record: Record, field: str) -> dict[str, str]:
    """The kind of each column that the field lists, by name."""
    # With label features, the rows need no features of their own.
    if record.fields.get(field) == [] and record.has("label_features"):
        return {}
    return {column.text("name"): column.choice("kind", KINDS) for column in record.records(field)}


def _read_labels(record: Record) -> list[str]:
    labels: Any = record.fields.get("labels")
    is_names = isinstance(labels, list) and all(isinstance(label, str) for label in labels)
    record.require(is_names and 0 < len(labels) == len(set(labels)), "labels", "be distinct names")
    return labels


def _read_attributes(record: Record, layout: dict[str, Any]) -> dict[str, list[str]]:
    """For each attribute of a long table, the labels that have it."""
    owners = {}
    for attribute in record.records("attributes"):
        name = attribute.text("name")
        labels = _read_labels(attribute)
        are_known = set(labels) <= set(layout.get("labels", ()))
        have_columns = all(column_name(name, label) in layout["kinds"] for label in labels)
        attribute.require(are_known and have_columns, "labels", "have columns among the features")
        owners[name] = labels
    return owners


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
    if record.has("available"):
        lines["available"] = record.text("available")
    return lines
