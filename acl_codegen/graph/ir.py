"""The graph that the passes rewrite. A node is one value, in ONNX's own order of axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..epilogue import BYTES
from ..geometry import Pair, Shape
from ..kernels.base import Array
from ..kernels.elementwise import Instruction
from .limits import check_shape

DTYPES = ("float32", *BYTES)  # of the tensors that exist at run time
UNBOUNDED = (-math.inf, math.inf)


class Grid(NamedTuple):
    """What an 8-bit activation stands for: real = scale * (stored - zero_point)."""

    scale: float
    zero_point: int


@dataclass(frozen=True, eq=False)
class Op:
    pass


class Input(Op):
    pass


@dataclass(frozen=True, eq=False)
class Constant(Op):
    """With a scale, `stored` is kept quantised; scale and zero point broadcast against it."""

    stored: Array
    scale: Array | None = None
    zero_point: Array | int = 0

    def values(self, dtype: type = np.float32) -> Array:
        if self.scale is None:
            return self.stored
        return np.asarray((self.stored.astype(dtype) - self.zero_point) * self.scale, dtype)


@dataclass(frozen=True, eq=False)
class Layer(Op):
    """Weights applied to the first input. A second input is a residual, added before `bounds`.

    Output channels come first in `weights`, which stand for scale * (weights - zero_point).
    """

    weights: Array
    scale: Array  # like zero_point and bias, one for each output channel
    zero_point: Array
    bias: Array  # real, and in float64 so that a quantised bias survives exactly
    bounds: tuple[float, float] = UNBOUNDED
    input_grid: Grid | None = None
    output_grid: Grid | None = None
    residual_grid: Grid | None = None
    product_bounds: tuple[float, float] | None = None  # clamp before an 8-bit residual

    @property
    def channel_axis(self) -> int:
        return 1


class Dense(Layer):
    """[..., depth] times weights [columns, depth]."""

    @property
    def channel_axis(self) -> int:
        return -1


@dataclass(frozen=True, eq=False)
class Conv(Layer):
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: tuple[Pair, Pair] = ((0, 0), (0, 0))
    groups: int = 1


class ConvTranspose(Conv):
    """Its padding is cut from the output; where negative, it extends the output."""


class Product(Op):
    """Of two stacks of matrices that broadcast. The right one is packed at every inference."""


@dataclass(frozen=True, eq=False)
class Map(Op):
    """One function of the elementwise kernel, on inputs that broadcast."""

    function: str


@dataclass(frozen=True, eq=False)
class Chain(Op):
    instructions: tuple[Instruction, ...]


class Taps(NamedTuple):
    """Along one axis, output i reads indices[starts[i]:starts[i + 1]] with those weights."""

    starts: Array
    indices: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Window(Op):
    """Pooling or resizing of the last two axes of an image."""

    reduction: str  # "max" or "sum"
    rows: Taps
    columns: Taps
    input_grid: Grid | None = None
    output_grid: Grid | None = None


@dataclass(frozen=True, eq=False)
class Softmax(Op):
    axis: int


class Reshape(Op):
    pass


@dataclass(frozen=True, eq=False)
class Transpose(Op):
    axes: Shape


@dataclass(frozen=True, eq=False)
class Slice(Op):
    ranges: tuple[range, ...]


@dataclass(frozen=True, eq=False)
class Concat(Op):
    axis: int


@dataclass(frozen=True, eq=False)
class Pad(Op):
    widths: tuple[Pair, ...]
    value: float


@dataclass(eq=False, repr=False)
class Node:
    op: Op
    inputs: tuple["Node", ...]
    shape: Shape
    dtype: str
    name: str = ""  # for people; it reaches C only inside an escaped string

    def __post_init__(self) -> None:
        self.shape = tuple(map(int, self.shape))
        check_shape(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def function(self) -> str | None:
        return self.op.function if isinstance(self.op, Map) else None

    @property
    def scalar(self) -> Any:
        """The value of a constant with one element, else None."""
        return self.op.values().item() if isinstance(self.op, Constant) and self.size == 1 else None

    def adopt_name(self, name: str) -> None:
        """Names this node and those that were made along with it, unless they have names."""
        pending = [self]
        while pending:
            if not (node := pending.pop()).name:
                node.name = name or "?"
                pending += node.inputs

    def then(self, op: Op, shape: Sequence[int]) -> "Node":
        return Node(op, (self,), tuple(shape), self.dtype)


@dataclass
class Graph:
    inputs: dict[str, Node]
    outputs: list[tuple[str, Node]]

    def nodes(self) -> Iterator[Node]:
        """Every node that an output needs, each after its inputs."""
        seen: set[Node] = set()
        stack = [(node, False) for _, node in reversed(self.outputs)]
        while stack:
            node, ready = stack.pop()
            if ready:
                yield node
            elif node not in seen:
                seen.add(node)
                stack += [(node, True), *((source, False) for source in reversed(node.inputs))]
