"""What GCC and clang make of the register tile, with each target's real instructions."""

import shutil

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.targets import TARGETS
from benchmarks.inner_loops import COMPILERS, STEPS, compiled_loop, compiler_for, main_loop
from benchmarks.mca import CORES, MCA, share_of_peak
from tests.support import require, require_program

from .runner import ARM_CPUS, WARNINGS, ForeignKernel
from .test_vocabulary import words_source

LOOPS = [(name, kind) for name in STEPS for kind in STEPS[name]]


def require_compiler(name, target):
    compiler = compiler_for(name, target.arch)
    require(shutil.which(compiler.command[0]), f"{name} for {target.arch}")
    require(shutil.which(compiler_for("gcc", target.arch).command[0]), f"{target.arch} headers")
    return compiler


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("name", "kind"), LOOPS)
def test_the_main_loop_keeps_its_sums_in_place(name, kind, compiler):
    target = TARGETS[name]
    require_compiler(compiler, target)
    step, loop = getattr(target, kind), compiled_loop(target, kind, compiler)
    rows, vectors = step.tiles[0]
    assert len(loop.multiplies) == rows * vectors * step.unroll
    assert loop.spills == loop.copies == []


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kind", STEPS["avx512"])
def test_avx2_does_not_spill(kind, compiler):
    """Its loop takes two steps, between which GCC may rename a few registers."""
    require_compiler(compiler, TARGETS["avx2"])
    assert compiled_loop(TARGETS["avx2"], kind, compiler).spills == []


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("name", "kind"), [x for x in LOOPS if TARGETS[x[0]].arch == "aarch64"])
def test_the_modelled_neoverse_cores_reach_their_peak(name, kind, compiler):
    require_program(MCA)
    require_compiler(compiler, TARGETS[name])
    loop = compiled_loop(TARGETS[name], kind, compiler)
    cores = [core for core in CORES[name] if core.startswith("neoverse")]
    assert min(share_of_peak(loop, "aarch64", core) for core in cores) >= 0.9


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, "int8") for name in ARM_CPUS), ("neon", "float32"), ("neon-armv7", "float32")],
)
def test_clang_reads_the_assembly_as_gcc_does(name, dtype):
    clang, rng = require_compiler("clang", TARGETS[name]), np.random.default_rng(0)
    kernel = ForeignKernel(acl.GemmConfig(dtype=dtype).plan(TARGETS[name]), compiler=clang)
    b = rng.integers(-128, 128, (59, 53)).astype(dtype)
    for rows in range(1, 12):
        a = rng.integers(-128, 128, (rows, 59)).astype(dtype)
        np.testing.assert_array_equal(kernel(a, b), a.astype(int) @ b.astype(int))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["neon", "neon-armv7", "avx512"])
def test_every_word_compiles_without_warnings(name, compiler):
    target = TARGETS[name]
    flags = (*target.flags, *WARNINGS, "-Wno-unused-function")
    assert require_compiler(compiler, target).rejects(words_source(target), flags) is None


@pytest.mark.parametrize(
    "body",
    [
        ["fmla v0.4s, v1.4s, v2.s[0]", "stp q0, q1, [sp, 32]", "mov v3.16b, v0.16b", "b.ne .L2"],
        ["vmla.f32 q0, q1, d4[0]", "vstr d0, [sp, #8]", "vmov q3, q0 @ v4sf", "bls .L2"],
        ["{vex} vpdpbusd %ymm0, %ymm1, %ymm2", "vmovdqa %ymm2, -64(%rsp) # Spill",
         "vmovdqa64 %zmm1, %zmm20", "jne .L2"],
    ],
)  # fmt: skip
def test_waste_is_recognised(body):
    loop = main_loop("\n".join([".L1:", "nop", ".L2:", *body, "jmp .L1"]))
    assert len(loop.instructions) == 4
    assert len(loop.multiplies) == len(loop.spills) == len(loop.copies) == 1
