"""The strided copy, whose transposition shuffles each target's own vectors."""

from itertools import permutations

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.kernels.copy import CopyConfig, copy_args
from tests.support import guarded


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_every_order_of_axes(dtype, target):
    size = np.dtype(dtype).itemsize
    kernel = acl.jit(CopyConfig(size), target)
    whole = np.random.default_rng(0).integers(0, 256, (3, 35, 277)).astype(dtype)
    repeated = np.broadcast_to(whole[:1, :, :1], (2, 35, 17))
    # Dense arrays with fewer planes than a square has, and with less length than a vector.
    small = [guarded(whole[:planes, :rows, :19]) for planes, rows in ((3, 5), (1, 17), (2, 1))]
    few_last = guarded(whole[:, :5, :19].T)
    for view in (whole, whole[::-1, 1::2, :3], repeated, few_last, *small):
        for order in permutations(range(3)):
            source = view.transpose(order)
            output = guarded(np.zeros(source.shape, dtype))
            strides = ([stride // size for stride in a.strides] for a in (source, output))
            kernel.run(
                "run", copy_args(source.shape, *strides) | {"input": source, "output": output}
            )
            np.testing.assert_array_equal(output, source)
