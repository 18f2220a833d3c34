"""Calls that bring their own weights. Only the plan is kept, keyed on shapes and options."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import as_array, blank
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..maths.ranges import RANGES, largest_magnitude
from ..runtime.jit import load
from ..runtime.job import Job
from .buffers import Outline, dense, give_back, take_buffer
from .operator import Key, Operator, packing_threads, tensor_members
from .ready import Ready


class OneShot(Operator):
    """An operator built on blank weights, whose jobs take the real ones and the bias last."""

    _reused = False

    @staticmethod
    @abstractmethod
    def depth(weights: Shape, options: dict[str, Any]) -> int:
        """How many products of bytes the int32 accumulator must have room for."""

    def _choose(self, shape: Shape, dtype: Any, residual: bool) -> Call:
        call = super()._choose(shape, dtype, residual)
        plan: Any = call.plan
        self._packs_first = not plan.needs_no_packing(call.args)
        return call

    def _bind(self, call: Call) -> Job:
        # Any address tells the kernel that it needs no scratch for packing.
        weights, args = ("packed", {"packed": 1}) if self._packs_first else ("weights", {})
        late = (*tensor_members(call), weights, "bias")
        return load(call.plan).bind("run", {**call.args, **args}, call.threads, late)

    def _checking(self, job: Job, strides: Shape, *models: Array) -> Callable[..., bool] | None:
        operands = *models, self._layer.weights, self._layer.bias
        return None if self._packs_first else job.checking(strides, *operands)

    def _make_ready(self, outline: Outline, residual: bool) -> Ready:
        ready = super()._make_ready(outline, residual)
        call, run, machine = ready.call, ready.run, self._machine
        if 0 in call.output_shape:
            return ready
        kernel, to_kernel_order = load(call.plan), self._kernel_weights
        size = kernel.size("packed", call.args)
        threads = packing_threads(self._layer.weights, machine)
        pack = kernel.bind("pack", call.args, threads, ("weights", "packed"))

        def pack_and_run(*arrays: Any) -> None:
            weights = dense(to_kernel_order(arrays[-2]), machine)
            bias = None if arrays[-1] is None else dense(arrays[-1], machine)
            if not self._packs_first:
                return run(*arrays[:-2], weights, bias)
            packed = take_buffer(size)
            pack(weights, packed)
            run(*arrays[:-2], packed, bias)
            give_back(packed)

        ready.run = pack_and_run
        return ready


@lru_cache(maxsize=256, typed=True)
def _planned(
    kind: Any, key: Key, weights: Any, bias: Any, /, **options: Any
) -> tuple[Ready | None, int | None]:
    """The plan, unless it needs the weights' values, and how large an integer bias may be.

    The weights and the bias are each given as a shape and a type.
    """
    room = None
    if weights[1].itemsize == 1:
        offset = np.any(getattr(options.get("quant"), "weight_zero_point", 0))
        largest_weight = 128 if weights[1] == np.int8 and not offset else 255
        room = RANGES["int32"][1] - kind.depth(weights[0], options) * 255 * largest_weight
    if options.get("tune") or (room or 0) < 0:
        return None, None
    ready = kind(blank(*weights), bias and blank(*bias), **options)._prepare(key)
    return ready, room if bias and bias[1].kind == "i" else None


def run_once(
    one_shot: type[OneShot],
    operator: Any,
    x: Any,
    weights: Array,
    bias: Any,
    out: Any,
    residual: Any,
    options: dict[str, Any],
) -> Any:
    """Builds an `operator` where the plan needs the weights' values, or cannot be kept."""
    x = x if type(x) is ndarray else as_array("input", x)
    bias = bias if bias is None or type(bias) is ndarray else as_array("bias", bias)
    try:
        ready, room = _planned(
            one_shot,
            (x.shape, x.strides, x.dtype, x.flags.aligned, residual is not None),
            (weights.shape, weights.dtype),
            None if bias is None else (bias.shape, bias.dtype),
            **options,
        )
    except TypeError:  # an option cannot be hashed, or is wrong and will be refused again
        ready = None
    if ready is None or (room is not None and largest_magnitude(bias) > room):
        return operator(weights, bias, **options)(x, out, residual=residual)
    if residual is not None:
        return ready.result(out, x, ready.residual(residual), weights, bias)
    if ready.attempt:
        y = ready.allocate(ready.shape, ready.dtype) if out is None else out
        if ready.attempt(x, y, weights, bias):
            return y
    return ready.result(out, x, weights, bias)
