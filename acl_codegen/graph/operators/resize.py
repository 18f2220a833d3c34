"""Resize, and Upsample before it."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import ArgumentError
from ...kernels.base import Array
from ..ir import DTYPES, Node, Taps
from .site import Site, Unsupported, operator
from .windows import make_taps, resample, tap_grid

_TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@operator(
    "Resize",
    "Upsample",
    mode=("nearest", "linear", "cubic"),
    coordinate_transformation_mode=_TRANSFORMS,
    nearest_mode=tuple(_ROUNDINGS),
)
def resize(site: Site) -> Node:
    nearest = site.get("mode", "nearest") == "nearest"
    x = site.tensor(0, DTYPES if nearest else ("float32",))
    by_axis = {}
    for axis, scale in _scales(site).items():
        extent, outputs = x.shape[axis], site.shapes[0][axis]
        if scale != 1:
            places = _places(site, extent, outputs, scale)
            by_axis[axis] = (_nearest if nearest else _filter)(site, places, extent, scale)
    return resample(x, "max" if nearest else "sum", by_axis)


def _scales(site: Site) -> dict[int, float]:
    shape = site.tensor(0, DTYPES).shape
    axes = site.axes(site.get("axes", range(len(shape))))
    scales = site.get("scales", index=1 if site.opset < 11 else 2)
    if not scales:
        sizes = zip(axes, site.get("sizes", index=3), strict=True)
        scales = [size / shape[axis] if shape[axis] else 1 for axis, size in sizes]
        if (policy := site.get("keep_aspect_ratio_policy", "stretch")) != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(axes)
    if not all(0 < scale < math.inf for scale in scales):
        raise ArgumentError(f"its scales must be positive and finite, not {scales}")
    return dict(zip(axes, scales, strict=True))


def _places(site: Site, extent: int, outputs: int, scale: float) -> Array:
    """Where each output falls in the input. In float32, so that ties break as in ONNX Runtime."""
    index = tap_grid(outputs, 1)[0].astype(np.float32)
    usual = "asymmetric" if site.opset < 11 else "half_pixel"
    match site.get("coordinate_transformation_mode", usual):
        case "asymmetric":
            return index / scale
        case "align_corners":
            if not math.isclose(extent * scale, outputs, rel_tol=1e-6):
                raise Unsupported("align_corners with a fractional size, on which runtimes differ")
            return index * (extent - 1) / max(outputs - 1, 1)
        case "tf_half_pixel_for_nn":
            return (index + 0.5) / scale
        case "half_pixel_symmetric":
            return (extent - outputs / scale) / 2 + (index + 0.5) / scale - 0.5
        case "pytorch_half_pixel" if outputs == 1:
            return index
        case _:
            return (index + 0.5) / scale - 0.5


def _nearest(site: Site, places: Array, extent: int, scale: float) -> Taps:
    usual = "round_prefer_floor" if site.opset >= 11 else "floor" if scale > 1 else "ceil"
    return make_taps(_ROUNDINGS[site.get("nearest_mode", usual)](places).clip(0, extent - 1))


def _filter(site: Site, places: Array, extent: int, scale: float) -> Taps:
    cubic, a = site.get("mode") == "cubic", site.get("cubic_coeff_a", -0.75)
    squeeze = min(scale, 1) if site.get("antialias") else 1
    radius = math.ceil((2 if cubic else 1) / squeeze)
    indices = np.floor(places) + tap_grid(len(places), 2 * radius)[1] - (radius - 1)
    d = np.abs(indices - places) * squeeze
    if cubic:
        near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
        weights = np.select([d < 1, d < 2], [near, far])
    else:
        weights = np.maximum(1 - d, 0)
    if site.get("exclude_outside"):
        weights *= (indices >= 0) & (indices < extent)
    return make_taps(indices.clip(0, extent - 1), weights / weights.sum(axis=1, keepdims=True))
