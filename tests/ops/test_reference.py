"""The reference itself, against worked values and against plain loops."""

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen import reference


@pytest.mark.parametrize(
    ("acc", "scale", "gemmlowp", "single", "onnx"),
    [
        (5, 0.25, 2, 1, 1),
        (-6, 0.25, -2, -1, -2),
        (10, 0.25, 3, 3, 2),
        (-10, 0.25, -3, -2, -2),
        (3, 0.5, 2, 2, 2),
        (-3, 0.5, -1, -1, -2),
        (2, 4.5, 9, 9, 9),
        (100, 2.0**40, 127, 127, 127),
        (100, 2.0**-40, 0, 0, 0),
    ],
)
def test_roundings(acc, scale, gemmlowp, single, onnx):
    for rounding, expected in {"gemmlowp": gemmlowp, "single": single, "onnx": onnx}.items():
        quant = acl.Quantization(
            input_scale=1, weight_scale=scale, output_scale=1, rounding=rounding
        )
        assert reference.matmul(np.int8([acc]), np.int8([1]), quant=quant) == expected


def test_convolution_equals_its_definition():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2, 7, 6, 4)), rng.normal(size=(3, 2, 2, 6))
    y = reference.conv2d(
        x, weights, padding=((2, 0), (1, 3)), stride=(2, 1), dilation=(1, 3), groups=2
    )
    expected = np.zeros((2, 4, 7, 6))
    for n, oy, ox, o, i, j, c in np.ndindex(*expected.shape, *weights.shape[:3]):
        row, column = 2 * oy + i - 2, ox + 3 * j - 1
        if 0 <= row < 7 and 0 <= column < 6:
            expected[n, oy, ox, o] += x[n, row, column, o // 3 * 2 + c] * weights[i, j, c, o]
    np.testing.assert_allclose(y, expected, atol=1e-12)


def test_finalize_adds_offsets_wraps_and_floors():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 256, (2, 3, 9)), rng.integers(0, 256, (9, 5))
    options = {"a_offset": -100, "b_offset": -120, "c_offset": 7, "c_mult_int": 3, "shift": 9}
    expected = np.clip(((a - 100) @ (b - 120) + 7) * 3 // 512, 0, 255)
    result = reference.finalize(a @ b, b.sum(0), a.sum(-1), k=9, **options)
    np.testing.assert_array_equal(result, expected)
    assert reference.finalize(np.int32([[2**30]]), c_mult_int=2) == 0
