"""NCHW convolution: the NHWC kernel on cache-sized parts, transposed in and out."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property

from ..geometry import Geometry
from ..kernels.base import Array, Call
from ..layout import itemsize
from ..maths.integers import even_block
from ..runtime.job import Job
from ..targets import Machine
from .buffers import copy_into, dense, new_array

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
PART_BYTES = 3 << 20
Index = tuple[slice, slice]  # of images and rows


def _parts(g: Geometry, call: Call) -> Iterator[tuple[Index, Index, Geometry]]:
    """Whole images where they fit, else bands of whole tiles: what each reads and writes."""
    config = call.plan.config
    row_bytes = g.stride_y * g.width * g.channels * itemsize(config.dtype)
    row_bytes += g.output_width * g.filters * itemsize(call.output_dtype)
    # A part streams all the weights, so it must be large beside them.
    rows = max(PART_BYTES, 4 * g.depth * g.filters) // row_bytes
    reach = (g.kernel_height - 1) * g.dilation_y + 1
    tile_height = getattr(config, "output_tile", (1, 1))[0]
    band = even_block(g.output_height, max(rows, reach // g.stride_y), tile_height)
    images = even_block(g.batch, rows // g.output_height)
    for first in range(0, g.batch, images):
        batch = slice(first, min(first + images, g.batch))
        for top in range(0, g.output_height, band):
            bottom = min(top + band, g.output_height)
            start = top * g.stride_y - g.pad_top
            stop = (
                g.height
                if bottom == g.output_height
                else (bottom - 1) * g.stride_y - g.pad_top + reach
            )
            low, high = (min(max(row, 0), g.height) for row in (start, stop))
            part = g._replace(
                batch=batch.stop - first,
                height=high - low,
                output_height=bottom - top,
                pad_top=max(-start, 0) if low < high else 0,
            )
            yield (batch, slice(low, high)), (batch, slice(top, bottom)), part


class PlanarRun:
    def __init__(
        self, g: Geometry, call: Call, machine: Machine, bind: Callable[[Geometry], Job]
    ) -> None:
        self._geometry, self._call, self._machine, self._bind = g, call, machine, cache(bind)

    @cached_property
    def _parts(self) -> list[tuple[Index, Index, Job]]:
        """Made at the first call, by when the output is known to fit in memory."""
        parts = () if 0 in self._call.output_shape else _parts(self._geometry, self._call)
        return [(read, written, self._bind(part)) for read, written, part in parts]

    def __call__(self, x: Array, out: Array, *others: Array) -> None:
        """`others` is a residual if the kernel takes one; anything else is passed through."""
        x, out, machine = x.transpose(TO_NHWC), out.transpose(TO_NHWC), self._machine
        residual = others[0].transpose(TO_NHWC) if self._call.plan.config.residual else None
        for read, written, job in self._parts:
            destination = out[written]
            result = new_array(destination.shape, out.dtype)
            others = (
                others if residual is None else (dense(residual[written], machine), *others[1:])
            )
            job(dense(x[read], machine), result, *others)
            copy_into(destination, result, machine)
