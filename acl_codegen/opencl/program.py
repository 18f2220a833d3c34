"""Builds a configuration's kernels and launches them."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np

from ..errors import ArgumentError
from ..kernels.base import Args
from ..maths.integers import ceil_div
from .config import MatMulConfig
from .devices import allocate, cl, hardware, ignoring, upload
from .plan import IMAGE_WIDTH, DevicePlan, Launch

NAME = "matmul"
TEXEL = 4  # elements


@lru_cache(maxsize=256)
def build(context: cl.Context, device: cl.Device, config: MatMulConfig) -> cl.Program:
    """Between processes the driver keeps the binary, or pyopencl does where it will not."""
    program = cl.Program(context, str(config.opencl_source(NAME)))
    # Drivers remark on their own headers and attributes, which users can do nothing about.
    with ignoring(cl.CompilerWarning):
        program.build(["-w"], [device])
    return program


class Kernel:
    """One kernel of a plan with its arguments set. Those that `args` lacks are zero or NULL."""

    def __init__(
        self, queue: cl.CommandQueue, plan: DevicePlan, name: str, launch: Launch, args: Args
    ) -> None:
        self.queue, self.launch, self.lock = queue, launch, Lock()
        self.kernel = cl.Kernel(build(queue.context, queue.device, plan.config), f"{NAME}_{name}")
        self.values = []  # a kernel does not keep its buffers alive
        for index, member in enumerate(plan.arguments[name]):
            value = args.get(member.name)
            if member.access == "value":
                value = np.dtype(member.dtype).type(value or 0)
            elif isinstance(value, np.ndarray):
                value = upload(queue.context, value.astype(member.dtype))
            self.values.append(value)
            self.kernel.set_arg(index, value)

    def set(self, leading: Sequence[Any]) -> None:
        """Replaces the first arguments. Hold `lock` from here until the kernel is enqueued."""
        for index, value in enumerate(leading):
            self.kernel.set_arg(index, value)

    def __call__(self, leading: Sequence[Any] = (), after: Sequence[cl.Event] = ()) -> cl.Event:
        """Enqueues the kernel, with `leading` in place of its first arguments."""
        with self.lock:
            self.set(leading)
            return cl.enqueue_nd_range_kernel(self.queue, self.kernel, *self.launch, None, after)


class GatherThenRun:
    """Called as `run` is. First copies lhs to where its rows can be read in whole chunks."""

    def __init__(self, gather: Kernel, run: Kernel, scratch: Callable[[], Any]) -> None:
        self._gather, self._run, self._scratch = gather, run, scratch

    def __call__(self, leading: Sequence[Any], after: Sequence[cl.Event] = ()) -> cl.Event:
        lhs, output, *starts = leading
        rows = self._scratch()
        gathered = self._gather([lhs, rows, *starts[:1]], after)
        return self._run([rows, output, *([np.uint64(0), starts[1]] if starts else [])], [gathered])


def pack(
    queue: cl.CommandQueue, plan: DevicePlan, rhs: cl.Buffer, n: int, k: int, matrices: int
) -> Mapping[str, Any]:
    """The arguments of `run` that stand for rhs. They are ready for any queue of the context."""
    elements, rows = plan.packed_elements(n, k, matrices), 0
    if plan.config.export_rhs_to_cl_image:
        rows, limit = (
            ceil_div(elements, TEXEL * IMAGE_WIDTH) or 1,
            hardware(queue.device).image_rows,
        )
        if rows > limit:
            raise ArgumentError(f"b needs an image of {rows} rows, and the device allows {limit}")
        elements = rows * IMAGE_WIDTH * TEXEL
    made: dict[str, Any] = {"packed": allocate(queue.context, elements * plan.item_size)}
    if plan.config.add_a_offset:
        made["column_sums"] = allocate(queue.context, 4 * matrices * n)
    args = made | {"rhs": rhs, "n": n, "k": k}
    for name in ("pack", "sums"):
        launch = plan.launch(name, 1, n, k, matrices)
        if name in plan.arguments and all(launch.global_size):
            Kernel(queue, plan, name, launch, args)().wait()
    if rows:
        made["packed"] = _as_image(queue, made["packed"], rows, plan.rhs_dtype)
    return made


def _as_image(queue: cl.CommandQueue, buffer: cl.Buffer, rows: int, dtype: str) -> cl.Image:
    channel = cl.channel_type.FLOAT if dtype == "float32" else cl.channel_type.HALF_FLOAT
    layout, shape = cl.ImageFormat(cl.channel_order.RGBA, channel), (IMAGE_WIDTH, rows)
    image = cl.create_image(queue.context, cl.mem_flags.READ_ONLY, layout, shape)
    whole: dict[str, Any] = {"offset": 0, "origin": (0, 0), "region": shape}
    cl.enqueue_copy(queue, image, buffer, **whole).wait()
    return image
