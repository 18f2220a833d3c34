"""The whole way from a model to a program. Pure: it needs no C compiler."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..checks import integer, one_of
from ..errors import ArgumentError, DtypeError
from ..targets import Machine
from .importer import import_graph
from .ir import Shape
from .limits import check_shape
from .lowering import Program, lower
from .model import Model, Port, blaming
from .passes import optimise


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


def compile_model(model: Model, shapes: Sequence[Shape], machine: Machine) -> Program:
    for port, shape in zip(model.inputs, shapes, strict=True):
        check_input_shape(port, shape)
    # A model may hold NaN or infinity, which then passes through as it would at run time.
    with np.errstate(all="ignore"):
        graph = import_graph(model, shapes)
        with blaming("this model cannot be compiled"):
            optimise(graph)
        return lower(graph, machine)
