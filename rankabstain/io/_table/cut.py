"""Cut text into rows of cells, and number the distinct ones, in one pass over its bytes.

The rules are those of Python's csv module with ``skipinitialspace``. That module makes a string of
every cell, which is 20 times slower than pandas. pandas neither keeps line numbers nor tells a
short row from one with gaps, and is slow too if it must keep the cells as text.
"""

from typing import Any, NamedTuple

import numpy as np

from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._runtime.memory import require_memory
from rankabstain._types import Array

# No UTF-8 text holds this byte, so it can stand for a delimiter of several bytes.
_STAND_IN = b"\xff"
_QUOTE = ord('"')
_SPACE = ord(" ")
_NEWLINE = ord("\n")
# A cell's code, its offset and its share of the hash table.
_BYTES_PER_CELL = 24.0


class Rows(NamedTuple):
    """The cells of all rows in one sequence. Cell t is ``texts[codes[t]]``.

    The texts are distinct, and the first is empty. Each row is followed by an extra code 0, which
    for row k is ``codes[ends[k]]``. The row begins on line ``lines[k]``, and `lines` has one more
    entry for the end of the text. `unclosed` is the line of a stray quotation mark that has
    swallowed the lines below it, or 0.
    """

    texts: list[str]
    codes: Array
    ends: Array
    lines: Array
    unclosed: int = 0


def cut(text: str, delimiter: str, as_csv: bool) -> Rows:
    """Cut text at the delimiter.

    With `as_csv` the rows are lines. Otherwise NUL separates them, and quotation marks are text.
    """
    content = text.encode(errors="replace")
    delimiter_bytes = delimiter.encode()
    delimiter_byte = _STAND_IN[0]
    if len(delimiter_bytes) == 1:
        delimiter_byte = delimiter_bytes[0]
    elif delimiter_bytes:
        content = content.replace(delimiter_bytes, _STAND_IN)
    row_end = _NEWLINE if as_csv else 0

    data = np.frombuffer(content, np.uint8)
    most_rows = _count(data, row_end) + 1
    most_cells = _count(data, delimiter_byte) + most_rows
    require_memory(_BYTES_PER_CELL * most_cells, "The file's cells", "Split the file.")
    # The hash table is never more than half full. Memory that is not touched costs nothing.
    slots = np.zeros(2 ** (2 * most_cells).bit_length(), np.int32)
    pool, codes, ends, lines, unclosed = _cut(
        data, delimiter_byte, row_end, most_rows, most_cells, slots
    )
    texts = pool.tobytes().replace(_STAND_IN, delimiter_bytes).decode().split("\0")[:-1]
    return Rows(texts, codes, ends, lines, unclosed)


@kernel
def _count(data: Array, byte: int) -> int:
    """How often the byte occurs."""
    count = 0
    for at in range(len(data)):
        count += data[at] == byte
    return count


@kernel
def _cut(
    data: Array, delimiter: int, row_end: int, most_rows: int, most_cells: int, slots: Array
) -> tuple[Array, Array, Array, Array, int]:
    """The pool of distinct cells, each followed by a 0, and the other fields of `Rows`.

    The text with code c starts at ``pool[offsets[c]]``. `slots` is an empty hash table, whose
    length is a power of 2. It is filled with codes, and 0 marks a free slot.
    """
    size = len(data)
    as_csv = row_end == _NEWLINE
    pool = np.empty(size + 3, np.uint8)
    offsets = np.empty(most_cells + 2, np.int32)
    codes = np.empty(most_cells + most_rows, np.int32)
    ends = np.empty(most_rows, np.int64)
    lines = np.empty(most_rows + 1, np.int64)

    # Code 0 is the empty text.
    pool[0] = 0
    offsets[0] = 0
    offsets[1] = 1
    n_texts = 1
    n_codes = 0
    n_rows = 0
    line = 1
    lines[0] = line
    unclosed = 0
    at = 0
    # Each turn reads one cell. It is copied to the end of the pool, and stays there if it is new.
    while at <= size:
        start = np.int64(offsets[n_texts])
        stop = start
        while as_csv and at < size and data[at] == _SPACE:
            at += 1

        # The quoted part of the cell, in which two quotation marks stand for one.
        if as_csv and at < size and data[at] == _QUOTE:
            opening_line = line
            took_later_lines = False
            at += 1
            while at < size:
                is_quote = data[at] == _QUOTE
                if is_quote and (at + 1 == size or data[at + 1] != _QUOTE):
                    break
                pool[stop] = data[at]
                stop += 1
                took_later_lines |= line > opening_line and data[at] > _SPACE
                line += data[at] == _NEWLINE
                at += 1 + is_quote
            # A true closing mark is the last thing in its cell.
            after = at + 1
            while after < size and data[after] == _SPACE and delimiter != _SPACE:
                after += 1
            closed = after == size or (after < size and data[after] in (delimiter, row_end))
            if took_later_lines and not closed and not unclosed:
                unclosed = opening_line
            at = min(at + 1, size)

        # The rest of the cell.
        while at < size and data[unsigned(at)] != delimiter and data[unsigned(at)] != row_end:
            pool[unsigned(stop)] = data[unsigned(at)]
            at += 1
            stop += 1

        # Look the cell up. If its slot holds another text, the next slot is tried.
        code = 0
        if stop > start:
            slot = _hash(pool, start, stop) & (len(slots) - 1)
            while slots[slot] and not _same(pool, offsets, slots[slot], start, stop):
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                slots[slot] = n_texts
                pool[stop] = 0
                n_texts += 1
                offsets[n_texts] = stop + 1
            code = slots[slot]
        codes[n_codes] = code
        n_codes += 1

        if at == size or data[at] == row_end:
            ends[n_rows] = n_codes
            codes[n_codes] = 0
            n_codes += 1
            n_rows += 1
            line += 1
            lines[n_rows] = line
        at += 1
    return pool[: offsets[n_texts]], codes[:n_codes], ends[:n_rows], lines[: n_rows + 1], unclosed


@kernel
def _hash(pool: Array, start: Any, stop: Any) -> int:
    """Fowler, Noll and Vo's hash of ``pool[start:stop]``."""
    value = 0
    for at in range(start, stop):
        value = (value ^ pool[unsigned(at)]) * 0x100000001B3
    # The low bits choose the slot, but the high ones are better mixed, so they are moved down.
    mixed = (value ^ (value >> 29)) * 0x2545F4914F6CDD1D
    return (mixed >> 24) & 0xFFFFFFFFFF


@kernel
def _same(pool: Array, offsets: Array, code: int, start: Any, stop: Any) -> bool:
    """Whether ``pool[start:stop]`` is the text with this code."""
    text_start = offsets[code]
    if offsets[code + 1] - text_start != stop - start + 1:
        return False
    differences = 0
    for k in range(stop - start):
        differences |= pool[unsigned(text_start + k)] ^ pool[unsigned(start + k)]
    return differences == 0
