"""Matrix products, batched as numpy.matmul is."""

import math
from typing import Any

from numpy import ndarray

from ..arrays import as_array
from ..checks import flag, refuse_options
from ..geometry import Shape
from ..kernels.base import Array
from ..planner.layer import WEIGHT_DTYPES
from ..planner.matmul import MatMulLayer
from ..quantization import Quantization
from .one_shot import OneShot, run_once
from .operator import Operator


def _on_device(b: Any, bias: Any, threads: int | None = None, **options: Any) -> Any:
    from ..opencl.matmul import DeviceMatMul

    return DeviceMatMul(b, bias, **options)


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
        refuse_options(device_options, "a product on the CPU")
        b, bias = self._keep("b", b, WEIGHT_DTYPES), self._keep("bias", bias)
        self._adj_lhs = flag("adj_lhs", adj_lhs)
        self._product = MatMulLayer(
            b, bias, activation=activation, quant=quant, adj_rhs=adj_rhs, reused=self._reused
        )
        super().__init__(self._product, target, threads, tune)

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        layer = self._product
        transposes = {"adj_lhs": self._adj_lhs, "adj_rhs": layer.adj_rhs}
        return (layer.weights, layer.bias), self._shared_options() | transposes

    def _kernel_axes(self, shape: Shape) -> Shape:
        axes = tuple(range(len(shape)))
        return (*axes[:-2], *axes[:-3:-1]) if self._adj_lhs else axes


class _OneShotMatMul(OneShot, MatMul):
    @staticmethod
    def depth(weights: Shape, options: dict[str, Any]) -> int:
        if len(weights) < 2:
            return math.prod(weights)
        return weights[-1 if options.get("adj_rhs") else -2]


def _without_a_copy(a: Any, b: Array, options: dict[str, Any]) -> Array:
    """Undoes a view that transposes b, which flips `adj_rhs`, or that broadcasts it."""
    if b.ndim > 1 and b.mT.flags.c_contiguous:
        b, options["adj_rhs"] = b.mT, not flag("adj_rhs", options.get("adj_rhs", False))
    if b.ndim > 2 and 0 in b.strides[:-2] and getattr(a, "shape", ())[:-2] == b.shape[:-2]:
        b = b[tuple(slice(None if step else 1) for step in b.strides[:-2])]  # a broadcasts it again
    return b


def matmul(
    a: Any, b: Any, bias: Any = None, *, out: Any = None, residual: Any = None, **options: Any
) -> Any:
    """One product, with the options of `MatMul`. No operand is kept."""
    if options.get("target") == "opencl":
        return MatMul(b, bias, **options)(a, out, residual=residual)
    b = b if type(b) is ndarray else as_array("b", b)
    if not b.flags.c_contiguous:
        b = _without_a_copy(a, b, options)
    return run_once(_OneShotMatMul, MatMul, a, b, bias, out, residual, options)
