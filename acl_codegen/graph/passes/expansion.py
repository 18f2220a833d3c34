"""Spells out, in simpler nodes, the operators that have no kernel of their own."""

import math
from typing import Any

import numpy as np

from ...maths.integers import ceil_div
from ..build import concat, constant, cut, reshape, transpose, with_extent
from ..ir import Conv, ConvTranspose, Node, Pad
from ..limits import MAX_COMPUTED, check_limit
from .rewrite import Sole


def expand_pad(node: Node, sole: Sole) -> Node | None:
    """Concatenation with constant borders."""
    if not isinstance(node.op, Pad):
        return None
    x, value = node.inputs[0], np.array(node.op.value, node.dtype)
    for axis, widths in reversed(list(enumerate(node.op.widths))):
        before, after = (
            constant(np.broadcast_to(value, with_extent(x.shape, axis, n))) for n in widths
        )
        x = concat([before, x, after], axis)
    return x


def expand_conv_transpose(node: Node, sole: Sole) -> Node | None:
    """One convolution gives every phase of the stride as more channels, which are interleaved."""
    op = node.op
    if not isinstance(op, ConvTranspose):
        return None
    x, (channels, depth, *kernel), groups = node.inputs[0], op.weights.shape, op.groups
    (sy, sx), (dy, dx) = op.stride, op.dilation
    reach = (kernel[0] - 1) * dy + 1, (kernel[1] - 1) * dx + 1
    ty, tx = ceil_div(reach[0], sy), ceil_div(reach[1], sx)
    spread_shape = (channels, depth, ty * sy, tx * sx)
    check_limit("weights of a transposed convolution", math.prod(spread_shape), MAX_COMPUTED)
    spread = np.empty(spread_shape, op.weights.dtype)
    spread[:] = op.zero_point[:, None, None, None]
    spread[:, :, : reach[0] : dy, : reach[1] : dx] = op.weights
    phases = spread.reshape(groups, -1, depth, ty, sy, tx, sx)[:, :, :, ::-1, :, ::-1]
    weights = phases.transpose(0, 4, 6, 1, 2, 3, 5).reshape(-1, depth, ty, tx)

    # The convolution's extent: enough positions, each of `stride` outputs, to reach the last one.
    (top, _), (left, _) = op.padding
    batch, _, height, width = node.shape
    rows = max(ceil_div(top + height, sy), x.shape[2])
    columns = max(ceil_div(left + width, sx), x.shape[3])
    by_phase: dict[str, Any] = {
        name: np.tile(getattr(op, name).reshape(groups, -1), sy * sx).ravel()
        for name in ("scale", "zero_point", "bias")
    }
    padding = ((ty - 1, rows - x.shape[2]), (tx - 1, columns - x.shape[3]))
    plain: dict[str, Any] = {
        "weights": weights,
        "stride": (1, 1),
        "dilation": (1, 1),
        "padding": padding,
    }
    conv = Conv(**vars(op) | by_phase | plain)
    y = Node(conv, (x,), (batch, len(weights), rows, columns), node.dtype)
    y = reshape(y, (batch, groups, sy, sx, channels // groups, rows, columns))
    y = reshape(transpose(y, (0, 1, 4, 5, 2, 6, 3)), (batch, channels, rows * sy, columns * sx))
    return cut(y, {2: slice(top, top + height), 3: slice(left, left + width)})
