"""Block sizes for devices that need not be present."""

from dataclasses import replace

import pytest

from acl_codegen.opencl.plan import DevicePlan
from acl_codegen.opencl.schedule import Hardware, Work, schedules

CPU = Hardware("cpu", True, frozenset(), 4, 8, 4096, 2**19, False, 0)
HOPPER = Hardware("hopper", False, frozenset({"sm_61", "sm_80"}), 132, 1, 1024, 49152, True, 32768)
PASCAL = replace(HOPPER, features=frozenset({"sm_61"}))
ARM_FEATURES = frozenset({"cl_arm_integer_dot_product_int8", "cl_arm_matrix_multiply"})
MALI = Hardware("mali", False, ARM_FEATURES, 10, 4, 256, 32768, False, 65536)
DESKTOP = replace(HOPPER, features=frozenset({"cl_khr_integer_dot_product"}), local_bytes=16384)
SQUARE = Work(2048, 2048, 2048, 1)


def best(hardware, lhs="int8", rhs=None, work=SQUARE, **options):
    return schedules({"dtype": lhs, "rhs_dtype": rhs or lhs}, options, hardware, work)[0]


@pytest.mark.parametrize(
    ("hardware", "lhs", "rhs", "step", "staged"),
    [
        (CPU, "int8", "int8", "plain", False),
        (HOPPER, "uint8", "int8", "mma", True),
        (HOPPER, "float16", "float16", "mma", True),
        (HOPPER, "float32", "float32", "plain", True),
        (PASCAL, "int8", "int8", "dp4a", True),
        (MALI, "int8", "int8", "arm-dot", False),
        (MALI, "uint8", "int8", "plain", False),
        (MALI, "float32", "float32", "plain", False),
        (DESKTOP, "uint8", "int8", "khr-dot", True),
    ],
)
def test_each_device_gets_its_step_within_its_limits(hardware, lhs, rhs, step, staged):
    config = best(hardware, lhs, rhs)
    assert (config.step, bool(config.stages)) == (step, staged)
    assert config.async_copy == (hardware is HOPPER)
    assert DevicePlan(config).local_bytes <= hardware.local_bytes


def test_small_products_get_smaller_blocks():
    large, small = (DevicePlan(best(HOPPER, work=Work(n, n, n, 1))) for n in (8192, 256))
    assert large.block_m * large.block_n >= 8 * small.block_m * small.block_n
    assert best(CPU, "float32", work=Work(1, 512, 512, 1)).m0 == 1


def test_block_sizes_that_a_step_cannot_take_pass_to_the_next():
    assert best(HOPPER, m0=4, n0=8).step == "mma"
    assert best(HOPPER, m0=3, n0=3, k0=4).step == "dp4a"
    config = best(HOPPER, m0=3, n0=3, k0=3)
    assert (config.step, config.m0, config.n0, config.k0) == ("plain", 3, 3, 3)


def test_alignment_is_promised_only_where_it_holds():
    def promises(*work):
        config = best(HOPPER, work=Work(*work))
        return config.aligned_lhs, config.aligned_output

    assert promises(5, 8, 32, 1) == (True, True)
    assert promises(5, 8, 24, 1) == (False, True)
    assert promises(5, 6, 32, 1) == (True, False)
    assert promises(5, 8, 32, 1, False) == (False, False)


@pytest.mark.parametrize(
    ("hardware", "options", "cause"),
    [
        (CPU, {"step": "mma"}, "needs sm_80"),
        (CPU, {"step": "mmul"}, "needs cl_arm_matrix_multiply"),
        (CPU, {"export_rhs_to_cl_image": True}, "needs images"),
        (MALI, {"teams": (32, 32)}, "1024 work-items"),
        (HOPPER, {"n0": 5}, "n0 must be one of"),
    ],
)
def test_refusals_name_the_cause(hardware, options, cause):
    with pytest.raises(ValueError, match=cause):
        best(hardware, "float32", **options)
