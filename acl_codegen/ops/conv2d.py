"""Two-dimensional convolution."""

from typing import Any

import numpy as np

from ..arrays import as_array, check_rank
from ..checks import one_of
from ..geometry import Shape
from ..kernels.base import Array
from ..planner.conv import ConvLayer
from ..planner.layer import WEIGHT_DTYPES
from ..quantization import Quantization
from .buffers import new_array
from .operator import Operator, Ready, owned
from .planar import TO_NCHW, TO_NHWC, PlanarRun

LAYOUTS = {"NHWC": "HWIO", "NCHW": "OIHW"}


class Conv2d(Operator):
    """Cross-correlation with fixed weights, plus bias, residual and activation."""

    _reused = True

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
    ) -> None:
        self._layout = one_of("layout", layout, LAYOUTS)
        weights = as_array("weights", weights, WEIGHT_DTYPES)
        check_rank("weights", weights.shape, LAYOUTS[layout])
        if self._reused:
            weights, bias = owned("weights", weights), owned("bias", bias)
        self._weights = weights
        self._conv = ConvLayer(
            weights.transpose(2, 3, 1, 0) if layout == "NCHW" else weights,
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
        return (self._weights, layer.bias), {
            "padding": window.padding,
            "stride": window.stride,
            "dilation": window.dilation,
            "groups": window.groups,
            "activation": layer.bounds,
            "quant": layer.quant,
            "layout": self._layout,
            "algorithm": layer.algorithm,
            "output_tile": layer.output_tile,
        }

    def _kernel_shape(self, shape: Shape) -> Shape:
        check_rank("input", shape, self._layout)
        return tuple(shape[axis] for axis in TO_NHWC) if self._layout == "NCHW" else shape

    def _make_ready(self, shape: Shape, dtype: np.dtype[Any], residual: bool) -> Ready:
        if self._layout == "NHWC":
            return super()._make_ready(shape, dtype, residual)
        call, machine = self._choose(shape, dtype, residual), self._machine
        geometry = self._conv.window.on(self._kernel_shape(shape))
        run = PlanarRun(
            geometry,
            call,
            machine,
            lambda part: self._bind(
                call if part == geometry else self._conv.lower_part(call, part, machine)
            ),
        )
        planar = tuple(call.output_shape[axis] for axis in TO_NCHW)
        return Ready(run, planar, np.dtype(call.output_dtype), takes_views=True)


class _OneShot(Conv2d):
    _reused = False

    def _allocate_packed(self, size: int) -> Array:
        """From the heap, which hands back the last call's pages instead of faulting in new ones."""
        return new_array((max(size, 1 << 16),), np.dtype(np.uint8))


def conv2d(
    x: Any, weights: Any, bias: Any = None, *, out: Any = None, residual: Any = None, **options: Any
) -> Any:
    """One convolution, with the options of `Conv2d`. Nothing is kept."""
    return _OneShot(weights, bias, **options)(x, out, residual=residual)
