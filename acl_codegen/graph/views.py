"""Where a tensor lives: strides into a buffer. Slicing and transposing move no data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry import Shape
from ..kernels.base import Array

NHWC = (0, 2, 3, 1)


@dataclass(frozen=True, eq=False)
class Buffer:
    """The caller's tensor number `port`, or constant `data`, or else a piece of the arena."""

    nbytes: int
    port: int | None = None
    data: Array | None = None

    @property
    def in_arena(self) -> bool:
        return self.port is None and self.data is None


@dataclass(frozen=True)
class View:
    buffer: Buffer
    dtype: str
    shape: Shape
    strides: Shape  # in elements, as is the offset
    offset: int = 0

    def __post_init__(self) -> None:
        # With no stride on an axis of one element, views of the same elements compare equal.
        pairs = zip(self.shape, self.strides, strict=True)
        object.__setattr__(self, "strides", tuple(step if n > 1 else 0 for n, step in pairs))

    @staticmethod
    def dense(
        shape: Shape, dtype: str, order: Sequence[int] | None = None, port: int | None = None
    ) -> "View":
        """A new buffer whose axes, outermost first, are in `order`."""
        order = range(len(shape)) if order is None else order
        strides = {
            axis: math.prod(shape[i] for i in order[place + 1 :])
            for place, axis in enumerate(order)
        }
        buffer = Buffer(math.prod(shape) * np.dtype(dtype).itemsize, port)
        return View(buffer, dtype, shape, tuple(strides[axis] for axis in range(len(shape))))

    @staticmethod
    def holding(array: Array, order: Sequence[int] | None = None) -> "View":
        """Of a constant. An axis along which the array is broadcast is stored once."""
        once = array[(..., *(slice(None if step else 1) for step in array.strides))]
        data = np.array(once.transpose(order or range(array.ndim)), order="C")
        view = View.dense(once.shape, array.dtype.name, order)
        return replace(view, buffer=Buffer(data.nbytes, data=data)).broadcast(array.shape)

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def order(self) -> Shape:
        """The axes from the largest stride to the smallest; those with none come first."""
        return tuple(
            sorted(range(len(self.shape)), key=lambda axis: -(abs(self.strides[axis]) or math.inf))
        )

    def transpose(self, axes: Sequence[int]) -> "View":
        return replace(
            self,
            shape=tuple(self.shape[i] for i in axes),
            strides=tuple(self.strides[i] for i in axes),
        )

    def slice(self, ranges: Sequence[range]) -> "View":
        pairs = list(zip(ranges, self.strides, strict=True))
        return replace(
            self,
            shape=tuple(map(len, ranges)),
            strides=tuple(span.step * step for span, step in pairs),
            offset=self.offset + sum(span.start * step for span, step in pairs),
        )

    def broadcast(self, shape: Shape) -> "View":
        return replace(
            self, shape=shape, strides=(0,) * (len(shape) - len(self.shape)) + self.strides
        )

    def reshape(self, shape: Shape) -> "View | None":
        """The same elements under another shape, if strides can express that."""
        phantom = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), self.shape, self.strides)
        try:
            return replace(self, shape=shape, strides=phantom.reshape(shape, copy=False).strides)
        except ValueError:
            return None

    def row_stride(self, order: Sequence[int]) -> int | None:
        """Between rows, if the last axis of `order` is dense and the others act as one."""
        arranged = self.transpose(order)
        columns = math.prod(arranged.shape[-1:])
        matrix = arranged.reshape((math.prod(arranged.shape[:-1]), columns))
        if matrix is None or (columns > 1 and matrix.strides[1] != 1):
            return None
        stride = matrix.strides[0] if matrix.shape[0] > 1 else columns
        return stride if stride >= columns else None


def merge_axes(views: Sequence[View], order: Sequence[int]) -> tuple[list[int], list[Shape]]:
    """The fewest axes that walk views of one shape in `order`: extents, and each axis's strides."""
    extents: list[int] = []
    strides: list[Shape] = []
    for axis in order:
        if (extent := views[0].shape[axis]) == 1:
            continue
        steps = tuple(view.strides[axis] for view in views)
        if strides and strides[-1] == tuple(extent * step for step in steps):
            extent *= extents.pop()
            strides.pop()
        extents.append(extent)
        strides.append(steps)
    return extents, strides
