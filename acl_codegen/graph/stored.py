"""A model as the bytes of its file, with what was derived from them kept in the cache.

A warm load so needs neither onnx, which is slow to import, nor the planner's search. A record
refers to weights by their place in the file, and stays small.
"""

import io
import os
import pickle
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .. import cache as disk
from ..errors import DtypeError
from ..geometry import Shape
from ..runtime.library import fingerprint
from ..targets import Machine
from .blame import blaming
from .limits import MAX_FILE_BYTES, check_limit
from .lowering import Program
from .ports import Port

if TYPE_CHECKING:
    from .model import Model

T = TypeVar("T")
_LARGEST_RECORD = 16 << 20  # weights that were computed are in it, and would crowd the cache


def read_source(source: Any) -> tuple[bytes, Path | None]:
    """The bytes of a path, of bytes or of an onnx.ModelProto, and the path if there is one."""
    if isinstance(source, bytes):
        return source, None
    if hasattr(source, "SerializeToString"):
        with blaming("the ONNX model is not valid"):
            return source.SerializeToString(), None
    if not isinstance(source, str | os.PathLike):
        raise DtypeError(
            f"model must be a path, bytes or a ModelProto, not {type(source).__name__}"
        )
    with blaming(f"cannot read {os.fspath(source)!r} as an ONNX model"), open(source, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_limit("bytes", size, MAX_FILE_BYTES)
        return file.read(size), Path(source)


class StoredModel:
    """`data` holds any external data too."""

    def __init__(self, data: bytes, path: Path | None = None) -> None:
        self._model: Model | None = None
        self._keep(data)
        if disk.find(self._entry("ports")) is None:
            from .model import read_model

            self._model = read_model(data, path)
            if self._model.data is not data:
                self._keep(self._model.data)
        self.inputs, self.outputs = self._remembered("ports", self._ports)

    def _keep(self, data: bytes) -> None:
        self.data, self._digest = data, sha256(data).hexdigest()

    def _parsed(self) -> "Model":
        from .model import read_model

        self._model = self._model or read_model(self.data)
        return self._model

    def _ports(self) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
        model = self._parsed()
        if not all(port.is_fixed for port in model.inputs):  # compiling waits for the first call
            from .importer import check_support

            check_support(model)
        return model.inputs, model.outputs

    def program(self, shapes: Sequence[Shape], machine: Machine) -> Program:
        def compile_now() -> Program:
            from .compiler import compile_model

            return compile_model(self._parsed(), shapes, machine)

        return self._remembered((shapes, machine), compile_now)

    def _entry(self, key: object) -> str:
        versions = fingerprint("graph", "planner"), np.__version__
        return disk.entry_name("model", (self._digest, key, versions), ".pickle")

    def _remembered(self, key: object, compute: Callable[[], T]) -> T:
        """The cache is trusted with pickles as it is with libraries: only we can write to it."""
        if record := disk.read(self._entry(key)):
            remembered: T = _Unpickler(record, self.data).load()
            return remembered
        value, file = compute(), io.BytesIO()
        _Pickler(file, self.data).dump(value)
        if file.tell() <= _LARGEST_RECORD:
            disk.write(self._entry(key), file.getvalue())
        return value


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, data: bytes) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.data = np.frombuffer(data, np.uint8)

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or not np.may_share_memory(value, self.data):
            return None
        return value.shape, value.dtype, value.ctypes.data - self.data.ctypes.data, value.strides


class _Unpickler(pickle.Unpickler):
    def __init__(self, record: bytes, data: bytes) -> None:
        super().__init__(io.BytesIO(record))
        self.data = data

    def persistent_load(self, reference: Any) -> Any:
        shape, dtype, offset, strides = reference
        return np.ndarray(shape, dtype, self.data, offset, strides)
