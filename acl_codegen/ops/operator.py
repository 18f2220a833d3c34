"""What Conv2d and MatMul share: calling, packing, tuning and explaining."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray  # np.ndarray would add 40 ns to each call

from ..arrays import as_array, as_shape, blank, check_size, empty
from ..checks import dtype_name, flag
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..pickling import PickledAsArguments
from ..planner.cost import useful_threads
from ..planner.layer import Layer
from ..runtime.host import host_machine, target_reason
from ..runtime.jit import load
from ..runtime.job import Job
from ..targets import Machine
from .buffers import Outline, dense
from .ready import Ready

SHAPES_KEPT = 256
Key = tuple[Shape, Shape, np.dtype[Any], bool, bool]  # an Outline, and whether there is a residual


def does_nothing(*arrays: Array) -> None:
    """All that an empty output needs."""


def packing_threads(weights: Array, machine: Machine) -> int:
    return useful_threads(weights.nbytes / 4, machine)


def tensor_members(call: Call) -> tuple[str, ...]:
    return ("input", "output", "residual")[: 2 + call.plan.config.residual]


class Operator(PickledAsArguments):
    """Owns a copy of its weights, and packs them once for each kernel that a shape calls for."""

    _reused = True

    def __init__(self, layer: Layer, target: str | None, threads: int | None, tune: bool) -> None:
        self._layer = layer
        self._machine = host_machine(target, threads)
        self._target, self._threads = target, threads
        self._tune = flag("tune", tune)
        self._ready: dict[Key, Ready] = {}
        self._latest: dict[Shape, Ready] = {}  # by the input's shape alone
        self._packed: dict[Any, Array] = {}

    def _shared_options(self) -> dict[str, Any]:
        """For a pickle. The target stays behind: the next CPU picks its own."""
        layer = self._layer
        options = {"activation": layer.bounds, "quant": layer.quant}
        return options | {"threads": self._threads, "tune": self._tune}

    @abstractmethod
    def _kernel_axes(self, shape: Shape) -> Shape:
        """The input's axes in the order that the kernel reads them."""

    def _keep(self, name: str, value: Any, dtypes: tuple[str, ...] | None = None) -> Any:
        """A private copy, so that later edits to the user's array change nothing."""
        array = None if value is None and not dtypes else as_array(name, value, dtypes)
        if array is None or not self._reused:
            return array
        copy = empty(array.shape, array.dtype)
        copy[...] = array
        return copy

    def __call__(self, x: Any, out: Any = None, *, residual: Any = None) -> Any:
        if type(x) is not ndarray:
            x = as_array("input", x)
        if (ready := self._latest.get(x.shape)) and (attempt := ready.attempt):
            y = ready.allocate(ready.shape, ready.dtype) if out is None else out
            if attempt(x, y) if residual is None else attempt(x, y, residual):
                return y
        key = x.shape, x.strides, x.dtype, x.flags.aligned, residual is not None
        ready = self._ready.get(key) or self._prepare(key)
        self._latest[key[0]] = ready
        if residual is None:
            return ready.result(out, x)
        return ready.result(out, x, ready.residual(residual))

    def _prepare(self, key: Key) -> Ready:
        check_size("input", key[0])
        ready = self._make_ready(Outline(*key[:4]), residual=key[4])
        if len(self._ready) >= SHAPES_KEPT:
            self._ready.clear()
            self._latest.clear()
        self._ready[key] = ready
        return ready

    def _make_ready(self, outline: Outline, residual: bool) -> Ready:
        call, machine = self._choose(outline.shape, outline.dtype, residual), self._machine
        if 0 in call.output_shape:
            return Ready(does_nothing, call, call.output_shape, machine)
        axes = self._kernel_axes(outline.shape)
        stride = outline.transposed(axes).row_stride()
        if stride is None:
            job = self._bind(call)

            def copy_and_run(x: Array, *others: Array) -> None:
                job(dense(x.transpose(axes), machine), *others)

            return Ready(copy_and_run, call, call.output_shape, machine)
        job = self._bind(replace(call, args={**call.args, "input_stride": stride}))
        ready = Ready(job, call, call.output_shape, machine)
        x, y = blank(outline.shape, outline.dtype), blank(ready.shape, ready.dtype)
        ready.attempt = self._checking(job, outline.strides, x, *[y] * (1 + residual))
        return ready

    def _checking(self, job: Job, strides: Shape, *models: Array) -> Callable[..., bool] | None:
        return job.checking(strides, *models)

    def _kernel_weights(self, weights: Array) -> Array:
        return weights

    def _kernel_shape(self, shape: Shape) -> Shape:
        return tuple(shape[axis] for axis in self._kernel_axes(shape))

    def _choose(self, shape: Shape, dtype: Any, residual: bool) -> Call:
        request = self._kernel_shape(shape), dtype, self._machine, residual
        if not self._tune or 0 in shape:
            return self._layer.lower(*request)
        from ..tune import fastest_call

        return fastest_call(self._layer, *request)

    def _bind(self, call: Call) -> Job:
        kernel, weights, machine = load(call.plan), self._layer.weights, self._machine
        packed = self._packed.get(call.plan)
        if packed is None:
            packed = kernel.pack(
                dense(weights, machine), call.args, packing_threads(weights, machine)
            )
            packed = self._packed.setdefault(call.plan, packed)
        args = {**call.args, "packed": packed}
        return kernel.bind("run", args, call.threads, tensor_members(call))

    def _request(self, shape: Any, dtype: Any) -> tuple[Shape, Any]:
        """Without a dtype, a negative zero point means int8 and any other uint8."""
        quant, choices = self._layer.quant, self._layer.input_dtypes
        usual = choices[-1 if quant and quant.input_zero_point < 0 else 0]
        return as_shape(shape), usual if dtype is None else dtype_name("dtype", dtype, choices)

    def source(self, shape: Shape, dtype: Any = None, residual: bool = False) -> str:
        """The C that runs for an input of this shape."""
        from ..render import render

        return str(render(self._choose(*self._request(shape, dtype), residual).plan))

    def explain(self, shape: Shape, dtype: Any = None, residual: bool = False) -> str:
        """What runs for an input of this shape, and why."""
        shape, dtype = self._request(shape, dtype)
        call = self._choose(shape, dtype, residual)
        rivals: dict[str, Call] = {}
        for rival in self._layer.candidates(
            self._kernel_shape(shape), dtype, self._machine, residual
        ):
            rivals.setdefault(rival.algorithm, rival)
        tile = getattr(call.plan, "tile", None)
        lines = [
            f"algorithm  {call.algorithm}, {'by timing' if self._tune else 'by the cost model'}",
            f"target     {self._machine.target.name}: {target_reason(self._target)}",
            f"threads    {call.threads} of {self._machine.threads}",
            *([f"registers  {tile.mr} rows x {tile.nr} columns"] if tile else []),
            *([f"blocking   {call.blocking}"] if call.blocking else []),
            "modelled cycles, and multiply-adds:",
            *(
                f"  {name:<22}{c.cycles:>14,.0f}{c.multiply_adds:>18,}"
                for name, c in rivals.items()
            ),
        ]
        return "\n".join(lines)
