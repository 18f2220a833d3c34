"""Checks on options, shared by configurations and operators."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from .errors import ArgumentError, DtypeError

T = TypeVar("T")
MAX_EXTENT = 2**31 - 1


def one_of(name: str, value: Any, choices: Collection[T]) -> T:
    """The choice that equals `value`; the error suggests the nearest one."""
    for choice in choices:
        if type(value) is type(choice) and value == choice:
            return choice
    from difflib import get_close_matches

    nearest = get_close_matches(str(value), [str(choice) for choice in choices], n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest and nearest[0] != str(value) else ""
    raise ArgumentError(
        f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{hint}"
    )


def integer(name: str, value: Any, low: int = 1, high: int = MAX_EXTENT) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise DtypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        raise ArgumentError(f"{name} must be between {low} and {high}, not {value}")
    return int(value)


def pair(name: str, value: Any, low: int = 1) -> tuple[int, int]:
    """Two integers, from a pair or from one that stands for both."""
    values = value if isinstance(value, tuple | list) else (value, value)
    if len(values) != 2:
        raise ArgumentError(f"{name} must be an integer or a pair of integers, not {value!r}")
    return integer(name, values[0], low), integer(name, values[1], low)


def interval(name: str, value: Any) -> tuple[float, float]:
    ends = value if isinstance(value, tuple | list) else ()
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] <= ends[1]:
        raise ArgumentError(f"{name} must be (low, high) with low <= high, not {value!r}")
    try:
        return float(ends[0]), float(ends[1])
    except OverflowError:
        raise ArgumentError(f"{name} is too large for a float: use math.inf") from None


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise DtypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def refuse_options(unknown: Collection[str], what: str) -> None:
    for name in unknown:
        raise DtypeError(f"{name} is not an option of {what}")


def dtype_name(name: str, value: Any, choices: Collection[str]) -> str:
    """NumPy's name for a dtype given in any of its spellings."""
    try:
        spelled = np.dtype(value).name
    except (TypeError, ValueError):
        spelled = str(value)
    return one_of(name, spelled, choices)
