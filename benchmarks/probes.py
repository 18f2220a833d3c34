"""Loads probes.c: the multiply ceilings of a target, and the plain triple loop."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from acl_codegen.runtime.foreign import ffi
from acl_codegen.runtime.library import load_library
from acl_codegen.targets import target_named
from acl_codegen.toolchain import Unit

from .race import Runner, take_turns

ROUNDS = 200_000


def _function(target, dtype, name, signature):
    text = Path(__file__).with_suffix(".c").read_text()
    unit = Unit("probes.c", text, (*target_named(target).flags, "-O3"))
    kind = "float" if dtype == "fp32" else "integer"
    return load_library("probes", unit, lambda: [unit]).function(f"{kind}_{name}", signature)


@cache
def ceiling(target, dtype):
    """Multiply-adds a second on one core, or 0 for a target that has no probe."""
    run = partial(_function(target, dtype, "peak", "size_t(*)(size_t)"), ROUNDS)
    return run() / take_turns({"probe": run}, seconds=0.15, threads=1)["probe"]


def triple_loop(problem):
    case = problem.case
    signature = "void(*)(size_t, size_t, size_t, void *, void *, void *)"
    loop = _function("portable", case.dtype, "loop", signature)
    c = np.empty(case.output_shape, np.float32 if case.dtype == "fp32" else np.int32)
    buffers = map(ffi.from_buffer, (problem.x, problem.weights, c))
    run = partial(loop, case.m, case.n, case.k, *buffers)
    return Runner(run, lambda: (run(), c)[1])
