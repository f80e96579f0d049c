"""Allocate arrays, and refuse those that the machine cannot hold."""

import ctypes
import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rankabstain._types import Array

# Where Linux states a container's limit, in the newer and in the older version of cgroups.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# The processor fetches memory in lines of this many bytes.
_CACHE_LINE = 64


@cache
def _capacity() -> float:
    """Bytes of physical memory, or the container's limit if that is lower."""
    try:
        limit = float(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    except (AttributeError, ValueError, OSError):
        # Windows grants no memory that it lacks, so there numpy's own error comes in time.
        return math.inf
    for file in _LIMIT_FILES:
        try:
            limit = min(limit, float(Path(file).read_text()))
        except (OSError, ValueError):  # The file is absent, or says "max".
            continue
    return limit


def require_memory(n_bytes: float, what: str, advice: str = "Pass fewer rows at a time.") -> None:
    """Raise a MemoryError that gives the size, if the machine is too small."""
    if n_bytes > _capacity():
        raise MemoryError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and this machine has "
            f"{_capacity() / 1e9:,.1f} GB. {advice}"
        )


def allocate(shape: tuple[int, ...], dtype: Any, what: str, *advice: str) -> Array:
    """An uninitialised array, or the error of `require_memory` with this `what` and `advice`."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    require_memory(n_bytes, f"{what} of shape {shape}", *advice)
    return np.empty(shape, dtype)


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start where a line of the cache starts, so that no vector load spans two lines."""
    size = math.prod(shape)
    float_size = np.dtype(float).itemsize
    most_skipped = _CACHE_LINE // float_size - 1
    room = np.zeros(size + most_skipped)
    # `room.ctypes.data` is the same number, but takes several times as long.
    address = ctypes.addressof(ctypes.c_char.from_buffer(room.data))
    bytes_to_next_line = -address % _CACHE_LINE
    skipped = bytes_to_next_line // float_size
    return room[skipped : skipped + size].reshape(shape)
