"""The helpers against ACL's own verdicts."""

import pytest

import acl_codegen as acl

BLOCK_FIELDS = ("m0", "n0", "k0", "adj_lhs", "adj_rhs", "export_rhs_to_cl_image")


def accepts(function, *args, **keywords):
    try:
        function(*args, **keywords)
    except acl.Error:
        return False
    return True


def verdicts(acl_shapes, table):
    for group in acl_shapes["validate"][table]:
        kernel = {word: word in group["source"] for word in ("quantized", "mmul")}
        for case in group["cases"]:
            yield kernel, case


def test_block_size_verdicts(acl_shapes):
    for kernel, case in verdicts(acl_shapes, "matmul_block_sizes"):
        sizes = {name: case[name] for name in BLOCK_FIELDS}
        assert accepts(acl.validate_matmul_block_sizes, **sizes, **kernel) == case["valid"], case
        dtype, step = ("float32", "int8")[kernel["quantized"]], ("plain", "mmul")[kernel["mmul"]]
        assert accepts(acl.MatMulConfig, dtype, step=step, **sizes) == case["valid"], case


@pytest.mark.parametrize("adj_lhs", [False, True])
@pytest.mark.parametrize("adj_rhs", [False, True])
def test_shape_verdicts(acl_shapes, adj_lhs, adj_rhs):
    def stored(shape, transposed):
        return [*shape[:-2], shape[-1], shape[-2]] if transposed else shape

    for kernel, case in verdicts(acl_shapes, "matmul_shapes"):
        shapes = stored(case["lhs_shape"], adj_lhs), stored(case["rhs_shape"], adj_rhs)
        options = kernel | {"adj_lhs": adj_lhs, "adj_rhs": adj_rhs}
        verdict = accepts(acl.validate_matmul_shapes, *shapes, case["bias_shape"], **options)
        assert verdict == case["valid"], case


def test_image_verdicts(acl_shapes):
    for _, case in verdicts(acl_shapes, "matmul_cl_image_shapes"):
        options = {name: value for name, value in case.items() if name != "valid"}
        verdict = accepts(acl.validate_matmul_shapes, **options, export_rhs_to_cl_image=True)
        assert verdict == case["valid"], case


def test_shapes_give_the_output_or_the_cause():
    assert acl.validate_matmul_shapes((2, 5, 3), (2, 7, 5), adj_lhs=True, adj_rhs=True) == (2, 3, 7)
    assert acl.validate_matmul_shapes((1, 1, 3, 5), (5, 7), (1, 7)) == (1, 1, 3, 7)
    for lhs, rhs, cause in (
        ((3, 0), (4, 2), "depth of 0, but rhs of 4"),
        ((3, 4), (4, 0), "rhs is empty"),
        ((2, 3, 4), (4, 2), "batch extents"),
        ((2,) * 7, (2,) * 7, "6 dimensions"),
        ((3, -4), (4, 2), "between 0"),
    ):
        with pytest.raises(ValueError, match=cause):
            acl.validate_matmul_shapes(lhs, rhs)


@pytest.mark.parametrize(
    ("shape", "m0", "n0", "window"),
    [
        ((13, 33), 4, 4, (48, 1, 1)),
        ((2, 3, 17, 16), 4, 4, (16, 2, 6)),
        ((6, 7), 8, 16, (16, 1, 1)),
        ((9, 2), 1, 3, (16, 3, 1)),
        ((1, 13), 1, 3, (32, 1, 1)),
    ],
)
def test_mmul_window(shape, m0, n0, window):
    assert acl.mmul_window(shape, m0, n0) == window


@pytest.mark.parametrize(("m", "n"), [(13, 33), (16, 16), (100, 49), (4, 4)])
def test_the_mmul_kernel_is_launched_over_its_window(m, n):
    source = acl.emit(acl.MatMulConfig(step="mmul", m0=3, n0=4, teams=(1, 1)), "opencl", "k")
    assert source.launch_sizes(m, n, 8, 5)["k_run"][0] == acl.mmul_window((5, m, n), 3, 4)


INPUT_3D = {"reinterpret_input_as_3d": True}


@pytest.mark.parametrize(
    ("a", "b", "options", "cause"),
    [
        ((3, 4), (5, 2), {}, "depth of 4"),
        ((2, 2, 2, 3, 4), (4, 2), {}, "4 dimensions"),
        ((2, 2, 3, 4), (2, 2, 4, 2), {}, "3 dimensions"),
        ((2, 2, 3, 4), (2, 4, 2), INPUT_3D, "2 dimensions"),
        ((4, 3, 4), (2, 4, 2), {}, "2 matrices of b do not fit the 4"),
        ((3, 4), (2, 4, 2), {}, "do not fit"),
        ((2, 2, 3, 4), (3, 4, 2), {}, "do not fit"),
        ((7, 4), (4, 2), {"depth_output_gemm3d": 2}, "7 rows do not split"),
        ((2, 3, 4), (4, 2), INPUT_3D | {"m": 3}, "m is 3"),
        ((3, 4), (4, 2), {"out_shape": (2, 3)}, r"shape \(3, 2\)"),
        ((3, 4), (4, 2), {"a_dtype": "int32"}, "type of a"),
        ((3, 4), (4, 2), {"b_dtype": "uint8"}, "type of b"),
        ((3, 4), (4, 2), {"out_dtype": "int8"}, "type of the output"),
    ],
)
def test_gemmlowp_refusals(a, b, options, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.validate_gemmlowp(a, b, **options)
