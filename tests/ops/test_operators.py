"""Operators as long-lived objects: threads, pickles, and how many kernels they need."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_codegen as acl
from acl_codegen.runtime.jit import Kernel

from .cases import DYNAMIC, FLOAT, REQUANTISED, conv_case, matmul_case

WINOGRAD = {"algorithm": "winograd"}
# Large enough to be worth sharing out, in shapes that are split in different ways.
LAYERS = {
    "winograd": lambda: conv_case((2, 40, 37, 48), (3, 3), 77, padding="same"),
    "few tiles": lambda: conv_case((1, 7, 7, 256), (3, 3), 300, padding="same"),
    "some tiles": lambda: conv_case((1, 14, 14, 256), (3, 3), 256, padding="same"),
    "8-bit": lambda: conv_case((1, 30, 30, 48), (3, 3), 77, REQUANTISED, padding="same"),
    "strided": lambda: conv_case((1, 60, 60, 40), (3, 3), 77, stride=2, layout="NCHW"),
    "depthwise": lambda: conv_case((1, 90, 90, 77), (3, 3), 77, groups=77),
    "deep": lambda: matmul_case((50, 5000), (5000, 70)),
    "one row": lambda: matmul_case((1, 1500), (1500, 1000)),
    "large": lambda: matmul_case((700, 1100), (1100, 900)),
    "large 8-bit": lambda: matmul_case((500, 4200), (4200, 600), REQUANTISED),
    "dynamic": lambda: matmul_case((200, 300), (300, 170), DYNAMIC),
}


@pytest.fixture(params=LAYERS)
def case(request):
    return LAYERS[request.param]()


@pytest.mark.costly
def test_the_thread_count_changes_no_bit(case, target):
    serial = case.build(target=target, threads=1)(case.x)
    case.check(serial)
    for threads in (2, 7):
        assert_array_equal(case.build(target=target, threads=threads)(case.x), serial)


@pytest.mark.costly
def test_more_threads_than_outputs(target):
    for case in (matmul_case((3, 9), (9, 5)), conv_case((1, 5, 7, 2), (3, 3), 1, choices=WINOGRAD)):
        case.check(case.one_shot(target=target, threads=65))


@pytest.mark.parametrize("name", ["winograd", "strided", "dynamic"])
def test_one_operator_serves_many_callers(name):
    case = LAYERS[name]()
    inputs = [case.x * np.float32(gain) for gain in range(16)]
    serial = list(map(case.build(threads=1), inputs))
    with ThreadPoolExecutor(8) as callers:
        for result, expected in zip(
            callers.map(case.build(threads=2), inputs), serial, strict=True
        ):
            assert_array_equal(result, expected)


def test_concurrent_one_shot_calls_pack_into_separate_buffers():
    case = LAYERS["winograd"]()
    cases = [replace(case, weights=case.weights * np.float32(gain)) for gain in range(16)]
    serial = [each.one_shot() for each in cases]
    with ThreadPoolExecutor(8) as callers:
        assert_array_equal(list(callers.map(lambda each: each.one_shot(), cases)), serial)


@pytest.mark.costly
def test_many_tiny_matrices(target):
    for form in (FLOAT, REQUANTISED):
        case = matmul_case((30, 40, 3, 5), (30, 40, 5, 2), form)
        case.check(case.one_shot(target=target, threads=2))


@pytest.mark.parametrize("name", ["winograd", "8-bit", "strided", "deep", "dynamic"])
def test_pickles_hold_the_original_weights_and_no_code(name):
    case = LAYERS[name]()
    operator = case.build()
    result = operator(case.x)
    saved = pickle.dumps(operator)
    assert len(saved) < case.weights.nbytes + case.bias.nbytes + 4096
    assert acl.available_targets()[0].encode() not in saved, "the receiver chooses its own target"
    for clone in (pickle.loads(saved), copy.deepcopy(operator)):
        assert_array_equal(clone(case.x), result)


def test_explain_and_source_describe_what_runs(target):
    case = conv_case((1, 16, 16, 8), (3, 3), 16, choices=WINOGRAD | {"output_tile": (4, 4)})
    conv = case.build(target=target, threads=1)
    for word in ("winograd", "4x4", target, "thread"):
        assert word in conv.explain(case.x.shape).lower()
    assert "winograd" in str(conv.source(case.x.shape))


@pytest.fixture
def plans_used(monkeypatch):
    """Every distinct plan would be one compilation from a cold cache."""
    plans, bind = set(), Kernel.bind

    def spy(kernel, *arguments, **keywords):
        plans.add(kernel.plan)
        return bind(kernel, *arguments, **keywords)

    monkeypatch.setattr(Kernel, "bind", spy)
    return plans


def row_counts():
    case = matmul_case((500, 40), (40, 48))
    dense = case.build()
    for m in range(1, 501):
        dense(case.x[:m])


def image_sizes():
    case = conv_case((1, 100, 100, 32), (3, 3), 32, padding="same")
    conv = case.build()
    for size in range(1, 101):
        conv(case.x[:, :size, :size].copy())


def scales():
    case = matmul_case((8, 40), (40, 48), REQUANTISED)
    for step in range(1, 101):
        changes = {"input_scale": 1.2**step * 1e-4, "input_zero_point": step - 1}
        case.build(quant=replace(case.options["quant"], **changes))(case.x)


def one_shot_shapes():
    for m, k, n in np.random.default_rng(0).integers(1, 200, (100, 3)):
        acl.matmul(np.ones((m, k), np.float32), np.ones((k, n), np.float32))


@pytest.mark.parametrize("storm", [row_counts, image_sizes, scales, one_shot_shapes])
def test_a_storm_of_shapes_needs_a_handful_of_kernels(storm, plans_used):
    storm()
    assert 1 <= len(plans_used) <= 6, sorted(plan.name for plan in plans_used)
