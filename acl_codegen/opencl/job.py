"""An operator's weights, and its work for one shape: choosing, tuning and binding a kernel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .. import tune
from ..planner.product import Product, matrix_extents
from . import devices
from .config import MatMulConfig
from .devices import DeviceArray, cl
from .operands import Operand, snapshot
from .plan import DevicePlan, Launch
from .program import GatherThenRun, Kernel, pack
from .schedule import Work
from .steps import ITEM_SIZES


class Weights:
    """A private copy of b, and the packed forms that kernels have asked for."""

    def __init__(self, b: Operand, transposed: bool) -> None:
        self.k, columns = matrix_extents("b", b.shape, depth_first=not transposed)
        self.n, self.matrices = prod(columns), prod(b.shape[:-2])
        self.array = snapshot(b)
        self._kept: dict[object, Mapping[str, Any]] = {}

    def pack(self, queue: cl.CommandQueue, plan: DevicePlan) -> Mapping[str, Any]:
        b = self.array
        rhs: Any = b.base_data if isinstance(b, DeviceArray) else devices.upload(queue.context, b)
        return pack(queue, plan, rhs, self.n, self.k, self.matrices)

    def kept(self, queue: cl.CommandQueue, plan: DevicePlan) -> Mapping[str, Any]:
        layout = (queue.context, plan.packed_layout)
        if layout not in self._kept:
            self._kept[layout] = self.pack(queue, plan)
        return self._kept[layout]


@dataclass(frozen=True, eq=False)
class Job:
    queue: cl.CommandQueue
    weights: Weights
    product: Product
    work: Work
    configs: list[MatMulConfig]  # the likeliest first
    args: Mapping[str, Any]  # of the output stage and the batch
    allocator: Callable[[int], Any]  # of buffers that last for one call

    @property
    def output_dtype(self) -> str:
        return DevicePlan(self.configs[0]).output_dtype

    def kernel(self, search: bool) -> Kernel | GatherThenRun | None:
        """The kernel, lacking only `a` and the output. An empty output needs none."""
        sizes = self._bytes(DevicePlan(self.configs[0]))
        devices.check_fits(self.queue.device, **sizes)
        if not sizes["output"]:
            return None
        plan = DevicePlan(self.choose(search)[0])
        return self._bind(plan, self.weights.kept(self.queue, plan))

    def choose(self, search: bool = False) -> tuple[MatMulConfig, str]:
        """The configuration to run, and the reason."""
        named = {DevicePlan(config).tiling: config for config in self.configs}
        if len(named) == 1:
            return self.configs[0], "as the options ask"
        hardware = devices.hardware(self.queue.device)
        key = f"opencl {hardware.name} {self.work} {self.configs}"
        winner = tune.remembered(key)
        if winner not in named and search:
            trials = {name: partial(self._trial, config) for name, config in named.items()}
            winner = tune.fastest(key, trials)
        if winner in named:
            return named[winner], f"timed as the fastest of {len(named)}"
        units = hardware.compute_units
        return self.configs[0], f"of {len(named)}, the least work for each of {units} compute units"

    def explain(self) -> str:
        config, reason = self.choose()
        plan, work = DevicePlan(config), self.work
        launch = self._launch(plan)
        route = f"{config.stages} stages in local memory" if config.stages else "global memory"
        return (
            f"matmul of {work.batch} x ({work.m}x{work.k} by {work.k}x{work.n}), "
            f"{config.dtype} to {config.output_dtype}\n"
            f"target: opencl, {devices.hardware(self.queue.device).name}\n"
            f"step: {config.step}, with operands from {route}"
            f"{' and b from an image' if config.export_rhs_to_cl_image else ''}\n"
            f"tile: m0={config.m0}, n0={config.n0}, k0={config.k0}; "
            f"{plan.block_m}x{plan.block_n} results a work-group ({reason})\n"
            f"launch: global {launch.global_size}, local {launch.local_size}"
        )

    def _bytes(self, plan: DevicePlan) -> dict[str, int]:
        product = self.product
        return {
            "a": prod(product.lhs_batch) * product.m * product.k * plan.item_size,
            "b": plan.packed_elements(product.n, product.k, self.weights.matrices) * plan.item_size,
            "output": prod(product.output_shape) * ITEM_SIZES[plan.output_dtype],
        }

    def _launch(self, plan: DevicePlan) -> Launch:
        work = self.work
        return plan.launch("run", work.m, work.n, work.k, work.batch)

    def _bind(self, plan: DevicePlan, packed: Mapping[str, Any]) -> Kernel | GatherThenRun:
        m, n, k = self.work.m, self.work.n, self.work.k
        args = {"m": m, "n": n, "k": k, **self.args, **packed}
        run = Kernel(self.queue, plan, "run", self._launch(plan), args)
        matrices = prod(self.product.lhs_batch) * self.product.m // m
        scratch = plan.gathered_elements(m, k, matrices) * plan.item_size
        if not scratch:
            return run
        gather = Kernel(self.queue, plan, "gather", plan.launch("gather", m, n, k, matrices), args)
        return GatherThenRun(gather, run, partial(self.allocator, scratch))

    def _trial(self, config: MatMulConfig) -> Callable[[], object]:
        plan, context = DevicePlan(config), self.queue.context
        sizes = self._bytes(plan)
        lhs = np.ones(sizes["a"] // plan.item_size, config.dtype)
        buffers = devices.upload(context, lhs), devices.allocate(context, sizes["output"])
        kernel = self._bind(plan, self.weights.pack(self.queue, plan))
        return lambda: kernel(buffers).wait()
