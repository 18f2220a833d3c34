"""Lays buffers out in one block of memory, reusing the space of those that are dead."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.integers import round_up
from .views import Buffer

ALIGNMENT = 64


@dataclass(frozen=True)
class Arena:
    offsets: dict[Buffer, int]
    nbytes: int
    live_bytes: int  # the most that is alive at once: no layout can be smaller


def plan_arena(touched: Sequence[Iterable[Buffer]]) -> Arena:
    """From the buffers that each step reads or writes. The best of a few greedy orders."""
    spans: dict[Buffer, tuple[int, int]] = {}
    for time, buffers in enumerate(touched):
        for buffer in buffers:
            spans[buffer] = (spans.get(buffer, (time,))[0], time)
    sizes = np.array([round_up(buffer.nbytes, ALIGNMENT) for buffer in spans], np.int64)
    first, last = np.array([*spans.values()], np.int64).reshape(-1, 2).T
    live = np.zeros(len(touched), np.int64)
    for size, start, end in zip(sizes, first, last, strict=True):
        live[start : end + 1] += size
    pressure = [live[start : end + 1].max() for start, end in zip(first, last, strict=True)]

    def lay_out(*priorities: np.ndarray) -> np.ndarray:
        offsets = np.full(len(sizes), -1)
        for i in np.lexsort([-priority for priority in reversed(priorities)]):
            (rivals,) = np.nonzero((offsets >= 0) & (first <= last[i]) & (last >= first[i]))
            rivals = rivals[np.argsort(offsets[rivals])]
            gaps = np.maximum.accumulate(np.append(0, offsets[rivals] + sizes[rivals]))
            offsets[i] = gaps[np.append(gaps[:-1] + sizes[i] <= offsets[rivals], True).argmax()]
        return offsets

    layouts = [lay_out(sizes), lay_out(np.array(pressure), sizes), lay_out(last - first, sizes)]
    best = min(layouts, key=lambda offsets: (offsets + sizes).max(initial=0))
    nbytes = int((best + sizes).max(initial=0))
    return Arena(dict(zip(spans, best.tolist(), strict=True)), nbytes, int(live.max(initial=0)))
