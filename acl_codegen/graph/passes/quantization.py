"""Keeps a quantised model in 8 bits, by removing the conversions around each operator."""

from dataclasses import replace

import numpy as np

from ...epilogue import BYTES
from ...kernels.base import Array
from ...maths.ranges import RANGES
from ..build import apply, concat
from ..ir import UNBOUNDED, Concat, Grid, Layer, Node, Pad, Reshape, Slice, Transpose, Window
from .fusion import bare_layer, clip_bounds, takes_residual
from .rewrite import Sole

_MAX_RATIO = 256  # of a residual's scale to the sum's; the output stage has a limit


def grid_of(node: Node, function: str) -> Grid | None:
    """Of a "quantize" or "dequantize" node that has one scale for the whole tensor."""
    if node.function != function or node.inputs[1].scalar is None:
        return None
    return Grid(node.inputs[1].scalar, int(node.inputs[2].scalar))


def sink_dequantize(node: Node, sole: Sole) -> Node | None:
    """Elements are moved, or their maximum taken, while they are still bytes."""
    op = node.op
    selects = isinstance(op, Window) and op.reduction == "max"
    if not selects and not isinstance(op, Reshape | Transpose | Slice | Concat | Pad):
        return None
    grid = grid_of(node.inputs[0], "dequantize")
    if not grid or any(grid_of(x, "dequantize") != grid for x in node.inputs):
        return None
    stored = tuple(x.inputs[0] for x in node.inputs)
    if len({x.dtype for x in stored}) > 1 or (isinstance(op, Pad) and op.value != 0):
        return None
    op = replace(op, value=grid.zero_point) if isinstance(op, Pad) else op
    return apply("dequantize", replace(node, op=op, inputs=stored, dtype=stored[0].dtype), *grid)


def split_quantized_concat(node: Node, sole: Sole) -> Node | None:
    """Parts with different scales are requantised one by one, straight into the whole."""
    grid = grid_of(node, "quantize")
    if not grid or not isinstance((whole := node.inputs[0]).op, Concat) or not sole(whole):
        return None
    return concat(
        [apply("quantize", x, *grid, dtype=node.dtype) for x in whole.inputs], whole.op.axis
    )


def cancel_requantize(node: Node, sole: Sole) -> Node | None:
    grid = grid_of(node, "quantize")
    if not grid or grid != grid_of(node.inputs[0], "dequantize"):
        return None
    stored = node.inputs[0].inputs[0]
    return stored if stored.dtype == node.dtype else None


def integer_bias(layer: Layer, input_scale: float) -> Array:
    """In steps of the accumulator."""
    step = layer.scale.astype(np.float32) * np.float32(input_scale)
    return np.asarray(np.rint(layer.bias / step))


def absorb_dequantize(node: Node, sole: Sole) -> Node | None:
    op = node.op
    if not isinstance(op, Layer | Window) or not (grid := grid_of(node.inputs[0], "dequantize")):
        return None
    if isinstance(op, Layer):
        fits = np.abs(integer_bias(op, grid.scale)).max() <= RANGES["int32"][1]
        if op.weights.dtype.name not in BYTES or not fits:
            return None
    return replace(node, op=replace(op, input_grid=grid), inputs=node.inputs[0].inputs[:1])


def absorb_quantize(node: Node, sole: Sole) -> Node | None:
    if not (grid := grid_of(node, "quantize")):
        return None
    x = node.inputs[0]
    if isinstance(x.op, Layer | Window) and x.op.input_grid and len(x.inputs) == 1 and sole(x):
        return replace(x, op=replace(x.op, output_grid=grid), dtype=node.dtype)
    return None


def fuse_quantized_residual(node: Node, sole: Sole) -> Node | None:
    """quantize(clip(dequantize(layer) + dequantize(residual))), with or without the clip.

    The layer's own result keeps its range, by which quantisers also express a Relu or a Clip.
    """
    if not (grid := grid_of(node, "quantize")):
        return None
    bounds = clip_bounds(node.inputs[0])
    total = node.inputs[0].inputs[0] if bounds else node.inputs[0]
    if total.function != "add" or not sole(total) or not sole(node.inputs[0]):
        return None
    for first, second in (total.inputs, total.inputs[::-1]):
        product_grid, residual_grid = grid_of(first, "dequantize"), grid_of(second, "dequantize")
        if not product_grid or not residual_grid:
            return None
        x, residual = first.inputs[0], second.inputs[0]
        layer = bare_layer(x, sole)
        if (
            layer
            and sole(first)
            and layer.output_grid == product_grid
            and takes_residual(x, residual, total)
            and x.dtype == residual.dtype == node.dtype
            and residual_grid.scale <= _MAX_RATIO * grid.scale
        ):
            low, high = (
                (end - product_grid.zero_point) * product_grid.scale for end in RANGES[x.dtype]
            )
            layer = replace(
                layer,
                output_grid=grid,
                residual_grid=residual_grid,
                product_bounds=(low, high),
                bounds=bounds or UNBOUNDED,
            )
            return replace(x, op=layer, inputs=(*x.inputs, residual))
    return None
