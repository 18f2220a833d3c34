"""Buffers for packed weights and arenas."""

import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ..errors import OutOfMemoryError
from ..layout import CACHE_LINE
from ..maths.integers import round_up

_HUGE_PAGE = 2 << 20


def aligned(nbytes: int) -> NDArray[np.uint8]:
    """Uninitialised bytes that start on a cache line; on huge pages when they half fill one."""
    try:
        if nbytes >= _HUGE_PAGE // 2 and hasattr(mmap, "MADV_HUGEPAGE"):
            alignment = _HUGE_PAGE
            pages = mmap.mmap(-1, round_up(nbytes, alignment) + alignment, flags=mmap.MAP_PRIVATE)
            with suppress(OSError):  # a kernel built without them
                pages.madvise(mmap.MADV_HUGEPAGE)
            block = np.frombuffer(pages, np.uint8)
        else:
            alignment = CACHE_LINE
            block = np.empty(nbytes + alignment, np.uint8)
    except (MemoryError, OSError, OverflowError, ValueError):
        raise OutOfMemoryError(f"cannot allocate {nbytes} bytes") from None
    start = -block.ctypes.data % alignment
    return block[start:][:nbytes]
