from fractions import Fraction

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen import reference
from acl_codegen.maths.linear import sums_by_columns, sums_by_rows
from acl_codegen.maths.winograd import transforms

FORMS = [(m, r, False) for m in range(1, 9) for r in range(1, 10 - m)]
FORMS += [(m, r, True) for r in range(1, 4) for m in range(1, 8 - r)]


def evaluate(sums, x):
    values = {f"x[{i}]": value for i, value in enumerate(x)}
    for name, terms in sums:
        values[name] = sum(factor * values[operand] for factor, operand in terms)
    return [values[item.name] for item in sums if item.is_result]


@pytest.mark.parametrize(("outputs", "taps", "integer"), FORMS)
def test_the_factorised_transforms_correlate_exactly(outputs, taps, integer):
    random = np.random.default_rng(outputs * 10 + taps)
    d = [Fraction(int(x)) for x in random.integers(-999, 999, outputs + taps - 1)]
    g = [Fraction(int(x)) for x in random.integers(-999, 999, taps)]
    t = transforms(outputs, taps, integer)
    products = np.multiply(evaluate(sums_by_rows(t.input), d), evaluate(sums_by_rows(t.weights), g))
    expected = [t.scale * sum(np.multiply(d[i : i + taps], g)) for i in range(outputs)]
    assert evaluate(sums_by_columns(t.output), products) == expected


@pytest.mark.parametrize(("outputs", "taps"), [form[:2] for form in FORMS if form[2]])
def test_integer_operands_fit_int16_for_any_bytes(outputs, taps):
    t = transforms(outputs, taps, True)
    assert all(
        c.denominator == 1
        for matrix in (t.input, t.weights, t.output)
        for row in matrix
        for c in row
    )
    inputs, weights = (np.kron(*[np.array(matrix, int)] * 2) for matrix in (t.input, t.weights))
    for low, high in ((0, 255), (-128, 127)):
        extremes = [np.where(inputs > 0, a, b) * inputs for a, b in ((low, high), (high, low))]
        assert max(abs(products.sum(axis=1)).max() for products in extremes) < 2**15
    assert 255 * abs(weights).sum(axis=1).max() < 2**15


@pytest.mark.parametrize(
    ("tile", "size", "padding"), [((4, 4), (3, 3), "same"), ((1, 2), (1, 7), "valid")]
)
def test_the_four_stages_make_a_convolution(tile, size, padding):
    random = np.random.default_rng(1)
    x, w, bias = (
        random.standard_normal(s, np.float32) for s in ((3, 9, 11, 5), (*size, 5, 19), 19)
    )
    stage = {
        name: acl.jit(acl.WinogradConfig(tile, size, stage=name))
        for name in ("input", "weights", "gemm", "output")
    }
    space = acl.WinogradConfig(tile, size).workspace(x.shape, 19, padding)
    products = stage["gemm"](stage["input"](x, space), stage["weights"](w, space), space)
    y = stage["output"](products, space, bias)
    assert reference.relative_error(y, reference.conv2d(x, w, bias, padding=padding)) < 1e-5
    with pytest.raises(acl.Error, match="shape"):
        stage["input"](x[:2], space)


def test_queries_follow_acl():
    space = acl.WinogradConfig((4, 4), (3, 3)).workspace((3, 9, 11, 5), 19, "same")
    assert (space.output_shape, space.gemm_count, space.gemm_shape) == (
        (3, 9, 11, 19),
        36,
        (27, 19, 5),
    )
    assert (space.input_matrix_stride, space.input_storage_size) == (28 * 5, 36 * 28 * 5)
    assert (space.weights_matrix_stride, space.weights_storage_size) == (5 * 32, 36 * 5 * 32)
    assert (space.output_matrix_stride, space.output_storage_size) == (36 * 32, 36 * 36 * 32)
    with pytest.raises(acl.Error, match="height"):
        acl.WinogradConfig().workspace((1, 2, 8, 4), 4)
    with pytest.raises(acl.Error, match="inner tile"):
        acl.WinogradConfig((6, 6), (5, 5))
