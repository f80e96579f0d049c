"""Allocate arrays, and refuse those that the machine cannot hold."""

import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rankabstain._types import Array


@cache
def _capacity() -> float:
    """Bytes of physical memory, or the container's limit if that is lower."""
    try:
        limit = float(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    except (AttributeError, ValueError, OSError):
        return math.inf  # Windows does not overcommit, so there numpy's own error comes in time.
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        try:
            limit = min(limit, float(Path("/sys/fs/cgroup", name).read_text()))
        except (OSError, ValueError):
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
    """`np.empty`, behind `require_memory`."""
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, f"{what} of shape {shape}", *advice)
    return np.empty(shape, dtype)


def aligned_zeros(*shape: int) -> Array:
    """Floats that begin with a line of the cache, so that no vector load straddles two."""
    room = np.zeros(math.prod(shape) + 7)
    return room[-room.ctypes.data % 64 // 8 :][: len(room) - 7].reshape(shape)
