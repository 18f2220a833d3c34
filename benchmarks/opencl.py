"""Races the OpenCL MatMul with data on the device: `python -m benchmarks.opencl`.

The rival is cuBLAS, through PyTorch, on an NVIDIA GPU, and CLBlast on any other device.
"""

import argparse
import ctypes
import ctypes.util
import time
from collections.abc import Callable
from dataclasses import asdict
from statistics import median
from typing import NamedTuple

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

import acl_codegen as acl
from acl_codegen.opencl.devices import hardware, queue_for

from .race import Row, check
from .report import markdown

LARGE = (4096, 4096, 4096)
SHAPES = (LARGE, (1024, 1024, 1024), (3136, 64, 576), (128, 3072, 768))  # m, n, k
TURNS = 7
rng = np.random.default_rng(0)


class Entrant(NamedTuple):
    run: Callable[[], object]  # enqueues one product and returns its output
    finish: Callable[[], object]
    fetch: Callable[[object], np.ndarray]
    stall: Callable[[], Callable[[], object]]  # occupies the device; the result awaits the end


def operands(dtype, m, n, k):
    if dtype == "int8":
        return [rng.integers(-128, 128, shape, np.int8) for shape in ((m, k), (k, n))]
    return [rng.standard_normal(shape, np.float32).astype(dtype) for shape in ((m, k), (k, n))]


def seconds_a_call(entrant, calls, queued):
    """With `queued`, all calls wait behind other work, which hides the host's share of them."""
    entrant.finish()
    wait = entrant.stall() if queued else None
    start = time.perf_counter()
    for _ in range(calls):
        entrant.run()
    if wait:
        wait()
        start = time.perf_counter()
    entrant.finish()
    return (time.perf_counter() - start) / calls


def race(shape, entrants, calls, queued=False):
    """Checks that all agree, and gives each one's median over turns."""
    results = {name: entrant.fetch(entrant.run()) for name, entrant in entrants.items()}
    ours, *rivals = results.values()
    for expected in rivals:
        check("ours", ours, expected, exact=True)
    turns = [
        {name: seconds_a_call(entrant, calls, queued) for name, entrant in entrants.items()}
        for _ in range(TURNS)
    ]
    seconds = {name: median(turn[name] for turn in turns) for name in entrants}
    rate = 2 * np.prod(shape, dtype=float) / seconds["ours"] / 1e12
    return Row("x".join(map(str, shape)), seconds, [f"{rate:.3g} TOP/s"])


def show(title, rows, threads=1):
    tidy = [asdict(row) | {"index": index} for index, row in enumerate(rows)]
    print(markdown({"title": title, "threads": threads, "rows": tidy}), flush=True)


class Ours:
    def __init__(self, queue, tune):
        self.queue, self.tune, self.ballast = queue, tune, None

    def entrant(self, a, b, **options):
        multiply = acl.MatMul(b, target="opencl", device=self.queue, tune=self.tune, **options)
        a = cl_array.to_device(self.queue, a)
        return Entrant(lambda: multiply(a), self.queue.finish, cl_array.Array.get, self.stall)

    def stall(self):
        self.ballast = self.ballast or self.entrant(*operands("float32", *LARGE))
        outputs = [self.ballast.run() for _ in range(8)]
        return outputs[-1].events[-1].wait


def against_cublas(ours):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    print(f"PyTorch {torch.__version__}\n")

    def stall():
        torch.cuda._sleep(40_000_000)  # cycles
        return torch.cuda.current_stream().record_event().synchronize

    def entrant(function, a, b, *rest):
        # cuBLAS is several times as fast with 8-bit b stored by columns.
        b = np.asfortranarray(b) if b.dtype == np.int8 else b
        tensors = [torch.from_numpy(array).cuda() for array in (a, b, *rest)]
        return Entrant(
            lambda: function(*tensors), torch.cuda.synchronize, lambda y: y.cpu().numpy(), stall
        )

    def requantised(a, b, scale):
        return (torch._int_mm(a, b) * scale).round_().clamp_(-128, 127).to(torch.int8)

    compiled = torch.compile(requantised, dynamic=False)
    tables = {}
    for shape in SHAPES:
        a, b = operands("int8", *shape)
        scale = (rng.uniform(0.5, 1, shape[1]) / (128 * shape[2] ** 0.5)).astype(np.float32)
        quant = acl.Quantization(input_scale=1, weight_scale=scale, output_scale=1)
        wide, narrow = ours.entrant(a, b), ours.entrant(a, b, quant=quant)
        for title, mine, name, rival in (
            ("int8 to int32", wide, "_int_mm", entrant(torch._int_mm, a, b)),
            ("int8 requantised", narrow, "eager", entrant(requantised, a, b, scale)),
            ("int8 requantised, compiled", narrow, "compiled", entrant(compiled, a, b, scale)),
        ):
            for queued, clock in ((False, "whole calls"), (True, "device alone")):
                row = race(shape, {"ours": mine, name: rival}, 128, queued)
                tables.setdefault(f"{title}, {clock}", []).append(row)
    for shape in SHAPES:
        a, b = operands("float32", *shape)
        row = race(shape, {"ours": ours.entrant(a, b), "SGEMM": entrant(torch.mm, a, b)}, 32)
        tables.setdefault("float32, whole calls", []).append(row)
    for title, rows in tables.items():
        show(title, rows)
    other_forms(ours)


def other_forms(ours):
    """What the less usual paths cost, with no rival."""
    zero_points = acl.Quantization(input_zero_point=3, weight_zero_point=-2)
    rows = []
    for note, dtype, shape, options in (
        ("int8 with both zero points", "int8", LARGE, {"quant": zero_points}),
        ("int8, rows of a not aligned", "int8", (4096, 4096, 4095), {}),
        ("int8, adj_lhs", "int8", LARGE, {"adj_lhs": True}),
        ("int8, dp4a", "int8", LARGE, {"step": "dp4a"}),
        ("float16", "float16", LARGE, {}),
        ("float32, adj_lhs", "float32", LARGE, {"adj_lhs": True}),
    ):
        rows.append(race(shape, {"ours": ours.entrant(*operands(dtype, *shape), **options)}, 32))
        rows[-1].notes.append(note)
    show("other forms, whole calls", rows)


def against_clblast(ours, size=1024):
    queue, library = ours.queue, ctypes.util.find_library("clblast")
    if library is None:
        raise SystemExit("CLBlast is not installed: on Debian, apt install libclblast1")
    sgemm, extent, pointer = ctypes.CDLL(library).CLBlastSgemm, ctypes.c_size_t, ctypes.c_void_p
    matrix, scalar = (pointer, extent, extent), ctypes.c_float
    sgemm.argtypes = (
        *(*[ctypes.c_int] * 3, *[extent] * 3),
        *(scalar, *matrix, *matrix, scalar, *matrix, ctypes.POINTER(pointer), pointer),
    )
    a, b = operands("float32", size, size, size)
    arrays = [cl_array.to_device(queue, array) for array in (a, b, np.zeros_like(a))]
    lhs, rhs, result = ((array.data.int_ptr, 0, size) for array in arrays)
    row_major, as_stored = 101, 111

    def run():
        layout, extents = (row_major, as_stored, as_stored), (size, size, size)
        if status := sgemm(
            *layout, *extents, 1, *lhs, *rhs, 0, *result, pointer(queue.int_ptr), None
        ):
            raise SystemExit(f"CLBlast failed with status {status}")
        return arrays[2]

    def one_call():
        return acl.matmul(*arrays[:2], target="opencl", tune=ours.tune)

    kept = ours.entrant(a, b)
    rows = []
    for note, mine in (
        ("b packed once", kept),
        ("b packed each call", kept._replace(run=one_call)),
    ):
        rows.append(race((size,) * 3, {"ours": mine, "CLBlast": kept._replace(run=run)}, calls=2))
        rows[-1].notes.append(note)
    show("float32, whole calls", rows, queue.device.max_compute_units)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="part of its name; default: the first GPU")
    parser.add_argument("--tune", action="store_true", help="time our block sizes first")
    arguments = parser.parse_args()
    queue = queue_for(arguments.device)
    device = hardware(queue.device)
    print(f"{device.name}; pyopencl {cl.VERSION_TEXT}. A ratio is the rival's time over ours.\n")
    rival = against_cublas if "sm_80" in device.features else against_clblast
    rival(Ours(queue, arguments.tune))


if __name__ == "__main__":
    main()
