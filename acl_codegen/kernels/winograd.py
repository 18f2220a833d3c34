"""Winograd convolution: its configuration, and the fused kernel."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import integer, one_of, pair
from ..epilogue import Finish
from ..errors import ArgumentError
from ..geometry import Geometry, Pair, Shape
from ..layout import CACHE_LINE, concatenate_bytes, spread
from ..maths.integers import ceil_div, round_up
from ..maths.ranges import RANGES, sum_range
from ..maths.winograd import LARGEST_INNER, transforms
from ..signature import Member
from ..targets import Step, Target
from .base import Args, Array, Plan, option
from .conv import FILTERS, IMAGE_MEMBERS, ConvolutionPlan
from .operator import BLOCK_MEMBERS, OperatorConfig, TiledPlan, weight_offsets
from .winograd_transforms import Transform, transforms_of

if TYPE_CHECKING:
    from .winograd_stages import Workspace

STAGES = ("fused", "input", "weights", "gemm", "output")


@dataclass(frozen=True)
class WinogradConfig(OperatorConfig):
    """F(output_tile, kernel_size), fused, or one of ACL's four stages alone."""

    output_tile: Pair = option((4, 4), "outputs of one tile, as rows x columns")
    kernel_size: Pair = option((3, 3), "taps, as rows x columns")
    stage: str = option("fused", "fused, or one stage: input, weights, gemm or output")
    stride: int = option(1, "1, or 2 to sum four convolutions, each of every second pixel")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise(
            output_tile=pair("output_tile", self.output_tile),
            kernel_size=pair("kernel_size", self.kernel_size),
            stage=one_of("stage", self.stage, STAGES),
            stride=integer("stride", self.stride, 1, 2),
        )
        kind = "8-bit" if self.quantized else "1-D" if 1 in self.inner_tile else "2-D"
        largest = LARGEST_INNER[kind]
        if max(self.inner_tile) > largest:
            raise ArgumentError(
                f"output_tile {self.output_tile} with kernel_size {self.kernel_size} needs an "
                f"inner tile of {self.inner_tile}; the largest for {kind} Winograd is {largest}"
            )
        if self.quantized and max(self.taps) > 3:
            raise ArgumentError(
                f"kernel_size {self.kernel_size} is past 8-bit Winograd's {3 * self.stride}"
            )
        if self.stage != "fused" and (self.quantized or self.residual or self.stride > 1):
            raise ArgumentError("a single stage is float32 at stride 1, without a residual")
        if self.use_dot:
            raise ArgumentError("use_dot does not apply to Winograd, which multiplies int16")

    @property
    def taps(self) -> Pair:
        return phase_taps(self.kernel_size, self.stride)

    @property
    def inner_tile(self) -> Pair:
        (rows, columns), (height, width) = self.output_tile, self.taps
        return rows + height - 1, columns + width - 1

    @property
    def gemm_count(self) -> int:
        return math.prod(self.inner_tile)

    @property
    def form(self) -> str:
        return "F({}x{},{}x{})".format(*self.output_tile, *self.taps) + " by phases" * (
            self.stride > 1
        )

    @property
    def symbol(self) -> str:
        return "winograd_{}x{}_{}x{}".format(*self.output_tile, *self.kernel_size) + "s2" * (
            self.stride > 1
        )

    def check(self, geometry: Geometry) -> None:
        """Refuses a convolution that this form does not compute."""
        g = geometry
        if (g.kernel_height, g.kernel_width) != self.kernel_size:
            raise ArgumentError(
                f"the weights are {g.kernel_height}x{g.kernel_width}, "
                f"but kernel_size is {self.kernel_size}"
            )
        if not (
            g.stride_y == g.stride_x == self.stride
            and g.dilation_y == g.dilation_x == g.groups == 1
        ):
            raise ArgumentError(
                f"this kernel needs stride {self.stride}, and dilation and groups of 1"
            )

    def workspace(self, input_shape: Shape, filters: int, padding: Any = "valid") -> "Workspace":
        """ACL's queries for NHWC input: output shape, strides and storage sizes. Runs nothing."""
        from .winograd_stages import Workspace

        return Workspace.of(self, input_shape, filters, padding)

    def step(self, target: Target) -> Step:
        return target.int16 if self.quantized else target.fma

    def plan(self, target: Target) -> Plan[Any]:
        if self.stage == "fused":
            return WinogradPlan(self, target)
        from .winograd_stages import stage_plan

        return stage_plan(self, target)


def phase_taps(kernel_size: Pair, stride: int) -> Pair:
    """The kernel size of the stride-1 convolutions that a strided one is the sum of."""
    return ceil_div(kernel_size[0], stride), ceil_div(kernel_size[1], stride)


class WinogradPlan(ConvolutionPlan[WinogradConfig], TiledPlan[WinogradConfig]):
    template = "winograd/fused.c.j2"
    shallow = 128

    @property
    def name(self) -> str:
        return f"{self.config.symbol}_{self.config.types}"

    @property
    def members(self) -> tuple[Member, ...]:
        tiles = Member("tile_block", "tiles in a work item; 0: default")
        group = Member("column_group", "filters whose sums scratch holds; 0: default")
        return self._members(*IMAGE_MEMBERS, FILTERS, tiles, *BLOCK_MEMBERS, group)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (*super().vocabulary, "finite.h")

    @property
    def finish(self) -> Finish:
        return Finish(self.config.epilogue, centres_weights=True)

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        config = self.config
        return transforms_of(config.output_tile, config.taps, config.quantized)

    @property
    def recomputes(self) -> bool:
        return not self.config.quantized

    def deepest_pass(self, depth: int) -> int:
        """Rounding error grows with the length of a running sum, and the transforms magnify it."""
        config = self.config
        if config.quantized:
            return 1024
        magnifying_points = sum(max(inner - 4, 0) for inner in config.inner_tile)
        halvings = max((magnifying_points - 3) // 2, 0)
        # The sum over the passes rounds too, so a greater depth wants longer ones.
        return (128 if depth <= self.shallow else 256) >> halvings

    def _axes(self) -> list[Any]:
        forms = zip(self.config.output_tile, self.config.taps, strict=True)
        return [transforms(*form, self.config.quantized) for form in forms]

    @property
    def scale(self) -> int:
        return math.prod(axis.scale for axis in self._axes())

    @property
    def lost_bits(self) -> int:
        return (self.scale & -self.scale).bit_length() - 1

    @property
    def odd_inverse(self) -> int:
        return (pow(self.scale >> self.lost_bits, -1, 2**32) + 2**31) % 2**32 - 2**31

    def is_exact(self, weights: Array, epilogue: Args) -> bool:
        """Whether every 8-bit input gives the bits that direct convolution gives."""
        limit = 1 << (31 - self.lost_bits)
        depth = math.prod(weights.shape[:3])
        if not self.config.quantized or depth * 255 * 255 < limit:
            return True
        by_column = weights.reshape(depth, weights.shape[3])
        low, high = sum_range(by_column, weight_offsets(epilogue), RANGES[self.config.dtype])
        return -limit <= low and high < limit

    def check(self, geometry: Geometry, weights: Array, epilogue: Args) -> None:
        self.config.check(geometry)
        if not self.is_exact(weights, epilogue):
            raise ArgumentError("these weights are too large for 8-bit Winograd to be exact")

    def pack(self, weights: Array, args: Args) -> Array:
        down, across = (np.array(axis.weights, float) for axis in self._axes())
        height, width, channels, filters = weights.shape
        centred = weights.astype(float) + weight_offsets(args)
        stride, (rows, columns) = self.config.stride, self.config.taps
        padded = np.zeros((rows * stride, columns * stride, channels, filters))
        padded[:height, :width] = centred
        phases = padded.reshape(rows, stride, columns, stride, channels, filters).swapaxes(1, 2)
        taps = phases.reshape(rows * columns, stride * stride * channels, filters)
        pieces = []
        with np.errstate(all="ignore"):
            for factors in np.kron(down, across):
                matrix = self.tile.panels.pack(np.tensordot(factors, taps, 1))
                gap = spread(matrix.nbytes) - round_up(matrix.nbytes, CACHE_LINE)
                pieces += [matrix, np.zeros(gap, np.uint8)]
        if self.config.quantized:
            return concatenate_bytes(*pieces, centred.sum(axis=(0, 1, 2)).astype(np.int32))
        plain = self.tile.panels.pack(weights.reshape(height * width * channels, filters))
        return concatenate_bytes(*pieces, plain)
