"""The table of operators, and the view of one ONNX node that their translations get."""

from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import onnx
from numpy.lib.array_utils import normalize_axis_index

from ...errors import ArgumentError
from ...geometry import Shape
from ...kernels.base import Array
from ..ir import Constant, Node
from ..limits import MAX_NODES

EVERY = range(MAX_NODES)


class Unsupported(Exception):
    """A valid form of an operator that has no translation."""


def attributes(proto: onnx.NodeProto) -> dict[str, Any]:
    values = {item.name: onnx.helper.get_attribute_value(item) for item in proto.attribute}
    return {name: x.decode() if isinstance(x, bytes) else x for name, x in values.items()}


class Site:
    def __init__(
        self,
        proto: onnx.NodeProto,
        opsets: dict[str, int],
        inputs: Sequence[Node | None],
        inferred: Sequence[tuple[int | str, ...]],
    ) -> None:
        self.kind = proto.op_type
        self.opset = opsets.get("", 1)
        self.attributes = attributes(proto)
        self.inputs = inputs
        self._inferred = inferred

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def tensor(self, index: int = 0, dtypes: Collection[str] | None = ("float32",)) -> Node:
        node = self.inputs[index] if self.has(index) else None
        if node is None:
            raise ArgumentError(f"input {index} is missing")
        if dtypes is not None and node.dtype not in dtypes:
            raise Unsupported(f"input {index} is {node.dtype}, not {' or '.join(dtypes)}")
        return node

    def constant(self, index: int, dtypes: Collection[str] | None = None) -> Constant:
        op = self.tensor(index, dtypes).op
        if not isinstance(op, Constant):
            raise Unsupported(f"input {index} must be a constant")
        return op

    def array(self, index: int) -> Array:
        return self.constant(index).values()

    def get(self, name: str, default: Any = None, index: int | None = None) -> Any:
        """An attribute, or input `index`, which is where later opsets moved it."""
        if index is not None and self.has(index):
            return self.array(index).tolist()
        return self.attributes.get(name, default)

    def axis(self, default: int) -> int:
        return self.axes([self.get("axis", default)])[0]

    def axes(self, given: Sequence[int]) -> list[int]:
        """Axes of the first input, counted from its front."""
        axes = [normalize_axis_index(axis, len(self.tensor(0, None).shape)) for axis in given]
        if len(set(axes)) < len(axes):
            raise ArgumentError(f"the axes {list(given)} repeat")
        return axes

    @property
    def shapes(self) -> list[Shape]:
        """Of the outputs, by onnx's inference."""
        if not self._inferred or any(isinstance(n, str) for shape in self._inferred for n in shape):
            raise Unsupported("the shape of its result cannot be inferred")
        return [tuple(map(int, shape)) for shape in self._inferred]


@dataclass(frozen=True)
class Operator:
    translate: Callable[[Site], Node | list[Node]]
    variable: Container[int]  # the inputs that need not be constants
    choices: dict[str, tuple[Any, ...]]  # for attributes of which only some values are supported

    def convert(self, site: Site) -> list[Node]:
        result = self.translate(site)
        return [result] if isinstance(result, Node) else result


OPERATORS: dict[str, Operator] = {}
F = TypeVar("F", bound=Callable[[Site], Node | list[Node]])


def operator(
    *names: str, variable: Container[int] = (0,), **choices: tuple[Any, ...]
) -> Callable[[F], F]:
    def register(translate: F) -> F:
        OPERATORS.update(dict.fromkeys(names, Operator(translate, variable, choices)))
        return translate

    return register
