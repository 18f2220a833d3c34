"""Checks detection, compiling, loading and threads. The arguments are the expected targets."""

import sys

import numpy as np

import acl_codegen as acl
from acl_codegen import reference
from acl_codegen.targets import TARGETS

expected_targets = sys.argv[1:]
assert acl.available_targets() == expected_targets, acl.available_targets()

rng = np.random.default_rng(0)
x = rng.standard_normal((1, 19, 17, 24), np.float32)
w = rng.standard_normal((3, 3, 24, 40), np.float32)
a = rng.integers(0, 256, (150, 203), np.uint8)
b = rng.integers(-128, 128, (203, 131), np.int8)
quant = acl.Quantization(
    input_scale=0.02, input_zero_point=121, weight_scale=0.01, output_scale=0.3
)

for threads in (1, 3):
    conv = acl.Conv2d(w, padding="same", algorithm="winograd", threads=threads)
    assert reference.relative_error(conv(x), reference.conv2d(x, w, padding="same")) < 3e-5
    dense = acl.MatMul(b, quant=quant, threads=threads)
    np.testing.assert_array_equal(dense(a), reference.matmul(a, b, quant=quant))
    assert expected_targets[0] in dense.explain(a.shape)
    assert f"{threads} of {threads}" in conv.explain(x.shape)

for missing in TARGETS.keys() - expected_targets:
    try:
        acl.matmul(a, b, target=missing)
    except acl.Error as error:
        assert "lacks" in str(error), error
    else:
        raise AssertionError(f"{missing} ran on a CPU that lacks it")

print(f"{expected_targets[0]}: detected, loaded and right on 1 and 3 threads")
