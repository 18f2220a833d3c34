"""Operators with weights: convolutions and matrix products."""

import numpy as np

from ...checks import integer
from ...epilogue import BYTES
from ...errors import ArgumentError
from ...kernels.base import Array
from ...planner.product import product_shape
from ..build import apply, constant, reshape, transpose
from ..ir import Constant, Conv, ConvTranspose, Dense, Node, Product
from .geometry import AUTO_PADS, Sweep, sweeps
from .site import Site, Unsupported, operator


def _weights(site: Site, axis: int) -> tuple[Array, Array, Array]:
    """Input 1, with a scale and zero point for each index of `axis`. 8-bit if that is possible."""
    op = site.constant(1, ("float32",))
    if not op.stored.size:
        raise Unsupported("its weights are empty")
    count = op.stored.shape[axis]
    scale = np.ones(1) if op.scale is None else op.scale
    if op.stored.dtype.name in BYTES and (scale.size == 1 or scale.shape[axis] == scale.size):
        return op.stored, np.resize(scale, count), np.resize(op.zero_point, count)
    return op.values(), np.ones(count), np.zeros(count, int)


def _bias(site: Site, channels: int) -> Array:
    bias = site.constant(2).values(np.float64) if site.has(2) else np.zeros(channels)
    if bias.shape != (channels,):
        raise ArgumentError(f"its bias has shape {bias.shape}, not ({channels},)")
    return bias.astype(np.float64)


def _convolve(
    site: Site,
    kind: type[Conv],
    parts: tuple[Array, Array, Array],
    axes: list[Sweep],
    extents: list[int],
) -> Node:
    """One spatial axis is run as an image of one row."""
    x, (weights, scale, zero_point) = site.tensor(), parts
    if len(axes) > 2:
        raise Unsupported(f"{len(axes)} spatial axes; the most is 2")
    groups = site.get("group", 1)
    if x.shape[1] != weights.shape[1] * groups or len(weights) % groups:
        raise ArgumentError(f"its weights do not fit {x.shape[1]} channels in {groups} groups")
    rows, columns = [Sweep(1, 1, 1, 1, 0, 0), *axes][-2:]
    op = kind(
        weights.reshape(*weights.shape[:2], rows.kernel, columns.kernel),
        scale,
        zero_point,
        _bias(site, len(weights)),
        stride=(rows.stride, columns.stride),
        dilation=(rows.dilation, columns.dilation),
        padding=((rows.before, rows.after), (columns.before, columns.after)),
        groups=groups,
    )
    image = reshape(x, (*x.shape[:2], rows.extent, columns.extent))
    result = image.then(op, (x.shape[0], len(weights), *[1, *extents][-2:]))
    return reshape(result, (*result.shape[:2], *extents))


@operator("Conv", auto_pad=AUTO_PADS)
def conv(site: Site) -> Node:
    parts = _weights(site, 0)
    axes = sweeps(site, parts[0].shape[2:])
    return _convolve(site, Conv, parts, axes, [sweep.positions() for sweep in axes])


@operator("ConvTranspose", auto_pad=AUTO_PADS)
def conv_transpose(site: Site) -> Node:
    stored, scale, zero_point = _weights(site, 1)
    groups, kernel = integer("group", site.get("group", 1)), stored.shape[2:]
    grouped = stored.reshape(groups, -1, *stored.shape[1:]).swapaxes(1, 2)
    weights = grouped.reshape(-1, *grouped.shape[2:])
    mode, wanted = site.get("auto_pad", "NOTSET"), site.get("output_shape")
    extras = site.get("output_padding", [0] * len(kernel))
    axes, extents = [], []
    for index, sweep in enumerate(sweeps(site, kernel)):
        extra = integer("output_padding", extras[index], 0)
        full = (sweep.extent - 1) * sweep.stride + sweep.reach + extra
        if wanted or mode.startswith("SAME"):
            extent = (
                wanted[index - len(kernel)] if wanted else min(sweep.extent * sweep.stride, full)
            )
            sweep = sweep.padded(max(full - extent, 0), mode == "SAME_UPPER")
        else:
            extent = full - sweep.before - sweep.after
        axes.append(sweep._replace(after=full - extra - sweep.before - extent))
        extents.append(integer("an extent of the output", extent))
    parts = weights, np.tile(scale, groups), np.tile(zero_point, groups)
    return _convolve(site, ConvTranspose, parts, axes, extents)


def _swap_last_axes(x: Node) -> Node:
    rank = len(x.shape)
    return transpose(x, (*range(rank - 2), rank - 1, rank - 2)) if rank > 1 else x


def _multiply(site: Site, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    """Input 0 times input 1, by the rules of numpy.matmul."""
    a, b = site.tensor(0), site.tensor(1)
    shape = product_shape(a.shape, b.shape, transpose_a, transpose_b)
    a = _swap_last_axes(a) if transpose_a else a
    if isinstance(b.op, Constant) and len(b.shape) == 2:
        weights, scale, zero_point = _weights(site, 0 if transpose_b else 1)
        op = Dense(weights if transpose_b else weights.T, scale, zero_point, np.zeros(shape.n))
        return a.then(op, shape.output_shape)
    a = reshape(a, (*shape.lhs_batch, shape.m, shape.k))
    b = reshape(_swap_last_axes(b) if transpose_b else b, (*shape.rhs_batch, shape.k, shape.n))
    product = Node(Product(), (a, b), (*shape.batch, shape.m, shape.n), "float32")
    return reshape(product, shape.output_shape)


@operator("MatMul", variable=(0, 1))
def matmul(site: Site) -> Node:
    return _multiply(site)


@operator("Gemm", variable=(0, 1, 2))
def gemm(site: Site) -> Node:
    y = _multiply(site, bool(site.get("transA")), bool(site.get("transB")))
    alpha, beta = site.get("alpha", 1.0), site.get("beta", 1.0)
    c = site.tensor(2) if site.has(2) and beta else None
    y = y if alpha == 1 else apply("mul", y, alpha)
    if c and beta != 1:
        c = constant(beta * c.op.values()) if isinstance(c.op, Constant) else apply("mul", c, beta)
    return apply("add", y, c) if c else y
