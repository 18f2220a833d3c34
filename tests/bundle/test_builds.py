"""Bundles, built and run as their users would."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.toolchain import host_arch, zig
from tests.support import require, require_program

from ..runtime.processes import run
from .building import WARNINGS, build, contents, generate

EVERY_FAMILY = Path(__file__).with_name("every_family.toml")
EXAMPLE = Path(__file__).parents[2] / "examples/edges"
BEST = acl.available_targets()[0]
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
LAYERS = """
prefix = "net"
targets = "portable"

[[layer]]
name = "first"
operator = "conv2d"
weights = "ones.npy"
input_shape = [1, 12, 12, 3]
padding = 1
algorithm = "winograd"
output_tile = [2, 2]

[[layer]]
name = "second"
operator = "conv2d"
weights = "bytes.npy"
bias = "bias.npy"
input_shape = [2, 9, 7, 3]
input_dtype = "int8"
padding = [[0, 1], [2, 0]]
stride = 2
residual = true
activation = [-3, 9]

[layer.quant]
input_scale = 0.1
input_zero_point = -5
weight_scale = "scales.npy"
output_scale = 0.2
rounding = "gemmlowp"
"""
ONE_INFINITY = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include "net.h"
int main(void)
{
    static float x[NET_FIRST_INPUT_COUNT], y[NET_FIRST_OUTPUT_COUNT];
    void *scratch = aligned_alloc(64, (net_first_scratch_size() + 63) / 64 * 64);
    int infinite = 0, other = 0;
    x[(5 * 12 + 5) * 3] = INFINITY;
    net_first(x, y, scratch);
    for (int i = 0; i < NET_FIRST_OUTPUT_COUNT; i++)
        *(y[i] == INFINITY ? &infinite : &other) += y[i] != 0;
    printf("%d %d", infinite, other);
    free(scratch);
}
"""


def objects(folder, *compiler):
    run(*compiler, *WARNINGS, "-c", *folder.glob("*.c"), cwd=folder)
    return sorted(folder.glob("*.o"))


def test_every_family_is_right_and_clean_under_sanitizers(tmp_path):
    folder = generate(tmp_path / "bundle", "--spec", EVERY_FAMILY, "--target", BEST)
    program = build(folder, require_program("gcc"), *SANITIZERS)
    assert run(program).endswith("11 right, 0 wrong\n")


def test_layers_with_their_weights(tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "ones.npy", np.ones((3, 3, 3, 5), np.float32))
    np.save(tmp_path / "bytes.npy", random.integers(-128, 128, (3, 2, 3, 5), np.int8))
    np.save(tmp_path / "bias.npy", random.integers(-999, 999, 5, np.int32))
    np.save(tmp_path / "scales.npy", random.uniform(0.001, 0.004, 5))
    (tmp_path / "net.toml").write_text(LAYERS)
    folder = generate(tmp_path / "bundle", "--spec", tmp_path / "net.toml")
    compiler = (require_program("gcc"), *SANITIZERS, "-DSECONDS_PER_TASK=1e-4")
    library = objects(folder, *compiler)

    def output_of(source):
        run(*compiler, *WARNINGS, source, *library, "-lm", "-o", tmp_path / "program")
        return run(tmp_path / "program")

    assert output_of(folder / "programs/selftest.c").endswith("2 right, 0 wrong\n")
    assert "net_second_run" in output_of(folder / "programs/timing.c")
    (folder / "application.c").write_text(ONE_INFINITY)
    assert output_of(folder / "application.c") == f"{9 * 5} 0"


def test_the_selftest_notices_a_wrong_kernel(tmp_path):
    folder = generate(tmp_path / "bundle", "sums")
    cases = folder / "programs/cases.h"
    cases.write_text(cases.read_text().replace(".multiplier = 1,", ".multiplier = 2,"))
    with pytest.raises(AssertionError, match="FAILED acl_sums"):
        run(build(folder, require_program("gcc")))


@pytest.mark.skipif(host_arch() != "x86_64", reason="needs an x86-64 compiler")
def test_one_program_picks_the_best_target_of_each_cpu(tmp_path):
    targets = "portable,avx2,avx-vnni,avx512-vnni,neon"
    folder = generate(tmp_path / "bundle", "prepare-b", "--dtype", "int8", "--target", targets)
    program = build(folder, require_program("clang-19"), "-std=c99", "-pedantic")
    for cpu, target in (("Haswell", "avx2"), ("Nehalem", "portable")):
        output = run(require_program("qemu-x86_64"), "-cpu", cpu, program)
        assert output.startswith(f"target: {target}\n") and "1 right, 0 wrong" in output


def test_two_bundles_share_a_program_in_c_and_in_cpp(tmp_path):
    library = []
    for prefix in ("one", "two"):
        folder = generate(tmp_path / prefix, "gemmlowp", "--prefix", prefix, "--target", BEST)
        library += objects(folder, require_program("gcc"), "-O2" if prefix == "one" else "-O0")
    library += objects(tmp_path / "one/pool", "gcc") + objects(tmp_path / "two/pool", "gcc")
    text = """
        #include "one/one.h"
        #include "two/two.h"
        #include "one/pool/one_pool.h"
        #include "two/pool/two_pool.h"
        int main(void)
        {
            one_parallel_for(one_gemmlowp_run, NULL, 0, 2, NULL, 0);
            two_parallel_for(two_gemmlowp_run, NULL, 0, 2, NULL, 0);
            return !one_target() || !two_target();
        }
    """
    for compiler, name in (("gcc", "main.c"), (require_program("g++"), "main.cpp")):
        (tmp_path / name).write_text(text)
        run(compiler, *WARNINGS, name, *library, "-pthread", "-lm", "-o", "main", cwd=tmp_path)
        run(tmp_path / "main")

    optimised = sorted((tmp_path / "one").glob("*.o"))
    symbols = [line.split()[1:3] for line in run("nm", "-AP", *optimised).splitlines()]
    assert all(name.startswith("one_") for name, kind in symbols if kind in "TRDB")
    assert not any("alloc" in name for name, _ in symbols)
    assert not re.search(r" O \.(bss|data(?!\.rel\.ro))", run("objdump", "--syms", *optimised))
    code_bytes = int(run("size", "--totals", *optimised).splitlines()[-1].split()[0])
    assert code_bytes < 50_000


@pytest.mark.parametrize(
    ("triple", "targets", "flags"),
    [
        ("aarch64-macos", "neon,neon-i8mm", ()),
        ("x86_64-windows-gnu", "portable,avx2", ()),
        ("aarch64-freestanding", "neon,neon-dot", ()),
        ("thumb-freestanding-eabihf", "portable", ("-mcpu=cortex_m7",)),
    ],
)
def test_other_systems_compile(triple, targets, flags, tmp_path):
    compiler = require(zig(triple), "the Python module ziglang")
    folder = generate(tmp_path, "gemmlowp", "--output-dtype", "uint8", "--target", targets)
    if "freestanding" in triple:  # a board's own C library would supply these
        (folder / "string.h").write_text(
            "#include <stddef.h>\n"
            "void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);\n"
        )
    for source in folder.glob("*.c"):
        run(
            *compiler.command,
            *flags,
            *WARNINGS,
            "-O1",
            "-I.",
            "-c",
            source,
            "-o",
            f"{source}.o",
            cwd=folder,
        )
    assert len(list(folder.glob("*.o"))) == len(targets.split(",")) + 1


def test_the_example_application_runs_on_arm(tmp_path):
    require_program("aarch64-linux-gnu-gcc")
    cmake, emulator = require_program("cmake"), require_program("qemu-aarch64")
    example = shutil.copytree(EXAMPLE, tmp_path / "edges", ignore=shutil.ignore_patterns("build"))
    generate(
        example / "build/bundle", "--spec", example / "kernels.toml", "--target", "neon,neon-dot"
    )
    options = ("-DEDGES_PROGRAMS=ON", f"-DCMAKE_C_FLAGS={' '.join(WARNINGS)}")
    run(cmake, "-B", "build", "--toolchain", "aarch64.cmake", *options, cwd=example)
    run(cmake, "--build", "build", cwd=example)

    y, x = np.mgrid[:22, :42]
    image = 200 * ((2 * x - 41) ** 2 + (4 * y - 42) ** 2 < 32**2)
    smooth_y, smooth_x = (a[:-2] + 2 * a[1:-1] + a[2:] for a in (image, image.T))
    strength = abs(smooth_y[:, 2:] - smooth_y[:, :-2]) + abs(smooth_x[:, 2:] - smooth_x[:, :-2]).T
    shades = np.array(list(" .:-+*#@"))[np.minimum(strength // 4, 255) // 32]
    for cpu, target in (("cortex-a53", "neon"), ("neoverse-n1", "neon-dot")):
        lines = run(emulator, "-cpu", cpu, example / "build/find_edges").splitlines()
        assert lines == [f"target: {target}", *map("".join, shades)]
        selftest = example / "build/bundle-build/edges_selftest"
        assert "2 right, 0 wrong" in run(emulator, "-cpu", cpu, selftest)


def test_output_needs_no_compiler_and_is_the_same_every_time(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "/no/such/compiler")
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    spec = ("--spec", EXAMPLE / "kernels.toml")
    run(sys.executable, "-m", "acl_codegen", "generate", *spec, "-o", tmp_path / "first")
    assert contents(tmp_path / "first") == contents(generate(tmp_path / "second", *spec))
