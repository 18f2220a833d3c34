"""The ranges of operands, and proofs that an 8-bit product stays within its accumulator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError

RANGES = {"uint8": (0, 255), "int8": (-128, 127), "int32": (-(2**31), 2**31 - 1)}
DYNAMIC_RANGE = (-127, 127)


def check_zero_point(name: str, zero_points: Any, dtype: str) -> None:
    low, high = RANGES[dtype]
    for value in (np.min(zero_points, initial=0), np.max(zero_points, initial=0)):
        if not low <= value <= high:
            raise ArgumentError(f"{name} {value} is outside the range of {dtype}")


def sum_range(
    weights: NDArray[Any], weight_offset: Any, inputs: tuple[int, int], bias: Any = 0
) -> tuple[int, int]:
    """The least and greatest bias + sum(x * (w + offset)) of weights [..., depth, columns]."""
    centred = weights.astype(np.int16) + np.asarray(weight_offset, np.int16)
    positive = np.maximum(centred, 0).sum(axis=-2, dtype=np.int64)
    negative = centred.sum(axis=-2, dtype=np.int64) - positive
    low, high = inputs
    return (
        int((bias + positive * low + negative * high).min(initial=0)),
        int((bias + positive * high + negative * low).max(initial=0)),
    )


def largest_magnitude(values: NDArray[Any]) -> int:
    """Of integers. On a bias, finding the extremes' places takes a fifth of what `max` does."""
    if not values.size:
        return 0
    return int(max(values.item(values.argmax()), -values.item(values.argmin())))


def all_finite(values: NDArray[Any]) -> bool:
    """The extremes show any Inf or NaN, without a temporary as large as the values."""
    if values.dtype.kind != "f" or not values.size:
        return True
    return bool(np.isfinite([values.min(), values.max()]).all())


def may_overflow(depth: int, bias: NDArray[Any] | None, product: int = 255 * 255) -> bool:
    """Whether the proof needs the weights. Bytes less their zero points are at most 255."""
    # A float bias is added after scaling.
    largest_bias = largest_magnitude(bias) if bias is not None and bias.dtype.kind == "i" else 0
    return depth * product + largest_bias > RANGES["int32"][1]


def refuse_overflow(
    weights: NDArray[Any], weight_offset: Any, input_dtype: str, input_offset: int, bias: Any
) -> None:
    """Refuses 8-bit weights [..., depth, columns] if some input would overflow int32."""
    dynamic = input_dtype == "float32"
    bias = None if dynamic else bias
    low, high = DYNAMIC_RANGE if dynamic else RANGES[input_dtype]
    inputs = low + input_offset, high + input_offset
    least, most = RANGES["int32"]
    ends = np.add.outer(RANGES[weights.dtype.name], weight_offset)
    if not may_overflow(
        weights.shape[-2], bias, max(map(abs, inputs)) * int(abs(ends).max(initial=0))
    ):
        return
    smallest, largest = sum_range(weights, weight_offset, inputs, 0 if bias is None else bias)
    if largest > most or smallest < least:
        raise ArgumentError(
            f"these weights, zero points and bias can overflow int32: a sum over "
            f"{weights.shape[-2]} products can reach {largest if largest > most else smallest}"
        )
