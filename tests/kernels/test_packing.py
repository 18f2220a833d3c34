"""Bundles pack their weights in NumPy and the JIT packs them in C: both must agree."""

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.planner.conv import ConvLayer
from acl_codegen.runtime.host import host_machine
from acl_codegen.runtime.jit import load

LAYERS = {
    "small groups": ((3, 3, 4, 20), {"groups": 5}),
    "pointwise": ((1, 1, 37, 45), {}),
    "direct": ((3, 2, 5, 46), {"groups": 2, "algorithm": "direct"}),
    "dilated": ((2, 3, 5, 45), {"dilation": 2}),
    "depthwise": ((3, 3, 1, 21), {"groups": 21}),
    "winograd": ((3, 3, 7, 45), {"output_tile": (4, 4)}),
    "phases": ((5, 5, 33, 45), {"stride": 2}),
}


def packed_both_ways(call, weights):
    kernel = load(call.plan)
    from_c = np.zeros(kernel.size("packed", call.args), np.uint8)
    kernel.run("pack", {**call.args, "weights": weights, "packed": from_c})
    return from_c, call.plan.pack(weights, call.args)


@pytest.mark.parametrize("channels", [3, 21])
def test_numpy_packs_depthwise_quads_as_c_does(channels):
    weights = np.random.default_rng(4).integers(-128, 128, (2, 5, 1, channels), np.int8)
    layer = ConvLayer(weights, groups=channels, quant=acl.Quantization(input_zero_point=7))
    call = layer.lower((1, 9, 9, channels), "uint8", host_machine())
    assert np.array_equal(*packed_both_ways(call, weights))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("kind", LAYERS)
def test_numpy_packs_what_c_packs(kind, dtype):
    shape, options = LAYERS[kind]
    weights = np.random.default_rng(4).integers(0, 256, shape).astype(dtype)
    quant = acl.Quantization(weight_zero_point=7) if dtype == "uint8" else None
    channels = shape[2] * options.get("groups", 1)
    call = ConvLayer(weights, quant=quant, **options).lower(
        (1, 99, 99, channels), dtype, host_machine()
    )
    if dtype == "float32":  # in 8 bits, a dot product beats the phases
        assert ("winograd" in call.algorithm) == (kind in ("winograd", "phases"))
    from_c, from_numpy = packed_both_ways(call, weights)
    if "winograd" in call.algorithm and dtype == "float32":
        np.testing.assert_allclose(from_c.view(dtype), from_numpy.view(dtype), atol=1e-3)
    else:
        assert np.array_equal(from_c, from_numpy)
