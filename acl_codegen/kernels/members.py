"""Checks the output stage's members when a user passes them to a kernel by name."""

import math
from numbers import Real
from typing import Any

from ..arrays import dense_array
from ..checks import integer, one_of
from ..epilogue import Epilogue
from ..errors import ArgumentError, DtypeError
from ..maths.ranges import RANGES
from ..signature import Member
from .base import Args

OFFSETS = (-255, 255)
OPTIONAL_ARRAYS = ("bias", "b_offsets")


def _checked(member: Member, value: Any, shape: tuple[int, ...], limits: Args) -> Any:
    name = member.name
    if member.access == "read":
        array = dense_array(name, value, member.dtype, shape if name == "residual" else shape[-1:])
        if name in limits and array.size:
            for extreme in (array.min(), array.max()):
                integer(name, extreme, *limits[name])
        return array
    if member.dtype != "float32":
        return integer(name, value, *limits.get(name, OFFSETS))
    if not isinstance(value, Real):
        raise DtypeError(f"{name} must be a number, not {value!r}")
    return value


def checked_members(epilogue: Epilogue, shape: tuple[int, ...], given: Args) -> dict[str, Any]:
    """The given values, and defaults for the rest, for an output of this shape."""
    members = {member.name: member for member in epilogue.members}
    members.pop("residual_stride", None)
    least, most = RANGES.get(epilogue.output, (-math.inf, math.inf))
    single = int(epilogue.rounding == "single")
    limits = {
        **dict.fromkeys(("low", "high", "output_zero_point"), (least, most)),
        **dict.fromkeys(("product_low", "product_high"), (-(2**30), 2**30)),
        "b_offsets": OFFSETS,
        "multiplier": (0, RANGES["int32"][1]),
        "left_shift": (0, 31),
        "right_shift": (single, 31 + single),
    }
    defaults = {"low": least, "high": most, "residual_scale": 1}
    values: dict[str, Any] = {name: defaults[name] for name in defaults.keys() & members}
    for name, value in given.items():
        values[name] = _checked(members[one_of("option", name, members)], value, shape, limits)
    for name, member in members.items():
        if member.access == "read" and name not in (*values, *OPTIONAL_ARRAYS):
            raise ArgumentError(f"this kernel needs {name}=")
    if values.get("low", 0) > values.get("high", 0):
        raise ArgumentError(f"low={values['low']} is above high={values['high']}")
    return values | ({"residual_stride": shape[-1]} if epilogue.residual else {})
