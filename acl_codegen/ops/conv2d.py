"""Two-dimensional convolution."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import as_array, check_rank
from ..checks import one_of, refuse_options
from ..geometry import Geometry, Shape
from ..kernels.base import Array, Call
from ..kernels.gemm import RowBiasPlan
from ..planner.conv import ConvLayer
from ..planner.layer import WEIGHT_DTYPES
from ..planner.planes import plane_product
from ..quantization import Quantization
from ..runtime.jit import load
from ..runtime.job import Job
from .buffers import Outline, dense
from .one_shot import OneShot, run_once
from .operator import Operator, tensor_members
from .planar import TO_NCHW, TO_NHWC, PlanarRun
from .ready import Ready

LAYOUTS = {"NHWC": "HWIO", "NCHW": "OIHW"}


class Conv2d(Operator):
    """Cross-correlation with fixed weights, plus bias, residual and activation."""

    def __init__(
        self,
        weights: Any,
        bias: Any = None,
        *,
        padding: Any = "valid",
        stride: Any = 1,
        dilation: Any = 1,
        groups: int = 1,
        activation: Any = None,
        quant: Quantization | None = None,
        layout: str = "NHWC",
        algorithm: str = "auto",
        output_tile: Any = None,
        target: str | None = None,
        threads: int | None = None,
        tune: bool = False,
        **unknown: Any,
    ) -> None:
        refuse_options(unknown, "a convolution")
        self._layout = one_of("layout", layout, LAYOUTS)
        weights, bias = self._keep("weights", weights, WEIGHT_DTYPES), self._keep("bias", bias)
        check_rank("weights", weights.shape, LAYOUTS[layout])
        self._weights = weights
        self._conv = ConvLayer(
            self._kernel_weights(weights),
            bias,
            padding=padding,
            stride=stride,
            dilation=dilation,
            groups=groups,
            activation=activation,
            quant=quant,
            algorithm=algorithm,
            output_tile=output_tile,
            reused=self._reused,
        )
        super().__init__(self._conv, target, threads, tune)

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        layer, window = self._conv, self._conv.window
        return (self._weights, layer.bias), self._shared_options() | {
            "padding": window.padding,
            "stride": window.stride,
            "dilation": window.dilation,
            "groups": window.groups,
            "layout": self._layout,
            "algorithm": layer.algorithm,
            "output_tile": layer.output_tile,
        }

    def _kernel_weights(self, weights: Array) -> Array:
        return weights.transpose(2, 3, 1, 0) if self._layout == "NCHW" else weights

    def _kernel_axes(self, shape: Shape) -> Shape:
        check_rank("input", shape, self._layout)
        return TO_NHWC if self._layout == "NCHW" else (0, 1, 2, 3)

    def _choose(self, shape: Shape, dtype: Any, residual: bool) -> Call:
        if self._layout == "NCHW" and self._reused and np.dtype(dtype).name == "float32":
            g = self._conv.window.on(self._kernel_shape(shape))
            if call := plane_product(self._conv, g, self._machine, residual):
                return call
        return super()._choose(shape, dtype, residual)

    def _make_ready(self, outline: Outline, residual: bool) -> Ready:
        if self._layout == "NHWC":
            return super()._make_ready(outline, residual)
        call, machine = self._choose(outline.shape, outline.dtype, residual), self._machine
        if isinstance(call.plan, RowBiasPlan):
            late = ("weights", *tensor_members(call)[1:])
            job = load(call.plan).bind("run", call.args, call.threads, late)
            return Ready(
                lambda x, *rest: job(dense(x, machine), *rest), call, call.output_shape, machine
            )
        whole = self._conv.window.on(self._kernel_shape(outline.shape))

        def bind(part: Geometry) -> Job:
            return self._bind(call if part == whole else self._conv.lower_part(call, part, machine))

        shape = tuple(call.output_shape[axis] for axis in TO_NCHW)
        return Ready(PlanarRun(whole, call, machine, bind), call, shape, machine)


class _OneShotConv2d(OneShot, Conv2d):
    @staticmethod
    def depth(weights: Shape, options: dict[str, Any]) -> int:
        taps = math.prod(weights[1:] if options.get("layout") == "NCHW" else weights[:3])
        return 4 * taps  # 8-bit Winograd's sums have two bits fewer than int32


def conv2d(
    x: Any, weights: Any, bias: Any = None, *, out: Any = None, residual: Any = None, **options: Any
) -> Any:
    """One convolution, with the options of `Conv2d`. No operand is kept."""
    weights = weights if type(weights) is ndarray else as_array("weights", weights)
    return run_once(_OneShotConv2d, Conv2d, x, weights, bias, out, residual, options)
