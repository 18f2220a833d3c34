"""The elementwise, pooling and softmax kernels, on every target and at the edges of a vector."""

import numpy as np
import pytest

import acl_codegen as acl
from tests.support import guarded

from .support import Sketch, assert_matches, onnxruntime_results


def test_every_tail_stays_inside_its_buffers(target):
    s, outputs = Sketch(), []
    for channels in (1, 3, 17, 64, 203):
        nchw, nhwc = {"perm": [0, 3, 1, 2]}, {"perm": [0, 2, 3, 1]}
        x = s.Transpose(s.input(2, 5, 4, channels), **nchw)
        stored = s.Transpose(s.input(2, 5, 4, channels, dtype="int8"), **nchw)
        window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
        results = [
            s.Sigmoid(s.Mul(x, s.normal(channels, 1, 1))),
            s.Softmax(x, axis=1),
            s.MaxPool(x, **window),
            s.AveragePool(x, **window),
            s.DequantizeLinear(s.MaxPool(stored, **window), 0.5, np.int8(-3)),
            s.AveragePool(s.DequantizeLinear(stored, 0.5, np.int8(-3)), **window),
        ]
        outputs += [s.Transpose(y, **nhwc) for y in results]
    model = s.model(*outputs)
    network, expected = acl.load_onnx(model, target=target), onnxruntime_results(model, s.feeds)
    out = tuple(guarded(np.zeros_like(y)) for y in expected)
    for ours, theirs in zip(
        network(*map(guarded, s.feeds.values()), out=out), expected, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


def test_sigmoid_is_accurate_over_the_whole_range_and_nothing_hides_nan(target):
    s = Sketch()
    x = s.input(1, 2, 2, 2500)
    results = s.Sigmoid(x), s.Relu(x), s.LeakyRelu(x), s.HardSwish(x), s.Softmax(x)
    network = acl.load_onnx(s.model(*results, s.MaxPool(x, kernel_shape=[2, 2])), target=target)
    values = np.linspace(-100, 100, 10000, dtype=np.float32).reshape(1, 2, 2, -1)
    values.flat[[0, -1]] = -np.inf, np.inf
    exact = 1 / (1 + np.exp(-values.astype(float)))
    np.testing.assert_allclose(network(values)[0], exact, rtol=1e-6, atol=1e-37)
    values = np.ones_like(values)
    values[0, 0, 0, 7] = np.nan
    assert [np.isnan(y).sum() for y in network(values)] == [1, 1, 1, 1, 2500, 2]


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_quantising_rounds_ties_to_even_and_saturates(target, dtype):
    s = Sketch()
    y = s.QuantizeLinear(s.input(1203), 0.5, np.array(3, dtype))
    s.feeds["x0"] = np.append(np.arange(-600, 600) / 4, [1e30, -1e30, 1e9]).astype(np.float32)
    model = s.model(y, dtype=dtype)
    assert_matches(acl.load_onnx(model, target=target), model, s.feeds, tolerance=0)
