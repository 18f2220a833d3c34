"""acl.load_onnx, and the callable that it returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import dense_array, is_dense, writable_array
from ..errors import ArgumentError, DtypeError
from ..geometry import Shape
from ..kernels.base import Array
from ..runtime.host import host_machine
from .executable import Executable
from .ports import check_input_shape, fix_shapes, fixed_shapes
from .report import layer_table
from .stored import StoredModel, read_source

FORMAT_VERSION = 1  # of a pickle
_KEPT_SHAPES = 4  # each holds packed weights of its own


class Network:
    """An ONNX model, compiled for this CPU. Any number of threads may call it at once.

    `inputs` and `outputs` list the name, shape and dtype of each tensor.
    """

    def __init__(
        self,
        model: StoredModel,
        target: str | None,
        threads: int | None,
        shapes: Mapping[str, Sequence[int]],
    ) -> None:
        self.inputs, self.outputs = fix_shapes(model.inputs, shapes), model.outputs
        self._model = model
        self._options = target, threads, dict(shapes)
        self._machine = host_machine(target, threads)
        self._executables: dict[tuple[Shape, ...], Executable] = {}
        if all(port.is_fixed for port in self.inputs):
            self._compiled(tuple(port.extents for port in self.inputs))

    def __call__(self, *inputs: Any, out: Any = None) -> Any:
        """Takes the inputs in the model's order. Several outputs, and their `out`, are a tuple."""
        arrays = self._checked(inputs)
        executable = self._executable(arrays)
        outputs = (
            executable.new_outputs() if out is None else _given_outputs(out, executable, arrays)
        )
        executable.run([*arrays, *outputs])
        if out is not None:
            return out
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def explain(self, *inputs: Any) -> str:
        """Each layer's algorithm, time and share of the ceiling, on zeros unless given inputs."""
        arrays = self._examples(inputs)
        return layer_table(self._executable(arrays), arrays)

    def source(self, *inputs: Any) -> str:
        """The C that calls the kernels."""
        return self._executable(self._examples(inputs)).driver.files()["net.c"]

    def _checked(self, inputs: Sequence[Any]) -> list[Array]:
        if len(inputs) != len(self.inputs):
            wanted = ", ".join(map(str, self.inputs))
            raise DtypeError(
                f"the model takes {len(self.inputs)} inputs ({wanted}), not {len(inputs)}"
            )
        return [
            dense_array(f"input {port.name!r}", x, port.dtype)
            for port, x in zip(self.inputs, inputs, strict=True)
        ]

    def _examples(self, inputs: Sequence[Any]) -> list[Array]:
        if inputs:
            return self._checked(inputs)
        latest = next(reversed(self._executables), None)
        shapes = latest or fixed_shapes(self.inputs, "pass an input of the size to describe")
        return [
            np.zeros(shape, port.dtype) for shape, port in zip(shapes, self.inputs, strict=True)
        ]

    def _executable(self, arrays: Sequence[Array]) -> Executable:
        return self._compiled(tuple(array.shape for array in arrays))

    def _compiled(self, shapes: tuple[Shape, ...]) -> Executable:
        """Callers that race may each build one, but the cache compiles every file only once."""
        if (executable := self._executables.get(shapes)) is None:
            for port, shape in zip(self.inputs, shapes, strict=True):
                check_input_shape(port, shape)
            executable = Executable(self._model.program(shapes, self._machine))
            kept = [*self._executables.items()][1 - _KEPT_SHAPES :]
            self._executables = dict([*kept, (shapes, executable)])
        return executable

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (FORMAT_VERSION, self._model.data, *self._options)

    def __repr__(self) -> str:
        ends = (", ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"<Network {' -> '.join(ends)}>"


def _given_outputs(out: Any, executable: Executable, inputs: Sequence[Array]) -> list[Array]:
    ports, given = executable.program.outputs, out if isinstance(out, tuple) else (out,)
    if len(given) != len(ports):
        raise ArgumentError(f"out must be a tuple of {len(ports)} arrays, not of {len(given)}")
    arrays: list[Array] = []
    for port, value in zip(ports, given, strict=True):
        array = writable_array("out", value, port.dtype, port.extents)
        if not is_dense(array) or any(np.may_share_memory(array, x) for x in [*inputs, *arrays]):
            raise ArgumentError(
                "out must be C-contiguous, aligned and apart from the other tensors"
            )
        arrays.append(array)
    return arrays


def _unpickle(version: int, *state: Any) -> Network:
    if version != FORMAT_VERSION:
        raise ArgumentError(f"this network was pickled in format {version}, not {FORMAT_VERSION}")
    return Network(StoredModel(state[0]), *state[1:])


def load_onnx(
    model: Any,
    *,
    target: str | None = None,
    threads: int | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Network:
    """Compiles an ONNX model, given as a path, as bytes or as an onnx.ModelProto.

    `shapes` fixes inputs, by name, whose sizes the model leaves open. Otherwise each new size is
    compiled at its first call.
    """
    return Network(StoredModel(*read_source(model)), target, threads, shapes or {})
