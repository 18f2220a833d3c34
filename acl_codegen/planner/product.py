"""The shape of a batched matrix product, by the rules of numpy.matmul."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import empty
from ..errors import ArgumentError
from ..geometry import Shape
from ..kernels.base import Array

MAX_RANK = 32


@dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    batch: Shape
    lhs_batch: Shape
    rhs_batch: Shape
    output_shape: Shape

    def matrix_indices(self, side: str) -> Array:
        """For each output matrix, which matrix of the "lhs" or "rhs" it reads."""
        own = self.lhs_batch if side == "lhs" else self.rhs_batch
        indices = np.arange(math.prod(own), dtype=np.uintp).reshape(own)
        table = empty(self.batch, np.uintp)
        table[...] = indices
        return table.reshape(-1)


def matrix_extents(name: str, shape: Shape, depth_first: bool) -> tuple[int, Shape]:
    """An operand's depth, and its other extent, which a vector lacks."""
    if not shape:
        raise ArgumentError(f"{name} must have at least one dimension")
    if len(shape) == 1:
        return shape[0], ()
    return (shape[-2], shape[-1:]) if depth_first else (shape[-1], shape[-2:-1])


def product_shape(lhs: Shape, rhs: Shape, adj_lhs: bool = False, adj_rhs: bool = False) -> Product:
    k, rows = matrix_extents("a", lhs, depth_first=adj_lhs)
    rhs_k, columns = matrix_extents("b", rhs, depth_first=not adj_rhs)
    if k != rhs_k:
        raise ArgumentError(f"a and b differ in their inner extent: {k} in a {lhs}, {rhs_k} in b")
    if max(len(lhs), len(rhs)) > MAX_RANK:
        raise ArgumentError(f"a and b may have at most {MAX_RANK} dimensions")
    try:
        batch = np.broadcast_shapes(lhs[:-2], rhs[:-2])
    except ValueError:
        raise ArgumentError(f"the batch extents of a {lhs} and b {rhs} do not broadcast") from None
    output = (*batch, *rows, *columns)
    return Product(math.prod(rows), math.prod(columns), k, batch, lhs[:-2], rhs[:-2], output)
