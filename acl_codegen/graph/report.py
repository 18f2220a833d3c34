"""The table of a network's layers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..kernels.base import Array
from ..targets import Machine
from .executable import Executable
from .ir import Dense, Graph, Grid, Input, Node
from .lowering import lower

_RUNS = 7  # a layer's time is its least in this many inferences


def _least_times(executable: Executable, inputs: Sequence[Array], runs: int) -> Array:
    tensors = [*inputs, *executable.new_outputs()]
    return np.asarray(np.min([executable.time_layers(tensors) for _ in range(runs)], axis=0))


@cache
def _ceiling(machine: Machine, dtype: str) -> float:
    """Multiply-adds a second: every thread at the rate of our GEMM on data that is in cache."""
    rows, columns, depth = 240, 128, 384
    quantized = dtype != "float32"
    weights = np.ones((columns, depth), "int8" if quantized else dtype)
    ones, zeros = np.ones(columns), np.zeros(columns, int)
    op = Dense(weights, ones, zeros, zeros, input_grid=Grid(1, 0) if quantized else None)
    x = Node(Input(), (), (rows, depth), dtype)
    graph = Graph({"x": x}, [("y", Node(op, (x,), (rows, columns), "float32"))])
    probe = Executable(lower(graph, replace(machine, threads=1)))
    seconds = _least_times(probe, [np.ones(x.shape, dtype)], 100).sum()
    return float(machine.threads * rows * columns * depth / seconds)


def layer_table(executable: Executable, inputs: Sequence[Array]) -> str:
    """Runs the network a few times. The share counts the multiplications that are really done."""
    program, times = executable.program, _least_times(executable, inputs, _RUNS)
    rows = [("layer", "algorithm", "output", "ms", "of ceiling")]
    for step, seconds in zip(program.steps, times, strict=True):
        call, output, share = step.call, step.result, ""
        if call.multiply_adds:
            ceiling = _ceiling(program.machine, step.tensors["input"].dtype)
            share = f"{call.multiply_adds / seconds / ceiling:.0%}"
        shape = f"{output.dtype} {'x'.join(map(str, output.shape))}"
        rows.append(
            (ascii(step.name[-40:])[1:-1], call.algorithm, shape, f"{seconds * 1e3:.3f}", share)
        )
    rows.append(("total", "", "", f"{times.sum() * 1e3:.3f}", ""))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<>>", widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    machine, arena = program.machine, program.arena
    summary = (
        f"target {machine.target.name}, threads {machine.threads}, "
        f"kernels {len(executable.driver.kernels)}, "
        f"weights {executable.weights.nbytes / 1e6:.1f} MB, "
        f"arena {arena.nbytes / 1e6:.1f} MB for {arena.live_bytes / 1e6:.1f} MB alive at once"
    )
    return "\n".join([*lines, summary])
