"""QuantizeLinear and DequantizeLinear, and the QOperator forms spelled out in terms of them."""

from copy import copy
from typing import Any

import numpy as np
import onnx

from ...epilogue import BYTES
from ...errors import ArgumentError
from ...kernels.base import Array
from ..build import apply
from ..ir import Constant, Node
from .geometry import AUTO_PADS
from .site import EVERY, OPERATORS, Site, Unsupported, operator

_MICROSOFT = "com.microsoft."
_CODES = {0: "uint8", onnx.TensorProto.UINT8: "uint8", onnx.TensorProto.INT8: "int8"}
_FLOAT = (0, onnx.TensorProto.FLOAT)


def _grid(site: Site, index: int, x: Node, axis: int | None) -> tuple[Array, Array]:
    """The scale at input `index` and the zero point after it, shaped to broadcast against x."""
    scale = site.constant(index, ("float32",)).values()
    zero_point = site.array(index + 1) if site.has(index + 1) else np.zeros(scale.shape, np.int8)
    if not (np.isfinite(scale) & (scale > 0)).all():
        raise ArgumentError(f"input {index}, a scale, must be positive and finite")
    shape = []
    if scale.size != 1 or zero_point.size != 1:
        if axis is None or scale.ndim > 1:
            raise Unsupported(f"input {index}, a scale, has shape {scale.shape}")
        shape = [1] * len(x.shape)
        shape[axis] = x.shape[axis]
        scale, zero_point = (np.broadcast_to(part, shape[axis]) for part in (scale, zero_point))
    return scale.reshape(shape), zero_point.reshape(shape)


def _dequantized(site: Site, index: int, axis: int | None = None) -> Node:
    """Input `index` in real numbers, by the scale and zero point that follow it."""
    x = site.tensor(index, (*BYTES, "int32"))
    if site.has(index + 2):
        site.tensor(index + 2, (x.dtype,))
    scale, zero_point = _grid(site, index + 1, x, axis)
    if isinstance(x.op, Constant):
        return Node(Constant(x.op.stored, scale, zero_point), (), x.shape, "float32")
    return apply("dequantize", site.tensor(index, BYTES), scale, zero_point)


def _quantized(site: Site, x: Node, index: int, usual: str, axis: int | None = None) -> Node:
    dtype = site.tensor(index + 1, BYTES).dtype if site.has(index + 1) else usual
    return apply("quantize", x, *_grid(site, index, x, axis), dtype=dtype)


@operator(
    "QuantizeLinear",
    _MICROSOFT + "QuantizeLinear",
    block_size=(0,),
    output_dtype=tuple(_CODES),
    precision=_FLOAT,
)
def quantize(site: Site) -> Node:
    usual = _CODES[site.get("output_dtype", 0)]
    return _quantized(site, site.tensor(), 1, usual, site.get("axis", 1))


@operator("DequantizeLinear", _MICROSOFT + "DequantizeLinear", block_size=(0,), output_dtype=_FLOAT)
def dequantize(site: Site) -> Node:
    return _dequantized(site, 0, site.get("axis", 1))


def _in_float(site: Site, kind: str, inputs: list[Node], **changes: Any) -> Node:
    """The float operator `kind`, with this node's attributes, on other inputs."""
    twin = copy(site)
    vars(twin).update(kind=kind, inputs=inputs, **changes)
    return OPERATORS[kind].convert(twin)[0]


def _bias(site: Site, index: int, gain: float = 1) -> list[Node]:
    """An int32 bias counts in steps of the input's scale times the weights'."""
    if not site.has(index):
        return []
    stored = site.constant(index, ("int32",)).stored
    scale = (site.array(1) * site.array(4)).ravel() * gain
    return [Node(Constant(stored, scale), (), stored.shape, "float32")]


@operator("QLinearConv", auto_pad=AUTO_PADS)
def quantized_conv(site: Site) -> Node:
    inputs = [_dequantized(site, 0), _dequantized(site, 3, axis=0), *_bias(site, 8)]
    return _quantized(site, _in_float(site, "Conv", inputs), 6, "uint8")


@operator("QLinearMatMul")
def quantized_matmul(site: Site) -> Node:
    inputs = [_dequantized(site, 0), _dequantized(site, 3, axis=-1)]
    return _quantized(site, _in_float(site, "MatMul", inputs), 6, "uint8")


@operator(_MICROSOFT + "QGemm")
def quantized_gemm(site: Site) -> Node:
    weights = _dequantized(site, 3, axis=0 if site.get("transB") else 1)
    inputs = [_dequantized(site, 0), weights, *_bias(site, 6, site.get("alpha", 1))]
    product = _in_float(site, "Gemm", inputs)
    return _quantized(site, product, 7, site.tensor(0, BYTES).dtype) if site.has(7) else product


@operator(_MICROSOFT + "QLinearAdd", _MICROSOFT + "QLinearMul", variable=(0, 3))
def quantized_arithmetic(site: Site) -> Node:
    inputs = [_dequantized(site, 0), _dequantized(site, 3)]
    result = _in_float(site, site.kind.removeprefix("QLinear"), inputs)
    return _quantized(site, result, 6, site.tensor(0, BYTES).dtype)


_UNARY = ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")


@operator(
    *(f"{_MICROSOFT}QLinear{kind}" for kind in _UNARY), channels_last=(0,), auto_pad=AUTO_PADS
)
def quantized_unary(site: Site) -> Node:
    kind, opset = site.kind.removeprefix("QLinear"), site.get("opset", site.opset)
    result = _in_float(site, kind, [_dequantized(site, 0)], opset=opset)
    return _quantized(site, result, 3, site.tensor(0, BYTES).dtype)


@operator(_MICROSOFT + "QLinearConcat", variable=EVERY[2::3])
def quantized_concat(site: Site) -> Node:
    parts = [_dequantized(site, index) for index in range(2, len(site.inputs), 3)]
    return _quantized(site, _in_float(site, "Concat", parts), 0, site.tensor(2, BYTES).dtype)
