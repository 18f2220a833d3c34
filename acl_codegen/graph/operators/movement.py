"""Operators that move or relabel elements and compute nothing."""

from itertools import accumulate

import numpy as np
import onnx

from ...checks import integer
from ...errors import ArgumentError
from ..build import concat, constant, cut, reshape, transpose
from ..ir import DTYPES, Node, Pad
from ..model import to_array
from .site import EVERY, Site, Unsupported, operator
from .windows import make_taps, resample, tap_grid


@operator("Constant", sparse_value=(), value_string=(), value_strings=())
def literal(site: Site) -> Node:
    ((name, value),) = site.attributes.items()
    if isinstance(value, onnx.TensorProto):
        return constant(to_array(value))
    return constant(value, "float32" if name.startswith("value_float") else "int64")


@operator("Shape")
def shape(site: Site) -> Node:
    return constant(site.tensor(0, None).shape[site.get("start") : site.get("end")], "int64")


@operator("Size")
def size(site: Site) -> Node:
    return constant(site.tensor(0, None).size, "int64")


@operator("Identity", "Dropout", variable=(0, 1))
def identity(site: Site) -> Node:
    if site.get("training_mode", index=2):
        raise Unsupported("training_mode is set")
    return site.tensor(0, None)


@operator("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def any_reshape(site: Site) -> Node:
    return reshape(site.tensor(0, DTYPES), site.shapes[0])


@operator("Transpose")
def any_transpose(site: Site) -> Node:
    x = site.tensor(0, DTYPES)
    return transpose(x, site.get("perm", range(len(x.shape))[::-1]))


@operator("DepthToSpace", mode=("DCR", "CRD"))
def depth_to_space(site: Site) -> Node:
    x, block = site.tensor(0, DTYPES), integer("blocksize", site.get("blocksize"))
    batch, depth, height, width = x.shape
    channels = depth // block**2
    if site.get("mode") == "CRD":
        split, order = (channels, block, block), (0, 1, 4, 2, 5, 3)
    else:
        split, order = (block, block, channels), (0, 3, 4, 1, 5, 2)
    blocks = transpose(reshape(x, (batch, *split, height, width)), order)
    return reshape(blocks, (batch, channels, height * block, width * block))


@operator("Concat", variable=EVERY)
def any_concat(site: Site) -> Node:
    return concat([site.tensor(index, DTYPES) for index in range(len(site.inputs))], site.axis(0))


@operator("Split")
def split(site: Site) -> list[Node]:
    x, axis = site.tensor(0, DTYPES), site.axis(0)
    sizes = [integer("a part's size", shape[axis], 0) for shape in site.shapes]
    ends = accumulate(sizes)
    return [cut(x, {axis: slice(end - n, end)}) for n, end in zip(sizes, ends, strict=True)]


@operator("Slice")
def any_slice(site: Site) -> Node:
    x, starts, ends = site.tensor(0, DTYPES), site.get("starts", index=1), site.get("ends", index=2)
    axes = site.axes(site.get("axes", range(len(starts)), index=3))
    steps = site.get("steps", [1] * len(starts), index=4)
    # Unlike Python, ONNX starts a backward slice from before the front at the first element.
    bounds = zip(axes, starts, ends, steps, strict=True)
    return cut(x, {axis: slice(max(start, -x.shape[axis]), *rest) for axis, start, *rest in bounds})


@operator("Pad", mode=("constant", "reflect", "edge", "wrap"))
def pad(site: Site) -> Node:
    x, pads = site.tensor(0, DTYPES), site.get("pads", index=1)
    axes = site.axes(site.get("axes", range(len(x.shape)), index=3))
    if len(pads) != 2 * len(axes):
        raise ArgumentError(f"it has {len(pads)} pads for {len(axes)} axes")
    given = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    if any(x.shape[axis] + min(a, 0) + min(b, 0) < 0 for axis, (a, b) in given.items()):
        raise Unsupported("its negative pads remove more than the input holds")
    x = cut(x, {axis: slice(max(-a, 0), min(b, 0) or None) for axis, (a, b) in given.items()})
    widths = {axis: (max(a, 0), max(b, 0)) for axis, (a, b) in given.items() if max(a, b) > 0}
    if (mode := site.get("mode", "constant")) != "constant":
        by_axis = {}
        for axis, width in widths.items():
            indices = tap_grid(x.shape[axis] + sum(width), 1)[0][: x.shape[axis]]
            by_axis[axis] = make_taps(np.pad(indices, (width, (0, 0)), mode))
        return resample(x, "max", by_axis)
    every = tuple(widths.get(axis, (0, 0)) for axis in range(len(x.shape)))
    padded = [extent + sum(width) for extent, width in zip(x.shape, every, strict=True)]
    value = np.asarray(site.get("value", 0, index=2)).item()
    return x.then(Pad(every, value), padded) if widths else x
