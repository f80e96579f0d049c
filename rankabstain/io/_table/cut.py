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

# No UTF-8 text holds this byte, so it can stand for a delimiter of several.
_STAND_IN = b"\xff"
_QUOTE, _SPACE, _NEWLINE = b'" \n'


class Rows(NamedTuple):
    """Cell t is ``texts[codes[t]]``. The texts are distinct, and the first is empty.

    Row k ends at ``codes[ends[k]]``, which is a 0 that stands for no cell. It begins on line
    ``lines[k]``, and `lines` has one more entry for the end. `unclosed` is the line of a stray
    quotation mark that has swallowed the lines below it, or 0.
    """

    texts: list[str]
    codes: Array
    ends: Array
    lines: Array
    unclosed: int = 0


def cut(text: str, delimiter: str, as_csv: bool) -> Rows:
    """The rows of CSV are lines. Otherwise NUL separates them, and quotation marks are text."""
    data, sign = text.encode(errors="replace"), delimiter.encode()
    if len(sign) > 1:
        data = data.replace(sign, _STAND_IN)
    array, byte = np.frombuffer(data, np.uint8), sign[0] if len(sign) == 1 else _STAND_IN[0]
    row_end = _NEWLINE if as_csv else 0
    rows, delimiters = _count(array, row_end) + 1, _count(array, byte)
    require_memory(24.0 * (delimiters + rows), "The file's cells", "Split the file.")
    # The hash table is never more than half full. Memory that is not touched costs nothing.
    slots = np.zeros(2 ** (2 * (delimiters + rows)).bit_length(), np.int32)
    pool, codes, ends, lines, unclosed = _cut(array, byte, row_end, rows, delimiters, slots)
    texts = pool.tobytes().replace(_STAND_IN, sign).decode().split("\0")[:-1]
    return Rows(texts, codes, ends, lines, unclosed)


@kernel
def _count(data: Array, byte: int) -> int:
    count = 0
    for at in range(len(data)):
        count += data[at] == byte
    return count


@kernel
def _cut(
    data: Array, delimiter: int, row_end: int, rows: int, delimiters: int, slots: Array
) -> tuple[Array, Array, Array, Array, int]:
    """The distinct cells, each followed by a 0, and the other fields of `Rows`."""
    n, as_csv = len(data), row_end == _NEWLINE
    pool, offsets = np.empty(n + 3, np.uint8), np.empty(delimiters + rows + 2, np.int32)
    codes = np.empty(delimiters + 2 * rows, np.int32)
    ends, lines = np.empty(rows, np.int64), np.empty(rows + 1, np.int64)
    pool[0], offsets[0], offsets[1], lines[0] = 0, 0, 1, 1
    at = row = cells = unclosed = 0
    distinct = line = 1
    while at <= n:
        # The cell is copied to the end of the pool, and stays there if it is new.
        start = stop = np.int64(offsets[distinct])
        while as_csv and at < n and data[at] == _SPACE:
            at += 1
        if as_csv and at < n and data[at] == _QUOTE:
            opened, swallowed, at = line, False, at + 1
            while at < n and not (data[at] == _QUOTE and (at + 1 == n or data[at + 1] != _QUOTE)):
                pool[stop] = data[at]
                swallowed |= line > opened and data[at] > _SPACE
                line += data[at] == _NEWLINE
                at, stop = at + 1 + (data[at] == _QUOTE), stop + 1
            after = at + 1
            while after < n and data[after] == _SPACE and delimiter != _SPACE:
                after += 1
            closed = after == n or (after < n and data[after] in (delimiter, row_end))
            if swallowed and not closed and not unclosed:
                unclosed = opened
            at = min(at + 1, n)
        while at < n and data[unsigned(at)] != delimiter and data[unsigned(at)] != row_end:
            pool[unsigned(stop)] = data[unsigned(at)]
            at, stop = at + 1, stop + 1
        code = 0
        if stop > start:
            slot = _hash(pool, start, stop) & (len(slots) - 1)
            while slots[slot] and not _same(pool, offsets, slots[slot], start, stop):
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                slots[slot], pool[stop], offsets[distinct + 1] = distinct, 0, stop + 1
                distinct += 1
            code = slots[slot]
        codes[cells] = code
        cells += 1
        if at == n or data[at] == row_end:
            line += 1
            codes[cells], ends[row], lines[row + 1] = 0, cells, line
            cells, row = cells + 1, row + 1
        at += 1
    return pool[: offsets[distinct]], codes[:cells], ends[:row], lines[: row + 1], unclosed


@kernel
def _hash(pool: Array, start: Any, stop: Any) -> int:
    """Fowler, Noll and Vo's, with its well-mixed high bits moved down."""
    value = 0
    for at in range(start, stop):
        value = (value ^ pool[unsigned(at)]) * 0x100000001B3
    return ((value ^ (value >> 29)) * 0x2545F4914F6CDD1D >> 24) & 0xFFFFFFFFFF


@kernel
def _same(pool: Array, offsets: Array, code: int, start: Any, stop: Any) -> bool:
    other = offsets[code]
    if offsets[code + 1] - other != stop - start + 1:
        return False
    differences = 0
    for k in range(stop - start):
        differences |= pool[unsigned(other + k)] ^ pool[unsigned(start + k)]
    return differences == 0
