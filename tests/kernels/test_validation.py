"""ACL's verdicts on Winograd layers and 8-bit GEMMs."""

import numpy as np
import pytest

import acl_codegen as acl


def cases(acl_shapes, table):
    return [group | case for group in acl_shapes["validate"][table] for case in group["cases"]]


def accepted(function, *operands, **options):
    try:
        function(*operands, **options)
    except acl.Error:
        return False
    return True


def test_every_float32_kernel_size_of_acl_has_a_tile(acl_shapes):
    for case in cases(acl_shapes, "winograd_kernels"):
        if case["valid"] and case["float_bits"] == 32:
            weights = np.zeros((case["kh"], case["kw"], 2, 8), np.float32)
            assert "winograd" in acl.Conv2d(weights, algorithm="winograd").explain((1, 31, 17, 2))


def test_winograd_layers(acl_shapes):
    dtypes = {8: np.uint8, 16: np.float16, 32: np.float32}
    for c in cases(acl_shapes, "winograd_layer"):
        x = np.zeros((c["n"], c["h"], c["w"], c["cin"]), dtypes[c["input_bits"]])
        weights = np.zeros((c["kh"], c["kw"], c["cin"], c["cout"]), dtypes[c["weights_bits"]])
        options = {
            "stride": (c["stride_h"], c["stride_w"]),
            "padding": ((c["pad_top"], c["pad_bottom"]), (c["pad_left"], c["pad_right"])),
            "out": np.zeros((c["n"], c["out_h"], c["out_w"], c["cout"]), x.dtype),
        }
        sound = c["valid"] or c["rejected_only_for_allocation_padding"]
        assert accepted(acl.conv2d, x, weights, algorithm="winograd", **options) == sound


def dtype(case, operand):
    kind = "f" if case[f"{operand}_float"] else "i" if case[f"{operand}_signed"] else "u"
    return np.dtype(f"{kind}{case[f'{operand}_bits'] // 8}")


def test_gemmlowp(acl_shapes):
    for case in cases(acl_shapes, "gemmlowp"):
        a, b, out = (np.zeros(case[f"{x}_shape"], dtype(case, x)) for x in ("a", "b", "out"))
        quant = acl.Quantization(input_scale=1, weight_scale=1) if case["out_float"] else None
        beyond_acl = (a.dtype, b.dtype) == (np.int8, np.uint8)  # all four pairs work here
        assert accepted(acl.matmul, a, b, quant=quant, out=out) == (case["valid"] or beyond_acl)


def test_a_kernel_checks_the_members_that_it_is_given():
    kernel = acl.jit(acl.GemmLowpConfig(output_dtype="uint8", add_a_offset=True))
    a, b, scale = np.uint8([[10, 20]]), np.int8([[3], [5]]), np.float32([0.5])
    assert kernel(a, b, a_offset=-3, scale=scale, output_zero_point=1).tolist() == [[54]]
    for mistake, message in (
        ({}, "needs scale"),
        ({"scale": np.ones(2, "f")}, "shape"),
        ({"scale": scale, "low": 9, "high": 8}, "low=9 is above high=8"),
    ):
        with pytest.raises(acl.Error, match=message):
            kernel(a, b, **mistake)


def test_a_convolution_refuses_an_offset_that_is_no_zero_point():
    kernel = acl.jit(acl.WinogradConfig(dtype="uint8", add_a_offset=True))
    with pytest.raises(acl.Error, match="a_offset"):
        kernel(
            np.ones((1, 2, 2, 1), np.uint8), np.ones((3, 3, 1, 1), np.int8), padding=1, a_offset=5
        )
