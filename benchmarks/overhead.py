"""What is paid besides arithmetic: for a call, for moving data, and for starting."""

import subprocess
import sys
from pathlib import Path

from . import fresh, ours
from .cases import Conv, Gemm, problem_for
from .race import TURNS, Row, take_turns
from .workloads import typed

CALLS = [
    *typed([Gemm(1, 1, 1), Conv(1, 1, 1, 1)], "fp32", "int8"),
    *typed([Gemm(1, 1, 1), Conv(1, 1, 1, 1)], "fp32", one_shot=True),
]
STARTS = ["Conv2d", "MatMul"]
STREAMS = []
against_copy = None


def call(case, options):
    """With next to nothing for the kernel to do, this bounds the cost of the call around it."""
    runner = ours.runner(problem_for(case), target=options.target, threads=options.threads)
    runner.run()
    return Row(str(case), take_turns({"acl_codegen": runner.run}, options.seconds, options.threads))


def start(operator, options):
    script = Path(__file__).with_name("first_result.py")
    command = [sys.executable, "-P", script, operator, options.target, str(options.threads)]
    with fresh.empty_cache():
        cold, *warm = (float(subprocess.check_output(command)) for _ in range(1 + TURNS))
    return Row(operator, {"warm cache": min(warm)}, [f"cold {cold:.2f} s"])
