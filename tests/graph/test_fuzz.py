"""A quick slice of the fuzzer, in a process of its own so that its caps bind nothing else."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("arguments", "good"), [("0 600", "compiled"), ("0 20 --run", "matched")])
def test_changed_models_compile_or_are_refused(arguments, good):
    command = [sys.executable, "-m", "tests.graph.fuzz", *arguments.split()]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    last_line = done.stdout.splitlines()[-1]
    assert done.returncode == 0, f"{last_line}\n{done.stderr}"
    outcomes = ast.literal_eval(last_line)
    assert min(outcomes[good], outcomes["refused"]) > sum(outcomes.values()) / 5
