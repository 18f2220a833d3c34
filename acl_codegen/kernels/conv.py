"""Direct convolution as an implicit GEMM."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..checks import flag
from ..errors import ArgumentError
from ..geometry import Geometry, Window
from ..layout import concatenate_bytes
from ..maths.ranges import check_zero_point
from ..signature import Member
from ..targets import Target
from .base import Args, Array, Run, option
from .members import checked_members
from .operator import BLOCK_MEMBERS, OperatorConfig, OperatorPlan, SweepingPlan, weight_offsets

IMAGE_MEMBERS = (
    Member("batch", "images"),
    Member("height", "of the input"),
    Member("width", "of the input"),
    Member("channels", "of the input"),
    Member("output_height", "the padding below follows from it"),
    Member("output_width", "the padding on the right follows from it"),
    Member("pad_top", "rows above the image"),
    Member("pad_left", "columns to its left"),
)
FILTERS = Member("filters", "channels of the output")
ROW_MEMBERS = (
    Member("kernel_height", "rows of taps"),
    Member("stride_y", "at least 1"),
    Member("dilation_y", "at least 1"),
)
C = TypeVar("C", bound=OperatorConfig)


class ConvolutionPlan(OperatorPlan[C]):
    """Any kernel that convolves NHWC input with HWIO weights."""

    def check(self, geometry: Geometry, weights: Array, epilogue: Args) -> None:
        """Refuses a convolution that this kernel was not built for."""

    def invoke(
        self,
        run: Run,
        x: Any,
        weights: Any,
        bias: Any = None,
        *,
        padding: Any = "valid",
        stride: Any = 1,
        dilation: Any = 1,
        groups: int = 1,
        **epilogue: Any,
    ) -> Array:
        x, weights = self._operands(x, weights)
        geometry = Window.of(weights.shape, padding, stride, dilation, groups).on(x.shape)
        epilogue |= {} if bias is None else {"bias": bias}
        values = checked_members(self.config.epilogue, geometry.output_shape, epilogue)
        # Padding holds the zero point, and the proofs of exactness take it to be a byte.
        for name, dtype, offset in (
            ("-a_offset", x.dtype.name, values.get("a_offset", 0)),
            ("-b_offset", weights.dtype.name, weight_offsets(values)),
        ):
            if self.config.quantized:
                check_zero_point(name, np.negative(offset), dtype)
        self.check(geometry, weights, values)
        args = geometry.args() | {"input": x, "weights": weights}
        by_column = weights.reshape(geometry.depth, geometry.filters)
        return self._execute(run, args, geometry.output_shape, by_column, values)


@dataclass(frozen=True, kw_only=True)
class ConvConfig(OperatorConfig):
    """Direct convolution. Kernel size, stride, dilation and groups are run-time values."""

    small_groups: bool = option(False, "for groups so small that several share a vector (x86)")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise(small_groups=flag("small_groups", self.small_groups))

    def plan(self, target: Target) -> "ConvPlan":
        if not self.small_groups:
            return ConvPlan(self, target)
        plan = MergedGroupsPlan(replace(self, vectors=1), target)
        if not plan.is_possible:
            raise ArgumentError("small_groups needs an x86 target, and int8 weights without offset")
        return plan


def run_taps(kernel_width: int, dilation_x: int, groups: int) -> int:
    """Taps that lie side by side in the patch, as `run_taps` in the C counts them."""
    return kernel_width if dilation_x == groups == 1 else 1


class ConvPlan(ConvolutionPlan[ConvConfig], SweepingPlan[ConvConfig]):
    template = "conv/direct.c.j2"
    has_runs = True

    @property
    def name(self) -> str:
        return f"conv_{self.config.types}"

    @property
    def members(self) -> tuple[Member, ...]:
        return self._members(
            *IMAGE_MEMBERS,
            FILTERS,
            Member("groups", "divides channels and filters; at least 1"),
            *ROW_MEMBERS,
            Member("kernel_width", "columns of taps"),
            Member("stride_x", "at least 1"),
            Member("dilation_x", "at least 1"),
            Member("finite_weights", "1 if known, which lets it skip taps in the padding"),
            Member("image_block", "images in a work item; 0: default"),
            Member("height_block", "output rows in a work item; 0: default"),
            Member("width_block", "output pixels across a work item; 0: default"),
            *BLOCK_MEMBERS,
        )

    def pack(self, weights: Array, args: Args) -> Array:
        held, banks = self._held(weights), 1 if self.merges_groups else args["groups"]
        height, width, channels, filters = held.shape
        taps = run_taps(width, args["dilation_x"], args["groups"])
        runs = held.reshape(height * width // taps, taps * channels, banks, filters // banks)
        panels = self.tile.panels.pack(runs.transpose(2, 0, 1, 3))  # [bank][run][panel]...
        sums = [held.sum(axis=(0, 1, 2), dtype=np.int32)] if self.packs_sums else []
        return concatenate_bytes(panels.swapaxes(1, 2), *sums)


class MergedGroupsPlan(ConvPlan):
    """Several groups in each vector, whose lanes permute the input where others broadcast it."""

    merges_groups = True

    @property
    def is_possible(self) -> bool:
        """A weights' offset would need each group's own sum of the input."""
        return self.target.arch == "x86_64" and not self.finish.offsets_weights

    def fits(self, g: Geometry) -> bool:
        lanes, depth = self.target.lanes, self.tile.step.depth
        channels, filters = g.channels // g.groups, g.filters // g.groups
        return (
            g.groups > 1
            and 0 < filters < lanes
            and lanes % filters == channels % depth == 0
            and 0 < channels <= filters * depth
        )

    def check(self, geometry: Geometry, weights: Array, epilogue: Args) -> None:
        if not self.fits(geometry):
            raise ArgumentError(f"these groups do not share a vector evenly on {self.target.name}")
