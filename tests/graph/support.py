"""Small ONNX models, and ONNX Runtime to check them against."""

import numpy as np
from onnx import helper, numpy_helper

import acl_codegen as acl
from acl_codegen.graph.compiler import compile_model
from acl_codegen.graph.model import read_model
from acl_codegen.graph.ports import fixed_shapes
from acl_codegen.graph.stored import read_source
from acl_codegen.reference import relative_error
from acl_codegen.targets import AVX2, Machine


class Sketch:
    """`sketch.Relu(x)` adds a node and gives its output. Arrays and lists become constants."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs, self.feeds = [], [], [], {}

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def input(self, *shape, declared=None, dtype="float32"):
        name = f"x{len(self.inputs)}"
        values = self.normal(*shape) if dtype == "float32" else self.rng.integers(0, 256, shape)
        self.feeds[name] = values.astype(dtype)
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, declared or shape))
        return name

    def conv(self, x, cin, cout, size=1, **attributes):
        weights = self.normal(cout, cin, size, size) / np.float32(size * cin**0.5)
        return self.Conv(x, weights, self.normal(cout), **{"pads": [size // 2] * 4} | attributes)

    def __getattr__(self, operator):
        def add(*operands, outputs=1, **attributes):
            results = [f"{operator.lower()}{len(self.nodes)}_{i}" for i in range(outputs)]
            names = [self._name(operand) for operand in operands]
            self.nodes.append(helper.make_node(operator, names, results, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        array = np.asarray(operand)
        array = array.astype(np.float32) if array.dtype == float else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def model(self, *outputs, dtype="float32"):
        """Outputs are declared as scalars; runtimes go by what the nodes give."""
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        ends = [helper.make_tensor_value_info(name, code, []) for name in outputs]
        graph = helper.make_graph(self.nodes, "sketch", self.inputs, ends, self.constants)
        domains = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def check(self, *outputs, tolerance=1e-5, dtype="float32", **options):
        """Compares with ONNX Runtime, and returns the algorithm of each step."""
        model = self.model(*outputs, dtype=dtype)
        assert_matches(acl.load_onnx(model, **options), model, self.feeds, tolerance)
        return [step.call.algorithm for step in program_of(model).steps]


def program_of(source):
    """Needs no compiler."""
    model = read_model(*read_source(source))
    return compile_model(model, fixed_shapes(model.inputs, ""), Machine(AVX2, AVX2.caches))


def onnxruntime_results(model, feeds):
    """Operator by operator: its fused 8-bit kernels saturate on CPUs without VNNI."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = model.SerializeToString() if hasattr(model, "graph") else str(model)
    return onnxruntime.InferenceSession(source, options).run(None, feeds)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_matches(network, model, feeds, tolerance=1e-5):
    results = as_tuple(network(*feeds.values()))
    for ours, theirs in zip(results, onnxruntime_results(model, feeds), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert relative_error(ours.astype(float), theirs.astype(float)) <= tolerance
