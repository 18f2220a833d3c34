"""What Conv2d and MatMul share: calling, packing, tuning, explaining and pickling."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import as_array, as_shape, check_size, is_dense, writable_array
from ..checks import flag
from ..errors import ArgumentError
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..planner.cost import useful_threads
from ..planner.layer import Layer
from ..runtime.host import host_machine, target_reason
from ..runtime.jit import load
from ..runtime.job import Job
from ..runtime.memory import aligned
from ..targets import Machine
from .buffers import copy_into, dense, new_array

FORMAT_VERSION = 1  # of pickles
SHAPES_KEPT = 256


class Ready(NamedTuple):
    """An operator made ready for one input shape."""

    run: Callable[..., None]  # takes the input, the output and any residual
    shape: Shape
    dtype: np.dtype[Any]
    takes_views: bool = False  # else the arrays must be dense


def deliver(ready: Ready, out: Any, machine: Machine, x: Array, *others: Any) -> Any:
    """Runs into the user's `out`, or into a new array if that is None."""
    if out is None:
        out = new_array(ready.shape, ready.dtype)
        ready.run(x, out, *others)
        return out
    usual = type(out) is np.ndarray and out.dtype is ready.dtype and out.shape == ready.shape
    target = (
        out
        if usual and out.flags.carray
        else writable_array("out", out, ready.dtype.name, ready.shape)
    )
    suits = (target is out and usual and out.flags.carray) or is_dense(target)
    for source in (x, *others):
        suits = suits and (source is None or not np.may_share_memory(source, target))
    if suits:
        ready.run(x, target, *others)
    else:
        copy_into(target, deliver(ready, None, machine, x, *others), machine)
    return out


def does_nothing(*arrays: Array) -> None:
    """All that an empty output needs."""


def packing_threads(weights: Array, machine: Machine) -> int:
    return useful_threads(weights.nbytes / 4, machine)


class Operator(ABC):
    """Owns a copy of its weights, and packs them once for each kernel that a shape calls for."""

    def __init__(self, layer: Layer, target: str | None, threads: int | None, tune: bool) -> None:
        self._layer = layer
        self._machine = host_machine(target, threads)
        self._target, self._threads = target, threads
        self._tune = flag("tune", tune)
        self._ready: dict[tuple[Shape, np.dtype[Any], bool], Ready] = {}
        self._packed: dict[Any, Array] = {}

    @abstractmethod
    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """What builds this operator again: its original weights and options."""

    @abstractmethod
    def _kernel_shape(self, shape: Shape) -> Shape:
        """The input's shape with its axes in the order that the kernel reads them."""

    def __call__(self, x: Any, out: Any = None, *, residual: Any = None) -> Any:
        if type(x) is not np.ndarray:
            x = as_array("input", x)
        key = x.shape, x.dtype, residual is not None
        ready = self._ready.get(key) or self._prepare(key)
        if not (ready.takes_views or is_dense(x)):
            x = dense(x, self._machine)
        if residual is None:
            return deliver(ready, out, self._machine, x)
        residual = as_array("residual", residual, (ready.dtype.name,))
        if residual.shape != ready.shape:
            raise ArgumentError(f"residual must have shape {ready.shape}, not {residual.shape}")
        residual = residual if ready.takes_views else dense(residual, self._machine)
        return deliver(ready, out, self._machine, x, residual)

    def _prepare(self, key: tuple[Shape, np.dtype[Any], bool]) -> Ready:
        check_size("input", key[0])
        ready = self._make_ready(*key)
        if len(self._ready) >= SHAPES_KEPT:
            self._ready.clear()
        self._ready[key] = ready
        return ready

    def _make_ready(self, shape: Shape, dtype: np.dtype[Any], residual: bool) -> Ready:
        call = self._choose(shape, dtype, residual)
        run = self._bind(call) if 0 not in call.output_shape else does_nothing
        return Ready(run, call.output_shape, np.dtype(call.output_dtype))

    def _choose(self, shape: Shape, dtype: Any, residual: bool) -> Call:
        request = self._kernel_shape(shape), dtype, self._machine, residual
        if not self._tune or 0 in shape:
            return self._layer.lower(*request)
        from ..tune import fastest_call

        return fastest_call(self._layer, *request)

    def _bind(self, call: Call) -> Job:
        kernel, weights = load(call.plan), self._layer.weights
        packed = self._packed.get(call.plan)
        if packed is None:
            packed = self._allocate_packed(kernel.size("packed", call.args))
            args = {**call.args, "weights": dense(weights, self._machine), "packed": packed}
            kernel.bind("pack", args, packing_threads(weights, self._machine), late=())()
            packed = self._packed.setdefault(call.plan, packed)
        late = ("input", "output", "residual")[: 2 + call.plan.config.residual]
        return kernel.bind("run", {**call.args, "packed": packed}, call.threads, late)

    def _allocate_packed(self, size: int) -> Array:
        return aligned(size)

    def _request(self, shape: Any, dtype: Any) -> tuple[Shape, Any]:
        """Without a dtype, a negative zero point means int8 and any other uint8."""
        quant, choices = self._layer.quant, self._layer.input_dtypes
        usual = choices[-1 if quant and quant.input_zero_point < 0 else 0]
        return as_shape(shape), usual if dtype is None else dtype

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
            f"algorithm  {call.algorithm}, {'timed on this CPU' if self._tune else 'by the cost model'}",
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

    def __getstate__(self) -> dict[str, Any]:
        """Original weights and options. The target stays behind: the next CPU picks its own."""
        arrays, options = self._arguments()
        options |= {"threads": self._threads, "tune": self._tune}
        return {"format": FORMAT_VERSION, "arrays": arrays, "options": options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != FORMAT_VERSION:
            raise ArgumentError(
                f"this operator was saved in format {state['format']}; upgrade acl_codegen to load it"
            )
        self.__init__(*state["arrays"], **state["options"])  # type: ignore[misc]


def owned(name: str, value: Any) -> Array | None:
    """A private copy, so that later edits to the user's array change nothing."""
    if value is None:
        return None
    array = as_array(name, value)
    copy = new_array(array.shape, array.dtype) if array.dtype.kind in "fiu" else array.copy()
    copy[...] = array
    return copy
