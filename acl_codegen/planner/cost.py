"""The cost model's view of a core and its memory. Costs are in cycles."""

from collections.abc import Iterable
from typing import NamedTuple

from ..kernels.tile import Tile
from ..maths.integers import ceil_div, even_block
from ..targets import Caches, Machine

LARGEST_L3 = 32 << 20  # beyond this, other cores fill it
EXPOSED = 0.2  # of the smaller of compute and memory time, which prefetching fails to hide
TILE_OVERHEAD = 20  # to set up a register tile and store it
LOADING_A = 0.1  # of a vector's multiply, for each row and step; it tells on narrow tiles
SUMS_IN_FLIGHT = 8  # that keep two multiply pipes of latency four busy
CYCLES_A_THREAD = 8_000  # below this, waking a thread costs more than it saves


class Schedule(NamedTuple):
    """One way to block a kernel's work."""

    cycles: float
    blocking: dict[str, int]  # members of the kernel's arguments
    multiply_adds: int
    threads: int


class Bandwidth(NamedTuple):
    """Bytes a cycle."""

    l2: float
    l3: float
    memory: float


def _bandwidth(caches: Caches) -> Bandwidth:
    """Cache sizes tell the kinds of core apart."""
    if caches.l2 > 1 << 20:  # a server core has a large L2 because its L3 is far, across a mesh
        return Bandwidth(32, 9, 5.6)
    return Bandwidth(48, 22, 7.5) if caches.l1 == 48 << 10 else Bandwidth(32, 14, 5.6)


def streaming(size: float, working_set: float, caches: Caches) -> float:
    """Moving `size` bytes that are part of a working set; each cache holds a share of it."""
    in_l2 = _share(caches.l2, working_set)
    l3 = min(2 * caches.l3, LARGEST_L3)  # threads share their weights, so a core sees past its part
    in_l3 = max(_share(l3, working_set) - in_l2, 0)
    rate = _bandwidth(caches)
    return size * (in_l2 / rate.l2 + in_l3 / rate.l3 + (1 - in_l2 - in_l3) / rate.memory)


def fetching(weights: float, working_set: float, uses: int, machine: Machine) -> float:
    """Reading some weights once, on average over the `uses` times that a call does."""
    warm = streaming(weights, working_set, machine.caches)
    first = weights / _bandwidth(machine.caches).memory if machine.cold_weights else warm
    return warm + (first - warm) / max(uses, 1)


def _share(capacity: int, working_set: float) -> float:
    """A cyclic working set hits fully up to half a cache, and not at all from 1.25 times it."""
    return min(max((1.25 * capacity - working_set) / (0.75 * capacity + 1), 0), 1)


def overlapped(compute: float, memory: float) -> float:
    return max(compute, memory) + EXPOSED * min(compute, memory)


def multiplying(tile: Tile, rows: int, columns: int, depth: int, passes: int) -> float:
    """One block's register tiles, with their operands at hand."""
    tiles, panels = ceil_div(rows, tile.mr), ceil_div(columns, tile.nr)
    paid_rows = max(rows * (1 + LOADING_A / tile.nv), tiles * SUMS_IN_FLIGHT / tile.nv)
    return panels * (paid_rows * tile.nr * depth / tile.step.rate + tiles * passes * TILE_OVERHEAD)


def useful_threads(cycles: float, machine: Machine) -> int:
    return max(min(machine.threads, int(cycles / CYCLES_A_THREAD)), 1)


def block_sizes(extent: int, limits: Iterable[int], tile_rows: int) -> list[int]:
    """Ways to cut an extent within each limit: in whole register tiles, and exactly evenly."""
    cuts = {even_block(extent, limit, unit) for limit in limits for unit in (tile_rows, 1)}
    return sorted({min(size, max(extent, 1)) for size in cuts})


def charged_rows(average: int, largest: int, threads: int) -> int:
    """One thread pays for the average block; several wait for the largest."""
    return average if threads == 1 else largest


def shared(total: float, items: int, threads: int) -> float:
    """The time for equal items on several threads. Cores are uneven, so small items help."""
    if threads == 1 or items == 0:
        return total
    return total / items * (ceil_div(items, threads) + 0.1)
