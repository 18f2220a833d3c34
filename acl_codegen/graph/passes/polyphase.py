"""Makes a large convolution of stride 2 into one of stride 1, which Winograd can run."""

from dataclasses import replace

import numpy as np

from ..build import reshape, transpose
from ..ir import Conv, Node
from .rewrite import Sole

_KERNELS = range(5, 9)  # for smaller ones the extra zeros cost what Winograd saves


def split_phases(node: Node, sole: Sole) -> Node | None:
    """Each 2x2 block of pixels becomes one pixel with four times the channels: 7x7 becomes 4x4.

    This suits the first layer of a network, whose input has to be rearranged anyway.
    """
    op = node.op
    if type(op) is not Conv or (op.stride, op.dilation, op.groups) != ((2, 2), (1, 1), 1):
        return None
    x, (filters, channels, *kernel) = node.inputs[0], op.weights.shape
    batch, _, height, width = x.shape
    if op.weights.dtype != np.float32 or height % 2 or width % 2 or not set(kernel) <= {*_KERNELS}:
        return None
    zeros, padding = [], []
    for taps, (before, _), extent, outputs in zip(
        kernel, op.padding, x.shape[2:], node.shape[2:], strict=True
    ):
        lead = before % 2  # zero taps that bring the window's start to the start of a block
        blocks, blocks_before = (lead + taps + 1) // 2, (before + lead) // 2
        zeros.append((lead, 2 * blocks - lead - taps))
        padding.append((blocks_before, outputs - 1 + blocks - blocks_before - extent // 2))
    if min(after for _, after in padding) < 0:
        return None
    padded = np.pad(op.weights, ((0, 0), (0, 0), *zeros))
    rows, columns = padded.shape[2] // 2, padded.shape[3] // 2
    # With the column's phase first, the copy of the image runs along whole rows of the input.
    phases = padded.reshape(filters, channels, rows, 2, columns, 2).transpose(0, 5, 3, 1, 2, 4)
    weights = phases.reshape(filters, 4 * channels, rows, columns)

    pixels = transpose(
        reshape(x, (batch, channels, height // 2, 2, width // 2, 2)), (0, 5, 3, 1, 2, 4)
    )
    image = reshape(pixels, (batch, 4 * channels, height // 2, width // 2))
    image.adopt_name(x.name)
    op = replace(op, weights=weights, stride=(1, 1), padding=(padding[0], padding[1]))
    return replace(node, op=op, inputs=(image, *node.inputs[1:]))
