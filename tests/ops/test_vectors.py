"""Products with few rows or few columns, which take paths of their own."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import acl_codegen as acl

from .cases import FLOAT, REQUANTISED, conv_case, matmul_case


@pytest.mark.parametrize("form", [FLOAT, replace(FLOAT, residual=True, activation="relu")])
@pytest.mark.costly
def test_few_columns(form, target):
    for m, n, k in product((1, 5, 37), (1, 2), (48, 67, 301)):
        case = matmul_case((m, k), (k, n), form)
        operator = case.build(target=target)
        assert "dots_f32" in operator.source(case.x.shape, residual=form.residual)
        case.check(operator(case.x, **case.extra_inputs))
        case.check(case.one_shot(target=target))


@pytest.mark.parametrize("adj_rhs", [False, True])
@pytest.mark.costly
def test_few_rows_with_weights_that_are_used_once(adj_rhs, target):
    for m, n, k in product(range(1, 15), (3, 64, 209), (5, 131, 1100)):
        case = matmul_case((m, k), (k, n), adj_rhs=adj_rhs)
        case.check(case.one_shot(target=target))


@pytest.mark.parametrize("form", [FLOAT, REQUANTISED])
def test_few_rows_with_weights_beyond_the_cache(form):
    for m in (1, 7, 12, 17):
        case = matmul_case((m, 1501), (1501, 1500), form)
        case.check(case.build()(case.x))


@pytest.mark.parametrize(("filters", "groups"), list(product([8, 16, 32], [1, 2])))
def test_narrow_8_bit_rows_that_adjoin_or_lie_apart(filters, groups, target):
    case = conv_case((2, 9, 75, 3 * groups), (3, 3), filters * groups, REQUANTISED, groups=groups)
    case.check(case.build(target=target, algorithm="direct")(case.x))


def test_unpacked_weights_with_any_block_of_rows():
    case, kernel = (
        matmul_case((7, 32), (32, 200), replace(FLOAT, bias=False)),
        acl.jit(acl.GemmConfig()),
    )
    args = {"m": 7, "n": 200, "k": 32, "input_stride": 32, "output_stride": 200}
    args |= {"input": case.x, "weights": case.weights, "low": -np.inf, "high": np.inf}
    for rows in range(1, 8):
        output = np.zeros((7, 200), np.float32)
        kernel.run("run", args | {"output": output, "row_block": rows})
        case.check(output)


def test_batches_of_vectors_broadcast():
    case = matmul_case((2, 1, 9, 70), (3, 70, 1))
    case.check(case.one_shot())


def test_the_kernel_packs_what_numpy_packs():
    b = np.arange(2 * 5 * 3, dtype=np.float32).reshape(2, 5, 3)
    kernel, packed = acl.jit(acl.GemmConfig(lengthwise=True)), np.zeros(128, np.uint8)
    kernel.run("pack", {"weights": b, "packed": packed, "n": 3, "k": 5, "weights_count": 2})
    np.testing.assert_array_equal(packed, kernel.plan.pack(b, {}))
    np.testing.assert_array_equal(kernel(b.mT, b), b.mT @ b)
