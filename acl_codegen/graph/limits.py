"""The largest models that are accepted. Each is checked before the memory is asked for."""

import math
from collections.abc import Sequence

from ..checks import MAX_EXTENT
from ..errors import ArgumentError

MAX_FILE_BYTES = 2**31 - 1  # with external data; protobuf's own limit
MAX_NODES = 20_000
MAX_RANK = 8
MAX_ELEMENTS = MAX_EXTENT  # in any one tensor
MAX_COMPUTED = 1 << 28  # elements of all the constants that importing computes
MAX_TAPS = 1 << 22  # output length times window length, along one axis


def check_limit(what: str, count: float, limit: int) -> None:
    if not count <= limit:
        raise ArgumentError(f"{count} {what} is past the limit of {limit}")


def check_shape(shape: Sequence[int]) -> None:
    check_limit("axes", len(shape), MAX_RANK)
    if min(shape, default=0) < 0:
        raise ArgumentError(f"the shape {tuple(shape)} has a negative extent")
    check_limit("elements", math.prod(extent or 1 for extent in shape), MAX_ELEMENTS)
