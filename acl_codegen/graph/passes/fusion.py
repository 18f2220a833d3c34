"""Moves the work around a layer into its weights, its padding and its output stage."""

from dataclasses import replace

import numpy as np

from ...kernels.base import Array
from ..ir import UNBOUNDED, Constant, Conv, ConvTranspose, Layer, Node, Pad
from .rewrite import Sole


def bare_layer(node: Node, sole: Sole) -> Layer | None:
    """The node's layer, if nothing else reads it and it has no activation or residual yet."""
    op = node.op
    bare = isinstance(op, Layer) and op.bounds == UNBOUNDED and len(node.inputs) == 1
    return op if isinstance(op, Layer) and bare and sole(node) else None


def clip_bounds(node: Node) -> tuple[float, float] | None:
    """Of a clip between two numbers."""
    if node.function != "clip" or node.shape != node.inputs[0].shape:
        return None
    low, high = (bound.scalar for bound in node.inputs[1:])
    return (low, high) if low is not None and high is not None and low <= high else None


def _per_channel(operand: Node, result: Node, axis: int) -> Array | None:
    """A finite constant as one value for each channel, if it varies along no other axis."""
    shape = (1,) * (len(result.shape) - len(operand.shape)) + operand.shape
    if not isinstance(operand.op, Constant) or shape[axis] != operand.size:
        return None
    values = operand.op.values(np.float64).ravel()
    return values if np.isfinite(values).all() else None


def fold_affine(node: Node, sole: Sole) -> Node | None:
    """Batch normalisation, or any other product or sum with a constant for each channel."""
    if node.function not in ("add", "sub", "mul"):
        return None
    for x, other in [node.inputs] if node.function == "sub" else [node.inputs, node.inputs[::-1]]:
        layer = bare_layer(x, sole)
        if not layer or x.shape != node.shape:
            continue
        values = _per_channel(other, x, layer.channel_axis)
        if values is None:
            continue
        if node.function != "mul":
            sign = -1 if node.function == "sub" else 1
            return replace(x, op=replace(layer, bias=layer.bias + sign * values))
        if layer.weights.dtype == np.float32 or (values > 0).all():
            return replace(
                x, op=replace(layer, scale=layer.scale * values, bias=layer.bias * values)
            )
    return None


def fold_pad(node: Node, sole: Sole) -> Node | None:
    conv = node.op
    if type(conv) is not Conv or not isinstance(pad := node.inputs[0].op, Pad):
        return None
    zero = conv.input_grid.zero_point if conv.input_grid else 0
    if pad.value != zero or pad.widths[:2] != ((0, 0), (0, 0)):
        return None
    rows, columns = map(tuple, np.add(conv.padding, pad.widths[2:]).tolist())
    return replace(node, op=replace(conv, padding=(rows, columns)), inputs=node.inputs[0].inputs)


def takes_residual(node: Node, residual: Node, total: Node) -> bool:
    return not isinstance(node.op, ConvTranspose) and node.shape == residual.shape == total.shape


def fuse_residual(node: Node, sole: Sole) -> Node | None:
    if node.function != "add":
        return None
    for x, other in (node.inputs, node.inputs[::-1]):
        if bare_layer(x, sole) and takes_residual(x, other, node):
            return replace(x, inputs=(*x.inputs, other))
    return None


def fuse_activation(node: Node, sole: Sole) -> Node | None:
    if not (bounds := clip_bounds(node)):
        return None
    x = node.inputs[0]
    if isinstance(x.op, Layer) and x.op.bounds == UNBOUNDED and sole(x):
        return replace(x, op=replace(x.op, bounds=bounds))
    return None
