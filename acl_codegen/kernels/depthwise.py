"""Depthwise convolution: each filter reads one channel. Vectorised across filters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import integer, one_of
from ..epilogue import BYTES, Finish
from ..errors import ArgumentError
from ..geometry import Geometry, Pair, reach_of
from ..layout import concatenate_bytes
from ..maths.integers import ceil_div
from ..signature import Member
from ..targets import Target
from .base import Args, Array, option
from .conv import IMAGE_MEMBERS, ROW_MEMBERS, ConvolutionPlan
from .operator import SIGN_SHIFTS, OperatorConfig, weight_offsets

WIDEST_KERNEL = 31
STRIPS = (8, 4, 2)
MOST_CELLS = 64  # in a row, as the bits of one word mark its padding
MOST_EXACT_TAPS = 2**24 // (255 * 255)  # float32 holds every integer up to 2**24


@dataclass(frozen=True, kw_only=True)
class DepthwiseConfig(OperatorConfig):
    """The window's width is fixed, so that loads are shared; its height is a run-time value."""

    kernel_width: int = option(3, "taps across the kernel")
    stride: int = option(1, "along the width")
    dilation: int = option(1, "along the width")
    depth_multiplier: int = option(1, "filters for each channel")
    strip: int = option(8, "most outputs summed at once: 2, 4 or 8")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise(
            kernel_width=integer("kernel_width", self.kernel_width, 1, WIDEST_KERNEL),
            stride=integer("stride", self.stride, 1, 1024),
            dilation=integer("dilation", self.dilation, 1, 1024),
            depth_multiplier=integer("depth_multiplier", self.depth_multiplier, 1, 1024),
            strip=one_of("strip", integer("strip", self.strip, 2, 8), STRIPS),
        )

    def plan(self, target: Target) -> "DepthwisePlan":
        return DepthwisePlan(self, target)


def depthwise_fields(geometry: Geometry) -> dict[str, Any]:
    """What a configuration fixes of a convolution."""
    return {
        "kernel_width": geometry.kernel_width,
        "stride": geometry.stride_x,
        "dilation": geometry.dilation_x,
        "depth_multiplier": geometry.filters // geometry.groups,
    }


def is_depthwise(geometry: Geometry, quantized: bool) -> bool:
    """Whether the depthwise kernel can run this convolution."""
    return (
        geometry.channels == geometry.groups
        and 1 <= geometry.filters // geometry.groups <= 1024
        and geometry.kernel_width <= WIDEST_KERNEL
        and max(geometry.stride_x, geometry.dilation_x) <= 1024
        and not (quantized and geometry.depth > MOST_EXACT_TAPS)
    )


class DepthwisePlan(ConvolutionPlan[DepthwiseConfig]):
    """Reads each input row as cells, one vector a pixel, which neighbouring outputs share."""

    template = "conv/depthwise.c.j2"
    most_exact_taps = MOST_EXACT_TAPS
    usual_band = 8  # output rows that share their input rows while those are in the L1 cache

    @property
    def name(self) -> str:
        return f"depthwise_{self.config.types}_w{self.config.kernel_width}s{self.config.stride}"

    @property
    def members(self) -> tuple[Member, ...]:
        band = Member("height_block", "output rows in a work item; 0: default")
        return self._members(*IMAGE_MEMBERS, *ROW_MEMBERS, band)

    @property
    def quads(self) -> bool:
        """Whether a dot product takes four taps at once. If not, 8-bit operands become floats."""
        config = self.config
        plain = config.weights_dtype == "int8" and not config.add_b_offset
        return plain and config.depth_multiplier == 1 and config.step(self.target).lhs in BYTES

    @property
    def steps(self) -> int:
        return ceil_div(self.config.kernel_width, 4 if self.quads else 1)

    @property
    def finish(self) -> Finish:
        config = self.config
        if not self.quads:
            return Finish(config.epilogue, centres_input=True, centres_weights=True)
        shift = SIGN_SHIFTS.get((config.dtype, config.step(self.target).lhs), 0)
        return Finish(config.epilogue, lhs_shift=shift)

    @property
    def packs_sums(self) -> bool:
        return "a_offset" in self.finish.stages

    @property
    def strip(self) -> int:
        """Eight sums keep two multiply pipes busy."""
        return next(s for s in STRIPS if s <= self.config.strip and self._row(s)[0] <= MOST_CELLS)

    def _row(self, strip: int) -> tuple[int, Pair]:
        """Every column that a strip spans, or each output's own taps if those are fewer."""
        taps, stride, dilation = self.config.kernel_width, self.config.stride, self.config.dilation
        span = (strip - 1) * stride + reach_of(taps, dilation)
        return (span, (stride, dilation)) if span < strip * taps else (strip * taps, (taps, 1))

    @property
    def cells(self) -> int:
        return self._row(self.strip)[0]

    @property
    def gaps(self) -> Pair:
        """Cells between outputs, and between taps."""
        return self._row(self.strip)[1]

    @property
    def reads_pairs(self) -> bool:
        """Whether every step ends at an even cell, or every one at an odd cell."""
        output_gap, tap_gap = self.gaps
        return self.quads and output_gap % 2 == 0 and tap_gap == 1

    @property
    def cached_bytes(self) -> int:
        """Prefetching a smaller input costs more than it saves."""
        return self.target.caches.l2 + self.target.caches.l3

    def check(self, geometry: Geometry, weights: Array, epilogue: Args) -> None:
        config = self.config
        built_for = {name: getattr(config, name) for name in depthwise_fields(geometry)}
        if depthwise_fields(geometry) != built_for or not is_depthwise(geometry, config.quantized):
            raise ArgumentError(
                f"this kernel needs one group a channel, {built_for} and, in 8 bits, at most "
                f"{MOST_EXACT_TAPS} taps"
            )

    def pack(self, weights: Array, args: Args) -> Array:
        height, width, _, filters = weights.shape
        if self.quads:  # the last tap is the lowest byte
            padded = np.pad(weights[:, :, 0], ((0, 0), (-width % 4, 0), (0, 0)))
            quads = padded.reshape(height * self.steps, 4, filters)[:, ::-1].swapaxes(1, 2)
            cells = np.ascontiguousarray(quads).view("<i4")[..., 0]
            sums = [weights.sum(axis=(0, 1), dtype=np.int32)] if self.packs_sums else []
            cells = np.concatenate([cells, *sums])
        else:
            cells = weights.reshape(height * width, filters)
            if self.config.quantized:
                cells = (cells.astype(np.int32) + weight_offsets(args)).astype(np.float32)
        lanes = self.target.lanes
        cells = np.pad(cells, ((0, 0), (0, max(lanes - filters, 0))))
        firsts = np.minimum(np.arange(0, filters, lanes), cells.shape[1] - lanes)
        return concatenate_bytes(cells[:, firsts[:, None] + np.arange(lanes)].swapaxes(0, 1))
