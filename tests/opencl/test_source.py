"""Emitting needs neither pyopencl nor a device."""

import subprocess
import sys

import pytest

import acl_codegen as acl
from tests.support import require_program

S8 = {"dtype": "int8", "output_dtype": "int8", "add_a_offset": True, "add_b_offset": True}
# Clang knows these devices' built-ins and inline PTX, except for the Mali's matrix multiply.
MALI = "".join(
    f"{total} __attribute__((overloadable)) arm_matrix_multiply({operand}, {operand}, {total});\n"
    for operand, total in (("float", "float"), ("char4", "int"), ("uchar4", "uint"))
)


def test_source_and_helpers_need_no_pyopencl():
    script = (
        "import sys; sys.modules['pyopencl'] = None\n"
        "import numpy as np, acl_codegen as acl\n"
        "print(acl.emit(acl.MatMulConfig(), target='opencl'))\n"
        "acl.validate_gemmlowp((3, 4), (4, 2))\n"
        "try: acl.MatMul(np.ones((2, 2), np.float32), target='opencl')\n"
        "except acl.Error as error: print(error)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "kernel __attribute__" in output
    assert "pip install 'acl_codegen[opencl]'" in output


def test_the_file_states_its_launch_sizes(tmp_path):
    source = acl.emit(acl.MatMulConfig(m0=3, n0=8, k0=2, teams=(4, 2)), "opencl", "app")
    assert source.write(tmp_path / "new") == [tmp_path / "new" / "app.cl"]
    text = (tmp_path / "new" / "app.cl").read_text()
    assert "run: global (2 * ceil(n / 16), 4 * ceil(m / 12), batch), local (2, 4, 1)" in text
    assert source.launch_sizes(25, 17, 9, batch=3) == {
        "app_pack": ((32, 12, 3), (16, 4, 1)),
        "app_run": ((4, 12, 3), (2, 4, 1)),
    }


def test_show_and_generate(tmp_path):
    def run(*words):
        options = ("matmul", "--dtype", "int8", "--step", "mma", "--m0", "8", "--n0", "16")
        command = (sys.executable, "-m", "acl_codegen", words[0], *options, *words[1:])
        return subprocess.check_output(command, text=True)

    shown = run("show")
    run("generate", "-o", tmp_path)
    (written,) = tmp_path.glob("*.cl")
    for text in (shown, written.read_text()):
        assert "run: global (64 * ceil(n / 128), 2 * ceil(m / 128), batch)" in text
        assert "mma.sync.aligned.m16n8k32" in text


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {
            "dtype": "float16",
            "n0": 3,
            "adj_lhs": True,
            "export_rhs_to_cl_image": True,
            "adj_rhs": True,
        },
        {"stages": 3, "async_copy": True, "aligned_lhs": True, "aligned_output": True},
        {"step": "mmul"},
        {"step": "mma", "dtype": "float16"},
        S8 | {"step": "mma", "rhs_dtype": "uint8", "aligned_lhs": True},
        S8 | {"step": "dp4a", "stages": 2, "rounding": "gemmlowp"},
        S8 | {"step": "khr-dot", "rhs_dtype": "uint8", "rounding": "single"},
        S8 | {"step": "arm-dot", "output_dtype": "float32"},
        S8 | {"step": "mmul", "dtype": "uint8", "output_dtype": "int32"},
    ],
    ids=str,
)
def test_clang_has_no_warnings(fields):
    source = acl.emit(acl.MatMulConfig(**fields), "opencl")
    command = (
        *(require_program("clang-19"), "-target", "nvptx64-nvidia-nvcl", "-cl-std=CL1.2"),
        *(
            "-Dcl_arm_integer_dot_product_int8",
            "-D__opencl_c_integer_dot_product_input_4x8bit_packed",
        ),
        *("-include", "opencl-c.h", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xcl", "-"),
        "-Wno-ignored-pragmas",  # that enable Arm's extensions
    )
    result = subprocess.run(command, input=MALI + str(source), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dtype": "float64"}, "dtype must be one of"),
        ({"rhs_dtype": "int8"}, "rhs_dtype"),
        ({"add_a_offset": True}, "offsets need 8-bit"),
        ({"step": "mma"}, "cannot multiply float32"),
        ({"step": "arm-dot", "dtype": "uint8", "rhs_dtype": "int8"}, "cannot multiply"),
        ({"step": "dp4a", "dtype": "int8", "k0": 2}, "multiple of 4"),
        ({"step": "mma", "dtype": "int8", "m0": 3}, "even m0"),
        ({"step": "mma", "dtype": "int8", "stages": 0}, "2 stages"),
        ({"stages": 1}, "stages"),
        ({"stages": 2, "k0": 3}, "16-byte chunks"),
        ({"stages": 2, "export_rhs_to_cl_image": True}, "set stages to 0"),
        ({"m0": 10**6}, "m0 must be between"),
    ],
    ids=str,
)
def test_refusals_name_the_cause(fields, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.MatMulConfig(**fields)


def test_names_and_targets_are_checked():
    with pytest.raises(ValueError, match="letter"):
        acl.emit(acl.MatMulConfig(), "opencl", "x(){}")
    with pytest.raises(ValueError, match="its target is 'opencl'"):
        acl.emit(acl.MatMulConfig(), "neon")
