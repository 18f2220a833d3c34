"""An operator made ready for one outline of input, and how its result reaches the user."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import is_dense, writable_array
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..targets import Machine
from .buffers import WORTH_ALIGNING, copy_into, new_array


class Ready:
    __slots__ = ("allocate", "call", "dtype", "machine", "run", "shape")

    def __init__(
        self, run: Callable[..., None], call: Call, shape: Shape, machine: Machine
    ) -> None:
        self.run = run  # takes the input, the output, and any further operands
        self.call, self.shape, self.machine = call, shape, machine
        self.dtype = np.dtype(call.output_dtype)
        small = math.prod(shape) * self.dtype.itemsize < WORTH_ALIGNING
        self.allocate: Callable[[Shape, Any], Array] = np.empty if small else new_array

    def result(self, out: Any, x: Array, *others: Any) -> Any:
        """Goes through a new array if kernels cannot write `out`, or it overlaps an operand."""
        if out is None:
            out = self.allocate(self.shape, self.dtype)
            self.run(x, out, *others)
            return out
        usual = type(out) is np.ndarray and out.dtype is self.dtype and out.shape == self.shape
        usual = usual and out.flags.carray
        target = out if usual else writable_array("out", out, self.dtype.name, self.shape)
        direct = usual or is_dense(target)
        for operand in (x, *others):
            direct = direct and (operand is None or not np.may_share_memory(operand, target))
        result = target if direct else self.allocate(self.shape, self.dtype)
        self.run(x, result, *others)
        if not direct:
            copy_into(target, result, self.machine)
        return out
