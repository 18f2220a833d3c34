"""Models from ONNX Runtime's quantiser run in 8 bits from end to end."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

import acl_codegen as acl

from .support import Sketch, assert_matches, program_of


def small_classifier():
    s = Sketch()
    x = s.MaxPool(s.Relu(s.conv(s.input(2, 8, 12, 12), 8, 16)), kernel_shape=[2, 2], strides=[2, 2])
    x = s.Relu(s.Add(s.conv(x, 16, 16), x))
    x = s.Concat(s.Mul(x, s.Sigmoid(s.conv(x, 16, 16))), s.LeakyRelu(s.conv(x, 16, 8)), axis=1)
    x = s.GlobalAveragePool(s.AveragePool(x, kernel_shape=[3, 3]))
    model = s.model(s.Gemm(s.Flatten(x), s.normal(10, 24), s.normal(10), transB=1))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return onnx.shape_inference.infer_shapes(model), s.feeds


@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [("QDQ", "QUInt8", True), ("QDQ", "QInt8", False), ("QOperator", "QUInt8", True)],
)
def test_a_quantised_classifier(tmp_path, form, activations, per_channel):
    model, feeds = small_classifier()
    path, reader = (
        tmp_path / "int8.onnx",
        SimpleNamespace(get_next=partial(next, iter([feeds]), None)),
    )
    options = {"activation_type": QuantType[activations], "per_channel": per_channel}
    # Seven-bit weights keep ONNX Runtime's own kernels from saturating without VNNI.
    quantize_static(model, path, reader, QuantFormat[form], reduce_range=True, **options)
    assert_matches(acl.load_onnx(path), path, feeds, tolerance=0.02)
    steps = program_of(path).steps
    inner = [view for step in steps for view in step.tensors.values() if view.buffer.in_arena]
    assert inner and all(view.itemsize == 1 for view in inner)
    assert sum("residual" in step.tensors for step in steps) == 1


def requantized(s, x, scale, zero_point):
    grid = np.float32(scale), np.uint8(zero_point)
    return s.DequantizeLinear(s.QuantizeLinear(x, *grid), *grid)


def integer_weights(s, *shape, scale=2.0**-6):
    return s.DequantizeLinear(s.rng.integers(-127, 128, shape).astype(np.int8), scale, np.int8(0))


@pytest.mark.parametrize("zero_point", [0, 128])
def test_a_clamp_that_only_the_range_expresses_survives_a_residual(zero_point):
    """Scales that are powers of two leave ONNX Runtime's float arithmetic exact."""
    s = Sketch()
    x = requantized(s, s.input(1, 16, 6, 6), 2**-5, 128)
    clamped = requantized(s, s.Conv(x, integer_weights(s, 16, 16, 1, 1)), 2**-5, zero_point)
    steps = s.check(requantized(s, s.Add(clamped, x), 2**-5, 100), tolerance=0)
    assert not any("add" in step for step in steps)


def test_padding_and_transposed_convolution_stay_in_bytes():
    s = Sketch()
    x = s.Pad(requantized(s, s.input(1, 16, 5, 6), 2**-5, 131), [0, 0, 1, 1, 0, 0, 0, 2])
    y = s.ConvTranspose(
        requantized(s, x, 2**-5, 131), integer_weights(s, 16, 4, 3, 3), strides=[2, 2]
    )
    steps = s.check(requantized(s, y, 2**-3, 120), tolerance=0)
    assert [step for step in steps if "quantize" in step] == ["quantize", "dequantize"]


def test_quantised_weights_alone_run_in_float():
    s = Sketch()
    s.check(s.Conv(s.input(1, 8, 4, 4), integer_weights(s, 8, 8, 1, 1)))
