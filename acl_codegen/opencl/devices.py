"""Finds OpenCL devices and moves arrays to them. The only place that imports pyopencl."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from ..checks import integer
from ..errors import ArgumentError, DeviceError, OutOfMemoryError
from ..kernels.base import Array
from .schedule import Hardware

try:
    import pyopencl as cl
    from pyopencl.array import Array as DeviceArray
    from pyopencl.array import empty_like
    from pyopencl.tools import DeferredAllocator, MemoryPool
except ImportError as error:
    raise DeviceError(
        f"target 'opencl' needs pyopencl: pip install 'acl_codegen[opencl]' ({error})"
    ) from error

__all__ = ["DeviceArray", "cl", "empty_like"]
NVIDIA = "cl_nv_device_attribute_query"
NVIDIA_CAPABILITIES = (61, 80)  # that bring an instruction which some step uses
_WARNINGS_LOCK = Lock()  # the filters belong to the whole process


def _devices() -> list[cl.Device]:
    try:
        found = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:  # the loader reports "no platform" as a failure
        found = []
    if not found:
        raise DeviceError(
            "no OpenCL platform has a device: install your GPU's OpenCL driver, "
            "or PoCL to run on the CPU (pip install 'pyopencl[pocl]')"
        )
    return sorted(found, key=lambda device: not device.type & cl.device_type.GPU)


def _label(device: cl.Device) -> str:
    return f"{device.name.strip()} ({device.platform.name})"


def opencl_devices() -> list[str]:
    """Their names, GPUs first. `device=` takes an index into this list, or part of a name."""
    return [_label(device) for device in _devices()]


@cache
def _own_queue(place: cl.Device | cl.Context) -> cl.CommandQueue:
    return cl.CommandQueue(place if isinstance(place, cl.Context) else cl.Context([place]))


def queue_for(device: Any) -> cl.CommandQueue:
    """From None, an index, part of a name, or a pyopencl device, context or queue."""
    if isinstance(device, cl.CommandQueue):
        return device
    if isinstance(device, cl.Device | cl.Context):
        return _own_queue(device)
    devices = _devices()
    if isinstance(device, str):
        matches = [found for found in devices if device.lower() in _label(found).lower()]
    else:
        matches = devices[0 if device is None else integer("device", device, low=0) :]
    if not matches:
        listed = "; ".join(f"{index}: {_label(found)}" for index, found in enumerate(devices))
        raise ArgumentError(f"there is no OpenCL device {device!r}; there are {listed}")
    return _own_queue(matches[0])


@cache
def hardware(device: cl.Device) -> Hardware:
    features = set(device.extensions.split())
    if NVIDIA in features:
        capability = 10 * device.compute_capability_major_nv + device.compute_capability_minor_nv
        features |= {f"sm_{least}" for least in NVIDIA_CAPABILITIES if capability >= least}
    return Hardware(
        name=f"{_label(device)}, driver {device.driver_version}",
        is_cpu=device.type & (cl.device_type.CPU | cl.device_type.GPU) == cl.device_type.CPU,
        features=frozenset(features),
        compute_units=device.max_compute_units,
        vector_width=device.native_vector_width_float,
        group_limit=device.max_work_group_size,
        local_bytes=device.local_mem_size,
        has_local_memory=device.local_mem_type == cl.device_local_mem_type.LOCAL,
        image_rows=device.image2d_max_height if device.image_support else 0,
    )


def failure(detail: object, out_of_memory: bool = False) -> Exception:
    if out_of_memory:
        return OutOfMemoryError(f"the OpenCL device has too little free memory: {detail}")
    return DeviceError(f"OpenCL failed: {detail}")


@contextmanager
def device_errors() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise failure(error, isinstance(error, cl.MemoryError)) from error


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=category):
        yield


def check_fits(device: cl.Device, **sizes: int) -> None:
    """Refuses buffers, in bytes by name, that the device could never hold."""
    needs = [(name, size, device.max_mem_alloc_size) for name, size in sizes.items()]
    needs.append((" + ".join(sizes), sum(sizes.values()), device.global_mem_size))
    for name, size, limit in needs:
        if size > limit:
            raise OutOfMemoryError(
                f"too little device memory: {name} needs {size:,} bytes, "
                f"and {_label(device)} allows {limit:,}"
            )


def allocate(context: cl.Context, size: int) -> cl.Buffer:
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, max(size, 1))  # OpenCL has no empty buffer


def upload(context: cl.Context, array: Array) -> cl.Buffer:
    if not array.size:
        return allocate(context, 0)
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(context, flags, hostbuf=array.ravel())


def _in_order(queue: cl.CommandQueue) -> bool:
    return not queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


def memory_pool(queue: cl.CommandQueue) -> MemoryPool:
    """A driver takes longer to allocate a result than to compute it, so freed ones are reused."""
    # pyopencl would prefer ImmediateAllocator, which crashes NVIDIA's driver behind a user event.
    with ignoring(UserWarning):
        pool = MemoryPool(DeferredAllocator(queue.context))
    if not _in_order(queue):  # a buffer's next writer would not wait for its last reader
        pool.stop_holding()
    return pool


def better_without_events(queue: cl.CommandQueue) -> bool:
    return _in_order(queue) and NVIDIA in hardware(queue.device).features
