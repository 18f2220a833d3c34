"""Chooses in advance where results should land, so that no copy has to put them there."""

from collections.abc import Iterator, Sequence

import numpy as np

from .ir import Concat, Node, Reshape, Transpose
from .views import NHWC, View


def usual_order(node: Node) -> Sequence[int]:
    return NHWC if len(node.shape) == 4 else range(len(node.shape))


def parts_of(node: Node, axis: int, whole: View) -> Iterator[tuple[Node, View]]:
    """The inputs of a concatenation, each with its share of the result."""
    ranges, start = [range(extent) for extent in node.shape], 0
    for part in node.inputs:
        ranges[axis] = range(start, start := start + part.shape[axis])
        yield part, whole.slice(ranges)


def find_homes(nodes: Sequence[Node], outputs: Sequence[tuple[Node, View]]) -> dict[Node, View]:
    """Places within the caller's outputs and within concatenations. A kernel may decline one."""
    homes = dict(outputs)
    for node in reversed(nodes):
        home = homes.get(node)
        match node.op:
            case Concat(axis):
                home = homes[node] = home or View.dense(node.shape, node.dtype, usual_order(node))
                for part, share in parts_of(node, axis, home):
                    homes.setdefault(part, share)
            case Transpose(axes) if home:
                homes.setdefault(node.inputs[0], home.transpose(np.argsort(axes).tolist()))
            case Reshape() if home and (view := home.reshape(node.inputs[0].shape)):
                homes.setdefault(node.inputs[0], view)
    return homes
