"""Max, average and global pooling, and means."""

from collections.abc import Iterable

import numpy as np

from ..build import reshape
from ..ir import DTYPES, Node, Taps
from .geometry import AUTO_PADS, Sweep, sweeps
from .site import Site, Unsupported, operator
from .windows import make_taps, resample, tap_grid


def _taps(sweep: Sweep, ceil_mode: bool = False, count_padding: bool = False) -> Taps:
    outputs, taps = tap_grid(sweep.positions(ceil_mode), sweep.kernel)
    indices = outputs * sweep.stride - sweep.before + taps * sweep.dilation
    inside = (indices >= 0) & (indices < sweep.extent)
    if not count_padding and not inside.any(axis=1).all():
        raise Unsupported("a window holds nothing but padding")
    counted = indices < sweep.extent + sweep.after if count_padding else inside
    return make_taps(indices, inside / np.sum(counted, axis=1, keepdims=True))


@operator("MaxPool", "AveragePool", auto_pad=AUTO_PADS)
def pool(site: Site) -> Node:
    x = site.tensor(0, DTYPES)
    flags = bool(site.get("ceil_mode")), bool(site.get("count_include_pad"))
    taps = [_taps(sweep, *flags) for sweep in sweeps(site, site.get("kernel_shape"))]
    return resample(x, "max" if site.kind == "MaxPool" else "sum", dict(enumerate(taps, 2)))


def _reduce(x: Node, reduction: str, axes: Iterable[int]) -> Node:
    whole = {axis: Sweep(x.shape[axis], x.shape[axis], 1, 1, 0, 0) for axis in axes}
    return resample(x, reduction, {axis: _taps(sweep) for axis, sweep in whole.items()})


@operator("GlobalMaxPool", "GlobalAveragePool")
def global_pool(site: Site) -> Node:
    x = site.tensor()
    return _reduce(x, "max" if site.kind == "GlobalMaxPool" else "sum", range(2, len(x.shape)))


@operator("ReduceMean")
def reduce_mean(site: Site) -> Node:
    x = site.tensor()
    default = [] if site.get("noop_with_empty_axes") else range(len(x.shape))
    return reshape(
        _reduce(x, "sum", site.axes(site.get("axes", index=1) or default)), site.shapes[0]
    )
