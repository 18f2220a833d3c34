"""Reads and checks an ONNX file, and keeps it as a small skeleton beside its weights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import ArgumentError, Error
from ..kernels.base import Array
from .blame import blaming
from .ir import DTYPES
from .limits import MAX_FILE_BYTES, MAX_NODES, check_limit, check_shape
from .ports import Port

try:
    import onnx
    from onnx.external_data_helper import uses_external_data
except ImportError:
    raise Error("reading ONNX needs the onnx package: pip install 'acl_codegen[onnx]'") from None

OLDEST_OPSET = 9  # older models are converted to it
_WORTH_A_VIEW = 1024  # bytes


def describe(name: str, kind: onnx.TypeProto) -> Port:
    if not kind.HasField("tensor_type"):
        raise ArgumentError(f"{name!r} is not a tensor")
    shape = tuple(
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else axis.dim_param or "?"
        for axis in kind.tensor_type.shape.dim
    )
    return Port(name, shape, onnx.helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type).name)


def to_array(tensor: onnx.TensorProto) -> Array:
    check_shape(tensor.dims)
    if uses_external_data(tensor):
        raise ArgumentError(
            f"the data of {tensor.name!r} is in another file: load the model by path"
        )
    return onnx.numpy_helper.to_array(tensor)


@dataclass(frozen=True)
class Model:
    data: bytes  # the file, with any external data brought in
    skeleton: onnx.ModelProto  # the weights appear in it as inputs
    weights: dict[str, Array]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def read_model(data: bytes, path: Path | None = None) -> Model:
    """`path` is where the bytes came from, and where external data is looked for."""
    culprit = (
        f"cannot read {str(path)!r} as an ONNX model" if path else "the ONNX model is not valid"
    )
    with blaming(culprit):
        proto = onnx.load_from_string(data)
        attributes = (item.t for node in proto.graph.node for item in node.attribute)
        tensors = [*proto.graph.initializer, *attributes]
        if path and (external := [*filter(uses_external_data, tensors)]):
            check_limit("bytes", len(data) + sum(map(_nbytes, external)), MAX_FILE_BYTES)
            onnx.load_external_data_for_model(proto, str(path.parent))
            data = proto.SerializeToString()
        return _split(proto, data)


def _nbytes(tensor: onnx.TensorProto) -> int:
    return math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def _weights(tensors: Iterable[onnx.TensorProto], data: bytes) -> dict[str, Array]:
    """As views of the file wherever it holds their very bytes, so that no second copy is kept."""
    weights, position = {}, 0
    for tensor in tensors:
        array = to_array(tensor)
        if (
            tensor.HasField("raw_data")
            and array.dtype.name in DTYPES
            and array.nbytes >= _WORTH_A_VIEW
        ):
            raw = array.tobytes()
            start = data.find(raw[:_WORTH_A_VIEW], position)
            if start >= 0 and data.startswith(raw, start):
                array, position = (
                    np.ndarray(array.shape, array.dtype, data, start),
                    start + len(raw),
                )
        weights[tensor.name] = array
    return weights


def _split(proto: onnx.ModelProto, data: bytes) -> Model:
    """Without its weights a model is quick to check, whatever its size."""
    graph = proto.graph
    check_limit("nodes", len(graph.node), MAX_NODES)
    if graph.sparse_initializer:
        raise ArgumentError("sparse initializers are not supported")
    weights = _weights(graph.initializer, data)
    inputs = [value for value in graph.input if value.name not in weights]
    stand_ins = [
        onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in graph.initializer
    ]
    skeleton = onnx.ModelProto(
        ir_version=proto.ir_version,
        opset_import=proto.opset_import,
        graph=onnx.helper.make_graph(graph.node, "model", inputs + stand_ins, graph.output),
    )
    onnx.checker.check_model(skeleton)
    if not graph.output:
        raise ArgumentError("it has no output")
    version = opsets(skeleton).get("", OLDEST_OPSET)
    if version > onnx.defs.onnx_opset_version():
        raise ArgumentError(f"opset {version} is newer than onnx {onnx.__version__}: upgrade onnx")
    if version < OLDEST_OPSET:
        skeleton = onnx.version_converter.convert_version(skeleton, OLDEST_OPSET)
    return Model(
        data,
        skeleton,
        weights,
        tuple(describe(value.name, value.type) for value in inputs),
        tuple(describe(value.name, value.type) for value in graph.output),
    )


def opsets(proto: onnx.ModelProto) -> dict[str, int]:
    return {entry.domain.removeprefix("ai.onnx"): entry.version for entry in proto.opset_import}
