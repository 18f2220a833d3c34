"""A problem as a one-layer ONNX model, for the peers that run graphs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import onnx

from ..cases import Conv, aligned_empty, to_nchw, to_nhwc, to_oihw
from ..graphs import Graph


class LayerModel(NamedTuple):
    model: onnx.ModelProto
    x: np.ndarray  # dense buffers to bind
    y: np.ndarray
    result: np.ndarray  # y with our order of axes
    gather: Callable[[], None] | None  # fills x from a strided input, which is part of the work

    def timed(self, infer):
        return (lambda: (self.gather(), infer())) if self.gather else infer


def layer_model(problem, nchw, qdq=False):
    """With `nchw` unset, transposes surround a convolution, and the peer's optimiser drops them."""
    case, graph = problem.case, Graph()
    transposed = isinstance(case, Conv) and not nchw
    x = graph.node("Transpose", "x", perm=(0, 3, 1, 2)) if transposed else "x"
    layer = _float_layer if problem.quant is None else _qdq_layer if qdq else _integer_layer
    y = layer(graph, x, problem)
    if transposed:
        graph.node("Transpose", y, perm=(0, 2, 3, 1))

    source = to_nchw(problem.x) if nchw else problem.x
    shape = [case.output_shape[axis] for axis in (0, 3, 1, 2)] if nchw else case.output_shape
    x, y = aligned_empty(source.shape, source.dtype), aligned_empty(shape, source.dtype)
    np.copyto(x, source)
    gather = (lambda: np.copyto(x, source)) if case.strided else None
    model = graph.model(x.shape, y.shape, x.dtype, y.dtype)
    return LayerModel(model, x, y, to_nhwc(y) if nchw else y, gather)


def _geometry(case):
    strides, kernel = [case.stride] * 2, [case.kh, case.kw]
    return {"kernel_shape": kernel, "strides": strides, "pads": case.pads, "group": case.groups}


def _weights(problem):
    return to_oihw(problem.weights) if isinstance(problem.case, Conv) else problem.weights


def _parameters(problem):
    """The scale and zero point of the input, the weights and the output."""
    quant, scales = problem.quant, problem.weight_scales
    return (
        (np.float32(quant.input_scale), np.uint8(quant.input_zero_point)),
        (scales, np.zeros(scales.shape, np.int8)),
        (np.float32(quant.output_scale), np.uint8(quant.output_zero_point)),
    )


def _float_layer(graph, x, problem, weights=None):
    weights = weights or _weights(problem)
    if not isinstance(problem.case, Conv):
        return graph.node("MatMul", x, weights)
    bias = problem.real_bias if problem.quant else problem.bias
    return graph.node("Relu", graph.node("Conv", x, weights, bias, **_geometry(problem.case)))


def _integer_layer(graph, x, problem):
    """An output zero point of 0 makes the saturation a ReLU."""
    of_x, of_weights, of_y = _parameters(problem)
    operands = x, *of_x, _weights(problem), *of_weights, *of_y
    if isinstance(problem.case, Conv):
        return graph.node("QLinearConv", *operands, problem.bias, **_geometry(problem.case))
    return graph.node("QLinearMatMul", *operands)


def _qdq_layer(graph, x, problem):
    of_x, of_weights, of_y = _parameters(problem)
    axis = 0 if isinstance(problem.case, Conv) else 1
    weights = graph.node("DequantizeLinear", _weights(problem), *of_weights, axis=axis)
    y = _float_layer(graph, graph.node("DequantizeLinear", x, *of_x), problem, weights)
    return graph.node("QuantizeLinear", y, *of_y)
