"""An operator made ready for one outline of input, and how its result reaches the user."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import as_array, is_dense, writable_array
from ..errors import ArgumentError
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..targets import Machine
from .buffers import WORTH_ALIGNING, copy_into, dense, new_array


class Ready:
    """`run` takes the input, a dense output apart from the rest, and any further operands.

    `attempt`, where there is one, takes the same from the user unchecked, and may decline them.
    """

    __slots__ = ("allocate", "attempt", "call", "dtype", "machine", "run", "shape")

    def __init__(
        self, run: Callable[..., None], call: Call, shape: Shape, machine: Machine
    ) -> None:
        self.run, self.call, self.shape, self.machine = run, call, shape, machine
        self.attempt: Callable[..., bool] | None = None
        self.dtype = np.dtype(call.output_dtype)
        small = math.prod(shape) * self.dtype.itemsize < WORTH_ALIGNING
        self.allocate: Callable[[Shape, Any], Array] = np.empty if small else new_array

    def _is_like_output(self, value: Any) -> bool:
        plain = type(value) is ndarray and value.dtype is self.dtype
        return plain and value.shape == self.shape and value.flags.carray

    def residual(self, value: Any) -> Array:
        """The user's residual, checked and dense."""
        array: Array = value
        if not self._is_like_output(array):
            array = as_array("residual", value, (self.call.output_dtype,))
            if array.shape != self.shape:
                raise ArgumentError(f"residual must have shape {self.shape}, not {array.shape}")
            array = dense(array, self.machine)
        return array

    def result(self, out: Any, x: Array, *others: Any) -> Any:
        """Goes through a new array if kernels cannot write `out`, or it overlaps an operand."""
        if out is None:
            out = self.allocate(self.shape, self.dtype)
            self.run(x, out, *others)
            return out
        usual = self._is_like_output(out)
        target = out if usual else writable_array("out", out, self.call.output_dtype, self.shape)
        direct = usual or is_dense(target)
        for operand in (x, *others):
            direct = direct and (operand is None or not np.may_share_memory(operand, target))
        result = target if direct else self.allocate(self.shape, self.dtype)
        self.run(x, result, *others)
        if not direct:
            copy_into(target, result, self.machine)
        return out
