"""Builds the separable windows that pooling, resizing and mirrored padding all come down to."""

import math

import numpy as np

from ...kernels.base import Array
from ..build import reshape, transpose, with_extent
from ..ir import Node, Taps, Window
from ..limits import MAX_TAPS, check_limit


def tap_grid(outputs: int, taps: int) -> tuple[Array, Array]:
    """A column that counts outputs and a row that counts taps."""
    check_limit("taps along one axis", outputs * taps, MAX_TAPS)
    return np.arange(outputs)[:, None], np.arange(taps)[None, :]


def make_taps(indices: Array, weights: Array | float = 1.0) -> Taps:
    """From [outputs, taps] arrays. A tap of weight zero is left out."""
    weights = np.broadcast_to(weights, indices.shape)
    kept = weights != 0
    starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    return Taps(
        starts.astype(np.int32), indices[kept].astype(np.int32), weights[kept].astype(np.float32)
    )


def resample(x: Node, reduction: str, by_axis: dict[int, Taps]) -> Node:
    """An image's rows and columns are done together, and any other axis in a step of its own."""
    if len(x.shape) == 4 and by_axis and set(by_axis) <= {2, 3}:
        rows, columns = (
            by_axis.get(axis) or make_taps(tap_grid(x.shape[axis], 1)[0]) for axis in (2, 3)
        )
        extents = len(rows.starts) - 1, len(columns.starts) - 1
        return x.then(Window(reduction, rows, columns), (*x.shape[:2], *extents))
    for axis, taps in by_axis.items():
        outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
        image = transpose(reshape(x, (outer, 1, x.shape[axis], inner)), (0, 3, 1, 2))
        result = transpose(resample(image, reduction, {3: taps}), (0, 2, 3, 1))
        x = reshape(result, with_extent(x.shape, axis, len(taps.starts) - 1))
    return x
