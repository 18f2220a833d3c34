"""Wrong shapes, types and options get an acl.Error that names them."""

import numpy as np
import pytest

import acl_codegen as acl

X, WEIGHTS = np.ones((1, 6, 6, 4), np.float32), np.ones((3, 3, 4, 8), np.float32)
A, B = np.ones((5, 4), np.float32), np.ones((4, 8), np.float32)
SCALES = {"input_scale": 1, "weight_scale": 1, "output_scale": 1}


def quantised(x, weights, **fields):
    return {"x": x.astype(np.uint8), "weights": weights.astype(np.int8)} | {
        "quant": acl.Quantization(**fields)
    }


def shared_mistakes(x, weights, output_shape):
    return [
        ({"x": x.astype(np.float64)}, r"astype\(np.float32\)"),
        ({"weights": weights.astype(np.float64)}, r"astype\(np.float32\)"),
        ({"bias": np.ones(8)}, r"astype\(np.float32\)"),
        ({"x": x.astype(np.int64), "weights": weights.astype(np.int8)}, "astype"),
        ({"x": x.astype(np.float16)}, "float16"),
        ({"x": x.astype(np.complex64)}, "complex64"),
        ({"x": x.astype(object)}, "object"),
        ({"x": x.astype(np.uint8)}, "uint8"),
        ({"x": x.tolist()}, "float64"),
        ({"x": None}, "input|a must"),
        ({"x": x[..., :3]}, "3"),
        ({"x": np.float32(1)}, "shape|dimension"),
        ({"weights": np.float32(1)}, "shape|dimension"),
        ({"weights": weights.astype(np.int8)}, "weight_scale|float32"),
        ({"bias": np.ones(7, np.float32)}, "bias"),
        ({"bias": np.ones((8, 8), np.float32)}, "bias"),
        ({"activation": "gelu"}, "activation"),
        ({"activation": (1, 0)}, "activation"),
        ({"activation": (np.nan, 1)}, "activation"),
        ({"activation": (0, 1, 2)}, "activation"),
        ({"activation": ("a", "b")}, "activation"),
        ({"activation": 6}, "activation"),
        ({"target": "avx3"}, "target"),
        ({"target": []}, "target"),
        ({"threads": 0}, "threads"),
        ({"threads": 1.5}, "threads"),
        ({"quant": {"input_scale": 1}}, "quant"),
        ({"quant": acl.Quantization(**SCALES)}, "quant"),
        ({"out": np.empty(3, np.float32)}, "out"),
        ({"out": np.empty(output_shape)}, "out"),
        ({"out": np.empty(output_shape).tolist()}, "out"),
        ({"out": np.ndarray(output_shape, "f4", bytearray(4), strides=[0] * x.ndim)}, "out"),
        (quantised(x, weights) | {"bias": np.ones(8, np.float32)}, "bias"),
        (quantised(x, weights, input_zero_point=-1), "input_zero_point"),
        (quantised(x, weights, weight_zero_point=128), "weight_zero_point"),
        (quantised(x, weights, weight_zero_point=[1, 2]), "weight_zero_point"),
        (quantised(x, weights, **SCALES, output_zero_point=-1), "output_zero_point"),
        (quantised(x, weights, input_scale=1, weight_scale=[1, 2]), "weight_scale"),
        (quantised(x, weights, weight_scale=1), "input_scale"),
        (quantised(x, weights, input_scale=1e30, weight_scale=1e30), "scale"),
    ]


CONV_MISTAKES = [
    *shared_mistakes(X, WEIGHTS, (1, 4, 4, 8)),
    ({"x": X[0]}, "4 dimensions"),
    ({"x": X[0], "layout": "NCHW"}, "4 dimensions"),
    ({"weights": WEIGHTS[0], "layout": "NCHW"}, "4 dimensions"),
    ({"x": X[:, :2]}, "height"),
    ({"x": np.broadcast_to(np.float32(0), (2**20, 2**20, 6, 4))}, "limit"),
    ({"weights": WEIGHTS[:0]}, "weights"),
    ({"padding": "full"}, "padding"),
    ({"padding": -1}, "padding"),
    ({"padding": (1, 1, 1, 1)}, "padding"),
    ({"padding": 2**30}, "limit"),
    ({"stride": 0}, "stride"),
    ({"stride": 2**70}, "stride"),
    ({"dilation": (1, 0)}, "dilation"),
    ({"dilation": 4}, "reach"),
    ({"groups": 3}, "groups"),
    ({"groups": 2}, "channels"),
    ({"layout": "nhwc"}, "layout"),
    ({"algorithm": "fft"}, "algorithm"),
    ({"algorithm": "winograd", "stride": 2}, "stride"),
    ({"algorithm": "winograd", "dilation": 2}, "dilation"),
    ({"algorithm": "winograd", "groups": 2, "weights": WEIGHTS[:, :, :2]}, "group"),
    ({"algorithm": "direct", "output_tile": (2, 2)}, "output_tile"),
    ({"output_tile": (8, 7)}, "output_tile"),
    ({"output_tile": (0, 2)}, "output_tile"),
    ({"residual": X}, "residual"),
    ({"residual": np.ones((1, 4, 4, 8))}, "residual"),
]
MATMUL_MISTAKES = [
    *shared_mistakes(A, B, (5, 8)),
    ({"adj_rhs": True}, "8"),
    ({"adj_rhs": "no"}, "adj_rhs"),
]


def assert_both_forms_refuse(function, operator, given, named):
    x, weights, bias = given.pop("x"), given.pop("weights"), given.pop("bias", None)
    with pytest.raises(acl.Error, match=named) as one_shot:
        function(x, weights, bias, **given)
    late = {name: given.pop(name) for name in ("out", "residual") if name in given}
    with pytest.raises(acl.Error, match=named) as packed:
        operator(weights, bias, **given)(x, **late)
    assert all(isinstance(caught.value, ValueError | TypeError) for caught in (one_shot, packed))


@pytest.mark.parametrize(("mistake", "named"), CONV_MISTAKES)
def test_conv2d(mistake, named):
    assert_both_forms_refuse(acl.conv2d, acl.Conv2d, {"x": X, "weights": WEIGHTS} | mistake, named)


@pytest.mark.parametrize(("mistake", "named"), MATMUL_MISTAKES)
def test_matmul(mistake, named):
    assert_both_forms_refuse(acl.matmul, acl.MatMul, {"x": A, "weights": B} | mistake, named)


def test_batches_must_broadcast():
    with pytest.raises(acl.Error, match=r"batch|broadcast"):
        acl.matmul(np.stack([A] * 2), np.stack([B] * 3))


def test_a_refused_call_leaves_out_and_the_operator_alone():
    dense, out = acl.MatMul(B), np.full((5, 8), 7, np.float32)
    with pytest.raises(acl.Error):
        dense(A.astype(np.float64), out=out)
    assert (out == 7).all()
    assert (dense(A, out=out) == 4).all()
