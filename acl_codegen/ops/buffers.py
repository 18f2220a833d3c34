"""Getting users' arrays into, and results out of, the dense form that kernels take."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import is_dense
from ..geometry import Shape
from ..kernels.base import Array
from ..kernels.copy import RANK, CopyConfig, copy_args
from ..planner.cost import useful_threads
from ..runtime.jit import load
from ..runtime.job import Job
from ..runtime.memory import aligned, from_heap
from ..targets import Machine

WORTH_A_KERNEL = 1 << 12  # elements; NumPy copies fewer just as fast
WORTH_ALIGNING = 1 << 16  # bytes
MOST_KEPT = 32 << 20  # bytes
_spare_buffers: list[Array] = []  # as many as were ever in use at once


class Outline(NamedTuple):
    """All that a plan knows of an array."""

    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]
    aligned: bool

    def transposed(self, axes: Shape) -> "Outline":
        shape, strides = (tuple(values[axis] for axis in axes) for values in self[:2])
        return self._replace(shape=shape, strides=strides)

    def row_stride(self) -> int | None:
        """Elements between rows, if the array is dense rows evenly apart, as kernels read."""
        *outer, (length, step) = zip(self.shape, self.strides, strict=True)
        outer, size = [axis for axis in outer if axis[0] > 1], self.dtype.itemsize
        stride = outer[-1][1] if outer else length * size
        nested = all(wide == extent * narrow for (_, wide), (extent, narrow) in pairwise(outer))
        readable = self.aligned and self.dtype.isnative and (step == size or length == 1)
        return stride // size if readable and nested and stride >= 0 else None


def new_array(shape: Shape, dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if size < WORTH_ALIGNING:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, from_heap(size))


def take_buffer(nbytes: int) -> Array:
    """At least so many bytes for the length of a call, likely still in cache from the last."""
    try:
        buffer = _spare_buffers.pop()
    except IndexError:
        return aligned(nbytes)
    return buffer if len(buffer) >= nbytes else aligned(nbytes)


def give_back(buffer: Array) -> None:
    if len(buffer) <= MOST_KEPT:
        _spare_buffers.append(buffer)


@lru_cache(maxsize=256)
def copy_job(shape: Shape, source: Shape, destination: Shape, size: int, machine: Machine) -> Job:
    args = copy_args(
        shape, [step // size for step in source], [step // size for step in destination]
    )
    threads = useful_threads(math.prod(shape) * size / 8, machine)
    return load(CopyConfig(size).plan(machine.target)).bind("run", args, threads)


def copy_into(destination: Array, source: Array, machine: Machine) -> Array:
    """As `destination[...] = source` for separate arrays, but fast where that transposes."""
    size = source.itemsize
    if (
        source.size >= WORTH_A_KERNEL
        and source.ndim <= RANK
        and source.dtype == destination.dtype
        and source.flags.aligned
        and destination.flags.aligned
        and not source.strides[-1] == destination.strides[-1] == size
    ):
        copy_job(source.shape, source.strides, destination.strides, size, machine)(
            source, destination
        )
    else:
        destination[...] = source
    return destination


def dense(array: Array, machine: Machine) -> Array:
    """The array itself if kernels can read it, else a copy that they can."""
    if is_dense(array):
        return array
    return copy_into(new_array(array.shape, array.dtype.newbyteorder("=")), array, machine)
