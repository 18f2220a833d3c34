"""One walk over a model that infers shapes, folds constants and builds the graph."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import onnx

from ..errors import ArgumentError
from ..geometry import Shape
from .blame import blaming
from .build import constant
from .ir import DTYPES, Constant, Graph, Input, Node
from .limits import MAX_COMPUTED, MAX_NODES, MAX_RANK, check_limit, check_shape
from .model import Model, describe, opsets
from .operators import OPERATORS
from .operators.site import Site, Unsupported, attributes
from .ports import Port

# What exporters use to compute shapes and weights. The time of each is linear in its result.
FOLDABLE = {
    "Abs", "Add", "And", "Cast", "CastLike", "Ceil", "Clip", "Concat", "ConstantOfShape", "Div",
    "Equal", "Exp", "Expand", "Flatten", "Floor", "Gather", "Greater", "Less", "Max", "Min", "Mod",
    "Mul", "Neg", "Not", "Or", "Pow", "QuantizeLinear", "Range", "Reciprocal", "ReduceL2",
    "ReduceProd", "Reshape", "Round", "Slice", "Split", "Sqrt", "Squeeze", "Sub", "Tile",
    "Transpose", "Unsqueeze", "Where",
}  # fmt: skip
_KEEP_CONSTANTS = ("Constant", "Identity", "DequantizeLinear", "com.microsoft.DequantizeLinear")
# Inference is shown the constants that are short enough to decide a shape. It misreads Pad's.
_SHAPE_DATA = {"Split": MAX_NODES, "Pad": -1}


def import_graph(model: Model, shapes: Sequence[Shape]) -> Graph:
    """The graph for these shapes of the inputs, or one error that lists all that is unsupported."""
    inputs = {
        port.name: Node(Input(), (), shape, port.dtype, port.name)
        for port, shape in zip(model.inputs, shapes, strict=True)
    }
    values = _Walk(model, inputs).run()
    return Graph(inputs, [(port.name, values[port.name]) for port in model.outputs])


def check_support(model: Model) -> None:
    """Raises for whatever can be refused while the shapes of the inputs are unknown."""
    _Walk(model, {}).run()


class _Walk:
    def __init__(self, model: Model, inputs: dict[str, Node]) -> None:
        self.model = model
        self.opsets = opsets(model.skeleton)
        self.values = {name: constant(array) for name, array in model.weights.items()} | inputs
        self.static = {"", *model.weights}  # known once the shapes are
        graph = model.skeleton.graph
        self.used = {name for proto in graph.node for name in proto.input if name}
        self.used.update(port.name for port in model.outputs)
        self.computed = 0

    def run(self) -> dict[str, Node]:
        problems = [
            f"input {port} has an unsupported type"
            for port in self.model.inputs
            if port.dtype not in DTYPES
        ]
        for proto in self.model.skeleton.graph.node:
            name = proto.name or next(iter(proto.output), "")
            label = f"{proto.op_type} node {name!r}"
            with blaming(label):
                problems += [f"{label}: {problem}" for problem in self._visit(proto, name)]
        if problems:
            raise ArgumentError("\n  ".join(["this model cannot be compiled:", *problems]))
        return self.values

    def _visit(self, proto: onnx.NodeProto, name: str) -> list[str]:
        kind = f"{proto.domain}.{proto.op_type}" if proto.domain else proto.op_type
        is_static = self.static.issuperset(proto.input)
        folds = is_static and kind in FOLDABLE
        problems = [] if folds else list(self._refusals(proto, kind))
        if folds or kind in ("Shape", "Size") or (is_static and kind in _KEEP_CONSTANTS):
            self.static.update(proto.output)
        if problems or not all(source in self.values for source in proto.input if source):
            return problems
        inputs = [self.values[source] if source else None for source in proto.input]
        ports = [] if proto.domain else self._infer(proto)
        try:
            if folds:
                results = self._fold(proto, ports)
            else:
                site = Site(proto, self.opsets, inputs, [port.shape for port in ports])
                results = OPERATORS[kind].convert(site)
        except Unsupported as problem:
            return [str(problem)]
        for output, node in zip(proto.output, results, strict=False):
            node.adopt_name(name)
            self.values[output] = node
        return []

    def _refusals(self, proto: onnx.NodeProto, kind: str) -> Iterator[str]:
        if kind not in OPERATORS:
            yield "supported only on constants" if kind in FOLDABLE else "unsupported operator"
            return
        operator = OPERATORS[kind]
        for name, value in attributes(proto).items():
            if name in operator.choices and value not in operator.choices[name]:
                yield f"unsupported attribute {name}={value!r}"
        for index, name in enumerate(proto.input):
            if name not in self.static and index not in operator.variable:
                yield f"input {index}, {name!r}, must be a constant"
        if kind != "Split":
            yield from (
                f"unsupported output {name!r}" for name in proto.output[1:] if name in self.used
            )

    def _infer(self, proto: onnx.NodeProto) -> list[Port]:
        """The outputs as onnx sees them. It also checks the node's types and attributes."""
        types, data = {}, {}
        longest = _SHAPE_DATA.get(proto.op_type, 2 * MAX_RANK)
        for name in filter(None, proto.input):
            node = self.values[name]
            element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(node.dtype))
            types[name] = onnx.helper.make_tensor_type_proto(element, node.shape)
            if isinstance(node.op, Constant) and node.size <= longest:
                data[name] = onnx.numpy_helper.from_array(node.op.values(), name)
        schema = onnx.defs.get_schema(proto.op_type, self.opsets[""])
        found = onnx.shape_inference.infer_node_outputs(
            schema, proto, types, data, opset_imports=list(self.model.skeleton.opset_import)
        )
        return [
            describe(name, found[name])
            for name in proto.output
            if name in found and found[name].tensor_type.HasField("shape")
        ]

    def _fold(self, proto: onnx.NodeProto, ports: list[Port]) -> list[Node]:
        from onnx.reference import ReferenceEvaluator  # slow, and most models never need it

        if len(ports) < len(proto.output) or not all(port.is_fixed for port in ports):
            raise Unsupported("the shape of its result cannot be inferred")
        for port in ports:
            check_shape(port.extents)
            self.computed += math.prod(port.extents)
        check_limit("computed elements of constants", self.computed, MAX_COMPUTED)
        operands = {name: self.values[name].op for name in proto.input if name}
        feeds = {name: op.values() for name, op in operands.items() if isinstance(op, Constant)}
        alone = onnx.helper.make_function(
            "", "fold", list(feeds), proto.output, [proto], self.model.skeleton.opset_import
        )
        with np.errstate(all="ignore"):
            return [
                constant(array)
                for array in ReferenceEvaluator(alone).run(None, feeds, attributes={})
            ]
