"""Spells out, in simpler nodes, the operators that have no kernel of their own."""

import math
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ...arrays import blank
from ...kernels.base import Array
from ...maths.integers import ceil_div
from ..build import concat, constant, cut, reshape, transpose, with_extent
from ..ir import Conv, ConvTranspose, Node, Pad
from ..limits import MAX_COMPUTED, MAX_NODES, check_limit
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


class _Phases(NamedTuple):
    """Along one axis, neighbouring phases of the stride that read the same input positions.

    Output `position * stride + phase` takes `input[position - lag]` for each of the lags.
    """

    lags: tuple[int, ...]  # falling evenly; none if no tap reaches these phases
    taps: Array  # [phase][lag]: the index in the kernel


def _phases(kernel: int, stride: int, dilation: int) -> list[_Phases]:
    by_phase: list[list[int]] = [[] for _ in range(stride)]
    for tap in reversed(range(kernel)):
        by_phase[tap * dilation % stride].append(tap)
    runs = groupby(by_phase, lambda taps: tuple(tap * dilation // stride for tap in taps))
    return [_Phases(lags, np.array(list(taps), int)) for lags, taps in runs]


def _convolve_phases(
    node: Node, op: Conv, down: _Phases, across: _Phases, rows: int, columns: int
) -> Node:
    """Gives [batch][rows][phases down][columns][phases across][groups][channels of a group]."""
    x, (channels, depth), groups = node.inputs[0], op.weights.shape[:2], op.groups
    phases = len(down.taps), len(across.taps)
    lags = down.lags, across.lags
    if all(lags):
        weights = op.weights[:, :, down.taps[:, None, :, None], across.taps[None, :, None, :]]
    else:  # only the output stage is left; zero weights alone would turn an Inf into NaN
        zero_point = op.zero_point.astype(op.weights.dtype).reshape(-1, 1, 1, 1, 1, 1)
        weights = np.broadcast_to(zero_point, (channels, depth, *phases, 1, 1))
        x, lags = constant(blank(x.shape, x.dtype)), ((0,), (0,))
    grouped = weights.reshape(groups, -1, *weights.shape[1:]).transpose(0, 3, 4, 1, 2, 5, 6)
    changes: dict[str, Any] = {
        name: np.tile(getattr(op, name).reshape(groups, -1), math.prod(phases)).ravel()
        for name in ("scale", "zero_point", "bias")
    }
    changes |= {
        "weights": grouped.reshape(-1, depth, *weights.shape[-2:]),
        "stride": (1, 1),
        "dilation": tuple(lag[0] - lag[1] if lag[1:] else 1 for lag in lags),
        "padding": tuple(
            (lag[0], outputs - inputs - lag[-1])
            for lag, outputs, inputs in zip(lags, (rows, columns), x.shape[2:], strict=True)
        ),
    }
    shape = x.shape[0], channels * math.prod(phases), rows, columns
    y = Node(Conv(**vars(op) | changes), (x,), shape, node.dtype)
    y = reshape(y, (shape[0], groups, *phases, channels // groups, rows, columns))
    return transpose(y, (0, 5, 2, 6, 3, 1, 4))


def expand_conv_transpose(node: Node, sole: Sole) -> Node | None:
    """Convolutions give the phases of the stride as more channels, which are interleaved.

    One is enough where the kernel is undilated and a multiple of the stride.
    """
    op = node.op
    if not isinstance(op, ConvTranspose):
        return None
    x, (channels, depth, *kernel), (sy, sx) = node.inputs[0], op.weights.shape, op.stride
    check_limit("phases of a transposed convolution", sy * sx, MAX_NODES)
    check_limit("weights of a transposed convolution", channels * depth * sy * sx, MAX_COMPUTED)
    down, across = map(_phases, kernel, op.stride, op.dilation)

    # Enough positions, each of `stride` outputs, to reach the last output and the last input.
    (top, _), (left, _) = op.padding
    batch, _, height, width = node.shape
    rows, columns = (
        max(ceil_div(end, stride), inputs + max(run.lags[-1] for run in runs if run.lags))
        for end, stride, inputs, runs in zip(
            (top + height, left + width), op.stride, x.shape[2:], (down, across), strict=True
        )
    )
    bands = [
        concat([_convolve_phases(node, op, d, a, rows, columns) for a in across], 4) for d in down
    ]
    y = transpose(concat(bands, 2), (0, 5, 6, 1, 2, 3, 4))
    y = reshape(y, (batch, channels, rows * sy, columns * sx))
    return cut(y, {2: slice(top, top + height), 3: slice(left, left + width)})
