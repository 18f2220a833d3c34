"""A network's inputs and outputs, and the shapes that they accept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..checks import integer, one_of
from ..errors import ArgumentError, DtypeError
from ..geometry import Shape
from .blame import blaming
from .limits import check_shape


@dataclass(frozen=True)
class Port:
    """An input or output. An extent that the model leaves open is a name."""

    name: str
    shape: tuple[int | str, ...]
    dtype: str

    @property
    def is_fixed(self) -> bool:
        return all(isinstance(extent, int) for extent in self.shape)

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape, once it is fixed."""
        return tuple(map(int, self.shape))

    def __str__(self) -> str:
        return f"{self.name!r}: {self.dtype}[{', '.join(map(str, self.shape))}]"


def check_input_shape(port: Port, shape: Shape) -> None:
    pairs = zip(port.shape, shape, strict=False)
    if len(shape) != len(port.shape) or any(isinstance(a, int) and a != b for a, b in pairs):
        raise ArgumentError(f"the shape {shape} does not fit the input {port}")
    with blaming(f"input {port.name!r}"):
        check_shape(shape)


def fix_shapes(ports: Sequence[Port], shapes: Mapping[str, Sequence[int]]) -> tuple[Port, ...]:
    """The inputs, with those that `shapes` names given that shape."""
    if not isinstance(shapes, Mapping) or not all(
        isinstance(x, tuple | list) for x in shapes.values()
    ):
        raise DtypeError(f"shapes must map names of inputs to tuples, not {shapes!r}")
    by_name = {port.name: port for port in ports}
    for name, given in shapes.items():
        port = by_name[one_of("the name of an input", name, by_name)]
        shape = tuple(integer(f"an extent of {name!r}", extent, 0) for extent in given)
        check_input_shape(port, shape)
        by_name[name] = Port(name, shape, port.dtype)
    return tuple(by_name.values())


def fixed_shapes(ports: Sequence[Port], remedy: str) -> tuple[Shape, ...]:
    if open_ports := [str(port) for port in ports if not port.is_fixed]:
        raise ArgumentError(f"the shape of the input {', '.join(open_ports)} is open: {remedy}")
    return tuple(port.extents for port in ports)
