"""NCHW convolution: the NHWC kernel on parts of the images, transposed in and out."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ..geometry import Geometry
from ..kernels.base import Array, Call
from ..kernels.winograd import WinogradPlan
from ..layout import itemsize
from ..maths.integers import even_block
from ..runtime.job import Job
from ..targets import Machine
from .buffers import copy_job, dense, give_back, take_buffer

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
PART_BYTES = 3 << 20  # parts that fit the L2 cache are no faster
ALL = slice(None)
Index = tuple[slice, slice, slice]  # of images, channels and rows


def _parts(g: Geometry, call: Call) -> Iterator[tuple[Index, Index, Geometry]]:
    """Whole images where they fit, else bands of whole tiles: what each reads and writes."""
    config = call.plan.config
    # One row of taps never reads the rows that its stride passes over.
    skips = g.kernel_height == 1 and g.pad_top == 0 and not isinstance(call.plan, WinogradPlan)
    skip = g.stride_y if skips else 1
    row_bytes = g.stride_y // skip * g.width * g.channels * itemsize(config.dtype)
    row_bytes += g.output_width * g.filters * itemsize(call.output_dtype)
    # A part streams all the weights, so it must be large beside them.
    rows = max(PART_BYTES, 4 * g.depth * g.filters) // row_bytes
    reach = g.reach[0]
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
                height=len(range(low, high, skip)),
                stride_y=g.stride_y // skip,
                output_height=bottom - top,
                pad_top=max(-start, 0) if low < high else 0,
            )
            yield (batch, ALL, slice(low, high, skip)), (batch, ALL, slice(top, bottom)), part


def _transposition(view: Array, inwards: bool, machine: Machine) -> Job | None:
    """Copies an NCHW view to or from dense NHWC, unless its memory is in that order already."""
    view = view.transpose(TO_NHWC)
    if view.flags.c_contiguous:
        return None
    size, shape = view.itemsize, view.shape
    packed = tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    source, destination = (view.strides, packed) if inwards else (packed, view.strides)
    return copy_job(shape, source, destination, size, machine)


class _Step(NamedTuple):
    read: Index
    written: Index
    copy_input: Job | None
    copy_residual: Job | None
    job: Job
    copy_output: Job | None


class PlanarRun:
    """For inputs of one outline."""

    def __init__(
        self, g: Geometry, call: Call, machine: Machine, bind: Callable[[Geometry], Job]
    ) -> None:
        self._geometry, self._call, self._machine, self._bind = g, call, machine, cache(bind)
        self._plan: tuple[list[_Step], int, int] | None = None

    def _prepare(self, x: Array, out: Array) -> tuple[list[_Step], int, int]:
        """The steps, and the bytes of their largest input and output.

        Made at the first call, by when the output is known to fit in memory.
        """
        steps, machine, input_bytes, output_bytes = [], self._machine, 0, 0
        for read, written, part in _parts(self._geometry, self._call) if out.size else ():
            source, result = x[read], out[written]
            copy_input = _transposition(source, True, machine)
            adds = self._call.plan.config.residual
            copy_residual = _transposition(result, True, machine) if adds else None
            copy_output = _transposition(result, False, machine)
            job = self._bind(part)
            steps.append(_Step(read, written, copy_input, copy_residual, job, copy_output))
            input_bytes = max(input_bytes, source.nbytes)
            output_bytes = max(output_bytes, result.nbytes)
        return steps, input_bytes, output_bytes

    def __call__(self, x: Array, out: Array, *others: Array) -> None:
        """`others` starts with a residual if the kernel takes one; the rest is passed through."""
        if not (x.flags.aligned and x.dtype.isnative):
            x = dense(x, self._machine)
        self._plan = steps, input_bytes, output_bytes = self._plan or self._prepare(x, out)
        inputs, outputs = take_buffer(input_bytes), take_buffer(output_bytes)
        residuals = take_buffer(output_bytes) if self._call.plan.config.residual else None
        for read, written, copy_input, copy_residual, job, copy_output in steps:
            source, result, operands = x[read], out[written], others
            if copy_input:
                copy_input(source, inputs)
            if residuals is not None:
                residual = others[0][written]
                if copy_residual:
                    copy_residual(residual, residuals)
                operands = residuals if copy_residual else residual, *others[1:]
            job(inputs if copy_input else source, outputs if copy_output else result, *operands)
            if copy_output:
                copy_output(outputs, result)
        if residuals is not None:
            give_back(residuals)
        give_back(outputs)
        give_back(inputs)
