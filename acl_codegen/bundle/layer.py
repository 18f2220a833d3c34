"""A layer with its weights: one fixed shape, packed ahead of time."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from .. import reference
from ..errors import ArgumentError
from ..geometry import Geometry
from ..kernels.base import Array, Call
from ..planner.conv import ConvLayer
from ..planner.matmul import MatMulLayer
from ..targets import Machine, Target

# The self-test's expected values are worked out in NumPy, in double precision.
MAX_ELEMENTS = 1 << 27
MAX_MULTIPLY_ADDS = 1 << 38


class Operator(NamedTuple):
    name: str
    planner: Callable[..., Any]
    reference: Callable[..., Array]
    axes: tuple[str, ...]  # of the input and the output
    options: tuple[str, ...]


_SCHEDULE = ("algorithm", "output_tile")
OPERATORS = {
    "conv2d": Operator(
        "conv2d",
        ConvLayer,
        reference.conv2d,
        ("batch", "height", "width", "channels"),
        ("padding", "stride", "dilation", "groups", "activation", "residual", *_SCHEDULE),
    ),
    "matmul": Operator(
        "matmul", MatMulLayer, reference.matmul, ("rows", "columns"), ("activation",)
    ),
}


@dataclass(frozen=True, eq=False)
class Layer:
    operator: Operator
    weights: Array
    bias: Array | None
    options: dict[str, Any]  # as the Python operator takes them
    input_shape: tuple[int, ...]
    input_dtype: str
    residual: bool = False

    def lower(self, target: Target, threads: int) -> tuple[Call, Array]:
        """The call for a typical CPU of the target, and the packed weights."""
        _check_size("input", self.input_shape)
        planned = self.operator.planner(self.weights, self.bias, **self.options)
        machine = Machine(target, target.caches, threads)
        call = planned.lower(self.input_shape, self.input_dtype, machine, residual=self.residual)
        _check_size("output", call.output_shape)
        if isinstance(planned, ConvLayer):
            _check_size("padded input", _padded_shape(planned.window.on(self.input_shape)))
        if prod(call.output_shape[:-1]) * self.weights.size > MAX_MULTIPLY_ADDS:
            raise ArgumentError(f"a layer may have at most {MAX_MULTIPLY_ADDS} multiply-adds")
        return call, call.plan.pack(planned.weights, call.args)

    def expected(self, x: Array, **tensors: Array) -> Array:
        options = {key: value for key, value in self.options.items() if key not in _SCHEDULE}
        return self.operator.reference(x, self.weights, self.bias, **options, **tensors)


def _padded_shape(g: Geometry) -> tuple[int, ...]:
    height = (g.output_height - 1) * g.stride_y + g.reach[0]
    width = (g.output_width - 1) * g.stride_x + g.reach[1]
    return g.batch, height, width, g.channels


def _check_size(what: str, shape: tuple[int, ...]) -> None:
    if not 0 < prod(shape) <= MAX_ELEMENTS:
        raise ArgumentError(f"the {what} {list(shape)} must have 1 to {MAX_ELEMENTS} elements")
