"""Depthwise convolution: one filter for each channel, vectorised across channels."""

from dataclasses import dataclass

import numpy as np

from ..checks import integer
from ..epilogue import Finish
from ..errors import ArgumentError
from ..geometry import Geometry
from ..layout import CACHE_LINE, concatenate_bytes, itemsize
from ..signature import Member
from ..targets import Target
from .base import Args, Array, option
from .conv import IMAGE_MEMBERS, ROW_MEMBERS, ConvolutionPlan
from .operator import OperatorConfig, weight_offsets

WIDEST_KERNEL = 31
MOST_EXACT_TAPS = 2**24 // (255 * 255)  # float32 holds every integer up to 2**24


@dataclass(frozen=True, kw_only=True)
class DepthwiseConfig(OperatorConfig):
    """The window's width is fixed, so that loads are shared; its height is a run-time value."""

    kernel_width: int = option(3, "taps across the kernel")
    stride: int = option(1, "along the width")
    dilation: int = option(1, "along the width")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise(
            kernel_width=integer("kernel_width", self.kernel_width, 1, WIDEST_KERNEL),
            stride=integer("stride", self.stride, 1, 1024),
            dilation=integer("dilation", self.dilation, 1, 1024),
        )

    def plan(self, target: Target) -> "DepthwisePlan":
        return DepthwisePlan(self, target)


def is_depthwise(geometry: Geometry, quantized: bool) -> bool:
    """Whether the depthwise kernel can run this convolution."""
    return (
        geometry.channels == geometry.filters == geometry.groups
        and geometry.kernel_width <= WIDEST_KERNEL
        and max(geometry.stride_x, geometry.dilation_x) <= 1024
        and not (quantized and geometry.depth > MOST_EXACT_TAPS)
    )


class DepthwisePlan(ConvolutionPlan[DepthwiseConfig]):
    template = "conv/depthwise.c.j2"
    most_exact_taps = MOST_EXACT_TAPS

    @property
    def vectors(self) -> int:
        """Two where they make a cache line and leave registers for the taps."""
        half_line = self.target.lanes * itemsize(self.config.dtype) == CACHE_LINE // 2
        return 2 if half_line and self.config.kernel_width <= 3 else 1

    @property
    def strip(self) -> int:
        """With the taps and one pixel, the sums fit sixteen registers."""
        return 7 if self.vectors == 1 else 5

    @property
    def name(self) -> str:
        return f"depthwise_{self.config.types}_w{self.config.kernel_width}s{self.config.stride}"

    @property
    def members(self) -> tuple[Member, ...]:
        return self._members(*IMAGE_MEMBERS, *ROW_MEMBERS)

    @property
    def finish(self) -> Finish:
        return Finish(self.config.epilogue, centres_input=True, centres_weights=True)

    @property
    def columns(self) -> list[tuple[int, list[tuple[int, int]]]]:
        """Each input column that a strip reads, with the (output, tap) pairs that use it."""
        uses: dict[int, list[tuple[int, int]]] = {}
        for output in range(self.strip):
            for tap in range(self.config.kernel_width):
                column = output * self.config.stride + tap * self.config.dilation
                uses.setdefault(column, []).append((output, tap))
        return sorted(uses.items())

    @property
    def span(self) -> int:
        return self.columns[-1][0] + 1

    def check(self, geometry: Geometry, weights: Array, epilogue: Args) -> None:
        config = self.config
        built_for = config.kernel_width, config.stride, config.dilation
        given = geometry.kernel_width, geometry.stride_x, geometry.dilation_x
        if given != built_for or not is_depthwise(geometry, config.quantized):
            raise ArgumentError(
                f"this kernel needs one group a channel, (kernel width, stride, dilation) = "
                f"{built_for} and, in 8 bits, at most {MOST_EXACT_TAPS} taps"
            )

    def pack(self, weights: Array, args: Args) -> Array:
        taps = weights.reshape(-1, weights.shape[-1]).astype(np.float32)
        centred = taps + weight_offsets(args) if self.config.quantized else taps
        return concatenate_bytes(centred.astype(np.float32))
