"""rounding="onnx" gives ONNX Runtime's bits."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import require_modules

from .cases import REQUANTISED, conv_case, matmul_case

require_modules("onnx", "onnxruntime")

from benchmarks.graphs import Graph  # noqa: E402
from benchmarks.peers.runtimes import onnxruntime_session  # noqa: E402

FORMATS = [
    REQUANTISED,
    replace(REQUANTISED, per_channel=False),
    replace(REQUANTISED, input="int8", output="int8"),
]


def in_onnxruntime(case, operator, x, weights, *bias, **attributes):
    quant, graph = case.options["quant"], Graph()
    scales = np.float32(quant.weight_scale)
    of_x = np.float32(quant.input_scale), x.dtype.type(quant.input_zero_point)
    of_weights = scales, np.full(scales.shape, quant.weight_zero_point, weights.dtype)
    of_y = np.float32(quant.output_scale), x.dtype.type(quant.output_zero_point)
    graph.node(operator, "x", *of_x, weights, *of_weights, *of_y, *bias, **attributes)
    model = graph.model(x.shape, None, x.dtype, x.dtype).SerializeToString()
    return onnxruntime_session(model, threads=1).run(None, {"x": x})[0]


def with_ties(case, ties):
    """7-bit weights, because ONNX Runtime's sums of two products saturate on AVX2."""
    case = replace(case, weights=case.weights // 2)
    if not ties:
        return case
    scale = np.full(np.shape(case.options["quant"].weight_scale), 2.0**-8)
    quant = replace(
        case.options["quant"],
        input_scale=1,
        weight_scale=scale,
        output_scale=1,
        output_zero_point=101,
    )
    return replace(case, options=case.options | {"quant": quant})


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("form", FORMATS)
def test_qlinear_matmul(form, ties, target):
    case = with_ties(matmul_case((1000, 37), (37, 301), replace(form, bias=False)), ties)
    expected = in_onnxruntime(case, "QLinearMatMul", case.x, case.weights)
    np.testing.assert_array_equal(case.one_shot(target=target), expected, strict=True)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("form", FORMATS[::2])
@pytest.mark.parametrize(
    ("algorithm", "stride", "groups"), [("winograd", 1, 1), ("direct", 2, 1), ("auto", 1, 30)]
)
@pytest.mark.costly
def test_qlinear_conv(algorithm, stride, groups, form, ties, target):
    geometry = {"padding": 1, "stride": stride, "groups": groups, "layout": "NCHW"}
    case = with_ties(conv_case((2, 40, 40, 30), (3, 3), 30, form, **geometry), ties)
    attributes = {"pads": [1] * 4, "strides": [stride] * 2, "group": groups}
    expected = in_onnxruntime(case, "QLinearConv", case.x, case.weights, case.bias, **attributes)
    result = case.one_shot(algorithm=algorithm, target=target)
    np.testing.assert_array_equal(result, expected, strict=True)
