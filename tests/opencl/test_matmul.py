"""The operator as users call it."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import acl_codegen as acl
from tests.support import require_modules

require_modules("pyopencl")

import pyopencl as cl  # noqa: E402
from pyopencl.array import Array, to_device  # noqa: E402

from acl_codegen.opencl import devices, program  # noqa: E402

from .cases import assert_matches, quantization, sample  # noqa: E402

pytestmark = pytest.mark.usefixtures("queue")
# One tiling for tests that are not about tilings, since each takes a second to build.
PINNED = {"m0": 4, "n0": 4}
MatMul = partial(acl.MatMul, target="opencl", **PINNED)
matmul = partial(acl.matmul, target="opencl", **PINNED)
floats = partial(sample, "float32")


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 70, 33), (301, 260, 336)])
def test_default_block_sizes(dtype, m, n, k):
    a, b = sample(dtype, m, k), sample(dtype, k, n)
    assert_matches(acl.matmul(a, b, target="opencl"), a, b)


def test_every_size_around_the_block():
    for n, k in zip((1, 3, 4, 5, 9, 17, 33), (17, 9, 5, 4, 3, 1, 65), strict=True):
        b = floats(k, n)
        multiply = MatMul(b)
        for a in (floats(m, k) for m in (1, 3, 4, 5, 33)):
            assert_matches(multiply(a), a, b)


def test_a_pickle_holds_the_weights_and_leaves_the_device_behind(queue):
    a, b, bias = floats(5, 9), floats(9, 7), floats(7)
    for weights in (b, to_device(queue, b)):
        multiply = MatMul(weights, bias, activation="relu", device=queue)
        multiply(a)
        saved = pickle.dumps(multiply)
        assert len(saved) < b.nbytes + 1024
        arrived = pickle.loads(saved)
        np.testing.assert_allclose(arrived(a), np.maximum(a @ b + bias, 0), atol=1e-5)
        assert "m0=4, n0=4" in arrived.explain(a.shape)


def test_acl_shapes(acl_shapes):
    for case in (case for group in acl_shapes["matmul"] for case in group["cases"]):
        batch, m, n, k = (case[name] for name in ("batch_dims", "m", "n", "k"))
        for dtype in ("float32", "int8"):
            a, b = sample(dtype, *batch, m, k), sample(dtype, *batch, k, n)
            assert_matches(matmul(a, b), a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((2, 3, 4, 5), (5, 6)),
        ((4, 5), (3, 5, 6)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((0, 5), (5, 3)),
        ((4, 5), (5, 0)),
        ((0, 4, 5), (0, 5, 3)),
        ((4, 0), (0, 4)),
    ],
    ids=str,
)
def test_shapes_follow_numpy(queue, a, b):
    a, b = floats(*a), floats(*b)
    out = np.full(np.matmul(a, b).shape, np.nan, np.float32)
    assert matmul(a, b, out=out) is out
    assert_matches(out, a, b)
    assert_matches(matmul(to_device(queue, a), to_device(queue, b)).get(), a, b)


@pytest.mark.parametrize("stages", [0, 2])
def test_broadcasting_a_transposed_operand(stages):
    for a, b in (((3, 5, 6), (5, 7)), ((2, 1, 5, 6), (3, 5, 7)), ((0, 6), (0, 7))):
        a, b = floats(*a), floats(*b)
        assert_matches(matmul(a, b, adj_lhs=True, stages=stages), a, b, adj_lhs=True)


def test_views():
    a, b, out = floats(9, 12).T[::-2], np.broadcast_to(floats(1, 5), (9, 5)), floats(5, 6).T
    matmul(a, b, out=out)
    assert_matches(out, a, b)


@pytest.mark.parametrize("activation", ["relu", "relu6", (-0.5, 0.25)])
def test_activations_keep_nan(activation):
    a, b, bias = floats(6, 7) * 9, floats(7, 5), floats(5)
    a[2, 3] = np.nan
    result = matmul(a, b, bias, activation=activation)
    assert np.isnan(result).sum(axis=1).tolist() == [0, 0, 5, 0, 0, 0]
    assert_matches(result, a, b, bias, activation=activation)


@pytest.mark.parametrize("rounding", ["onnx", "gemmlowp", "single"])
def test_requantisation_matches_the_cpu_to_the_bit(rounding):
    a, b, bias = (
        sample("uint8", 37, 50),
        sample("int8", 50, 21),
        sample("int16", 21).astype("int32"),
    )
    for activation in (None, "relu6"):
        meaning = {"quant": quantization("uint8", "int8", 21, rounding), "activation": activation}
        result = matmul(a, b, bias, **meaning)
        assert_matches(result, a, b, bias, **meaning)
        np.testing.assert_array_equal(result, acl.matmul(a, b, bias, **meaning), strict=True)


@pytest.mark.parametrize(
    ("rounding", "five_quarters"), [("onnx", 1), ("gemmlowp", 2), ("single", 1)]
)
def test_ties_and_scales_of_any_size(rounding, five_quarters):
    scales = [0.25, 0.5, 1, 4.5, 2.0**-31, 1e-12, 3e9, 0.125, 1e-7]
    quant = acl.Quantization(input_scale=1, weight_scale=scales, output_scale=1, rounding=rounding)
    a, b = np.arange(-128, 128, dtype=np.int8)[:, None], np.ones((1, len(scales)), np.int8)
    assert matmul(a, b, quant=quant)[128 + 5, 0] == five_quarters
    for total in (0, 2**31 - 200, 200 - 2**31):
        bias = np.full(len(scales), total, np.int32)
        assert_matches(matmul(a, b, bias, quant=quant), a, b, bias, quant=quant)


def test_zero_points_with_int32_and_float32_output():
    zero_points = {"input_zero_point": 3, "weight_zero_point": 2}
    a, b = np.uint8([[10, 20]]), np.int8([[5], [7]])
    assert matmul(a, b, quant=acl.Quantization(**zero_points)).tolist() == [[106]]
    a, b = sample("uint8", 2, 5, 9), sample("int8", 2, 9, 6)
    quant = acl.Quantization(input_scale=0.3, weight_scale=0.07, **zero_points)
    assert_matches(
        matmul(a, b, quant=quant, activation="relu"), a, b, quant=quant, activation="relu"
    )


def test_the_largest_sum_is_exact_and_a_larger_one_is_refused(queue):
    def product(k, place=np.asarray):
        return matmul(np.full((1, k), 255, np.uint8), place(np.full((k, 1), 255, np.uint8)))

    assert product(33025).item() == 2147450625
    for place in (np.asarray, partial(to_device, queue)):
        with pytest.raises(ValueError, match="overflow int32"):
            product(33026, place)


@pytest.mark.parametrize(
    ("a", "b", "options", "shape"),
    [
        ((2, 3, 5, 7), (7, 6), {}, (2, 3, 5, 6)),
        ((3, 5, 7), (3, 7, 6), {}, (3, 5, 6)),
        ((2, 3, 5, 7), (3, 7, 6), {}, (2, 3, 5, 6)),
        ((3, 2, 5, 7), (3, 7, 6), {}, (3, 2, 5, 6)),
        ((2, 3, 5, 7), (7, 6), {"reinterpret_input_as_3d": True}, (2, 15, 6)),
        ((2, 6, 7), (2, 7, 6), {"depth_output_gemm3d": 3}, (2, 3, 2, 6)),
        ((3, 4, 7), (7, 6), {"reinterpret_input_as_3d": True, "depth_output_gemm3d": 2}, (2, 6, 6)),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_gemmlowp(queue, dtype, a, b, options, shape):
    a, b = sample(dtype, *a), sample(dtype, *b)
    rhs = b.reshape(-1, 7, 6).astype(np.int32)
    lhs = a.reshape(-1, *a.shape[-2:])
    expected = np.stack([matrix @ rhs[z % len(rhs)] for z, matrix in enumerate(lhs)]).reshape(shape)
    np.testing.assert_array_equal(
        acl.gemmlowp_matmul(a, b, **options, **PINNED), expected, strict=True
    )
    result = acl.gemmlowp_matmul(to_device(queue, a), to_device(queue, b), **options, **PINNED)
    np.testing.assert_array_equal(result.get(), expected, strict=True)


def test_device_arrays_stay_on_their_queue(queue):
    a, b, bias = floats(5, 7), floats(7, 3), floats(3)
    result = MatMul(b, to_device(queue, bias))(to_device(queue, a))
    assert isinstance(result, Array)
    assert result.queue == queue
    assert_matches(result.get(), a, b, bias)


def test_launches_without_events_still_order_other_queues(queue, monkeypatch):
    monkeypatch.setattr(devices, "better_without_events", lambda queue: True)
    a, b = floats(30, 20), floats(20, 20) / 4
    multiply, on_device = MatMul(b), to_device(queue, a)
    multiply(on_device).finish()
    gate = cl.UserEvent(queue.context)
    on_device.add_event(gate)
    result = multiply(multiply(on_device))
    assert result.marked == []
    (event,) = result.events
    waiting = event.command_execution_status != cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert waiting
    queue.flush()
    assert_matches(result.with_queue(cl.CommandQueue(queue.context)).get(), a @ b, b)


def test_out_of_order_queues(queue):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    a, b = floats(64, 64), floats(64, 64) / 4
    multiply, result = MatMul(b), to_device(cl.CommandQueue(queue.context, properties=unordered), a)
    assert_matches(multiply(multiply(multiply(result))).get(), a @ b @ b, b)


def test_more_work_groups_than_a_cuda_grid_holds():
    for a, b in (((70_000 * 64, 1), (1, 1)), ((70_000, 1, 2), (70_000, 2, 1))):
        a, b = floats(*a), floats(*b)
        assert_matches(matmul(a, b), a, b)


@pytest.mark.parametrize("start", [0, 1, 4])
@pytest.mark.parametrize("stages", [0, 2])
def test_slices_of_device_arrays(queue, start, stages):
    memory = floats(200)
    on_device = to_device(queue, memory)
    spans = (
        (slice(start, start + 40), (5, 8)),
        (slice(50, 82), (8, 4)),
        (slice(start + 100, start + 120), (5, 4)),
    )
    a, b, out = (on_device[span].reshape(shape) for span, shape in spans)
    assert matmul(a, b, out=out, stages=stages) is out
    a, b, out = (on_device.get()[span].reshape(shape) for span, shape in spans)
    assert_matches(out, a, b)
    assert (on_device.get() != memory).sum() == out.size


@pytest.mark.parametrize("on_device", [False, True])
def test_the_operator_keeps_its_own_weights(queue, on_device):
    b, bias = np.ones((3, 2), np.float32), np.ones(2, np.float32)
    b = to_device(queue, b) if on_device else b
    multiply = MatMul(b, bias)
    b[:], bias[:] = np.full((3, 2), 7, np.float32), 7
    assert multiply(np.ones((1, 3), np.float32)).tolist() == [[4, 4]]


def test_many_callers_and_shapes_share_one_program():
    b = floats(8, 12)
    multiply, inputs = MatMul(b, teams=(2, 2)), [floats(1 + i % 20, 8) for i in range(200)]
    builds = program.build.cache_info().misses
    with ThreadPoolExecutor(8) as pool:
        for a, result in zip(inputs, pool.map(multiply, inputs), strict=True):
            assert_matches(result, a, b)
    assert program.build.cache_info().misses == builds + 1


def test_tuning_is_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("ACL_CODEGEN_CACHE", str(tmp_path))  # an earlier run's record would answer
    a, b = floats(24, 16), floats(16, 32)
    assert "timed" not in acl.MatMul(b, target="opencl").explain(a.shape)
    assert_matches(acl.matmul(a, b, target="opencl", tune=True), a, b)
    assert "timed as the fastest" in acl.MatMul(b, target="opencl").explain(a.shape)


def test_explain_and_source(queue):
    multiply = MatMul(sample("int8", 8, 6), k0=2, stages=0, teams=(2, 1))
    text = multiply.explain((3, 5, 8), "uint8")
    for fact in (
        queue.device.name.strip(),
        "uint8 to int32",
        "m0=4, n0=4, k0=2",
        "global (2, 4, 1)",
    ):
        assert fact in text
    assert "void matmul_int8_nn_4x4x2_plain_run(" in multiply.source((5, 8))


def test_devices_can_be_chosen(queue):
    a, b = floats(2, 3), floats(3, 4)
    name = devices.opencl_devices()[0]
    for device in (0, name[2:12].upper(), queue, queue.context, queue.device):
        assert_matches(matmul(a, b, device=device), a, b)
    for device in (99, "no such device"):
        with pytest.raises(ValueError, match="there is no OpenCL device") as caught:
            MatMul(b, device=device)
        assert name in str(caught.value)


def test_no_platform():
    script = (
        "import numpy as np, pyopencl, acl_codegen as acl\n"
        "pyopencl.get_platforms = list\n"
        "try: acl.MatMul(np.ones((2, 2), np.float32), target='opencl')\n"
        "except acl.Error as error: print(error)"
    )
    assert "no OpenCL platform" in subprocess.check_output(
        [sys.executable, "-c", script], text=True
    )


def test_too_little_memory():
    huge = partial(np.broadcast_to, np.float32(1))
    for a, b, name in (
        ((2**19, 1), (1, 2**19), "output"),
        ((2**28, 2**10), (2**10, 1), "a"),
        ((1, 2**19), (2**19, 2**19), "b"),
    ):
        with pytest.raises(MemoryError, match=f"too little device memory: {name} needs") as caught:
            matmul(huge(a), huge(b))
        assert isinstance(caught.value, acl.Error)


def test_a_full_device_is_tried_once_more(queue, monkeypatch):
    a, b = floats(3, 4), floats(4, 5)
    multiply, on_device, out = MatMul(b), to_device(queue, a), to_device(queue, floats(3, 5))
    multiply(on_device, out)
    enqueue, failures = cl.enqueue_nd_range_kernel, 3

    def crowded(*arguments):
        nonlocal failures
        if (failures := failures - 1) >= 0:
            raise cl.MemoryError("MEM_OBJECT_ALLOCATION_FAILURE")
        return enqueue(*arguments)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", crowded)
    with pytest.raises(acl.Error, match="too little free memory"):
        multiply(on_device, out)
    assert_matches(multiply(on_device, to_device(queue, floats(3, 5))).get(), a, b)


def test_refusals_name_the_cause(queue):
    a, b = floats(4, 4), floats(4, 4)
    on_device, elsewhere = to_device(queue, a), to_device(devices.queue_for(None), a)
    bytes_, dynamic = sample("int8", 4, 4), acl.Quantization(weight_scale=1)
    for call, cause in (
        (lambda: matmul(a.astype(float), b), r"astype\(np.float32\)"),
        (lambda: matmul(to_device(queue, bytes_), b), "a must be float32, not int8"),
        (lambda: matmul(a, floats(5, 4)), "inner extent"),
        (lambda: matmul(a, b, floats(3)), "bias must have shape"),
        (lambda: matmul(a, bytes_, quant=dynamic), "needs an input_scale"),
        (lambda: matmul(a, b, residual=a), "takes no residual"),
        (lambda: matmul(a, b, m00=4), "did you mean 'm0'"),
        (lambda: matmul(a, b, out=np.broadcast_to(a, a.shape)), "read-only"),
        (lambda: matmul(a, b, out=on_device), "a must be too"),
        (lambda: matmul(on_device, b, out=a), "out must be a pyopencl array"),
        (lambda: matmul(on_device, b, out=on_device), "overlap"),
        (lambda: matmul(on_device, b, out=on_device[:2]), "out must have shape"),
        (lambda: matmul(on_device, b, out=elsewhere), "different OpenCL contexts"),
        (lambda: matmul(on_device, elsewhere), "another OpenCL context"),
        (lambda: matmul(on_device.T, b), "C-contiguous"),
        (lambda: matmul(on_device.with_queue(None), b), "no queue"),
    ):
        with pytest.raises(acl.Error, match=cause):
            call()
