"""Naive NumPy answers to check kernels against. They share no arithmetic with the generator.

The functions take the public keywords that affect the result, and trust them. Float operands give
float64; 8-bit operands give exactly the values and the dtype that a kernel must.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .quantization import Quantization

Array = NDArray[Any]
Activation = str | tuple[float, float] | None

_NAMED_BOUNDS = {None: (-np.inf, np.inf), "relu": (0.0, np.inf), "relu6": (0.0, 6.0)}


@np.errstate(invalid="ignore", over="ignore", divide="ignore")
def conv2d(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    padding: Any = "valid",
    stride: int | tuple[int, int] = 1,
    dilation: int | tuple[int, int] = 1,
    groups: int = 1,
    layout: str = "NHWC",
    activation: Activation = None,
    quant: Quantization | None = None,
    residual: Array | None = None,
) -> Array:
    """Cross-correlation, one filter tap at a time."""
    if layout == "NCHW":
        x, weights = x.transpose(0, 2, 3, 1), weights.transpose(2, 3, 1, 0)
        residual = None if residual is None else residual.transpose(0, 2, 3, 1)
    quant = quant or Quantization()
    (kh, kw, cin, cout), (sh, sw), (dh, dw) = weights.shape, _pair(stride), _pair(dilation)
    spans = (kh - 1) * dh + 1, (kw - 1) * dw + 1

    pads = _pads(padding, x.shape[1:3], spans, (sh, sw))
    image = np.pad(_centred(x, quant.input_zero_point), ((0, 0), *pads, (0, 0)))
    taps = _centred(weights, quant.weight_zero_point).reshape(kh, kw, cin, groups, cout // groups)
    oh, ow = (image.shape[1] - spans[0]) // sh + 1, (image.shape[2] - spans[1]) // sw + 1
    pixels = len(x) * oh * ow

    sums = np.zeros((groups, pixels, cout // groups))
    for i, j in np.ndindex(kh, kw):
        seen = image[:, i * dh :: sh, j * dw :: sw][:, :oh, :ow].reshape(pixels, groups, cin)
        sums += seen.swapaxes(0, 1) @ taps[i, j].swapaxes(0, 1)
    sums = sums.swapaxes(0, 1).reshape(len(x), oh, ow, cout)

    y = _finish(sums, x.dtype, bias, residual, activation, quant)
    return y.transpose(0, 3, 1, 2) if layout == "NCHW" else y


@np.errstate(invalid="ignore", over="ignore", divide="ignore")
def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    activation: Activation = None,
    quant: Quantization | None = None,
) -> Array:
    """`numpy.matmul`, with zero points, bias, activation and requantisation."""
    quant = quant or Quantization()
    lhs = a[None] if a.ndim == 1 else a.mT if adj_lhs else a
    rhs = b[:, None] if b.ndim == 1 else b.mT if adj_rhs else b
    centred = _centred(rhs, quant.weight_zero_point)

    if a.dtype.kind == "f" and b.dtype.kind != "f":
        step = np.abs(lhs).max(axis=-1, keepdims=True, initial=0) / np.float32(127)
        rows = np.where(step == 0, 0, np.clip(np.rint(lhs / step), -127, 127))
        sums = np.where(np.isfinite(step), rows.astype(np.float64) @ centred, np.nan)
        sums *= step.astype(np.float64) * np.asarray(quant.weight_scale)
    else:
        sums = _centred(lhs, quant.input_zero_point) @ centred

    c = _finish(sums, a.dtype, bias, None, activation, quant)
    return c.squeeze((-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1))


def finalize(
    mm: Array,
    sum_col: Array | None = None,
    sum_row: Array | None = None,
    *,
    k: int = 0,
    a_offset: int = 0,
    b_offset: int = 0,
    c_offset: int = 0,
    c_mult_int: int = 1,
    shift: int = 0,
) -> Array:
    """ACL's int32-to-uint8 stage: offsets are added, sums wrap and the shift floors."""
    total = mm.astype(np.int64) + a_offset * b_offset * k % 2**32 + c_offset
    if sum_col is not None:
        total += a_offset * sum_col.astype(np.int64)[..., None, :]
    if sum_row is not None:
        total += b_offset * sum_row.astype(np.int64)[..., None]
    widened = (total * c_mult_int) << min(max(-shift, 0), 32)  # a negative shift goes left
    scaled: Array = widened.astype(np.int32).astype(np.int64) >> max(shift, 0)
    return np.clip(scaled, 0, 255).astype(np.uint8)


def relative_error(actual: Array, expected: Array) -> float:
    """The largest error over the largest expected value: the measure of every stated bound."""
    error = np.abs(actual.astype(np.float64) - expected).max(initial=0)
    return float(error / (np.abs(expected.astype(np.float64)).max(initial=0) or 1))


def _pair(value: Any) -> tuple[Any, Any]:
    first, second = value if isinstance(value, tuple | list) else (value, value)
    return first, second


def _pads(padding: Any, *axes: tuple[int, ...]) -> list[tuple[int, int]]:
    if padding != "same":
        return [_pair(side) for side in _pair(0 if padding == "valid" else padding)]
    pads = []
    for size, span, step in zip(*axes, strict=True):
        last_start = (size - 1) // step * step
        missing = max(last_start + span - size, 0)
        pads.append((missing // 2, missing - missing // 2))
    return pads


def _centred(values: Array, zero_point: Any) -> Array:
    """In float64, where sums of 8-bit products are exact."""
    centred: Array = np.asarray(values, np.float64) - np.asarray(zero_point)
    return centred


def _finish(
    sums: Array,
    input_dtype: np.dtype[Any],
    bias: Array | None,
    residual: Array | None,
    activation: Activation,
    quant: Quantization,
) -> Array:
    limits = activation if isinstance(activation, tuple | list) else _NAMED_BOUNDS[activation]
    bounds = np.array(limits, np.float32)
    total = sums if bias is None else sums + bias
    extra = 0 if residual is None else residual
    if input_dtype.kind == "f":
        return _clamp(total + extra, bounds)
    if quant.input_scale is None:
        return _clamp(total + extra, np.rint(bounds)).astype(np.int32)
    if quant.output_scale is None:
        scale = np.float32(quant.input_scale) * np.float32(quant.weight_scale)
        return _clamp(total.astype(np.float32) * scale + extra, bounds)

    unit = np.float32(quant.output_scale)
    steps = _requantise(total.astype(np.int64), quant).astype(np.float64)
    if residual is not None:
        if quant.product_bounds:
            steps = _clamp(steps, np.rint(np.array(quant.product_bounds) / quant.output_scale))
        zero = quant.residual_zero_point
        centred = _centred(residual, quant.output_zero_point if zero is None else zero)
        ratio = np.float32(quant.residual_scale or unit) / unit
        steps += np.rint(centred.astype(np.float32) * ratio)
    stored = _clamp(steps, np.rint(bounds / unit)) + quant.output_zero_point
    byte = np.iinfo(quant.output_dtype or input_dtype)
    return _clamp(stored, (byte.min, byte.max)).astype(byte.dtype)


def _clamp(values: Array, bounds: Any) -> Array:
    clamped: Array = np.minimum(np.maximum(values, bounds[0]), bounds[1])
    return clamped


def _requantise(acc: Array, quant: Quantization) -> Any:
    """The accumulators in steps of the output's scale."""
    product = np.float32(quant.input_scale) * np.float32(quant.weight_scale)
    if quant.rounding == "onnx":
        return np.rint(acc.astype(np.float32) * (product / np.float32(quant.output_scale)))

    # LiteRT keeps the product of the scales in float32 only when there is one weight scale.
    wide = (
        quant.input_scale * np.asarray(quant.weight_scale) if np.ndim(product) else float(product)
    )
    fraction, exponent = np.frexp(wide / quant.output_scale)
    q = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    q, e = np.where(q == 2**31, 2**30, q), exponent.astype(np.int64) + (q == 2**31)
    q, e = np.where(e < -31, 0, q), np.where(e < -31, 0, e)

    if quant.rounding == "single":
        q, e = np.where(e > 30, 2**31 - 1, q), np.minimum(e, 30)
        return (acc * q + 2 ** (30 - e)) >> (31 - e)
    high = (np.clip(acc << np.clip(e, 0, 31), -(2**31), 2**31 - 1) * q + 2**30) >> 31
    divisor = 2 ** np.maximum(-e, 0)
    return np.sign(high) * ((np.abs(high) + divisor // 2) // divisor)
