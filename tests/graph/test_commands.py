"""acl-codegen run and compile, and the C that compile writes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import acl_codegen as acl
from acl_codegen.cli import main
from tests.support import require_modules, require_program

from .support import Sketch

EXAMPLES = Path(__file__).parents[2] / "examples"
STRICT = ("-O1", "-Wall", "-Wextra", "-Werror")


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cli(*arguments):
    return main([*map(str, arguments)])


@pytest.fixture
def saved(tmp_path):
    s = Sketch()
    x = s.HardSwish(s.conv(s.input(2, 8, 9, 7, declared=("batch", 8, 9, 7)), 8, 12))
    x = s.MaxPool(s.Concat(x, s.Relu(s.conv(x, 12, 5)), axis=1), kernel_shape=[2, 2])
    onnx.save(
        s.model(s.Softmax(s.AveragePool(x, kernel_shape=[3, 3]), axis=1)), tmp_path / "model.onnx"
    )
    np.save(tmp_path / "x.npy", s.feeds["x0"])
    s.feeds["x0"].tofile(tmp_path / "x.raw")
    return tmp_path / "model.onnx", acl.load_onnx(tmp_path / "model.onnx")(s.feeds["x0"])


def test_run(saved, tmp_path, capsys):
    model, expected = saved
    assert cli("run", model, tmp_path / "x.npy", "--profile", "-o", tmp_path / "y.npy") == 0
    assert np.array_equal(np.load(tmp_path / "y.npy"), expected)
    assert "max of 2x2" in capsys.readouterr().out
    assert cli("run", model, model) == 1
    assert "as a .npy file" in capsys.readouterr().err


def test_compile_wants_fixed_shapes_and_a_name_for_a_prefix(saved, tmp_path, capsys):
    for arguments, complaint in (
        ((), "--shape"),
        (("--prefix", "a b"), "--prefix"),
        (("--shape", "2x8"), "does not fit"),
    ):
        assert cli("compile", saved[0], "-o", tmp_path / "net", *arguments) == 1
        assert complaint in capsys.readouterr().err
    assert not (tmp_path / "net").exists()


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", ["--pack-at-startup"]), ("clang-19", [])])
def test_a_bundle_is_clean_right_and_refuses_foreign_weights(saved, tmp_path, compiler, flags):
    model, expected = saved
    options = ["--target", acl.available_targets()[0], *flags, "--shape"]
    for folder, shape in (("net", "2x8x9x7"), ("again", "x0=2x8x9x7"), ("other", "1x8x9x7")):
        assert cli("compile", model, "-o", tmp_path / folder, *options, shape) == 0
    net = tmp_path / "net"
    assert (net / "manifest.json").read_bytes() == (tmp_path / "again/manifest.json").read_bytes()
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover"] if compiler == "gcc" else []
    sources = [*net.glob("*.c"), net / "programs/run.c", net / "embed/net_weights.c"]
    call(
        require_program(compiler),
        *STRICT,
        *checks,
        "-I",
        net,
        *sources,
        "-lm",
        "-o",
        tmp_path / "run",
    )

    files, quiet = (tmp_path / "x.raw", tmp_path / "y.raw"), {"ASAN_OPTIONS": "detect_leaks=0"}
    call(tmp_path / "run", net / "net.weights", *files, env=quiet)
    np.testing.assert_allclose(np.fromfile(files[1], np.float32), expected.ravel(), atol=1e-6)
    assert (net / "net.weights").read_bytes() in (tmp_path / "run").read_bytes()
    refused = subprocess.run(
        [tmp_path / "run", tmp_path / "other/net.weights", *files], capture_output=True, env=quiet
    )
    assert refused.returncode == 1 and b"another bundle" in refused.stderr


def test_resnet18_sees_the_same_cat_from_python_and_from_c_on_arm(tmp_path):
    require_modules("huggingface_hub", "safetensors", "skimage")
    qemu, cmake = require_program("qemu-aarch64"), require_program("cmake")
    require_program("aarch64-linux-gnu-gcc")
    from_python = call(sys.executable, EXAMPLES / "classify.py", tmp_path).splitlines()[-1]
    assert from_python.endswith(": a cat")

    bundle, build = tmp_path / "resnet", tmp_path / "build"
    options = "--target", "neon", "--prefix", "resnet", "--shape", "1x3x224x224"
    assert cli("compile", tmp_path / "resnet18.onnx", *options, "-o", bundle) == 0
    toolchain = EXAMPLES / "edges/aarch64.cmake"
    call(
        cmake,
        "-S",
        EXAMPLES / "classifier",
        "-B",
        build,
        "--toolchain",
        toolchain,
        f"-DBUNDLE={bundle}",
    )
    call(cmake, "--build", build)
    from_c = call(qemu, build / "classify", bundle / "resnet.weights", tmp_path / "photograph.raw")
    assert from_c[:-2] == from_python[: len(from_c) - 2]  # to three decimals
