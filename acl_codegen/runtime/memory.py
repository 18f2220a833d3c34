"""Uninitialised bytes that start on a cache line, so that no vector straddles two."""

import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ..errors import OutOfMemoryError
from ..layout import CACHE_LINE
from ..maths.integers import round_up
from .foreign import ffi

_HUGE_PAGE = 2 << 20
_REFUSALS = (MemoryError, OSError, OverflowError, ValueError)


def _aligned_part(block: NDArray[np.uint8], nbytes: int, alignment: int) -> NDArray[np.uint8]:
    start = -int(ffi.cast("uintptr_t", ffi.from_buffer(block))) % alignment
    return block[start : start + nbytes]


def from_heap(nbytes: int) -> NDArray[np.uint8]:
    """For results and temporaries: the heap hands back freed pages without new faults."""
    try:
        return _aligned_part(np.empty(nbytes + CACHE_LINE, np.uint8), nbytes, CACHE_LINE)
    except _REFUSALS:
        raise OutOfMemoryError(f"cannot allocate {nbytes} bytes") from None


def aligned(nbytes: int) -> NDArray[np.uint8]:
    """For packed weights and arenas, which last: on huge pages when they half fill one."""
    if nbytes < _HUGE_PAGE // 2 or not hasattr(mmap, "MADV_HUGEPAGE"):
        return from_heap(nbytes)
    try:
        pages = mmap.mmap(-1, round_up(nbytes, _HUGE_PAGE) + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    except _REFUSALS:
        raise OutOfMemoryError(f"cannot allocate {nbytes} bytes") from None
    with suppress(OSError):  # a kernel built without them
        pages.madvise(mmap.MADV_HUGEPAGE)
    return _aligned_part(np.frombuffer(pages, np.uint8), nbytes, _HUGE_PAGE)
