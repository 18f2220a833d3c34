"""What is paid besides arithmetic: for a call, for moving data, and for starting."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import acl_codegen as acl

from . import fresh, ours
from .cases import Conv, Gemm, aligned_empty, problem_for
from .race import TURNS, Row, take_turns
from .workloads import typed

CALLS = [
    *typed([Gemm(1, 1, 1), Conv(1, 1, 1, 1)], "fp32", "int8"),
    *typed([Gemm(1, 1, 1), Conv(1, 1, 1, 1)], "fp32", one_shot=True),
]
STARTS = ["Conv2d", "MatMul"]
STREAMS = [
    (config, size)
    for size in (256, 2048)
    for config in (
        acl.PrepareBConfig(dtype="float32"),
        acl.PrepareBConfig(dtype="float32", transpose_b=True),
        acl.PrepareBConfig(dtype="int8"),
        acl.PrepareBConfig(dtype="int8", transpose_b=True),
        acl.FinalizeConfig(),
        acl.FinalizeConfig(add_a_offset=True, add_b_offset=True),
    )
]


def call(case, options):
    """With next to nothing for the kernel to do, this bounds the cost of the call around it."""
    runner = ours.runner(problem_for(case), target=options.target, threads=options.threads)
    runner.run()
    return Row(str(case), take_turns({"acl_codegen": runner.run}, options.seconds, options.threads))


def against_copy(config_and_size, options):
    """The kernel alone, against a copy that reads and writes as many bytes in all; one thread."""
    config, size = config_and_size
    kernel, jobs = acl.jit(config, options.target), []
    matrix = aligned_empty((size, size), getattr(config, "dtype", "int32"))
    matrix[...] = 1
    inputs = {}
    if isinstance(config, acl.FinalizeConfig) and config.add_a_offset:
        inputs = {"sum_col": matrix[0], "sum_row": matrix[0], "k": 9, "a_offset": 1, "b_offset": 1}

    def bind(task, args):
        output = aligned_empty(args["output"].shape, args["output"].dtype)
        jobs.append(kernel.bind(task, {**args, "output": output}, 1, late=()))

    moved = matrix.nbytes + kernel.plan.invoke(bind, matrix, **inputs).nbytes
    source, destination = (aligned_empty((moved // 2,), np.uint8) for _ in range(2))
    source[...] = 1
    calls = {"kernel": jobs[0], "copy": partial(np.copyto, destination, source)}
    chosen = [name if value is True else value for name, value in vars(config).items() if value]
    label = " ".join([type(config).__name__.removesuffix("Config"), f"{size}x{size}", *chosen])
    return Row(label, take_turns(calls, options.seconds, threads=1))


def start(operator, options):
    script = Path(__file__).with_name("first_result.py")
    command = [sys.executable, "-P", script, operator, options.target, str(options.threads)]
    with fresh.empty_cache():
        cold, *warm = (float(subprocess.check_output(command)) for _ in range(1 + TURNS))
    return Row(operator, {"warm cache": min(warm)}, [f"cold {cold:.2f} s"])
