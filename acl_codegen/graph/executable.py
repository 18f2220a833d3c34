"""A program that has been compiled, loaded and given its weights, ready to run here."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from tqdm import tqdm

from ..arrays import is_dense
from ..kernels.base import Array, Plan
from ..ops.buffers import copy_into, new_array
from ..render import render, render_template
from ..runtime.foreign import ffi
from ..runtime.jit import load
from ..runtime.job import parallel_for_address
from ..runtime.library import load_library
from ..runtime.memory import aligned
from ..targets import Machine
from ..toolchain import Unit, in_parallel
from .driver import Driver
from .ir import Constant
from .lowering import Program
from .weights import WeightsLayout

_CONTEXT_WORDS = 8  # room for net_context


def _functions(plan: Plan[Any]) -> list[str]:
    tasks = [f"{task}{suffix}" for task in plan.tasks for suffix in ("", "_items")]
    return [*tasks, *(f"{size}_size" for size in plan.sizes)]


def _dense_values(weights: Constant, machine: Machine) -> Array:
    """A large copy gets pages of its own, since the heap would keep them after it is freed."""
    values = weights.values()
    if is_dense(values):
        return values
    room: Array = np.ndarray(values.shape, values.dtype, aligned(values.nbytes))
    return copy_into(room, values, machine)


class Executable:
    """Each kernel is a cached library of its own, which the driver reaches through pointers."""

    def __init__(self, program: Program) -> None:
        self.threads = program.machine.threads
        _compile_kernels(program)
        sizes = [
            0 if step.weights is None else load(step.call.plan).size("packed", step.call.args)
            for step in program.steps
        ]
        self.driver = Driver(program, "net", WeightsLayout(program, sizes))
        library = load_library("network", self.driver.digest, self._units)
        for plan, name in self.driver.kernels.items():
            for function in _functions(plan):
                pointer = ffi.cast("uintptr_t *", library.address(f"{name}_{function}"))
                pointer[0] = load(plan).library.address(f"{plan.name}_{function}")
        self._init = library.function(
            "net_init", "int(*)(void *, void *, size_t, void *, size_t, uintptr_t)"
        )
        self._run = library.function("net_run_layers", "void(*)(void *, void **, size_t, size_t)")
        self.workspace_bytes: int = library.function("net_workspace_size", "size_t(*)(size_t)")(
            self.threads
        )
        self.weights = self._pack(program)
        self.program = program
        self._idle: list[tuple[Any, Array]] = []

    def _units(self) -> list[Unit]:
        files = self.driver.files()
        for plan, name in self.driver.kernels.items():
            declarations = render(plan, name).declarations
            files[f"{name}.h"] = render_template(
                "network/indirect.h.j2",
                name=name,
                functions=_functions(plan),
                declarations=declarations,
            )
        return [Unit(name, text) for name, text in files.items()]

    def _pack(self, program: Program) -> Array:
        layout = self.driver.packed
        block = aligned(layout.nbytes)
        layout.fill(block, self.driver.tag)
        # The block's pages come as they are written, so large copies raise the peak least early on.
        pending = [
            (step.weights, step.call, offset)
            for step, offset in zip(program.steps, layout.matrices, strict=True)
            if step.weights is not None
        ]
        for weights, call, offset in sorted(pending, key=lambda item: -item[0].stored.size):
            load(call.plan).pack(
                _dense_values(weights, program.machine), call.args, self.threads, block[offset:]
            )
        return block

    def _new_context(self) -> tuple[Any, Array]:
        context, workspace = ffi.new("uintptr_t[]", _CONTEXT_WORDS), aligned(self.workspace_bytes)
        weights, room = ffi.from_buffer(self.weights), ffi.from_buffer(workspace)
        status = self._init(
            context, weights, self.weights.nbytes, room, self.threads, parallel_for_address()
        )
        assert status == 0
        return context, workspace

    @contextmanager
    def _bound(self, tensors: Sequence[Array]) -> Iterator[tuple[Any, Any]]:
        """Concurrent callers each get a workspace of their own."""
        try:
            state = self._idle.pop()
        except IndexError:
            state = self._new_context()
        yield state[0], ffi.new("void *[]", [ffi.from_buffer(tensor) for tensor in tensors])
        self._idle.append(state)

    def new_outputs(self) -> list[Array]:
        return [new_array(port.extents, np.dtype(port.dtype)) for port in self.program.outputs]

    def run(self, tensors: Sequence[Array]) -> None:
        """Takes the inputs and then the outputs, dense and already checked."""
        with self._bound(tensors) as bound:
            self._run(*bound, 0, len(self.program.steps))

    def time_layers(self, tensors: Sequence[Array]) -> list[float]:
        """Runs once, and gives the seconds that each step took."""
        moments = []
        with self._bound(tensors) as bound:
            for index in range(len(self.program.steps) + 1):
                self._run(*bound, max(index - 1, 0), index)
                moments.append(time.perf_counter())
        return [end - start for start, end in pairwise(moments)]


def _compile_kernels(program: Program) -> None:
    plans = list(dict.fromkeys(step.call.plan for step in program.steps))
    with tqdm(
        total=len(plans), desc="compiling", unit="kernel", delay=0.3, leave=False, disable=None
    ) as bar:
        in_parallel(lambda plan: (load(plan), bar.update()), plans)
