"""Matrix products, batched as numpy.matmul is."""

from typing import Any

import numpy as np

from ..arrays import as_array
from ..checks import flag, refuse_options
from ..geometry import Shape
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
        options = {"activation": layer.bounds, "quant": layer.quant}
        return (layer.weights, layer.bias), options | {
            "adj_lhs": self._adj_lhs,
            "adj_rhs": layer.adj_rhs,
        }

    def _kernel_axes(self, shape: Shape) -> Shape:
        axes = tuple(range(len(shape)))
        return (*axes[:-2], *axes[:-3:-1]) if self._adj_lhs else axes


class _OneShotMatMul(OneShot, MatMul):
    pass


def matmul(
    a: Any, b: Any, bias: Any = None, *, out: Any = None, residual: Any = None, **options: Any
) -> Any:
    """One product, with the options of `MatMul`. Nothing of the operands is kept."""
    if options.get("target") == "opencl":
        return MatMul(b, bias, **options)(
            a, out, **({} if residual is None else {"residual": residual})
        )
    b = b if type(b) is np.ndarray else as_array("b", b)
    adj_rhs = "adj_rhs" in options and flag("adj_rhs", options["adj_rhs"])
    if b.ndim > 1 and not b.flags.c_contiguous and b.mT.flags.c_contiguous:
        b, adj_rhs = b.mT, not adj_rhs
        options["adj_rhs"] = adj_rhs
    if b.ndim > 2 and 0 in b.strides[:-2] and getattr(a, "shape", ())[:-2] == b.shape[:-2]:
        b = b[tuple(slice(None if step else 1) for step in b.strides[:-2])]  # a broadcasts it again
    depth = b.size if b.ndim < 2 else b.shape[-1 if adj_rhs else -2]
    return run_once(_OneShotMatMul, MatMul, a, b, bias, depth, out, residual, options)
