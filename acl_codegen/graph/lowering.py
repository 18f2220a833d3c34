"""From a graph to a list of kernel calls.

Nothing moves until a kernel needs it to: reshapes, slices and transposes only change a view. So
the NHWC result of one convolution reaches the next as it is, under its NCHW name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..checks import one_of
from ..errors import ArgumentError
from ..geometry import Shape
from ..targets import Machine
from . import ir
from .arena import Arena, plan_arena
from .blame import blaming
from .ir import DTYPES, Graph, Node
from .placement import find_homes, parts_of, usual_order
from .ports import Port
from .steps import (
    Step,
    chain_step,
    copy_step,
    fits_chain,
    layer_step,
    product_steps,
    softmax_step,
    window_step,
)
from .views import NHWC, View


@dataclass(frozen=True)
class Program:
    machine: Machine
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    steps: list[Step]
    arena: Arena


def lower(graph: Graph, machine: Machine) -> Program:
    ends = [*graph.inputs.items(), *graph.outputs]
    ports = tuple(Port(name, node.shape, node.dtype) for name, node in ends)
    placed = [
        (node, View.dense(node.shape, node.dtype, port=i)) for i, (_, node) in enumerate(ends)
    ]
    count, nodes = len(graph.inputs), list(graph.nodes())
    weights = sum(n.op.weights.nbytes for n in nodes if isinstance(n.op, ir.Layer))
    # Packing for Winograd makes them several times as large.
    machine = replace(machine, cold_weights=2 * weights > machine.caches.l3)
    lowering = _Lowering(machine, dict(placed[:count]), find_homes(nodes, placed[count:]))
    for node in nodes:
        if not isinstance(node.op, ir.Input | ir.Constant):
            with blaming(f"node {node.name!r}"):
                lowering.views[node] = lowering.visit(node)
    for node, view in placed[count:]:
        with blaming(f"the {node.dtype} output of node {node.name!r}"):
            one_of("its type", node.dtype, DTYPES)
            lowering.copy(node, lowering.view(node), view)
    steps = lowering.steps
    arena = plan_arena([[v.buffer for v in s.tensors.values() if v.buffer.in_arena] for s in steps])
    return Program(machine, ports[:count], ports[count:], steps, arena)


class _Lowering:
    def __init__(self, machine: Machine, views: dict[Node, View], homes: dict[Node, View]) -> None:
        self.machine = machine
        self.views = views
        self.homes = homes
        self.steps: list[Step] = []
        self.rearranged: dict[tuple[Node, Shape], View] = {}

    def visit(self, node: Node) -> View:
        x = node.inputs[0]
        if not node.size:
            return View.dense(node.shape, node.dtype)
        if not all(source.size for source in node.inputs):
            raise ArgumentError("it makes something of an empty tensor")
        match node.op:
            case ir.Transpose(axes):
                return self.view(x).transpose(axes)
            case ir.Slice(ranges):
                return self.view(x).slice(ranges)
            case ir.Reshape():
                return self.view(x).reshape(node.shape) or self._reshape_by_copy(node)
            case ir.Concat(axis):
                for part, share in parts_of(node, axis, self.homes[node]):
                    self.copy(node, self.view(part), share)
                return self.homes[node]
            case ir.Product():
                a, b = (self._as_dense(x) for x in node.inputs)
                output = View.dense(node.shape, node.dtype)
                self.steps += product_steps(node.name, a, b, output, self.machine)
                return output
            case ir.Chain() as op:
                step = self._chain(node, op)
            case ir.Layer() as op:
                order = NHWC if isinstance(op, ir.Conv) else tuple(range(len(node.shape)))
                step = layer_step(node.name, op, self._operands(node, order), order, self.machine)
            case ir.Window() as op:
                step = window_step(node.name, op, self._operands(node, NHWC), self.machine)
            case ir.Softmax(axis):
                order = (*(other for other in self.view(x).order if other != axis), axis)
                step = softmax_step(node.name, self._operands(node, order), order, self.machine)
        self.steps.append(step)
        return step.tensors["output"]

    def view(self, node: Node, order: Sequence[int] | None = None) -> View:
        """A constant is stored in whichever order its reader likes."""
        if isinstance(node.op, ir.Constant):
            return View.holding(node.op.values(), order)
        return self.views[node]

    def copy(self, node: Node, source: View, destination: View) -> View:
        if source != destination and node.size:
            self.steps.append(copy_step(node.name, source, destination, self.machine))
        return destination

    def _as_rows(self, node: Node, order: Sequence[int]) -> View:
        view, key = self.view(node, order), (node, tuple(order))
        if view.row_stride(order):
            return view
        if key not in self.rearranged:
            self.rearranged[key] = self.copy(node, view, View.dense(node.shape, node.dtype, order))
        return self.rearranged[key]

    def _as_dense(self, node: Node) -> View:
        view, dense = self.view(node), View.dense(node.shape, node.dtype)
        return view if view.strides == dense.strides else self.copy(node, view, dense)

    def _room_for(self, node: Node, order: Sequence[int]) -> View:
        home = self.homes.get(node)
        return (
            home if home and home.row_stride(order) else View.dense(node.shape, node.dtype, order)
        )

    def _operands(self, node: Node, order: Sequence[int]) -> dict[str, View]:
        inputs = [self._as_rows(x, order) for x in node.inputs]
        return dict(
            zip(("input", "residual"), inputs, strict=False), output=self._room_for(node, order)
        )

    def _reshape_by_copy(self, node: Node) -> View:
        """Views the destination under the source's shape, which a dense one always allows."""
        source = self.view(node.inputs[0])
        fresh = (View.dense(node.shape, node.dtype, order) for order in (usual_order(node), None))
        for whole in (self.homes.get(node), *fresh):
            if whole and (destination := whole.reshape(source.shape)):
                self.copy(node, source, destination)
                return whole
        raise AssertionError

    def _chain(self, node: Node, op: ir.Chain) -> Step:
        """Walks memory in the order that its largest operands have, NHWC first."""
        full = [self.views[x] for x in node.inputs if x in self.views and x.shape == node.shape]
        order = usual_order(node)
        if full and not any(view.row_stride(order) for view in full):
            order = full[0].order
        operands: list[View | float] = []
        for x in node.inputs:
            view = self.view(x, order if x.shape == node.shape else None).broadcast(node.shape)
            operands.append(view if x.scalar is None else float(x.scalar))
        output = self._room_for(node, order)
        if not fits_chain([output], order):
            output = View.dense(node.shape, node.dtype, order)
        for index, operand in enumerate(operands):
            if isinstance(operand, View) and not fits_chain(
                [output, *operands[: index + 1]], order
            ):
                dense = View.dense(node.shape, operand.dtype, order)
                operands[index] = self.copy(node, operand, dense)
        return chain_step(node.name, op, operands, output, order, self.machine)
