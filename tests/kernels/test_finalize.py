from itertools import product

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen import reference
from tests.support import guarded


@pytest.mark.parametrize(("add_a", "add_b"), list(product([False, True], repeat=2)))
def test_finalize_matches_acl_bit_for_bit(add_a, add_b, target):
    kernel = acl.jit(acl.FinalizeConfig(add_a, add_b), target)
    random = np.random.default_rng(2)
    shifts = (-33, -3, 0, 5, 12, 24, 31, 40)
    for n, limit, shift, shared in product((1, 3, 16, 35), (300, 2**31), shifts, (False, True)):
        mm, sum_col, sum_row = (
            guarded(random.integers(-limit, limit, shape, np.int32))
            for shape in ((2, 7, n), (n,) if shared else (2, n), (2, 7))
        )
        a, b, c, multiplier = random.integers(-limit, limit, 4).tolist()
        scalars = {"k": 9, "a_offset": a * add_a, "b_offset": b * add_b, "c_offset": c}
        scalars |= {"c_mult_int": multiplier, "shift": shift}
        expected = reference.finalize(mm, sum_col, sum_row, **scalars)
        assert np.array_equal(kernel(mm, sum_col, sum_row, **scalars), expected)


def test_finalize_names_what_is_wrong():
    kernel, mm = acl.jit(acl.FinalizeConfig(add_a_offset=True)), np.zeros((2, 3, 4), np.int32)
    with pytest.raises(acl.Error, match="sum_col"):
        kernel(mm, np.zeros((3, 4), np.int32))
    with pytest.raises(acl.Error, match="add_b_offset"):
        kernel(mm, np.zeros(4, np.int32), b_offset=1)


@pytest.mark.parametrize(("dtype", "axis"), list(product(["uint8", "int8"], ["rows", "columns"])))
def test_sums(dtype, axis, target):
    kernel = acl.jit(acl.SumsConfig(dtype=dtype, axis=axis), target)
    for shape in ((1, 1), (3, 0), (2, 5, 16), (2, 9, 203)):
        matrix = guarded(np.random.default_rng(3).integers(0, 256, shape).astype(dtype))
        expected = -3 * matrix.sum(axis=-1 if axis == "rows" else -2, dtype=int)
        assert np.array_equal(kernel(matrix, -3), expected)
