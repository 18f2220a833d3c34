"""Makes nodes, working out their shapes. Shared by the importer and the passes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import ArgumentError
from .ir import Concat, Constant, Map, Node, Reshape, Slice, Transpose


def constant(values: Any, dtype: str | None = None) -> Node:
    array = np.asarray(values, dtype)
    return Node(Constant(array), (), array.shape, array.dtype.name)


def apply(function: str, *operands: Any, dtype: str = "float32") -> Node:
    """An elementwise function of nodes, arrays or numbers."""
    nodes = tuple(x if isinstance(x, Node) else constant(x, "float32") for x in operands)
    shape = np.broadcast_shapes(*(node.shape for node in nodes))
    return Node(Map(function), nodes, shape, dtype)


def reshape(x: Node, shape: Sequence[int]) -> Node:
    if math.prod(shape) != x.size:
        raise ArgumentError(f"cannot reshape {x.shape} to {tuple(shape)}")
    return x if tuple(shape) == x.shape else x.then(Reshape(), shape)


def transpose(x: Node, axes: Sequence[int]) -> Node:
    if sorted(axes) != list(range(len(x.shape))):
        raise ArgumentError(f"{list(axes)} is not an order of {len(x.shape)} axes")
    return x.then(Transpose(tuple(axes)), [x.shape[axis] for axis in axes])


def cut(x: Node, slices: dict[int, slice]) -> Node:
    """Slices by axis, with Python's meaning."""
    whole = tuple(range(extent) for extent in x.shape)
    ranges = tuple(span[slices.get(axis, slice(None))] for axis, span in enumerate(whole))
    return x if ranges == whole else x.then(Slice(ranges), [len(span) for span in ranges])


def concat(parts: Sequence[Node], axis: int) -> Node:
    first = parts[0]
    if len({(x.dtype, x.shape[:axis], x.shape[axis + 1 :], len(x.shape)) for x in parts}) > 1:
        raise ArgumentError(f"cannot join {[(x.dtype, x.shape) for x in parts]} on axis {axis}")
    shape = with_extent(first.shape, axis, sum(x.shape[axis] for x in parts))
    filled = tuple(x for x in parts if x.size) or (first,)
    return filled[0] if filled[0].shape == shape else Node(Concat(axis), filled, shape, first.dtype)


def with_extent(shape: Sequence[int], axis: int, extent: int) -> tuple[int, ...]:
    return (*shape[:axis], extent, *shape[axis + 1 :])
