"""Strided copies: slices, concatenation, broadcasting and transposition."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..checks import one_of
from ..errors import ArgumentError
from ..signature import Member
from ..targets import Target
from .base import Config, Plan, option

RANK = 6


@dataclass(frozen=True)
class CopyConfig(Config):
    itemsize: int = option(4, "bytes in an element: 1 or 4")

    def __post_init__(self) -> None:
        one_of("itemsize", self.itemsize, (1, 4))

    def plan(self, target: Target) -> "CopyPlan":
        return CopyPlan(self, target)


class CopyPlan(Plan[CopyConfig]):
    template = "copy.c.j2"
    rank = RANK
    outer_axes = range(RANK - 2)
    block = 256

    @property
    def name(self) -> str:
        return f"copy_{8 * self.config.itemsize}"

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (*self.target.headers, "interleave.h")

    @property
    def members(self) -> tuple[Member, ...]:
        return (
            Member("input", "its first element", "void", "read"),
            Member("output", "its first element; must not overlap the input", "void", "write"),
            *(Member(f"extent{axis}", "1 if unused") for axis in range(RANK)),
            *(
                Member(f"input_stride{axis}", "may be zero or negative", "intp")
                for axis in range(RANK)
            ),
            *(Member(f"output_stride{axis}", "may be negative", "intp") for axis in range(RANK)),
        )


def copy_args(
    shape: Sequence[int], input_strides: Sequence[int], output_strides: Sequence[int]
) -> dict[str, int]:
    """The arguments for a copy, with axes merged and ordered for speed. Strides count elements."""
    given = zip(shape, input_strides, output_strides, strict=True)
    axes: list[tuple[int, int, int]] = []
    for extent, source, to in sorted(given, key=lambda axis: -abs(axis[2])):
        if axes and axes[-1][1:] == (extent * source, extent * to):
            axes[-1] = axes[-1][0] * extent, source, to
        elif extent != 1:
            axes.append((extent, source, to))
    if len(axes) > RANK:
        raise ArgumentError(f"a copy of shape {tuple(shape)} has more than {RANK} separate axes")
    if axes and axes[-1][1] != 1:  # the input's dense axis goes next to last, to be transposed
        axes[:-1] = sorted(axes[:-1], key=lambda axis: axis[1] == 1)
    axes = [(1, 0, 0)] * (RANK - len(axes)) + axes
    names = ("extent", "input_stride", "output_stride")
    return {
        f"{name}{i}": value
        for i, axis in enumerate(axes)
        for name, value in zip(names, axis, strict=True)
    }
