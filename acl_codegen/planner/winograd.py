"""Tiles and blocking for Winograd convolution."""

from itertools import product

from ..geometry import Geometry, Pair
from ..kernels.winograd import WinogradPlan
from ..layout import itemsize
from ..maths.integers import ceil_div, even_block, round_up
from ..targets import Machine
from .cost import Schedule, multiplying, overlapped, shared, streaming, useful_threads

# Output extents that `auto` tries, by taps. They are few, so that few kernels are ever compiled.
FLOAT_EXTENTS = {2: (3, 5, 7), 3: (2, 4, 5, 6), 4: (3, 5), 5: (2, 4), 6: (3,), 7: (2,)}
INTEGER_EXTENTS = {2: (3, 5), 3: (2, 4)}
LARGEST_BLOCK = 6 << 20  # bytes of transformed input in a work item
CYCLES_A_VECTOR = 2.6  # for each element of the inner tile, in either transform
CYCLES_A_TILE = 120


def usual_tiles(kernel_size: Pair, quantized: bool) -> list[Pair]:
    """Output tiles worth trying: the two axes grow together."""
    table = (INTEGER_EXTENTS if quantized else FLOAT_EXTENTS) | {1: (1,)}
    rows, columns = (table.get(taps, ()) for taps in kernel_size)
    if not rows or not columns:
        return []
    steps = range(-max(len(rows), len(columns)), 0)
    return [(rows[max(i, -len(rows))], columns[max(i, -len(columns))]) for i in steps]


def winograd_schedules(plan: WinogradPlan, g: Geometry, machine: Machine) -> list[Schedule]:
    tile, caches, lanes = plan.tile, machine.caches, machine.target.lanes
    (height, width), gemms = plan.config.output_tile, plan.config.gemm_count
    tiles = g.batch * ceil_div(g.output_height, height) * ceil_div(g.output_width, width)
    size, phases = itemsize(tile.step.lhs), plan.config.stride**2
    depth, filters = round_up(phases * g.channels, tile.step.depth), round_up(g.filters, tile.nr)
    depth_block = even_block(depth, min(plan.deepest_pass, tile.depth_for(caches)), 8)
    multiply_adds = tiles * gemms * depth * filters
    weights, a_tile = gemms * depth * filters * size, gemms * depth * size
    transform_in = phases * (
        CYCLES_A_TILE + ceil_div(g.channels * size, 4 * lanes) * gemms * CYCLES_A_VECTOR
    )
    transform_out = gemms * CYCLES_A_VECTOR / lanes * (1.5 if plan.config.quantized else 1)
    threads = useful_threads(multiply_adds / tile.step.rate + tiles * transform_in, machine)

    most = max(LARGEST_BLOCK // max(a_tile, 1), tile.mr)
    limits = [min(count * tile.mr, most) for count in (1, 2, 3, 4, 6, 9, 12)]
    blocks = sorted({min(even_block(tiles, limit, tile.mr), max(tiles, 1)) for limit in limits})
    widths = {even_block(filters, ceil_div(filters, parts), tile.nr) for parts in (1, threads)}
    schedules = []
    for block, columns in product(blocks, sorted(widths, reverse=True)):
        count, parts = ceil_div(tiles, block), ceil_div(filters, columns)
        rows = ceil_div(tiles, max(count, 1))
        for group in sorted({even_block(columns, n * tile.nr, tile.nr) for n in (1, 2, 4, 8)}):
            transformed, sums = rows * a_tile, rows * gemms * group * 4
            near = transformed + sums + min(gemms * depth * group * size, caches.l2 // 4)
            compute = gemms * multiplying(tile, rows, columns, depth, ceil_div(depth, depth_block))
            memory = streaming(weights / max(parts, 1), weights + near, caches)
            memory += streaming((transformed + sums) * ceil_div(columns, group), near, caches)
            transforms = rows * (transform_in + columns * transform_out + 20 * columns / group)
            transforms += streaming(transformed + sums * columns / group, near, caches)
            total = count * parts * (overlapped(compute, memory) + transforms)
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
