"""Numbers, arrays and argument structs as C initialisers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.base import Args, Array, Plan
from ..signature import C_TYPES

_LINE_WIDTH = 96


def literal(value: Any, dtype: str) -> str:
    """Reads back as exactly `value`. Infinities and NaN need <math.h>."""
    if dtype != "float32":
        return "INT32_MIN" if value == -(2**31) else str(int(value))
    if math.isfinite(value):
        return f"{np.float32(value)!s}f"
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


@dataclass(frozen=True, eq=False)
class Constant:
    """An array to define in C, by the `define` macro of templates/bundle/constants.j2."""

    name: str
    values: Array

    @property
    def ctype(self) -> str:
        return C_TYPES[self.values.dtype.name]

    @property
    def lines(self) -> list[str]:
        dtype = self.values.dtype.name
        words = [f"{literal(value, dtype)}," for value in self.values.ravel().tolist() or [0]]
        count = _LINE_WIDTH // (max(map(len, words)) + 1)
        return [" ".join(words[start : start + count]) for start in range(0, len(words), count)]


def initialiser(plan: Plan[Any], args: Args, pointers: Mapping[str, str]) -> dict[str, str]:
    """The value of each nonzero member, in the struct's order.

    `pointers` has a C expression for every array in `args`, and for any other member.
    """
    values = {}
    for member in plan.members:
        if member.name in pointers or isinstance(args.get(member.name), np.ndarray):
            values[member.name] = pointers[member.name]
        elif args.get(member.name):
            values[member.name] = literal(args[member.name], member.dtype)
    return values


class Constants:
    """A set of constants in which equal arrays are stored once."""

    def __init__(self) -> None:
        self._by_content: dict[tuple[str, bytes], Constant] = {}

    def name_of(self, values: Array, wish: str) -> str:
        """Adds `values` under the unused name `wish`, unless they have a name already."""
        content = values.dtype.name, values.tobytes()
        return self._by_content.setdefault(content, Constant(wish, values.copy())).name

    def __iter__(self) -> Iterator[Constant]:
        return iter(self._by_content.values())
