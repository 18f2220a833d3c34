"""Checks and copies of operands, which may be NumPy's or pyopencl's."""

from typing import Any

import numpy as np

from ..arrays import as_array
from ..errors import ArgumentError, DtypeError
from ..kernels.base import Array
from .devices import DeviceArray, cl, device_errors

Operand = Any  # Array or DeviceArray


def operand(name: str, value: Any, dtypes: tuple[str, ...]) -> Operand:
    if not isinstance(value, DeviceArray):
        return as_array(name, value, dtypes)
    as_array(name, np.empty(0, value.dtype), dtypes)
    _check_device_array(name, value)
    return value


def _check_device_array(name: str, array: DeviceArray) -> None:
    if array.queue is None:
        raise ArgumentError(f"{name} has no queue: use .with_queue(queue)")
    if not array.dtype.isnative:
        raise DtypeError(f"{name} is on the device, where it must be in native byte order")
    if array.size and (not array.flags.c_contiguous or array.offset % array.dtype.itemsize):
        raise ArgumentError(
            f"{name} is on the device, where it must be C-contiguous, not of strides "
            f"{array.strides}; for a transposed operand, pass adj_lhs or adj_rhs instead"
        )


def check_device_out(out: Any, a: DeviceArray, model: DeviceArray) -> None:
    if not isinstance(out, DeviceArray):
        raise DtypeError(f"out must be a pyopencl array, as a is, not {type(out).__name__}")
    if out.dtype != model.dtype:
        raise DtypeError(f"out must be {model.dtype}, not {out.dtype}")
    if out.shape != model.shape:
        raise ArgumentError(f"out must have shape {model.shape}, not {out.shape}")
    _check_device_array("out", out)
    if out.context != a.context:
        raise ArgumentError("out and a belong to different OpenCL contexts")
    apart = out.offset >= a.offset + a.nbytes or a.offset >= out.offset + out.nbytes
    if out.base_data is a.base_data and not apart:
        raise ArgumentError("out must not overlap a")


def on_host(name: str, value: Any) -> Array:
    if isinstance(value, DeviceArray):
        _check_device_array(name, value)
        with device_errors():
            value = value.get()
    return as_array(name, value)


def snapshot(value: Operand) -> Operand:
    """A dense copy at the start of its own memory, which later edits cannot reach."""
    if isinstance(value, np.ndarray):
        return value.copy()
    copy: Operand = DeviceArray(value.queue, value.shape, value.dtype)
    if value.size:
        span = {"src_offset": value.offset, "byte_count": value.nbytes, "wait_for": value.events}
        cl.enqueue_copy(value.queue, copy.base_data, value.base_data, **span).wait()
    return copy
