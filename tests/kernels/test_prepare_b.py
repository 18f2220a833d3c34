import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.targets import TARGETS
from tests.support import guarded

ACL_PANELS = [
    ("float32", (12, 1), (334, 144, 104)),
    ("uint8", (4, 16), (1008, 200, 100)),
    ("int8", (12, 4), (1000, 204, 104)),
]


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(1, 256, shape).astype(dtype)


def by_formula(b, width, depth, k_block, x_block):
    """ACL's layout, one index at a time."""
    blocks = []
    for matrix in b:
        for k0 in range(0, matrix.shape[0], k_block):
            for x0 in range(0, matrix.shape[1], x_block):
                part = matrix[k0 : k0 + k_block, x0 : x0 + x_block]
                padded = -(-len(part) // depth) * depth
                block = np.zeros(padded * -(-part.shape[1] // width) * width, b.dtype)
                dk, dx = np.indices(part.shape)
                index = dx // width * width * padded + dk // depth * width * depth
                block[index + dx % width * depth + dk % depth] = part
                blocks.append(block)
    return np.concatenate(blocks)


@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize(("dtype", "panel", "sizes"), ACL_PANELS)
def test_acl_layouts_byte_for_byte(dtype, panel, sizes, transpose_b):
    kernel = acl.jit(acl.PrepareBConfig(dtype=dtype, panel=panel, transpose_b=transpose_b))
    usual = kernel.plan.block_sizes(1000, 1000)
    assert (usual.k_block, usual.x_block, usual.m_round(100)) == sizes
    for shape in ((1, 1, 1), (2, 17, 3), (2, 131, 75), (1, 64, 48)):
        b = numbers(shape, dtype)
        stored = guarded(b.swapaxes(1, 2) if transpose_b else b)
        blocks = kernel.plan.block_sizes(shape[2], shape[1], l1=1024, l2=2048)
        expected = by_formula(b, *panel, *blocks[:2])
        assert np.array_equal(kernel(stored, blocks=blocks), expected)

        out = guarded(np.full_like(expected, 99))
        for workload in reversed(kernel.plan.workloads(shape[2], shape[1], shape[0], blocks)):
            kernel(stored, blocks=blocks, workloads=[workload], out=out)
        assert np.array_equal(out, expected)


def test_a_tiny_l2_still_gives_one_panel():
    plan = acl.PrepareBConfig(panel=(12, 1)).plan(TARGETS["neon"])
    assert plan.block_sizes(1000, 1000, l2=16).x_block == 12


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_the_gemm_consumes_what_it_packs(dtype, target):
    a, b = numbers((5, 37), dtype), numbers((37, 301), dtype)
    packed = acl.jit(acl.PrepareBConfig(dtype=dtype, to_signed=dtype == "uint8"), target)(b)
    gemm = acl.jit(acl.GemmConfig(dtype=dtype, weights_dtype=dtype), target)
    c = np.empty((5, 301), gemm.config.output_dtype)
    extents = {"m": 5, "n": 301, "k": 37, "input_stride": 37, "output_stride": 301, "low": 0}
    if gemm.plan.packs_sums:
        sums = acl.jit(acl.SumsConfig(dtype="int8", axis="columns"), target)(
            (b ^ 128).view(np.int8)
        )
        packed = np.concatenate([np.pad(packed, (0, -packed.size % 64)), sums.view(np.int8)])
    gemm.run("run", extents | {"input": a, "packed": packed, "output": c, "high": 2**30})
    assert np.array_equal(c, a.astype(int) @ b.astype(int))
