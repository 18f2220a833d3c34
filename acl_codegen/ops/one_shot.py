"""Calls that bring their own weights. Only the plan is kept, keyed on shapes and options."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..arrays import as_array
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..maths.ranges import may_overflow
from ..runtime.jit import load
from ..runtime.job import Job
from .buffers import WORTH_ALIGNING, Outline, dense, new_array
from .operator import Operator, packing_threads
from .ready import Ready

BYTE = np.dtype(np.uint8)
Blank = tuple[Shape, np.dtype[Any]]


class OneShot(Operator):
    """An operator built on blank weights, whose jobs take the real ones and the bias last."""

    _reused = False

    def _choose(self, shape: Shape, dtype: Any, residual: bool) -> Call:
        call = super()._choose(shape, dtype, residual)
        # A GEMM with one block of rows packs each column itself, while it is in cache.
        self._packs_first = "row_block" not in call.args or call.args["m"] > call.args["row_block"]
        return call

    def _bind(self, call: Call) -> Job:
        # Any address tells the kernel that it needs no scratch for packing.
        late, args = ("packed", {"packed": 1}) if self._packs_first else ("weights", {})
        return load(call.plan).bind(
            "run", {**call.args, **args}, call.threads, ("input", "output", late, "bias")
        )

    def _make_ready(self, outline: Outline, residual: bool) -> Ready:
        ready = super()._make_ready(outline, residual)
        call, run, machine = ready.call, ready.run, self._machine
        if 0 in call.output_shape:
            return ready
        kernel, to_kernel_order = load(call.plan), self._kernel_weights
        size = (max(kernel.size("packed", call.args), WORTH_ALIGNING),)
        threads = packing_threads(self._layer.weights, machine)
        pack = kernel.bind("pack", call.args, threads, ("weights", "packed"))

        def pack_and_run(x: Array, out: Array, weights: Array, bias: Array | None) -> None:
            weights = dense(to_kernel_order(weights), machine)
            if self._packs_first:
                # From the heap, which hands back the last call's pages without new faults.
                source, weights = weights, new_array(size, BYTE)
                pack(source, weights)
            run(x, out, weights, bias if bias is None else dense(bias, machine))

        ready.run = pack_and_run
        return ready


@lru_cache(maxsize=256)
def _planned(
    kind: Any, x: Any, weights: Blank, bias: Blank | None, options: Any, _types: Any
) -> Ready:
    blanks = (b and np.broadcast_to(np.zeros((), b[1]), b[0]) for b in (weights, bias))
    ready: Ready = kind(*blanks, **dict(options))._prepare((*x, False))
    return ready


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def run_once(
    one_shot: type[OneShot],
    operator: Any,
    x: Any,
    weights: Array,
    bias: Any,
    depth: int,
    out: Any,
    residual: Any,
    options: dict[str, Any],
) -> Any:
    """Builds an `operator` where the plan needs the weights' values, or cannot be kept."""
    x = x if type(x) is np.ndarray else as_array("input", x)
    bias = bias if bias is None or type(bias) is np.ndarray else as_array("bias", bias)
    named = tuple(options.items())
    needs_proof = weights.itemsize == 1 and may_overflow(depth, bias)
    if needs_proof or residual is not None or options.get("tune") or not _is_hashable(named):
        return operator(weights, bias, **options)(x, out, residual=residual)
    ready = _planned(
        one_shot,
        (x.shape, x.strides, x.dtype, x.flags.aligned),
        (weights.shape, weights.dtype),
        None if bias is None else (bias.shape, bias.dtype),
        named,
        tuple(map(type, options.values())),
    )
    return ready.result(out, x, weights, bias)
