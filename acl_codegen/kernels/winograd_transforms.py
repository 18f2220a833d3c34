"""Winograd's three transforms, prepared for templates/winograd/lines.j2."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..geometry import Pair
from ..maths.linear import Sum, sums_by_columns, sums_by_rows
from ..maths.winograd import Matrix, transforms


class Line(NamedTuple):
    """A one-dimensional transform, which becomes one C function."""

    name: str
    outputs: int
    taps: int
    sums: list[Sum]


@dataclass(frozen=True)
class Transform:
    letter: str
    vector: str  # the prefix of the words that it is computed with
    stored: str  # the type of the transformed elements in memory
    lines: tuple[Line, ...]  # one where both axes are alike

    @property
    def down(self) -> str:
        return self.lines[0].name

    @property
    def across(self) -> str:
        return self.lines[-1].name


def transforms_of(output_tile: Pair, kernel_size: Pair, integer: bool) -> dict[str, Transform]:
    forms = dict.fromkeys(zip(output_tile, kernel_size, strict=True))
    suffixes = ("line",) if len(forms) == 1 else ("column", "row")

    def lines(stage: str, factorise: Callable[[Matrix], list[Sum]]) -> tuple[Line, ...]:
        return tuple(
            Line(f"{stage}_{suffix}", *form, factorise(getattr(transforms(*form, integer), stage)))
            for suffix, form in zip(suffixes, forms, strict=True)
        )

    floats = ("vf", "float32")
    return {
        "input": Transform(
            "B^T", *(("vh", "int16") if integer else floats), lines("input", sums_by_rows)
        ),
        "weights": Transform(
            "G", *(("vi", "int16") if integer else floats), lines("weights", sums_by_rows)
        ),
        "output": Transform(
            "A^T", *(("vi", "int32") if integer else floats), lines("output", sums_by_columns)
        ),
    }
