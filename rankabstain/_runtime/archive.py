"""A JSON document with arrays in it, as a zip that can be opened without running any code.

The zip holds the document, a ``.npy`` file for each distinct array, and a checksum of them all. In
the document an array is ``{"npy": its file's name}``.
"""

import hashlib
import json
import math
import zipfile
from collections.abc import Callable
from io import BytesIO
from typing import IO, Any

import numpy as np

from rankabstain._catalog import DOCUMENT
from rankabstain._types import Array

MOST_BYTES = 4_000_000_000
_MOST_JSON_BYTES = 100_000_000
_CHECKSUM = "sha256.txt"


def _check_size(size: int, most: int = MOST_BYTES) -> None:
    if size > most:
        raise ValueError(
            f"unpacked, it holds {size / 1e6:,.0f} MB, and the limit is {most / 1e6:,.0f} MB."
        )


def checksum(members: dict[str, bytes]) -> bytes:
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return "".join(lines).encode()


def pack(document: Any) -> bytes:
    """The zip's bytes, which are the same for the same document."""
    names: dict[bytes, str] = {}

    def reference(array: Any) -> dict[str, str]:
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
            raise TypeError(f"a {type(array).__name__} is neither JSON nor an array of numbers")
        np.save(file := BytesIO(), np.require(array, array.dtype.newbyteorder("<"), "C"), False)
        return {"npy": names.setdefault(file.getvalue(), f"{len(names)}.npy")}

    text = json.dumps(document, default=reference, allow_nan=False).encode()
    members = {DOCUMENT: text, **{name: content for content, name in names.items()}}
    _check_size(len(text), _MOST_JSON_BYTES)
    _check_size(sum(map(len, members.values())))
    with zipfile.ZipFile(result := BytesIO(), "w") as archive:
        for name, content in [*members.items(), (_CHECKSUM, checksum(members))]:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return result.getvalue()


def unpack(file: IO[bytes], check: Callable[[Any], None] = lambda document: None) -> Any:
    """The document, with read-only arrays. Any fault is a ValueError.

    `check` sees the bare JSON first, so that a file of another kind is not called damaged.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            entries = {entry.filename: entry for entry in archive.infolist()}
            if DOCUMENT not in entries:
                raise ValueError(f"it is a zip file of another kind, without {DOCUMENT}.")
            _check_size(entries[DOCUMENT].file_size, _MOST_JSON_BYTES)
            _check_size(sum(entry.file_size for entry in entries.values()))
            members = {DOCUMENT: _read(archive, entries.pop(DOCUMENT))}
            check(json.loads(members[DOCUMENT]))
            members |= {name: _read(archive, entry) for name, entry in entries.items()}
        if members.pop(_CHECKSUM, None) != checksum(members):
            raise ValueError("it was altered after it was saved: its checksum does not match.")
        return _with_arrays(members)
    except Exception as error:
        # zipfile, zlib, json and numpy report damage by a dozen kinds of exception.
        if type(error) is ValueError:
            raise
        raise ValueError(f"it is cut short, damaged or of another kind ({error}).") from error


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Only for these methods does zipfile stop unpacking at the size that it is asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is packed by another method than deflate.")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _with_arrays(members: dict[str, bytes]) -> Any:
    used = 0

    def resolve(item: dict[str, Any]) -> Any:
        nonlocal used
        if list(item) != ["npy"]:
            return item
        if (name := item["npy"]) not in members:
            raise ValueError(f"the array {name!r} is missing.")
        # Each use of an array may be copied, so each counts.
        _check_size(used := used + len(members[name]))
        return _array(name, members[name])

    return json.loads(members[DOCUMENT], object_hook=resolve)


def _array(name: str, content: bytes) -> Array:
    """Unlike `numpy.load`, this trusts the header's shape only if the data has that size."""
    file = BytesIO(content)
    np.lib.format.read_magic(file)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {dtype}, but only numbers are allowed.")
    if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError(f"{name} does not have the size that its shape {shape} needs.")
    return np.frombuffer(content, dtype, offset=file.tell()).reshape(shape, order="CF"[by_column])  # type: ignore[call-overload]
