"""Packed formats: their sizes, and NumPy packers that need no compiler."""

from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .maths.integers import round_up

CACHE_LINE = 64
VECTOR_BYTES = 16  # of the vectors that packing and transposing shuffle


def itemsize(dtype: str) -> int:
    return np.dtype(dtype).itemsize


def spread(size: int) -> int:
    """Bytes rounded up to an odd number of cache lines, as `spread` does in C."""
    return round_up(size, CACHE_LINE) | CACHE_LINE


def concatenate_bytes(*pieces: NDArray[Any]) -> NDArray[np.uint8]:
    """The pieces end to end, each padded to a whole cache line."""
    flat = [np.ascontiguousarray(piece).reshape(-1).view(np.uint8) for piece in pieces]
    return np.concatenate([np.pad(piece, (0, -piece.size % CACHE_LINE)) for piece in flat])


@dataclass(frozen=True)
class Panels:
    """B as [panel][depth group][column][depth within the group], padded with zeros."""

    width: int
    depth: int
    dtype: str

    def pack(self, b: NDArray[Any]) -> NDArray[Any]:
        """[..., K, N] to [..., panels, depth groups, width, depth]."""
        *outer, k, n = b.shape
        padded = np.zeros((*outer, round_up(k, self.depth), round_up(n, self.width)), self.dtype)
        padded[..., :k, :n] = b
        groups, panels = padded.shape[-2] // self.depth, padded.shape[-1] // self.width
        cells = padded.reshape(*outer, groups, self.depth, panels, self.width)
        return np.moveaxis(cells, (-2, -4, -1, -3), (-4, -3, -2, -1))


@dataclass(frozen=True)
class Packer:
    """How the C packer cuts B into blocks that a few 16-byte vectors hold."""

    panels: Panels
    source: str
    lanes: int  # of the target
    transposed: bool = False

    @property
    def flips_sign(self) -> bool:
        return self.source != self.panels.dtype

    @property
    def copies_rows(self) -> bool:
        """With nothing to interleave, a block is one row of one panel."""
        return self.panels.depth == 1 and not self.transposed

    @property
    def element_bytes(self) -> int:
        """Of the units that are interleaved."""
        return itemsize(self.source) * (self.panels.depth if self.transposed else 1)

    @property
    def vectors(self) -> int:
        return VECTOR_BYTES // self.element_bytes if self.transposed else self.panels.depth

    @property
    def block_depth(self) -> int:
        return VECTOR_BYTES // itemsize(self.source) if self.transposed else self.panels.depth

    @property
    def block_columns(self) -> int:
        return self.panels.width if self.copies_rows else VECTOR_BYTES // self.element_bytes

    @property
    def piece_columns(self) -> int:
        """Columns of a block that always fall in one panel."""
        return gcd(self.block_columns, self.panels.width)

    @property
    def blocks(self) -> int:
        """That one of the target's vectors packs at once, if it is then stored within a panel."""
        blocks = 4 * self.lanes // VECTOR_BYTES
        if self.transposed:
            fits = self.panels.width % (blocks * self.block_columns) == 0
        else:
            group = self.panels.depth * itemsize(self.source)
            fits = self.panels.depth in (2, 4) and self.panels.width * group % (4 * self.lanes) == 0
        return blocks if fits else 1

    @property
    def lane_order(self) -> list[int]:
        """Deals a row's lanes to the pieces of a vector, as many at a time as interleave to one."""
        lanes = np.arange(self.lanes).reshape(self.panels.depth, self.blocks, -1)
        return [int(lane) for lane in lanes.swapaxes(0, 1).flat]

    @property
    def pass_depth(self) -> int:
        """Depth packed across all columns at a time: few rows, or a page of each column."""
        return 1024 if self.transposed else max(self.panels.depth, 16)
