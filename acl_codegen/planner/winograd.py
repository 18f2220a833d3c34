"""Tiles and blocking for Winograd convolution."""

import math
from itertools import product

from ..geometry import Geometry, Pair
from ..kernels.winograd import WinogradPlan
from ..layout import itemsize
from ..maths.integers import ceil_div, even_block, round_up
from ..targets import Machine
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

Extents = dict[int, tuple[int, ...]]

# Output extents that `auto` tries, by taps. They are few, so that few kernels are ever compiled.
FLOAT_EXTENTS: Extents = {
    2: (3, 5, 7),
    3: (2, 4, 5, 7),
    4: (3, 5, 6),
    5: (2, 4, 5),
    6: (3, 4),
    7: (2, 3),
}
LINE_EXTENTS: Extents = {
    2: (3, 7),
    3: (2, 4, 7, 10),
    4: (3, 7),
    5: (2, 4, 8),
    6: (3, 7),
    7: (2, 4, 6),
}
DEPTHS_FOR_SEVEN = range(17, 1025)  # elsewhere F(7x7,3x3) may pass the error bound
INTEGER_EXTENTS: Extents = {2: (3, 5), 3: (2, 4)}
LARGEST_BLOCK = 6 << 20  # bytes of transformed input in a work item
INPUT_CYCLES, OUTPUT_CYCLES = 1.7, 2.6  # for a vector at each place of the inner tile
PARTIAL_VECTOR = {False: 1.5, True: 4}  # times the cost of a whole one, by whether it is 8-bit
INTEGER_OUTPUT = 1.5  # times the cost of float32's transform
CYCLES_A_TILE = 70
CYCLES_A_GROUP = 70  # for each tile, to start on a group of filters
IMAGE_WAIT = 0.5  # of the time to stream the input and the output
SCATTERED = 1.8  # times the cost of streaming, for the transforms' accesses to scratch


def usual_tiles(kernel_size: Pair, depth: int, quantized: bool) -> list[Pair]:
    """Output tiles worth trying: the two axes grow together."""
    floats = LINE_EXTENTS if 1 in kernel_size else FLOAT_EXTENTS
    table = (INTEGER_EXTENTS if quantized else floats) | {1: (1,)}
    if table[3][-1] == 7 and depth not in DEPTHS_FOR_SEVEN:
        table[3] = (*table[3][:-1], 6)
    rows, columns = (table.get(taps, ()) for taps in kernel_size)
    if not rows or not columns:
        return []
    steps = range(-max(len(rows), len(columns)), 0)
    tiles = [(rows[max(i, -len(rows))], columns[max(i, -len(columns))]) for i in steps]
    # Small images wait for their weights, whose size doubles from the first tile to the second.
    return tiles + [(4, 2)] * (kernel_size == (3, 3) and not quantized)


def _points(extent: int, outputs: int, inner: int) -> int:
    """Products along one axis. A tile that the edge cuts has no use for the point at infinity."""
    return ceil_div(extent, outputs) * inner - (extent % outputs > 0)


def winograd_schedules(plan: WinogradPlan, g: Geometry, machine: Machine) -> list[Schedule]:
    tile, caches, lanes = plan.tile, machine.caches, machine.target.lanes
    (height, width), gemms = plan.config.output_tile, plan.config.gemm_count
    tiles = g.batch * ceil_div(g.output_height, height) * ceil_div(g.output_width, width)
    size, stride = itemsize(tile.step.lhs), plan.config.stride
    depth = round_up(stride**2 * g.channels, tile.step.depth)
    filters = round_up(g.filters, tile.nr)
    products = g.batch * math.prod(
        map(_points, (g.output_height, g.output_width), (height, width), plan.config.inner_tile)
    )
    multiply_adds, needed = products * depth * filters, products / max(tiles, 1)
    weights, a_tile = gemms * depth * filters * size, gemms * depth * size
    longest = tile.depth_for(caches) if weights <= caches.l2 else tile.streaming_depth(caches)
    depth_block = even_block(depth, min(plan.deepest_pass(depth), longest), 8)
    # Tiles that meet no padding transform the phases of a row together.
    together = stride if min(g.output_height / height, g.output_width / width) > 4 else 1
    quantized, vectors = plan.config.quantized, together * g.channels * size / (4 * lanes)
    vectors = math.ceil(vectors) if vectors >= 1 else PARTIAL_VECTOR[quantized]
    transform_in = stride**2 / together * (CYCLES_A_TILE + vectors * gemms * INPUT_CYCLES)
    transform_out = gemms * OUTPUT_CYCLES / lanes * (INTEGER_OUTPUT if quantized else 1)
    threads = useful_threads(multiply_adds / tile.step.rate + tiles * transform_in, machine)

    # The transforms wait for the images, which direct convolution reads while it multiplies.
    images = g.batch * g.height * g.width * g.channels * itemsize(plan.config.dtype)
    images += g.pixels * g.filters * itemsize(plan.config.epilogue.output)
    waiting = IMAGE_WAIT * streaming(images, images + weights, caches)

    most = max(LARGEST_BLOCK // max(a_tile, 1), tile.mr)
    # Large blocks overflow L2, which pays only if it spares passes over large weights.
    # Short passes read too little of each row to fetch it well from there.
    large = depth_block > 32 and (weights > 8 * caches.l2 or tiles <= 12 * tile.mr)
    # One register tile a panel leaves no time to fetch the next from beyond L2.
    counts = [1] * (weights <= caches.l2) + [2, 3, 4, 6] + [9, 12] * large
    blocks = block_sizes(tiles, [min(count * tile.mr, most) for count in counts], tile.mr)
    widths = {even_block(filters, ceil_div(filters, parts), tile.nr) for parts in (1, threads)}
    schedules = []
    for block, columns in product(blocks, sorted(widths, reverse=True)):
        count, parts = ceil_div(tiles, block), ceil_div(filters, columns)
        rows = charged_rows(ceil_div(tiles, max(count, 1)), block, threads)
        for group in sorted({even_block(columns, n * tile.nr, tile.nr) for n in (1, 2, 4, 8)}):
            transformed, sums = rows * a_tile, rows * gemms * group * 4
            # With all the filters in one group, the sums overwrite the transformed input.
            scratch = max(transformed, sums) if group == filters else transformed + sums
            near = scratch + min(gemms * depth * group * size, caches.l2 // 4)
            compute = needed * multiplying(tile, rows, columns, depth, ceil_div(depth, depth_block))
            memory = fetching(weights / max(parts, 1), weights + near, count, machine)
            memory += streaming(scratch * ceil_div(columns, group), near, caches)
            transforms = rows * (
                transform_in + columns * transform_out + CYCLES_A_GROUP * columns / group
            )
            transforms += SCATTERED * streaming(transformed + sums * columns / group, near, caches)
            total = count * parts * (overlapped(compute, memory) + transforms) + waiting
            blocking = {
                "tile_block": block,
                "column_block": columns,
                "column_group": group,
                "depth_block": depth_block,
            }
            schedules.append(
                Schedule(shared(total, count * parts, threads), blocking, multiply_adds, threads)
            )
    return schedules
