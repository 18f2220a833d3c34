"""Matrix products, batched as numpy.matmul is."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..arrays import as_array, is_dense
from ..checks import flag
from ..errors import DtypeError
from ..geometry import Shape
from ..kernels.base import Array
from ..maths.ranges import may_overflow
from ..planner.layer import WEIGHT_DTYPES
from ..planner.matmul import MatMulLayer
from ..planner.output_stage import activation_bounds, check_no_overflow
from ..quantization import Quantization
from ..runtime.host import host_machine
from ..runtime.jit import load
from ..targets import Machine
from .buffers import WORTH_ALIGNING, dense, new_array
from .operator import Operator, Ready, deliver, does_nothing, owned, packing_threads

BYTE = np.dtype(np.uint8)


def _transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2) if matrices.ndim > 1 else matrices


def _on_device(b: Any, bias: Any, threads: int | None = None, **options: Any) -> Any:
    from ..opencl.matmul import DeviceMatMul

    return DeviceMatMul(b, bias, **options)


def _refuse(options: dict[str, Any]) -> None:
    raise DtypeError(f"{next(iter(options))} is not an option of a matrix product on the CPU")


class MatMul(Operator):
    """a @ b for a fixed b, plus bias, residual and activation."""

    def __new__(cls, b: Any = None, bias: Any = None, *, target: Any = None, **options: Any) -> Any:
        return _on_device(b, bias, **options) if target == "opencl" else super().__new__(cls)

    def __init__(
        self,
        b: Any,
        bias: Any = None,
        *,
        activation: Any = None,
        quant: Quantization | None = None,
        adj_lhs: bool = False,
        adj_rhs: bool = False,
        target: str | None = None,
        threads: int | None = None,
        tune: bool = False,
        **device_options: Any,
    ) -> None:
        if device_options:
            _refuse(device_options)
        b = owned("b", as_array("b", b, WEIGHT_DTYPES))
        self._adj_lhs = flag("adj_lhs", adj_lhs)
        self._product = MatMulLayer(
            b, owned("bias", bias), activation=activation, quant=quant, adj_rhs=adj_rhs
        )
        super().__init__(self._product, target, threads, tune)

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        layer = self._product
        options = {"activation": layer.bounds, "quant": layer.quant}
        return (layer.weights, layer.bias), options | {
            "adj_lhs": self._adj_lhs,
            "adj_rhs": layer.adj_rhs,
        }

    def _kernel_shape(self, shape: Shape) -> Shape:
        return (*shape[:-2], *shape[-2:][::-1]) if self._adj_lhs else shape

    def _make_ready(self, shape: Shape, dtype: np.dtype[Any], residual: bool) -> Ready:
        ready, machine = super()._make_ready(shape, dtype, residual), self._machine
        if not self._adj_lhs:
            return ready
        return ready._replace(run=lambda a, *rest: ready.run(dense(_transposed(a), machine), *rest))


Outline = tuple[Shape, np.dtype[Any]]


def _stand_in(outline: Outline) -> Array:
    return np.broadcast_to(np.zeros((), outline[1]), outline[0])


@lru_cache(maxsize=256, typed=True)
def _one_shot(
    a: Outline,
    b: Outline,
    bias: Outline | None,
    adj_rhs: bool,
    bounds: tuple[float, float],
    quant: Quantization | None,
    target: str | None,
    threads: int | None,
) -> tuple[Ready, Machine]:
    """A product that takes b and the bias at each call, planned from their outlines alone."""
    machine = host_machine(target, threads)
    layer = MatMulLayer(
        _stand_in(b), bias and _stand_in(bias), activation=bounds, quant=quant, adj_rhs=adj_rhs
    )
    layer.proved.update(layer.input_dtypes)  # each call proves its own b
    call = layer.candidates(*a, machine, packs=True)[0]
    outline = call.output_shape, np.dtype(call.output_dtype)
    if 0 in call.output_shape:
        return Ready(does_nothing, *outline), machine
    kernel = load(call.plan)
    if call.args["m"] <= call.args["row_block"]:  # each column is packed once anyway
        job = kernel.bind("run", call.args, call.threads, ("input", "output", "weights", "bias"))
        return Ready(job, *outline), machine

    call = layer.lower(*a, machine)
    size = (max(kernel.size("packed", call.args), WORTH_ALIGNING),)
    pack = kernel.bind(
        "pack", call.args, packing_threads(layer.weights, machine), ("weights", "packed")
    )
    any_address = {"packed": 1}  # tells the kernel to keep no scratch for packing
    multiply = kernel.bind(
        "run", {**call.args, **any_address}, call.threads, ("input", "output", "packed", "bias")
    )

    def run(a: Array, out: Array, b: Array, bias: Array | None) -> None:
        packed = new_array(size, BYTE)
        pack(b, packed)
        multiply(a, out, packed, bias)

    return Ready(run, *outline), machine


def matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    out: Any = None,
    activation: Any = None,
    quant: Quantization | None = None,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    target: str | None = None,
    threads: int | None = None,
    residual: Any = None,
    **options: Any,
) -> Any:
    """One product, with the options of `MatMul`. Nothing of the operands is kept."""
    hashable = type(threads) in (int, type(None)) and type(target) in (str, type(None))
    hashable = hashable and (quant is None or type(quant) is Quantization)
    if options or residual is not None or target == "opencl" or not hashable:
        operator = MatMul(
            b, bias, activation=activation, quant=quant, adj_lhs=adj_lhs, adj_rhs=adj_rhs,
            target=target, threads=threads, **options,
        )  # fmt: skip
        return operator(a, out) if residual is None else operator(a, out, residual=residual)

    a = a if type(a) is np.ndarray else as_array("a", a)
    b = b if type(b) is np.ndarray else as_array("b", b)
    a = _transposed(a) if adj_lhs is not False and flag("adj_lhs", adj_lhs) else a
    adj_rhs = adj_rhs is not False and flag("adj_rhs", adj_rhs)
    if not is_dense(b) and is_dense(_transposed(b)):
        b, adj_rhs = _transposed(b), not adj_rhs
    bias = None if bias is None else as_array("bias", bias)
    ready, machine = _one_shot(
        (a.shape, a.dtype), (b.shape, b.dtype), None if bias is None else (bias.shape, bias.dtype),
        adj_rhs, activation_bounds(activation), quant, target, threads,
    )  # fmt: skip
    if b.itemsize == 1 and may_overflow(a.shape[-1], bias):
        by_column = b[:, None] if b.ndim == 1 else _transposed(b) if adj_rhs else b
        check_no_overflow(by_column, a.dtype.name, bias, quant)
    bias = None if bias is None else dense(bias, machine)
    return deliver(ready, out, machine, dense(a, machine), dense(b, machine), bias)
