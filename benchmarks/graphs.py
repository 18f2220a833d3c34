"""A short way to write ONNX graphs."""

import numpy as np
from onnx import helper, numpy_helper


class Graph:
    """Collects nodes that start from the input "x". Arrays among the operands become constants."""

    def __init__(self):
        self.nodes, self.constants = [], []

    def node(self, operator, *operands, **attributes):
        """Adds a node, and returns the name of its output."""
        names = [self._name(operand) for operand in operands]
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def model(self, input_shape, output_shape, input_dtype="float32", output_dtype="float32"):
        """The model whose output, "y", is the last node's."""
        self.nodes[-1].output[0] = "y"
        x, y = (
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(t)), shape)
            for name, t, shape in (
                ("x", input_dtype, input_shape),
                ("y", output_dtype, output_shape),
            )
        )
        graph = helper.make_graph(self.nodes, "benchmark", [x], [y], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name
