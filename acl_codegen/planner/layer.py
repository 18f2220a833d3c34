"""What convolution and matrix layers share: weights, and an output stage."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..arrays import check_dtype, dense_array
from ..epilogue import BYTES
from ..errors import DtypeError
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..kernels.operator import OperatorConfig
from ..maths.integers import round_up
from ..quantization import Quantization
from ..targets import Machine, Step, Target
from .output_stage import (
    activation_bounds,
    check_layer,
    check_no_overflow,
    input_dtypes,
    is_dynamic,
    output_stage,
)

WEIGHT_DTYPES = ("float32", *BYTES)


def panel_vectors(step: Step, target: Target, columns: int) -> int:
    """The tile width that wastes least on these columns; narrow tiles load more per multiply."""

    def cost(tile: tuple[int, int]) -> float:
        rows, vectors = tile
        return round_up(columns, vectors * target.lanes) * (1 + 0.3 / rows + 0.35 / vectors**2)

    return min(step.tiles, key=cost)[1]


class Layer(ABC):
    """Checked weights and options. It keeps the arrays that it is given, without a copy.

    Unless the weights are `reused`, packing them counts towards the cost of a call.
    """

    def __init__(
        self,
        weights: Array,
        columns: int,
        bias: Any,
        activation: Any,
        quant: Quantization | None,
        reused: bool,
    ) -> None:
        self.weights = weights
        self.bias = None if bias is None else dense_array("bias", bias)
        self.columns = columns
        self.quant = quant
        self.reused = reused
        self.bounds = activation_bounds(activation)
        check_layer(weights.dtype.name, columns, self.bias, quant)
        self.input_dtypes = input_dtypes(weights.dtype.name, quant)
        self._proved: set[str] = set()  # input types that cannot overflow

    @property
    @abstractmethod
    def by_column(self) -> Array:
        """The weights as [..., depth, columns]."""

    @abstractmethod
    def candidates(
        self, shape: Shape, dtype: Any, machine: Machine, residual: bool = False
    ) -> list[Call]:
        """Every legal way to run, the planner's choice first."""

    def lower(self, shape: Shape, dtype: Any, machine: Machine, residual: bool = False) -> Call:
        return self.candidates(shape, dtype, machine, residual)[0]

    def _output_stage(self, dtype: Any, residual: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """The fields of a configuration for this input type, and its epilogue's arguments."""
        if is_dynamic(self.quant) and np.dtype(dtype).name in BYTES:
            raise DtypeError("8-bit input needs an input_scale beside weight_scale")
        name = check_dtype("input", np.dtype(dtype), self.input_dtypes)
        epilogue, values = output_stage(
            name, self.columns, self.bias, self.bounds, self.quant, residual
        )
        if self.weights.dtype.name in BYTES and name not in self._proved:
            check_no_overflow(self.by_column, name, self.bias, self.quant)
            self._proved.add(name)
        values |= {"residual_stride": self.columns} if residual else {}
        return OperatorConfig.fields_for(name, self.weights.dtype.name, epilogue), values
