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

# A small zip can unpack to any size, so these limits keep a file from exhausting the memory.
MOST_BYTES = 4_000_000_000
# Parsed JSON takes many times the room of its text, so its limit is lower.
_MOST_JSON_BYTES = 100_000_000
# The member of the zip that holds the checksums of all the others.
_CHECKSUM = "sha256.txt"
# Numpy's letters for booleans, integers and floats. An array of objects would need pickle.
_NUMBER_KINDS = "biuf"


def pack(document: Any) -> bytes:
    """The zip's bytes, which are the same for the same document."""
    members = _to_members(document)
    _check_size(len(members[DOCUMENT]), _MOST_JSON_BYTES)
    _check_size(sum(map(len, members.values())))
    members[_CHECKSUM] = checksum(members)
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the bytes do not depend on the time of saving.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def unpack(file: IO[bytes], check: Callable[[Any], None] = lambda document: None) -> Any:
    """The document, with read-only arrays. Any fault is a ValueError.

    `check` sees the bare JSON first, so that a file of another kind is not called damaged.
    """
    try:
        members = _read_members(file, check)
        saved_checksum = members.pop(_CHECKSUM, None)
        if saved_checksum != checksum(members):
            raise ValueError("it was altered after it was saved: its checksum does not match.")
        return _to_document(members)
    except Exception as error:
        # A plain ValueError already names its cause. Apart from that, zipfile, zlib, json and numpy
        # report damage by a dozen kinds of exception.
        if type(error) is ValueError:
            raise
        raise ValueError(f"it is cut short, damaged or of another kind ({error}).") from error


def checksum(members: dict[str, bytes]) -> bytes:
    """A line with the hash and the name of each member, as the program `sha256sum` writes them."""
    lines = []
    for name in sorted(members):
        digest = hashlib.sha256(members[name]).hexdigest()
        lines.append(f"{digest}  {name}\n")
    return "".join(lines).encode()


def _check_size(size: int, most: int = MOST_BYTES) -> None:
    """Refuse more than `most` unpacked bytes."""
    if size > most:
        raise ValueError(
            f"unpacked, it holds {size / 1e6:,.0f} MB, and the limit is {most / 1e6:,.0f} MB."
        )


def _to_members(document: Any) -> dict[str, bytes]:
    """The bytes of the document and of each of its distinct arrays, by their names in the zip."""
    name_by_content: dict[bytes, str] = {}

    def refer_to(array: Any) -> dict[str, str]:
        """What json writes in place of an array. Equal arrays share one file."""
        content = _array_to_bytes(array)
        if content not in name_by_content:
            name_by_content[content] = f"{len(name_by_content)}.npy"
        return {"npy": name_by_content[content]}

    members = {DOCUMENT: json.dumps(document, default=refer_to, allow_nan=False).encode()}
    for content, name in name_by_content.items():
        members[name] = content
    return members


def _to_document(members: dict[str, bytes]) -> Any:
    """The document, with every reference to an array replaced by that array."""
    bytes_used = 0

    def resolve(item: dict[str, Any]) -> Any:
        """The array that a JSON object refers to, or else the object itself."""
        nonlocal bytes_used
        if list(item) != ["npy"]:
            return item
        name = item["npy"]
        if name not in members:
            raise ValueError(f"the array {name!r} is missing.")
        # The reader may copy an array wherever it is referred to, so every reference counts.
        bytes_used += len(members[name])
        _check_size(bytes_used)
        return _array_from_bytes(name, members[name])

    return json.loads(members[DOCUMENT], object_hook=resolve)


def _read_members(file: IO[bytes], check: Callable[[Any], None]) -> dict[str, bytes]:
    """The bytes of every member by name. The arrays are read only if the JSON passes `check`."""
    with zipfile.ZipFile(file) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
        if DOCUMENT not in entries:
            raise ValueError(f"it is a zip file of another kind, without {DOCUMENT}.")
        _check_size(entries[DOCUMENT].file_size, _MOST_JSON_BYTES)
        _check_size(sum(entry.file_size for entry in entries.values()))
        members = {DOCUMENT: _read_member(archive, entries.pop(DOCUMENT))}
        check(json.loads(members[DOCUMENT]))
        for name, entry in entries.items():
            members[name] = _read_member(archive, entry)
    return members


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """One member's bytes, and no more of them than the zip's directory declares."""
    # Only for these methods does zipfile stop unpacking at the size that it is asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is packed by another method than deflate.")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _array_to_bytes(array: Any) -> bytes:
    """A ``.npy`` file, in the same byte order and layout on every machine."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in _NUMBER_KINDS:
        raise TypeError(f"a {type(array).__name__} is neither JSON nor an array of numbers")
    portable = np.require(array, array.dtype.newbyteorder("<"), "C")
    file = BytesIO()
    np.save(file, portable, allow_pickle=False)
    return file.getvalue()


def _array_from_bytes(name: str, content: bytes) -> Array:
    """Read a ``.npy`` file. Unlike `numpy.load`, check that the data has the header's size."""
    file = BytesIO(content)
    np.lib.format.read_magic(file)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
    header_size = file.tell()
    if dtype.kind not in _NUMBER_KINDS:
        raise ValueError(f"{name} holds {dtype}, but only numbers are allowed.")
    if math.prod(shape) * dtype.itemsize != len(content) - header_size:
        raise ValueError(f"{name} does not have the size that its shape {shape} needs.")
    values = np.frombuffer(content, dtype, offset=header_size)
    if by_column:
        return values.reshape(shape, order="F")
    return values.reshape(shape)
