"""Compiling, caching and threads as the operators meet them."""

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.runtime.jit import load, load_many
from acl_codegen.targets import TARGETS
from acl_codegen.toolchain import zig
from tests.support import require, require_program

from .processes import libraries_built, python, wrapped_compiler

PRODUCT = """
import sys, numpy as np, acl_codegen as acl
dense = acl.MatMul(np.ones((4, 5), np.float32))
print(dense(np.ones((3, 4), np.float32)).sum(), "jinja2" in sys.modules)
print(dense.explain((3, 4)))
"""
needs_avx2 = pytest.mark.skipif("avx2" not in acl.available_targets(), reason="needs AVX2")


def test_a_kernel_is_loaded_once():
    kernel = acl.jit(acl.GemmConfig())
    assert kernel is acl.jit(acl.GemmConfig()) and load_many([kernel.plan] * 2) == [kernel] * 2
    assert str(kernel.source) == str(acl.emit(kernel.config, kernel.plan.target.name))
    assert acl.jit(acl.GemmConfig(), threads=3).threads == 3


def test_wrong_requests():
    foreign = next(t for name, t in TARGETS.items() if name not in acl.available_targets())
    with pytest.raises(acl.Error, match="this CPU lacks"):
        load(acl.GemmConfig().plan(foreign))
    with pytest.raises(acl.Error, match="configuration"):
        acl.jit("gemm")
    with pytest.raises(acl.Error, match="colour"):
        acl.jit(acl.GemmConfig()).bind("run", {"colour": 1}, threads=1)


def test_a_warm_start_needs_neither_templates_nor_a_compiler():
    assert python(PRODUCT).startswith("60.0")
    assert python(PRODUCT, CC="/no/such/compiler").startswith("60.0 False")


@needs_avx2
def test_a_compiler_without_the_best_instructions_gives_the_next_target(tmp_path):
    refusal = 'case "$*" in *-mavx*) echo "error: never heard of AVX"; exit 1;; esac'
    cache = tmp_path / "cache"
    first = python(PRODUCT, CC=wrapped_compiler(tmp_path, refusal), ACL_CODEGEN_CACHE=cache)
    assert first.startswith("60.0") and "portable" in first and "never heard of AVX" in first
    assert "portable" in python(PRODUCT, CC="/no/such/compiler", ACL_CODEGEN_CACHE=cache)


@needs_avx2
def test_an_older_cpu_does_not_load_this_ones_code():
    python(PRODUCT)
    code = f"import acl_codegen as acl\ntry: exec({PRODUCT!r})\nexcept acl.Error as e: print(e)"
    emulator = [require_program("qemu-x86_64"), "-cpu", "Nehalem"]
    output = python(code, launcher=emulator, OPENBLAS_CORETYPE=None)
    assert output.startswith("60.0") and "portable" in output


def test_eight_callers_of_a_cold_operator_get_the_serial_results(tmp_path):
    code = """
        import numpy as np, acl_codegen as acl
        from concurrent.futures import ThreadPoolExecutor
        random = np.random.default_rng(0)
        dense = acl.MatMul(random.standard_normal((200, 200), np.float32), threads=2)
        inputs = random.standard_normal((64, 60, 200), np.float32)
        results = list(ThreadPoolExecutor(8).map(dense, inputs))
        print(np.array_equal(results, [dense(x) for x in inputs]))
    """
    assert python(code, CC=wrapped_compiler(tmp_path), ACL_CODEGEN_CACHE=tmp_path / "c") == "True"
    assert libraries_built(tmp_path) == 2  # the kernel and the pool


def test_changing_shapes_and_scales_compiles_only_a_handful(tmp_path):
    code = """
        import numpy as np, acl_codegen as acl
        from acl_codegen.runtime.jit import load
        ones = lambda *shape, dtype=np.float32: np.ones(shape, dtype)
        dense, conv = acl.MatMul(ones(40, 40)), acl.Conv2d(ones(3, 3, 16, 16), padding=1)
        for rows in range(1, 501):
            dense(ones(rows, 40))
        for size in range(1, 101):
            conv(ones(1, size, size, 16))
            acl.matmul(ones(size, size + 1), ones(size + 1, 2 * size))
            quant = acl.Quantization(input_scale=1 / size, weight_scale=1, output_scale=size)
            acl.matmul(ones(4, 8, dtype=np.uint8), ones(8, 4, dtype=np.int8), quant=quant)
        print(load.cache_info().currsize)
    """
    assert int(python(code)) <= 12


def test_an_operator_works_after_a_fork():
    code = """
        import os, sys, numpy as np, acl_codegen as acl
        x = np.random.default_rng(0).standard_normal((200, 200), np.float32)
        dense = acl.MatMul(x, threads=2)
        y = dense(x)
        if os.fork() == 0:
            sys.exit(not np.array_equal(dense(x), y))
        print(os.wait()[1])
    """
    assert python(code) == "0"


@pytest.mark.parametrize(("size", "channels"), [((3, 5), 8), ((14, 14), 96), ((40, 40), 32)])
def test_the_thread_count_changes_no_bit(size, channels):
    random = np.random.default_rng(0)
    x = random.standard_normal((1, *size, channels), np.float32)
    weights = random.standard_normal((3, 3, channels, channels), np.float32)
    first, *others = (acl.conv2d(x, weights, padding=1, threads=n) for n in (1, 2, 7, 65))
    assert all(np.array_equal(first, other) for other in others)


def test_zig_alone_is_enough(tmp_path):
    require(zig("native"), "the Python module ziglang")
    assert python(PRODUCT, CC=None, PATH=tmp_path, ACL_CODEGEN_CACHE=tmp_path).startswith("60.0")
