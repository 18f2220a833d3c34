"""The layout of a program's weights: a tag, the small constants, then each layer's matrix."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..kernels.base import Array
from ..maths.integers import round_up
from .arena import ALIGNMENT
from .lowering import Program
from .steps import Step

TAG_BYTES = ALIGNMENT


def constants_of(step: Step) -> dict[str, Array]:
    """By pointer member."""
    arrays = {name: x for name, x in step.call.args.items() if isinstance(x, np.ndarray)}
    viewed = {name: view.buffer.data for name, view in step.tensors.items()}
    return arrays | {name: data for name, data in viewed.items() if data is not None}


class WeightsLayout:
    """`sizes` has the bytes of each step's matrix, packed or original; 0 where it has none."""

    def __init__(self, program: Program, sizes: Sequence[int]) -> None:
        self.nbytes = TAG_BYTES
        self._arrays = [constants_of(step) for step in program.steps]
        self.constants = [
            {name: self._reserve(array.nbytes) for name, array in arrays.items()}
            for arrays in self._arrays
        ]
        self.constants_end = self.nbytes
        self.matrices = [self._reserve(size) for size in sizes]

    def _reserve(self, nbytes: int) -> int:
        offset = self.nbytes
        self.nbytes += round_up(nbytes, ALIGNMENT)
        return offset

    def fill(self, block: Array, tag: str, matrices: Iterable[Array | None] = ()) -> None:
        block[:TAG_BYTES] = np.frombuffer(tag.encode().ljust(TAG_BYTES, b"\0"), np.uint8)
        pieces = [
            (offsets[name], array)
            for offsets, arrays in zip(self.constants, self._arrays, strict=True)
            for name, array in arrays.items()
        ]
        for offset, piece in [*pieces, *zip(self.matrices, matrices, strict=False)]:
            if piece is not None:
                block[offset : offset + piece.nbytes] = piece.ravel().view(np.uint8)
