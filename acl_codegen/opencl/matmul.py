"""`acl.MatMul` and `acl.matmul` with target="opencl"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from threading import RLock
from typing import Any

import numpy as np

from .. import tune as tuning
from ..arrays import empty, is_dense, writable_array
from ..checks import dtype_name, flag, integer, one_of
from ..epilogue import BYTES
from ..errors import ArgumentError, DtypeError
from ..kernels.base import Array
from ..planner.output_stage import (
    activation_bounds,
    check_layer,
    check_no_overflow,
    is_dynamic,
    output_stage,
)
from ..planner.product import Product, matrix_extents, product_shape
from ..quantization import Quantization
from . import devices
from .config import MatMulConfig
from .devices import DeviceArray, cl, device_errors
from .operands import Operand, check_device_out, on_host, operand, snapshot
from .plan import CHUNK_BYTES, DevicePlan, Launch
from .program import Kernel, pack
from .schedule import OPTIONS, Work, schedules
from .steps import FLOATS, ITEM_SIZES

MAX_EXTENT = 2**30  # leaves the kernels' int indices room for a block past the end
MAX_CALLS = 256  # shapes whose kernels an operator keeps ready


@dataclass(frozen=True, eq=False)
class Job:
    """The operator applied to one shape of `a` on one queue."""

    queue: cl.CommandQueue
    product: Product
    work: Work
    configs: list[MatMulConfig]  # the likeliest first
    args: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Call:
    kernel: Kernel | None  # an empty output needs none
    output: DeviceArray  # holds no data, only the result's shape, type and allocator


class DeviceMatMul:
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
        self._dtype = b.dtype.name
        self._input_dtypes = BYTES if self._dtype in BYTES else (self._dtype,)
        self._k, columns = matrix_extents("b", b.shape, depth_first=not self._adj_rhs)
        self._n, self._matrices = prod(columns), prod(b.shape[:-2])
        self._bias = None if bias is None else on_host("bias", bias).copy()
        if self._bias is not None and self._bias.dtype == self._dtype == "float16":
            self._bias = self._bias.astype(np.float32)
        check_layer(self._kind(self._dtype), self._n, self._bias, quant)
        if is_dynamic(quant):
            raise ArgumentError("on OpenCL, quant needs an input_scale beside weight_scale")

        with device_errors():
            self._pinned = device is not None
            unplaced = self._pinned or not isinstance(b, DeviceArray)
            self._queue = devices.queue_for(device) if unplaced else b.queue
            devices.check_fits(self._queue.device, b=b.nbytes)
        self._b = snapshot(b)
        self._lock = RLock()
        self._calls: dict[object, Call] = {}
        self._packed: dict[object, Mapping[str, Any]] = {}
        self._pools: dict[cl.CommandQueue, Any] = {}
        self._never_overflows: set[str] = set()

    def __call__(self, a: Any, out: Any = None) -> Any:
        try:
            if isinstance(a, DeviceArray):
                return self._on_device(a, out)
            return self._on_host(operand("a", a, self._input_dtypes), out)
        except cl.Error as error:
            raise devices.explained(error) from error

    def explain(self, shape: Sequence[int], dtype: Any = None) -> str:
        """The device, the block sizes and the launch sizes for an `a` of this shape, and why."""
        job, config, reason = self._described(shape, dtype)
        plan, work = DevicePlan(config), job.work
        launch = self._launch(plan, work)
        route = f"{config.stages} stages in local memory" if config.stages else "global memory"
        return (
            f"matmul of {work.batch} x ({work.m}x{work.k} by {work.k}x{work.n}), "
            f"{config.dtype} to {config.output_dtype}\n"
            f"target: opencl, {devices.hardware(job.queue.device).name}\n"
            f"step: {config.step}, with operands from {route}"
            f"{' and b from an image' if config.export_rhs_to_cl_image else ''}\n"
            f"tile: m0={config.m0}, n0={config.n0}, k0={config.k0}; "
            f"{plan.block_m}x{plan.block_n} results a work-group ({reason})\n"
            f"launch: global {launch.global_size}, local {launch.local_size}"
        )

    def source(self, shape: Sequence[int], dtype: Any = None) -> str:
        """The OpenCL C that runs for an `a` of this shape."""
        return str(self._described(shape, dtype)[1].opencl_source())

    def _on_device(self, a: DeviceArray, out: Any) -> DeviceArray:
        """Small products take less time than Python does, so what can be is checked just once."""
        given = isinstance(out, DeviceArray)
        offsets = a.offset | out.offset if given else a.offset
        aligned = offsets % CHUNK_BYTES == 0
        key = (a.queue, a.shape, a.strides, a.dtype, aligned, offsets == 0)
        call = self._calls.get(key)
        if call is None:
            operand("a", a, self._input_dtypes)
            call = self._prepare(key, a.queue, a, aligned)
        model = call.output
        if out is None:
            out = devices.empty_like(model)
        elif (
            not given
            or (out.shape, out.strides, out.dtype) != (model.shape, model.strides, model.dtype)
            or (out.queue is not a.queue or out.base_data is a.base_data)
        ):
            check_device_out(out, a, model)
        if call.kernel:
            leading = [a.base_data, out.base_data]
            if offsets:
                leading += [np.uint64(x.offset // x.dtype.itemsize) for x in (a, out)]
            out.events[:] = [call.kernel(leading, a.events + out.events)]
        return out  # type: ignore[no-any-return]

    def _on_host(self, a: Array, out: Any) -> Any:
        key, queue = (a.shape, a.dtype), self._queue
        call = self._calls.get(key) or self._prepare(key, queue, a, aligned=True)
        shape, dtype = call.output.shape, call.output.dtype.name
        if isinstance(out, DeviceArray):
            raise DtypeError("out is on the device, so a must be too: use pyopencl.array.to_device")
        target = empty(shape, dtype) if out is None else writable_array("out", out, dtype, shape)
        if call.kernel:
            result = target if is_dense(target) and target.dtype.isnative else empty(shape, dtype)
            buffers = (
                devices.upload(queue.context, a),
                devices.allocate(queue.context, result.nbytes),
            )
            cl.enqueue_copy(queue, result, buffers[1], wait_for=[call.kernel(buffers)])
            if result is not target:
                target[...] = result
        return target if out is None else out

    def _prepare(self, key: object, queue: Any, a: Operand, aligned: bool) -> Call:
        with self._lock:
            job = self._job(queue, a.shape, a.dtype.name, aligned)
            shape, plan = job.product.output_shape, DevicePlan(job.configs[0])
            devices.check_fits(
                queue.device,
                a=a.nbytes,
                b=plan.packed_elements(self._n, self._k, self._matrices) * plan.item_size,
                output=prod(shape) * ITEM_SIZES[plan.output_dtype],
            )
            kernel = None
            if prod(shape):
                plan = DevicePlan(self._choose(job, search=self._tune)[0])
                layout = (queue.context, plan.packed_layout)
                if layout not in self._packed:
                    self._packed[layout] = self._pack(queue, plan)
                kernel = self._kernel(job, plan, self._packed[layout])
            pool = self._pools.setdefault(queue, devices.memory_pool(queue))
            placeholder = devices.allocate(queue.context, 0)
            output = DeviceArray(queue, shape, plan.output_dtype, allocator=pool, data=placeholder)
            if len(self._calls) >= MAX_CALLS:
                del self._calls[next(iter(self._calls))]
            call = self._calls[key] = Call(kernel, output)
            return call

    def _described(self, shape: Sequence[int], dtype: Any) -> tuple[Job, MatMulConfig, str]:
        if not isinstance(shape, Sequence):
            raise DtypeError(f"shape must be a sequence of integers, not {shape!r}")
        extents = tuple(integer("each extent", extent, low=0) for extent in shape)
        dtype = dtype_name("dtype", self._dtype if dtype is None else dtype, self._input_dtypes)
        with device_errors():
            job = self._job(self._queue, extents, dtype, aligned=True)
            return job, *self._choose(job, search=False)

    @staticmethod
    def _kind(dtype: str) -> str:
        """Halves share float32's output stage."""
        return "float32" if dtype in FLOATS else dtype

    def _job(self, queue: Any, shape: tuple[int, ...], dtype: str, aligned: bool) -> Job:
        if self._pinned and queue.device != self._queue.device:
            raise ArgumentError(f"a is on {queue.device.name}, not on {self._queue.device.name}")
        if isinstance(self._b, DeviceArray) and self._b.context != queue.context:
            raise ArgumentError("b belongs to another OpenCL context than a or `device`")
        product = product_shape(shape, self._b.shape, self._adj_lhs, self._adj_rhs)
        epilogue, args = output_stage(
            self._kind(dtype), self._n, self._bias, self._bounds, self._quant
        )
        self._check_overflow(dtype)

        m, batch = product.m, prod(product.batch)
        if self._matrices == 1 and not self._adj_lhs:  # the matrices of a are one tall one
            m, batch = m * batch, 1
        for name, extent in (
            ("rows", m),
            ("columns", self._n),
            ("depth", self._k),
            ("batch", batch),
        ):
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
        work = Work(m, self._n, self._k, batch, aligned)
        configs = schedules(operation, self._options, devices.hardware(queue.device), work)
        return Job(queue, product, work, configs, args | {"m": m, "n": self._n, "k": self._k})

    def _check_overflow(self, dtype: str) -> None:
        if dtype in FLOATS or dtype in self._never_overflows:
            return
        b = on_host("b", self._b)
        b = b[:, None] if b.ndim == 1 else b.mT if self._adj_rhs else b
        check_no_overflow(b, dtype, self._bias, self._quant)
        self._never_overflows.add(dtype)

    def _choose(self, job: Job, search: bool) -> tuple[MatMulConfig, str]:
        """The configuration to run, and the reason."""
        named = {DevicePlan(config).tiling: config for config in job.configs}
        if len(named) == 1:
            return job.configs[0], "as the options ask"
        hardware = devices.hardware(job.queue.device)
        key = f"opencl {hardware.name} {job.work} {job.configs}"
        winner = tuning.remembered(key)
        if winner not in named and search:
            trials = {name: partial(self._trial, job, config) for name, config in named.items()}
            winner = tuning.fastest(key, trials)
        if winner in named:
            return named[winner], f"timed as the fastest of {len(named)}"
        units = hardware.compute_units
        return job.configs[0], f"of {len(named)}, the least work for each of {units} compute units"

    def _trial(self, job: Job, config: MatMulConfig) -> Callable[[], object]:
        plan, product, queue = DevicePlan(config), job.product, job.queue
        lhs = np.ones(prod(product.lhs_batch) * product.m * product.k, config.dtype)
        output_bytes = prod(product.output_shape) * ITEM_SIZES[plan.output_dtype]
        buffers = devices.upload(queue.context, lhs), devices.allocate(queue.context, output_bytes)
        kernel = self._kernel(job, plan, self._pack(queue, plan))
        return lambda: kernel(buffers).wait()

    def _pack(self, queue: cl.CommandQueue, plan: DevicePlan) -> Mapping[str, Any]:
        b = self._b
        rhs = b.base_data if isinstance(b, DeviceArray) else devices.upload(queue.context, b)
        return pack(queue, plan, rhs, self._n, self._k, self._matrices)

    def _launch(self, plan: DevicePlan, work: Work) -> Launch:
        return plan.launches(work.m, work.n, work.k, work.batch, self._matrices)["run"]

    def _kernel(self, job: Job, plan: DevicePlan, packed: Mapping[str, Any]) -> Kernel:
        return Kernel(job.queue, plan, "run", self._launch(plan, job.work), {**job.args, **packed})
