"""From a layer's bias, activation and quantisation to an epilogue and its run-time values."""

import math
from typing import Any

import numpy as np

from ..checks import interval, one_of
from ..epilogue import BYTES, Epilogue
from ..errors import ArgumentError, DtypeError
from ..kernels.base import Array
from ..maths.fixed_point import split_scale
from ..maths.ranges import RANGES, check_zero_point, refuse_overflow
from ..quantization import Quantization

NAMED_ACTIVATIONS = {None: (-math.inf, math.inf), "relu": (0.0, math.inf), "relu6": (0.0, 6.0)}
NO_QUANTIZATION = Quantization()


def activation_bounds(activation: Any) -> tuple[float, float]:
    if not isinstance(activation, tuple | list):
        return NAMED_ACTIVATIONS[one_of("activation", activation, NAMED_ACTIVATIONS)]
    return interval("activation", activation)


def check_layer(weights: str, columns: int, bias: Array | None, quant: Quantization | None) -> None:
    """Everything about the output stage that can be refused before the input is known."""
    if quant is not None:
        if not isinstance(quant, Quantization):
            raise DtypeError(f"quant must be an acl.Quantization, not {type(quant).__name__}")
        if weights not in BYTES:
            raise DtypeError(f"quant needs uint8 or int8 weights, not {weights}")
        check_zero_point("weight_zero_point", quant.weight_zero_point, weights)
        for name in ("weight_scale", "weight_zero_point"):
            values = getattr(quant, name)
            if isinstance(values, tuple) and len(values) != columns:
                raise ArgumentError(f"{name} has {len(values)} values for {columns} channels")
    if bias is not None:
        wanted = "float32" if weights == "float32" or is_dynamic(quant) else "int32"
        if bias.dtype != wanted:
            raise DtypeError(f"bias must be {wanted}, not {bias.dtype}: use .astype(np.{wanted})")
        if bias.shape != (columns,):
            raise ArgumentError(f"bias must have shape ({columns},), not {bias.shape}")


def is_dynamic(quant: Quantization | None) -> bool:
    """A weight scale alone means that float32 input is quantised row by row."""
    return quant is not None and quant.weight_scale is not None and quant.input_scale is None


def input_dtypes(weights: str, quant: Quantization | None) -> tuple[str, ...]:
    return ("float32",) if weights == "float32" or is_dynamic(quant) else BYTES


def output_stage(
    input_dtype: str,
    columns: int,
    bias: Array | None,
    bounds: tuple[float, float],
    quant: Quantization | None,
    residual: bool = False,
) -> tuple[Epilogue, dict[str, Any]]:
    """The epilogue, and a value for each of its members but the residual and its stride."""
    values: dict[str, Any] = {} if bias is None else {"bias": bias}
    if input_dtype == "float32" and quant is None:
        return Epilogue(residual=residual), values | _bounds(bounds, "float32", NO_QUANTIZATION)

    quant = quant or NO_QUANTIZATION
    dynamic = input_dtype == "float32"
    if not dynamic:
        check_zero_point("input_zero_point", quant.input_zero_point, input_dtype)
        values["a_offset"] = -quant.input_zero_point
    elif quant.input_zero_point:
        raise ArgumentError("input_zero_point needs an input_scale and 8-bit input")
    if isinstance(quant.weight_zero_point, tuple):
        if any(quant.weight_zero_point):
            values["b_offsets"] = -np.array(quant.weight_zero_point, np.int32)
    elif quant.weight_zero_point:
        values["b_offset"] = -quant.weight_zero_point

    output = "int32" if quant.weight_scale is None else "float32"
    if quant.output_scale is not None:
        output = quant.output_dtype or input_dtype
        check_zero_point("output_zero_point", quant.output_zero_point, output)
        values["output_zero_point"] = quant.output_zero_point
        if residual:
            values |= _residual_values(quant, output)
    if quant.weight_scale is not None:
        values |= _scale_values(quant, columns)
    epilogue = Epilogue(
        "int32",
        output,
        add_a_offset=not dynamic,
        add_b_offset="b_offset" in values or "b_offsets" in values,
        rounding=quant.rounding if output in BYTES else "onnx",
        residual=residual,
        dynamic=dynamic,
    )
    return epilogue, values | _bounds(bounds, output, quant)


def _residual_values(quant: Quantization, output: str) -> dict[str, Any]:
    own = quant.residual_zero_point
    zero_point = quant.output_zero_point if own is None else own
    check_zero_point("residual_zero_point", zero_point, output)
    ratio = (quant.residual_scale or quant.output_scale) / quant.output_scale
    if ratio > 2**14:
        raise ArgumentError("residual_scale must be at most 16384 times output_scale")
    values = {"residual_offset": -zero_point, "residual_scale": ratio}
    if quant.product_bounds:
        steps = np.clip(np.divide(quant.product_bounds, quant.output_scale), -(2**30), 2**30)
        low, high = map(round, steps.tolist())
        values |= {"product_low": low, "product_high": high or int(not low)}  # (0, 0) means none
    return values


def _scale_values(quant: Quantization, columns: int) -> dict[str, Array]:
    """Each rounding combines the scales in the precision of the library that it matches."""
    weight_scale = np.full(columns, quant.weight_scale, np.float32)
    with np.errstate(over="ignore", under="ignore"):
        product = weight_scale * np.float32(quant.input_scale or 1)
        scale = product / np.float32(quant.output_scale or 1)
    if not np.isfinite(scale).all():
        raise ArgumentError("input_scale * weight_scale / output_scale overflows float32")
    if quant.output_scale is None or quant.rounding == "onnx":
        return {"scale": scale}
    per_channel = isinstance(quant.weight_scale, tuple)
    exact = weight_scale.astype(float) * quant.input_scale if per_channel else product.astype(float)
    return split_scale(exact / quant.output_scale, least_right_shift=quant.rounding == "single")


def _bounds(bounds: tuple[float, float], output: str, quant: Quantization) -> dict[str, Any]:
    """The activation's bounds in the output's own units."""
    with np.errstate(over="ignore"):
        if output == "float32":
            low, high = np.array(bounds, np.float32).tolist()
            return {"low": low, "high": high}
        steps = np.array(bounds)
        if output in BYTES:
            steps = steps.astype(np.float32) / np.float32(quant.output_scale)
    low, high = np.clip(np.rint(steps) + quant.output_zero_point, *RANGES[output]).tolist()
    return {"low": int(low), "high": int(high)}


def check_no_overflow(
    weights: Array, input_dtype: str, bias: Array | None, quant: Quantization | None
) -> None:
    """Refuses 8-bit weights [..., depth, columns] if some input would overflow int32."""
    quant = quant or NO_QUANTIZATION
    weight_offset = np.negative(quant.weight_zero_point)
    refuse_overflow(weights, weight_offset, input_dtype, -quant.input_zero_point, bias)
