"""The scales and zero points of an 8-bit operator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import dtype_name, interval, one_of
from .epilogue import BYTES, ROUNDINGS
from .errors import ArgumentError, DtypeError


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), for the input, the weights and the output.

    With no scales the result is int32; with input and weight scales, float32; with an output scale
    too, 8-bit. The weights' scale and zero point may be sequences, one for each output channel.
    A residual input shares the output's scale and zero point unless it is given its own, and
    `product_bounds` clamps the layer's result, in real units, before the residual is added.
    """

    input_scale: Any = None
    input_zero_point: Any = 0
    weight_scale: Any = None
    weight_zero_point: Any = 0
    output_scale: Any = None
    output_zero_point: Any = 0
    output_dtype: Any = None
    rounding: str = "onnx"
    residual_scale: Any = None
    residual_zero_point: Any = None
    product_bounds: Any = None

    def __post_init__(self) -> None:
        for tensor in ("input", "weight", "output", "residual"):
            self._store(f"{tensor}_scale", _scales, None)
            default = None if tensor == "residual" else 0
            self._store(f"{tensor}_zero_point", _zero_points, default)
        if self.product_bounds is not None:
            object.__setattr__(
                self, "product_bounds", interval("product_bounds", self.product_bounds)
            )
        one_of("rounding", self.rounding, ROUNDINGS)
        if self.weight_scale is None and (self.input_scale or self.output_scale):
            raise ArgumentError("weight_scale is needed beside input_scale or output_scale")
        if self.output_scale is None:
            for name in (
                "output_zero_point",
                "residual_scale",
                "residual_zero_point",
                "product_bounds",
            ):
                if getattr(self, name):
                    raise ArgumentError(f"{name} needs an output_scale")
        elif self.input_scale is None:
            raise ArgumentError("output_scale needs an input_scale")
        if self.output_dtype is not None:
            wide = "int32" if self.weight_scale is None else "float32"
            choices = BYTES if self.output_scale else (wide,)
            dtype = dtype_name("output_dtype, with these scales,", self.output_dtype, choices)
            object.__setattr__(self, "output_dtype", dtype)

    def _store(self, name: str, convert: Any, default: int | None) -> None:
        """Keeps a number or a tuple, so that the object is hashable and owns its values."""
        given = getattr(self, name)
        stored: Any = default
        if given is not None:
            values = convert(name, _numbers(name, given)).tolist()
            stored = values[0] if len(values) == 1 else tuple(values)
        object.__setattr__(self, name, stored)


def _numbers(name: str, given: Any) -> NDArray[Any]:
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise ArgumentError(f"{name} must be a number or a flat sequence: {error}") from None
    if values.dtype.kind not in "fiu":
        raise DtypeError(f"{name} must be numeric, not {given!r}")
    if values.size != 1 and not name.startswith("weight"):
        raise ArgumentError(f"{name} must be one number; only the weights' may be per channel")
    if values.size == 0 or values.squeeze().ndim > 1:
        raise ArgumentError(f"{name} must hold one value a channel, not shape {values.shape}")
    return values.ravel()


def _scales(name: str, values: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore"):
        scales = values.astype(np.float32)
    if (wrong := ~(np.isfinite(scales) & (scales > 0))).any():
        raise ArgumentError(
            f"{name} must be positive and finite in float32, not {values[wrong][0]}"
        )
    return scales


def _zero_points(name: str, values: NDArray[Any]) -> NDArray[np.int32]:
    if (wrong := (values != np.round(values)) | (values < -128) | (values > 255)).any():
        raise ArgumentError(f"{name} must be an 8-bit integer, not {values[wrong][0]}")
    return values.astype(np.int32)
