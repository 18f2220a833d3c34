"""Blocking for the kernels that sweep blocks of the output: GEMM and direct convolution."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from ..geometry import Geometry, reach_of
from ..kernels.conv import ConvPlan, run_taps
from ..kernels.gemm import GemmPlan
from ..kernels.operator import SweepingPlan
from ..layout import CACHE_LINE, itemsize
from ..maths.integers import ceil_div, even_block, round_up
from ..targets import Machine, Target
from .cost import (
    Schedule,
    block_sizes,
    charged_rows,
    fetching,
    multiplying,
    overlapped,
    shared,
    streaming,
    useful_threads,
)

LARGEST_STAGED = 8 << 20  # bytes of input that a work item may copy
FINISH_CYCLES = {False: 0.6, True: 3}  # for a vector of output, by whether it is quantised
UNPREFETCHED = 0.6  # times the cost of streaming, for the first pass over a block of A
CYCLES_A_LOAD = 0.75  # of a multiply that has a load to itself
SPLIT_LOAD = 0.4  # more, if it crosses a cache line
CYCLES_A_TOTAL = 2  # to add up a vector's lanes
CYCLES_A_RUN = 7
CYCLES_A_PANEL = 35
CYCLES_A_BLOCK = 200
SHALLOW = 64  # under this depth, storing the output takes most of the time


class Rows(NamedTuple):
    """One way to cut the output's rows into blocks."""

    blocking: dict[str, int]
    average: int
    largest: int
    blocks: int
    staged: int  # input elements that a block copies
    read: int  # distinct input elements that it reads
    spans_matrix: bool = False


def _tile_counts(plan: SweepingPlan[Any]) -> list[int]:
    return [tiles * plan.tile.mr for tiles in (2, 4, 8, 16, 32, 48)]


def _schedules(
    plan: SweepingPlan[Any],
    cuts: Iterable[Rows],
    rows: int,
    columns: int,
    depth: int,
    machine: Machine,
    reused: bool = True,
    runs: int = 1,
) -> Iterator[Schedule]:
    """Weights that are not `reused` are packed by the work items, if one block has all the rows."""
    tile, caches, lanes = plan.tile, machine.caches, machine.target.lanes
    lhs, rhs = itemsize(tile.step.lhs), itemsize(tile.step.rhs)
    weights = depth * round_up(columns, tile.nr) * rhs
    streams = tile.mr < rows <= 3 * tile.mr and weights > caches.l2
    longest = tile.streaming_depth(caches) if streams else tile.depth_for(caches)
    depth_block = even_block(depth, longest, tile.step.depth * tile.step.unroll)
    passes = ceil_div(max(depth, 1), depth_block)
    multiply_adds = rows * round_up(columns, tile.nr) * depth
    threads = useful_threads(multiply_adds / tile.step.rate + rows * columns / lanes, machine)
    finishing = FINISH_CYCLES[plan.config.quantized] / lanes
    limits = {columns, ceil_div(columns, threads), ceil_div(columns, 4 * threads), 512, 128}
    widths = {even_block(columns, min(limit, 4096), tile.nr) for limit in limits}
    for cut, width in product(cuts, sorted(widths, reverse=True)):
        parts, panels = ceil_div(max(columns, 1), width), width // tile.nr
        items, size = cut.blocks * parts, charged_rows(cut.average, cut.largest, threads)
        written = size * width * 4
        # What a pass comes back to: its part of A, two panels, and the sums or the output.
        near = cut.read * lhs / passes + 2 * depth_block * tile.nr * rhs + written
        compute = multiplying(tile, size, width, depth, passes) + finishing * size * width
        compute += ceil_div(size, tile.mr) * panels * runs * CYCLES_A_RUN
        memory = fetching(weights / parts, weights + near, cut.blocks, machine)
        memory += streaming(cut.read * lhs * panels + 2 * written * passes, near, caches)
        first_touch = streaming(cut.read * lhs, cut.read * lhs + weights / parts + written, caches)
        exposed = UNPREFETCHED * first_touch + panels * passes * CYCLES_A_PANEL
        total = items * (overlapped(compute, memory) + exposed)
        if not reused:
            held = weights / parts if cut.spans_matrix else weights
            total += (
                1.5
                * streaming(2 * weights, 2 * held, caches)
                * (cut.blocks if cut.spans_matrix else 1)
            )
        # A thread that takes neighbouring items stages their input once.
        stagings = cut.blocks if cut.blocks >= 4 * threads or threads == 1 else items
        total += stagings * (
            streaming(2 * cut.staged * lhs, 2 * cut.staged * lhs, caches) + CYCLES_A_BLOCK
        )
        blocking = cut.blocking | {"column_block": width, "depth_block": depth_block}
        yield Schedule(shared(total, items, threads), blocking, multiply_adds, threads)


def dots_cycles(m: int, n: int, k: int, target: Target) -> float:
    split = 4 * target.lanes / CACHE_LINE if k % target.lanes else 0
    return (
        m * n * ((CYCLES_A_LOAD + SPLIT_LOAD * split) * ceil_div(k, target.lanes) + CYCLES_A_TOTAL)
    )


def gemm_schedules(
    plan: GemmPlan, batches: int, m: int, n: int, k: int, machine: Machine, reused: bool = True
) -> list[Schedule]:
    if plan.config.lengthwise:
        cycles = dots_cycles(batches * m, n, k, machine.target)
        threads = useful_threads(cycles, machine)
        return [Schedule(cycles / threads, {}, batches * m * n * k, threads)]
    # Rows a multiple of 2 KiB apart crowd a few cache sets, which matters once they are reused.
    crowded = k * itemsize(plan.config.dtype) % 2048 == 0 and n >= 16 * plan.tile.nr and m > 8
    copies = crowded or not plan.reads_in_place
    longest = LARGEST_STAGED // max(4 * k, 1)
    if k < SHALLOW and reused:  # each panel strides down the output, which should stay near
        longest = machine.caches.l2 // 4 // max(n * itemsize(plan.config.epilogue.output), 1)
    longest = max(longest, 2 * plan.tile.mr)
    sizes = block_sizes(m, [min(limit, longest) for limit in _tile_counts(plan)], plan.tile.mr)
    cuts = [
        Rows(
            {"row_block": size} | ({"copy_input": int(copies)} if plan.reads_in_place else {}),
            ceil_div(max(m, 1), ceil_div(max(m, 1), size)),
            size,
            batches * ceil_div(m, size),
            size * k * copies,
            size * k,
            size >= m,
        )
        for size in sizes
    ]
    return list(_schedules(plan, cuts, batches * m, n, k, machine, reused))


def _patch_extent(outputs: int, taps: int, stride: int, dilation: int) -> int:
    return min((outputs - 1) * stride + reach_of(taps, dilation), outputs * taps)


def _pixel_cut(g: Geometry, pixels: int, tile_rows: int) -> Rows:
    """Blocks of about this many pixels: part of a row, whole rows or whole images."""
    # Rows of a patch are shared, so it should be tall, but only long rows stream from memory.
    overlapping = g.kernel_height > g.stride_y
    widest = min(pixels, max(64, 512 // max(g.channels, 1)) if overlapping else pixels)
    width = (
        g.output_width
        if g.output_width <= widest
        else even_block(g.output_width, widest, tile_rows)
    )
    width = max(width, 1)
    height = even_block(g.output_height, pixels // width)
    images = even_block(g.batch, pixels // max(g.output_height * g.output_width, 1))
    count = (
        ceil_div(g.batch, images)
        * ceil_div(g.output_height, height)
        * ceil_div(g.output_width, width)
    )
    patch = (
        images
        * _patch_extent(height, g.kernel_height, g.stride_y, g.dilation_y)
        * _patch_extent(width, g.kernel_width, g.stride_x, g.dilation_x)
        * g.channels
    )
    blocking = {"image_block": images, "height_block": height, "width_block": width}
    average = ceil_div(g.pixels, max(count, 1))
    return Rows(blocking, average, images * height * width, count, patch, patch // g.groups)


def direct_schedules(plan: ConvPlan, g: Geometry, machine: Machine) -> list[Schedule]:
    cuts = [_pixel_cut(g, pixels, plan.tile.mr) for pixels in (1, *_tile_counts(plan))]
    cuts = [cut for cut in cuts[1:] if 4 * cut.staged <= LARGEST_STAGED] or cuts[:1]
    distinct = {tuple(cut.blocking.values()): cut for cut in cuts}.values()
    banks = 1 if plan.merges_groups else g.groups
    columns = banks * round_up(g.filters // banks, plan.tile.nr)
    runs = g.kernel_height * g.kernel_width // run_taps(g.kernel_width, g.dilation_x, g.groups)
    depth = runs * round_up(g.depth // runs, plan.tile.step.depth)
    return list(_schedules(plan, distinct, g.pixels, columns, depth, machine, runs=runs))
