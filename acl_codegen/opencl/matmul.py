"""`acl.MatMul` and `acl.matmul` with target="opencl"."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from threading import Lock
from typing import Any

import numpy as np

from ..arrays import as_shape, empty, is_dense, writable_array
from ..checks import dtype_name, flag, integer, one_of
from ..epilogue import BYTES
from ..errors import ArgumentError, DtypeError, OutOfMemoryError
from ..maths.ranges import may_overflow
from ..pickling import PickledAsArguments
from ..planner.output_stage import (
    activation_bounds,
    check_layer,
    check_no_overflow,
    is_dynamic,
    output_stage,
)
from ..planner.product import product_shape
from ..quantization import Quantization
from . import devices
from .devices import DeviceArray, cl, device_errors
from .job import Job, Weights
from .lazy_events import EventlessKernel, Result
from .operands import Operand, check_device_out, on_host, operand
from .plan import CHUNK_BYTES
from .program import GatherThenRun, Kernel
from .schedule import OPTIONS, Work, schedules
from .steps import FLOATS

MAX_EXTENT = 2**30  # leaves the kernels' int indices room for a block past the end
MAX_CALLS = 256  # shapes whose kernels an operator keeps ready


@dataclass(frozen=True, eq=False)
class Call:
    kernel: Kernel | GatherThenRun | None
    eventless: EventlessKernel | None
    model: Any  # a device array that holds no data, only a result's shape, type and allocator


class DeviceMatMul(PickledAsArguments):
    """a x b on an OpenCL device. The result is where `a` is: in NumPy or on the device."""

    def __init__(
        self,
        b: Any,
        bias: Any = None,
        *,
        activation: Any = None,
        quant: Quantization | None = None,
        adj_lhs: bool = False,
        adj_rhs: bool = False,
        tune: bool = False,
        device: Any = None,
        **options: Any,
    ) -> None:
        b = operand("b", b, (*FLOATS, *BYTES))
        self._adj_lhs, self._adj_rhs = flag("adj_lhs", adj_lhs), flag("adj_rhs", adj_rhs)
        self._tune, self._quant = flag("tune", tune), quant
        self._bounds = activation_bounds(activation)
        self._options = {
            one_of("each option", name, OPTIONS): value
            for name, value in options.items()
            if value is not None
        }
        with device_errors():
            self._pinned = device is not None
            unplaced = self._pinned or not isinstance(b, DeviceArray)
            self._queue = devices.queue_for(device) if unplaced else b.queue
            devices.check_fits(self._queue.device, b=b.nbytes)
            self._weights = Weights(b, self._adj_rhs)

        self._dtype = b.dtype.name
        self._input_dtypes = BYTES if self._dtype in BYTES else (self._dtype,)
        self._bias = None if bias is None else on_host("bias", bias).copy()
        if self._bias is not None and self._bias.dtype == self._dtype == "float16":
            self._bias = self._bias.astype(np.float32)
        check_layer(_widened(self._dtype), self._weights.n, self._bias, quant)
        if is_dynamic(quant):
            raise ArgumentError("on OpenCL, quant needs an input_scale beside weight_scale")

        self._lock = Lock()
        self._calls: dict[object, Call] = {}
        self._pools: dict[cl.CommandQueue, Any] = {}
        self._never_overflows: set[str] = set()

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (on_host("b", self._weights.array), self._bias), self._options | {
            "activation": self._bounds,
            "quant": self._quant,
            "adj_lhs": self._adj_lhs,
            "adj_rhs": self._adj_rhs,
            "tune": self._tune,
        }

    def __call__(self, a: Any, out: Any = None, *, residual: None = None) -> Any:
        if residual is not None:
            raise ArgumentError("on OpenCL, a product takes no residual")
        multiply = self._on_device if isinstance(a, DeviceArray) else self._on_host
        try:
            return multiply(a, out)
        except (cl.MemoryError, OutOfMemoryError):
            for pool in list(self._pools.values()):
                pool.free_held()
        except cl.Error as error:
            raise devices.failure(error) from error
        with device_errors():
            return multiply(a, out)

    def explain(self, shape: Sequence[int], dtype: Any = None) -> str:
        """The device, the block sizes and the launch sizes for an `a` of this shape, and why."""
        return self._described(shape, dtype).explain()

    def source(self, shape: Sequence[int], dtype: Any = None) -> str:
        """The OpenCL C that runs for an `a` of this shape."""
        return str(self._described(shape, dtype).choose()[0].opencl_source())

    def _on_device(self, a: DeviceArray, out: Any) -> Any:
        """Small products take less time than Python does, so usual calls are checked just once."""
        given = isinstance(out, DeviceArray)
        offsets = a.offset | out.offset if given else a.offset
        aligned = offsets % CHUNK_BYTES == 0
        key = (a.queue, a.shape, a.strides, a.dtype, aligned, offsets == 0)
        call = self._calls.get(key)
        if call is None or offsets:
            operand("a", a, self._input_dtypes)
            call = call or self._prepare(key, a.queue, a, aligned)
        if call.eventless and out is None and not offsets:
            return call.eventless(a)
        model = call.model
        if out is None:
            out = devices.empty_like(model)
        elif (
            not given
            or (out.shape, out.strides, out.dtype) != (model.shape, model.strides, model.dtype)
            or (offsets or out.queue is not a.queue or out.base_data is a.base_data)
        ):
            check_device_out(out, a, model)
        leading: list[Any] = [a.base_data, out.base_data]
        if offsets:
            leading += [np.uint64(x.offset // x.dtype.itemsize) for x in (a, out)]
        if call.kernel:
            out.events[:] = [call.kernel(leading, a.events + out.events)]
        return out

    def _on_host(self, a: Any, out: Any) -> Any:
        a = operand("a", a, self._input_dtypes)
        key, queue = (a.shape, a.dtype), self._queue
        call = self._calls.get(key) or self._prepare(key, queue, a, aligned=True)
        shape, dtype = call.model.shape, call.model.dtype.name
        if isinstance(out, DeviceArray):
            raise DtypeError("out is on the device, so a must be too: use pyopencl.array.to_device")
        target = empty(shape, dtype) if out is None else writable_array("out", out, dtype, shape)
        if call.kernel:
            result = target if is_dense(target) and target.dtype.isnative else empty(shape, dtype)
            output = devices.allocate(queue.context, result.nbytes)
            done = call.kernel([devices.upload(queue.context, a), output])
            cl.enqueue_copy(queue, result, output, wait_for=[done])
            if result is not target:
                target[...] = result
        return target if out is None else out

    def _prepare(self, key: object, queue: Any, a: Operand, aligned: bool) -> Call:
        with self._lock:
            job = self._job(queue, a.shape, a.dtype.name, aligned)
            kernel = job.kernel(search=self._tune)
            model = Result(
                *(queue, job.product.output_shape, job.output_dtype),
                allocator=job.allocator,
                data=devices.allocate(queue.context, 0),
            )
            eventless = None
            if isinstance(kernel, Kernel) and devices.better_without_events(queue):
                eventless = EventlessKernel(kernel, model)
            if len(self._calls) >= MAX_CALLS:
                del self._calls[next(iter(self._calls))]
            call = self._calls[key] = Call(kernel, eventless, model)
            return call

    def _described(self, shape: Sequence[int], dtype: Any) -> Job:
        dtype = dtype_name("dtype", self._dtype if dtype is None else dtype, self._input_dtypes)
        return self._job(self._queue, as_shape(shape), dtype, aligned=True)

    def _job(self, queue: Any, shape: tuple[int, ...], dtype: str, aligned: bool) -> Job:
        weights, b = self._weights, self._weights.array
        if self._pinned and queue.device != self._queue.device:
            raise ArgumentError(f"a is on {queue.device.name}, not on {self._queue.device.name}")
        if isinstance(b, DeviceArray) and b.context != queue.context:
            raise ArgumentError("b belongs to another OpenCL context than a or `device`")
        product = product_shape(shape, b.shape, self._adj_lhs, self._adj_rhs)
        epilogue, args = output_stage(
            _widened(dtype), weights.n, self._bias, self._bounds, self._quant
        )
        self._check_overflow(dtype)

        m, batch = product.m, prod(product.batch)
        if weights.matrices == 1 and not self._adj_lhs:  # the matrices of a are one tall one
            m, batch = m * batch, 1
        extents = {"rows": m, "columns": weights.n, "depth": weights.k, "batch": batch}
        for name, extent in extents.items():
            integer(f"on OpenCL, the product's {name}", extent, 0, MAX_EXTENT)
        if batch > 1 and product.lhs_batch != product.rhs_batch:
            args["pairs"] = np.stack([product.matrix_indices(side) for side in ("lhs", "rhs")], -1)
        operation = {
            "dtype": dtype,
            "rhs_dtype": self._dtype,
            "output_dtype": dtype if dtype in FLOATS else epilogue.output,
            "rounding": epilogue.rounding,
            "add_a_offset": bool(args.get("a_offset")),
            "add_b_offset": epilogue.add_b_offset,
            "adj_lhs": self._adj_lhs,
            "adj_rhs": self._adj_rhs,
        }
        work = Work(m, weights.n, weights.k, batch, aligned)
        configs = schedules(operation, self._options, devices.hardware(queue.device), work)
        pool = self._pools.get(queue) or self._pools.setdefault(queue, devices.memory_pool(queue))
        return Job(queue, weights, product, work, configs, args, pool)

    def _check_overflow(self, dtype: str) -> None:
        unchecked = dtype in BYTES and dtype not in self._never_overflows
        if unchecked and may_overflow(self._weights.k, self._bias):  # only now is b worth fetching
            b = on_host("b", self._weights.array)
            b = b[:, None] if b.ndim == 1 else b.mT if self._adj_rhs else b
            check_no_overflow(b, dtype, self._bias, self._quant)
            self._never_overflows.add(dtype)


def _widened(dtype: str) -> str:
    """Halves share float32's output stage."""
    return "float32" if dtype in FLOATS else dtype
