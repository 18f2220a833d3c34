"""Values that other kernel libraries have got wrong, through every path that can meet them."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_codegen as acl
from acl_codegen import reference

from . import paths
from .cases import DYNAMIC, FLOAT, REQUANTISED, Format, conv_case, matmul_case


@pytest.fixture(params=paths.PATHS)
def product(request, target):
    return partial(request.param, target=target)


def assert_everywhere(product, a, b, expected, bias=None, **options):
    """Checks one row by one column, repeated over full tiles and their tails."""
    for m, n in ((1, 13), (1, 61), (19, 61)):
        biases = None if bias is None else np.repeat(bias, n)
        result = product(np.tile(a, (m, 1)), np.tile(b[:, None], (1, n)), biases, **options)
        assert_array_equal(result, np.full((m, n), expected), strict=True)


def scaled(scale, rounding):
    return acl.Quantization(input_scale=1, weight_scale=scale, output_scale=1, rounding=rounding)


@pytest.mark.parametrize(("weight", "expected"), [(127, 64770), (-128, -65280)])
def test_pairs_of_products_do_not_saturate(product, weight, expected):
    assert_everywhere(product, np.uint8([255, 255]), np.int8([weight] * 2), np.int32(expected))


@pytest.mark.costly
def test_sums_do_not_wrap_at_16_bits(product):
    lowest = np.full(16, -128, np.int8)
    assert_everywhere(product, lowest, lowest, np.int32(262144))


@pytest.mark.costly
def test_zero_points_are_subtracted(product):
    quant = acl.Quantization(input_zero_point=3, weight_zero_point=2)
    assert_everywhere(product, np.uint8([10, 20]), np.int8([5, 7]), np.int32(106), quant=quant)


@pytest.mark.parametrize(("rounding", "expected"), [("onnx", 1), ("single", 1), ("gemmlowp", 2)])
@pytest.mark.costly
def test_rounding_and_scales_above_one(product, rounding, expected):
    one = np.int8([1])
    assert_everywhere(product, 5 * one, one, np.int8(expected), quant=scaled(0.25, rounding))
    for acc, stored in ((-100, -128), (2, 9), (100, 127)):
        assert_everywhere(product, acc * one, one, np.int8(stored), quant=scaled(4.5, rounding))


@pytest.mark.parametrize("rounding", ["onnx", "single", "gemmlowp"])
def test_ties_and_extreme_scales(rounding, target):
    """The bias carries the accumulators to the ends of int32."""
    a, b = np.arange(-128, 128).astype(np.int8)[:, None], np.ones((1, 29), np.int8)
    edges = [2**e + d for e in (10, 24, 25, 30) for d in (0, 1, -1)] + [2**31 - 200, 2**31 - 201]
    bias = np.int32([0, *edges, *(-edge for edge in edges)])
    scales = [
        2.0**e for e in (-100, -33, -32, -31, -25, -24, -8, -2, -1, 0, 1, 23, 30, 31, 32, 100)
    ]
    for scale in [*scales, 1 - 2.0**-24, 0.75, 1.5, 3e-8]:
        quant = scaled(scale, rounding)
        result = acl.matmul(a, b, bias, quant=quant, target=target)
        assert_array_equal(result, reference.matmul(a, b, bias, quant=quant), f"scale {scale}")


@pytest.mark.parametrize("field", ["input_scale", "weight_scale", "output_scale", "residual_scale"])
@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 1e-60])
def test_bad_scales_are_named(field, scale):
    with pytest.raises(acl.Error, match=field):
        acl.Quantization(**{"input_scale": 1, "weight_scale": 1, "output_scale": 1, field: scale})


@pytest.mark.parametrize("path", [path for path in paths.PATHS if path is not paths.winograd])
@pytest.mark.costly
def test_the_deepest_product_is_exact_and_the_next_is_refused(path, target):
    def deep(k, bias=None):
        a, b = np.full((2, k), 255, np.uint8), np.full((k, 13), 255, np.uint8)
        return path(a, b, bias, target=target)

    assert_array_equal(deep(33025), np.full((2, 13), 2147450625))
    with pytest.raises(acl.Error, match="overflow"):
        deep(33026)
    with pytest.raises(acl.Error, match="overflow"):
        deep(2, np.int32([0] * 12 + [2**31 - 2 * 255 * 255]))


def test_one_shot_calls_prove_each_bias_and_deep_signed_weights():
    def deep(k, bias=0, **options):
        a, b = np.full((1, k), 255, np.uint8), np.full((k, 13), -128, np.int8)
        return acl.matmul(a, b, np.full(13, bias, np.int32), **options)[0, 0]

    assert deep(65793, bias=-128) == -(2**31)
    assert deep(65793, bias=2**31 - 1) == 127
    offset = acl.Quantization(weight_zero_point=1)
    for k, options in ((65794, {}), (65793, {"bias": -129}), (65793, {"quant": offset})):
        with pytest.raises(acl.Error, match="overflow"):
            deep(k, **options)


@pytest.mark.parametrize("activation", ["relu", "relu6", (-1, 1)])
def test_activations_keep_nan(product, activation):
    nan = np.float32(np.nan)
    assert_everywhere(product, np.float32([nan]), np.float32([1]), nan, activation=activation)


def test_the_callers_denormals_survive(product):
    product(np.ones((64, 64), np.float32), np.ones((64, 64), np.float32), threads=2)
    tiny = np.float32([1e-38]) / np.float32(4)
    assert tiny.view(np.int32) > 0
    assert (tiny * np.float32(2)).view(np.int32) > tiny.view(np.int32)


@pytest.mark.parametrize(
    ("algorithm", "groups"), [("direct", 1), ("winograd", 1), ("auto", 2), ("auto", 30)]
)
def test_padding_holds_the_zero_point(algorithm, groups, target):
    x, weights = np.full((1, 4, 4, 30), 7, np.uint8), np.ones((3, 3, 30 // groups, 30), np.int8)
    options = {"algorithm": algorithm, "groups": groups, "target": target}
    y = acl.conv2d(x, weights, padding=1, quant=acl.Quantization(input_zero_point=7), **options)
    assert_array_equal(y, np.zeros(x.shape, np.int32), strict=True)


@pytest.mark.parametrize(("channels", "groups"), [(13, 1), (13, 13)])
@pytest.mark.parametrize("dtypes", [(np.float32, np.float32), (np.uint8, np.int8)])
@pytest.mark.costly
def test_same_padding_puts_the_extra_row_last(channels, groups, dtypes, target):
    x = np.ones((1, 4, 4, channels), dtypes[0])
    weights = np.ones((3, 3, channels // groups, channels), dtypes[1])
    y = acl.conv2d(x, weights, padding="same", stride=2, groups=groups, target=target)
    assert_array_equal(y[0, :, :, -1], np.array([[9, 6], [6, 4]]) * channels // groups)


def test_dynamic_quantisation_treats_each_row_alone(target):
    case = matmul_case((9, 37), (37, 29), DYNAMIC)
    case.x[1], case.x[2, 36], case.x[3, 0], case.x[4, 9] = 0, np.nan, np.inf, -np.inf
    case.x[5] *= 1e30
    case.x[6] *= 1e-30
    case.x[7] *= 1e-41
    result, expected = case.build(target=target)(case.x), case.expected()
    assert np.isnan(result[2:5]).all()
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6)


def test_an_int32_residual_saturates():
    a, b = np.int8([[1]]), np.int8([[1, -1, 1]])
    residual = np.int32([[2**31 - 1, -(2**31), 5]])
    assert acl.matmul(a, b, residual=residual).tolist() == [[2**31 - 1, -(2**31), 6]]


@pytest.mark.parametrize("size", [1, 2, 7])
@pytest.mark.parametrize("kernel", [(3, 3), (7, 5)])
@pytest.mark.parametrize("channels", [3, 21])
@pytest.mark.costly
def test_taps_in_the_padding_are_left_out_only_where_they_add_nothing(
    size, kernel, channels, target
):
    plain = Format("uint8", "int8", "int32")
    for form in (FLOAT, plain, REQUANTISED):
        case = conv_case((2, size, size, channels), kernel, 70, form, padding="same")
        case.check(case.build(algorithm="direct", target=target)(case.x))

    weights = np.ones((*kernel, channels, 70), np.float32)
    weights[0, 0, 0, 5] = np.inf
    x, options = (
        np.ones((1, size, size, channels), np.float32),
        {"padding": "same", "target": target},
    )
    for y in (acl.Conv2d(weights, **options)(x), acl.conv2d(x, weights, **options)):
        assert np.isnan(y[0, 0, :, 5]).all() and np.isfinite(np.delete(y, 5, 3)).all()
