"""Checks on the arrays that users pass, so that nothing invalid reaches C."""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import integer
from .errors import ArgumentError, DtypeError, OutOfMemoryError

MAX_ELEMENTS = 2**40


@lru_cache(maxsize=64)
def _name_of(dtype: np.dtype[Any]) -> str:
    """NumPy works it out in Python, each time, which takes longer than a small kernel."""
    return dtype.name


def _refuse_masked(name: str, value: Any) -> None:
    if hasattr(value, "filled") and np.any(getattr(value, "mask", False)):
        raise ArgumentError(f"{name} has masked elements: use .filled(value)")


def as_array(name: str, value: Any, dtypes: Collection[str] | None = None) -> NDArray[Any]:
    """A plain array in native byte order. NumPy arrays and DLPack tensors are not copied."""
    if type(value) is not np.ndarray:
        _refuse_masked(name, value)
        try:
            foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
            value = np.from_dlpack(value) if foreign else np.asarray(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise DtypeError(f"{name} cannot be read as an array on the CPU: {error}") from None
    array: NDArray[Any] = value
    if dtypes is not None:
        check_dtype(name, array.dtype, dtypes)
    check_size(name, array.shape)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def check_dtype(name: str, dtype: np.dtype[Any], dtypes: Collection[str]) -> str:
    if _name_of(dtype) not in dtypes:
        nearest = "float32" if dtype.kind == "f" and "float32" in dtypes else [*dtypes][-1]
        raise DtypeError(
            f"{name} must be {' or '.join(dtypes)}, not {dtype}: use .astype(np.{nearest})"
        )
    return _name_of(dtype)


def check_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(max(extent, 1) for extent in shape) > MAX_ELEMENTS:
        raise ArgumentError(f"{name} of shape {shape} is past the limit of 2**40 elements")


def as_shape(shape: Any) -> tuple[int, ...]:
    if not isinstance(shape, tuple | list):
        raise DtypeError(f"a shape must be a tuple of integers, not {shape!r}")
    return tuple(integer("an extent", extent, 0, MAX_ELEMENTS) for extent in shape)


def check_rank(name: str, shape: tuple[int, ...], axes: str) -> None:
    if len(shape) != len(axes):
        raise ArgumentError(f"{name} must have {len(axes)} dimensions ({axes}), not shape {shape}")


def is_dense(array: NDArray[Any]) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def empty(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    try:
        return np.empty(shape, dtype)
    except MemoryError as error:
        raise OutOfMemoryError(str(error)) from None


def blank(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that take no memory, to stand for arrays of this shape and type, once native."""
    return np.broadcast_to(np.zeros((), np.dtype(dtype).newbyteorder("=")), shape)


def dense_array(
    name: str, value: Any, dtype: str | None = None, shape: tuple[int, ...] | None = None
) -> NDArray[Any]:
    """A checked, contiguous and aligned array."""
    array = as_array(name, value, (dtype,) if dtype else None)
    if shape is not None and array.shape != shape:
        raise ArgumentError(f"{name} must have shape {shape}, not {array.shape}")
    return array if is_dense(array) else array.copy()


def writable_array(name: str, value: Any, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """The memory of an array that the user wants a result in."""
    if not hasattr(value, "__dlpack__"):
        raise DtypeError(f"{name} must be an array, not {type(value).__name__}")
    _refuse_masked(name, value)
    array = np.asarray(value) if isinstance(value, np.ndarray) else as_array(name, value)
    if _name_of(array.dtype) != dtype:
        raise DtypeError(f"{name} must be {dtype}, not {array.dtype}")
    if array.shape != shape:
        raise ArgumentError(f"{name} must have shape {shape}, not {array.shape}")
    if not array.flags.writeable:
        raise ArgumentError(f"{name} is read-only")
    if array.size and any(
        n > 1 and step == 0 for n, step in zip(shape, array.strides, strict=True)
    ):
        raise ArgumentError(f"{name} is a broadcast view, whose elements share memory")
    return array
