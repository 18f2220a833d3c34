"""Reads and checks an ONNX file, and keeps it as a small skeleton beside its weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import ArgumentError, DtypeError, Error, OutOfMemoryError
from ..kernels.base import Array
from .limits import MAX_NODES, check_limit, check_shape

try:
    import onnx
    import onnx.inliner
except ImportError:
    raise Error("reading ONNX needs the onnx package: pip install 'acl_codegen[onnx]'") from None

OLDEST_OPSET = 9  # older models are converted to it


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """onnx and NumPy report a malformed model through exceptions of every kind."""
    try:
        yield
    except MemoryError:
        raise OutOfMemoryError(f"{culprit}: out of memory") from None
    except Exception as error:
        raise ArgumentError(f"{culprit}: {error}") from error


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
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ArgumentError(
            f"the data of {tensor.name!r} is in another file: load the model by path"
        )
    return onnx.numpy_helper.to_array(tensor)


@dataclass(frozen=True)
class Model:
    skeleton: onnx.ModelProto  # the weights appear in it as inputs
    weights: dict[str, Array]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def read_model(source: Any) -> Model:
    """From a path, from a file's bytes or from an onnx.ModelProto, which is left as it is."""
    if isinstance(source, onnx.ModelProto | bytes):
        with blaming("the ONNX model is not valid"):
            return _split(onnx.load_from_string(source) if isinstance(source, bytes) else source)
    if not isinstance(source, str | os.PathLike):
        raise DtypeError(
            f"model must be a path, bytes or a ModelProto, not {type(source).__name__}"
        )
    with blaming(f"cannot read {os.fspath(source)!r} as an ONNX model"):
        return _split(onnx.load(source, format="protobuf"))


def _split(proto: onnx.ModelProto) -> Model:
    """Without its weights a model is quick to check, whatever its size."""
    graph = proto.graph
    check_limit("nodes", len(graph.node), MAX_NODES)
    if graph.sparse_initializer:
        raise ArgumentError("sparse initializers are not supported")
    weights = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    stand_ins = [
        onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in graph.initializer
    ]
    skeleton = onnx.ModelProto(
        ir_version=proto.ir_version,
        opset_import=proto.opset_import,
        functions=proto.functions,
        graph=onnx.helper.make_graph(graph.node, "model", inputs + stand_ins, graph.output),
    )
    onnx.checker.check_model(skeleton)
    if not graph.output:
        raise ArgumentError("it has no output")
    if skeleton.functions:
        skeleton = onnx.inliner.inline_local_functions(skeleton)
        check_limit("nodes", len(skeleton.graph.node), MAX_NODES)
    version = opsets(skeleton).get("", OLDEST_OPSET)
    if version > onnx.defs.onnx_opset_version():
        raise ArgumentError(f"opset {version} is newer than onnx {onnx.__version__}: upgrade onnx")
    if version < OLDEST_OPSET:
        skeleton = onnx.version_converter.convert_version(skeleton, OLDEST_OPSET)
    return Model(
        skeleton,
        weights,
        tuple(describe(value.name, value.type) for value in inputs),
        tuple(describe(value.name, value.type) for value in graph.output),
    )


def opsets(proto: onnx.ModelProto) -> dict[str, int]:
    return {entry.domain.removeprefix("ai.onnx"): entry.version for entry in proto.opset_import}
