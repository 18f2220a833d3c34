"""Where a convolution's window falls on an image."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .arrays import check_rank, check_size
from .checks import integer, one_of, pair
from .errors import ArgumentError
from .maths.integers import ceil_div

Pair = tuple[int, int]
Shape = tuple[int, ...]


def reach_of(taps: int, dilation: int) -> int:
    return (taps - 1) * dilation + 1


class Geometry(NamedTuple):
    """One convolution's extents, named as the kernels' arguments are."""

    batch: int
    height: int
    width: int
    channels: int
    filters: int
    output_height: int
    output_width: int
    pad_top: int
    pad_left: int
    kernel_height: int
    kernel_width: int
    stride_y: int
    stride_x: int
    dilation_y: int
    dilation_x: int
    groups: int

    @property
    def output_shape(self) -> Shape:
        return self.batch, self.output_height, self.output_width, self.filters

    @property
    def pixels(self) -> int:
        return self.batch * self.output_height * self.output_width

    @property
    def depth(self) -> int:
        """Products in one output."""
        return self.kernel_height * self.kernel_width * self.channels // self.groups

    @property
    def is_pointwise(self) -> bool:
        """Whether each output pixel reads just the input pixel in its place."""
        same_size = (self.height, self.width) == (self.output_height, self.output_width)
        steps = self.kernel_height, self.kernel_width, self.stride_y, self.stride_x
        return same_size and max(steps) == 1

    @property
    def reach(self) -> Pair:
        """The rows and columns that one window spans."""
        return (
            reach_of(self.kernel_height, self.dilation_y),
            reach_of(self.kernel_width, self.dilation_x),
        )

    def args(self) -> dict[str, int]:
        return self._asdict() | {"input_stride": self.channels, "output_stride": self.filters}


@dataclass(frozen=True)
class Window:
    """A convolution's options that do not depend on the image."""

    weights: Shape  # HWIO
    padding: str | tuple[Pair, Pair]
    stride: Pair
    dilation: Pair
    groups: int

    @classmethod
    def of(
        cls,
        weights: Shape,
        padding: Any = "valid",
        stride: Any = 1,
        dilation: Any = 1,
        groups: Any = 1,
    ) -> "Window":
        check_rank("weights", weights, "HWIO")
        if 0 in weights[:2]:
            raise ArgumentError(
                f"weights must have at least one tap, not kernel size {weights[:2]}"
            )
        groups = integer("groups", groups)
        if weights[3] % groups:
            raise ArgumentError(f"groups={groups} does not divide {weights[3]} output channels")
        if isinstance(padding, str):
            padding = one_of("padding", padding, ("valid", "same"))
        else:
            axes = padding if isinstance(padding, tuple | list) else (padding, padding)
            if len(axes) != 2:
                raise ArgumentError(
                    f"padding must be p, (ph, pw) or ((top, bottom), (left, right)): {padding!r}"
                )
            padding = pair("padding", axes[0], 0), pair("padding", axes[1], 0)
        return cls(weights, padding, pair("stride", stride), pair("dilation", dilation), groups)

    def reach(self, axis: int) -> int:
        return reach_of(self.weights[axis], self.dilation[axis])

    def _place(self, axis: int, extent: int) -> Pair:
        """The output's extent along an axis, and the padding before the image."""
        reach, stride = self.reach(axis), self.stride[axis]
        if self.padding == "same":
            outputs = ceil_div(extent, stride)
            return outputs, max((outputs - 1) * stride + reach - extent, 0) // 2
        before, after = (0, 0) if isinstance(self.padding, str) else self.padding[axis]
        if before + extent + after < reach:
            raise ArgumentError(
                f"the input's {('height', 'width')[axis]}, {before + extent + after} with padding, "
                f"is less than the kernel's reach of {reach}"
            )
        return (before + extent + after - reach) // stride + 1, before

    def on(self, shape: Shape) -> Geometry:
        check_rank("input", shape, "NHWC")
        batch, height, width, channels = shape
        if channels != self.weights[2] * self.groups:
            raise ArgumentError(
                f"the input has {channels} channels, but the weights expect "
                f"{self.weights[2] * self.groups}"
            )
        (rows, top), (columns, left) = self._place(0, height), self._place(1, width)
        geometry = Geometry(
            batch, height, width, channels, self.weights[3], rows, columns, top, left,
            self.weights[0], self.weights[1], *self.stride, *self.dilation, self.groups,
        )  # fmt: skip
        check_size("the output", geometry.output_shape)
        return geometry
