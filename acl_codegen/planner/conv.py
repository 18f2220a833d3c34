"""A convolution layer, lowered to whichever kernel the cost model expects to be fastest."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from ..arrays import as_array
from ..checks import one_of, pair
from ..errors import ArgumentError
from ..geometry import Geometry, Pair, Shape, Window
from ..kernels.base import Args, Array, Call
from ..kernels.conv import ConvConfig, ConvPlan, MergedGroupsPlan
from ..kernels.depthwise import DepthwiseConfig, DepthwisePlan, depthwise_fields, is_depthwise
from ..kernels.gemm import GemmPlan
from ..kernels.operator import OperatorPlan
from ..kernels.winograd import WinogradConfig, WinogradPlan, phase_taps
from ..layout import itemsize
from ..maths.integers import even_block, round_up
from ..maths.ranges import all_finite
from ..quantization import Quantization
from ..targets import Machine
from .cost import Schedule, streaming, useful_threads
from .layer import WEIGHT_DTYPES, Layer, panel_vectors
from .matmul import gemm_plan
from .output_stage import is_dynamic
from .sweeps import direct_schedules, gemm_schedules
from .winograd import usual_tiles, winograd_schedules

ALGORITHMS = ("auto", "winograd", "direct")
WINOGRAD_MARGIN = 1.12  # direct convolution is more accurate and smaller, so it wins near ties


def _depthwise_strip(g: Geometry, quantized: bool) -> int:
    """Float pixels a multiple of 2 KiB apart crowd a few cache sets, so tiles must be small."""
    crowded = not quantized and 4 * g.channels % 2048 == 0
    return 4 if crowded and g.kernel_width <= 5 else 8


def _depthwise_band(g: Geometry, threads: int, config: DepthwiseConfig) -> int:
    """Float rows that share no input gain nothing from a band, and stream best one by one."""
    if g.stride_y >= g.kernel_height and not config.quantized:
        return 1
    rows = g.output_height if threads == 1 else g.batch * g.output_height // (2 * threads)
    tallest = config.strip if g.kernel_height <= 3 else DepthwisePlan.usual_band
    return even_block(g.output_height, min(rows, tallest))


@lru_cache(maxsize=1024)
def _schedules(
    plan: OperatorPlan[Any], g: Geometry, machine: Machine, reused: bool
) -> list[Schedule]:
    """The blockings of one kernel, best first."""
    if isinstance(plan, WinogradPlan):
        found = winograd_schedules(plan, g, machine)
    elif isinstance(plan, GemmPlan):
        found = gemm_schedules(plan, 1, g.pixels, g.filters, g.channels, machine, reused)
    elif isinstance(plan, ConvPlan):
        found = direct_schedules(plan, g, machine)
    else:
        multiply_adds = g.pixels * g.depth * round_up(g.filters, machine.target.lanes)
        cycles = 2 * multiply_adds / machine.target.fma.rate
        threads = useful_threads(cycles, machine)
        band = _depthwise_band(g, threads, plan.config)
        found = [Schedule(cycles / threads, {"height_block": band}, multiply_adds, threads)]
    return sorted(found, key=lambda schedule: schedule.cycles)


def _packing(plan: OperatorPlan[Any], g: Geometry, machine: Machine) -> float:
    """What packing costs, which counts when the weights are used only once."""
    size = g.depth * g.filters * itemsize(plan.config.weights_dtype)
    if not isinstance(plan, WinogradPlan):
        return streaming(2 * size, 2 * size, machine.caches)
    elements = plan.config.gemm_count * g.stride_y**2 * g.channels * g.filters
    size += elements * itemsize(plan.tile.step.rhs)
    return streaming(3 * size, 2 * size, machine.caches) + elements * 2 * plan.config.quantized


def _describe(plan: OperatorPlan[Any]) -> str:
    if isinstance(plan, WinogradPlan):
        return f"winograd {plan.config.form}"
    if isinstance(plan, GemmPlan):
        return "direct (1x1)"
    return "direct (depthwise)" if isinstance(plan, DepthwisePlan) else "direct"


class ConvLayer(Layer):
    """NHWC input and HWIO weights."""

    def __init__(
        self,
        weights: Any,
        bias: Any = None,
        *,
        padding: Any = "valid",
        stride: Any = 1,
        dilation: Any = 1,
        groups: int = 1,
        activation: Any = None,
        quant: Quantization | None = None,
        algorithm: str = "auto",
        output_tile: Any = None,
        reused: bool = True,
    ) -> None:
        weights = as_array("weights", weights, WEIGHT_DTYPES)
        self.window = Window.of(weights.shape, padding, stride, dilation, groups)
        super().__init__(weights, weights.shape[3], bias, activation, quant, reused)
        if is_dynamic(quant):
            raise ArgumentError("a convolution needs input_scale beside weight_scale")
        self.algorithm = one_of("algorithm", algorithm, ALGORITHMS)
        automatic = output_tile is None or (isinstance(output_tile, str) and output_tile == "auto")
        self.output_tile = None if automatic else pair("output_tile", output_tile)
        self._exact: dict[WinogradPlan, bool] = {}
        self.tiles = self._winograd_tiles(self.output_tile)

    def _winograd_tiles(self, chosen: Pair | None) -> list[Pair]:
        window, dtype = self.window, self.weights.dtype.name
        kernel_size = window.weights[0], window.weights[1]
        if self.algorithm == "direct":
            if chosen:
                raise ArgumentError('output_tile does not apply to algorithm="direct"')
            return []
        self.algorithm = "winograd" if chosen else self.algorithm
        stride, undivided = window.stride[0], (*window.dilation, window.groups) == (1, 1, 1)
        depth = window.weights[2] * stride**2
        usual = usual_tiles(phase_taps(kernel_size, stride), depth, dtype != "float32")
        if self.algorithm == "auto":
            suits = undivided and window.stride in ((1, 1), (2, 2)) and max(kernel_size) > stride
            return usual if suits else []
        if not undivided or window.stride != (1, 1):
            raise ArgumentError('algorithm="winograd" needs stride, dilation and groups of 1')
        tiles = [chosen] if chosen else usual
        if not tiles:
            raise ArgumentError(f"Winograd has no {dtype} tile for kernel size {kernel_size}")
        WinogradConfig(tiles[0], kernel_size, dtype=dtype)
        return tiles

    @property
    def by_column(self) -> Array:
        height, width, channels, filters = self.weights.shape
        return self.weights.reshape(height * width * channels, filters)

    @cached_property
    def _finite(self) -> bool:
        """Weights that are not reused are stand-ins, which say nothing of the real ones."""
        weights = self.weights
        return all_finite(weights) if self.reused else weights.dtype.kind != "f" or not weights.size

    def _direct_plan(
        self, fields: dict[str, Any], g: Geometry, machine: Machine
    ) -> OperatorPlan[Any]:
        if g.is_pointwise and g.groups == 1:
            return gemm_plan(fields, g.pixels, g.filters, g.channels, machine)
        target, config = machine.target, ConvConfig(**fields)
        if g.groups > 1 and is_depthwise(g, config.quantized):
            strip = _depthwise_strip(g, config.quantized)
            return DepthwiseConfig(**fields, **depthwise_fields(g), strip=strip).plan(target)
        merged = MergedGroupsPlan(replace(config, small_groups=True, vectors=1), target)
        if merged.is_possible and merged.fits(g):
            return merged
        vectors = panel_vectors(config.step(target), target, g.filters // g.groups)
        return replace(config, vectors=vectors).plan(target)

    def _is_exact(self, plan: WinogradPlan, values: Args) -> bool:
        if plan not in self._exact:
            self._exact[plan] = plan.is_exact(self.weights, values)
        return self._exact[plan]

    def _plans(
        self, fields: dict[str, Any], values: Args, g: Geometry, machine: Machine
    ) -> list[OperatorPlan[Any]]:
        target = machine.target
        step = target.fma if fields["dtype"] == "float32" else target.int16
        fields_of_tile: dict[str, Any] = {**fields, "stride": g.stride_y}
        fields_of_tile["vectors"] = panel_vectors(step, target, g.filters)
        size = g.kernel_height, g.kernel_width
        winograd = [
            WinogradPlan(WinogradConfig(tile, size, **fields_of_tile), target)
            for tile in self.tiles
        ]
        exact: list[OperatorPlan[Any]] = [p for p in winograd if self._is_exact(p, values)]
        if self.algorithm != "winograd":
            return [self._direct_plan(fields, g, machine), *exact]
        if not exact:
            raise ArgumentError("these weights are too large for 8-bit Winograd to be exact")
        return exact

    def candidates(
        self, shape: Shape, dtype: Any, machine: Machine, residual: bool = False
    ) -> list[Call]:
        return [
            self._call(plan, g, values, schedule)
            for plan, g, values in self._ranked(shape, dtype, machine, residual)
            for schedule in _schedules(plan, g, machine, self.reused)
        ]

    def lower(self, shape: Shape, dtype: Any, machine: Machine, residual: bool = False) -> Call:
        plan, g, values = self._ranked(shape, dtype, machine, residual)[0]
        return self._call(plan, g, values, _schedules(plan, g, machine, self.reused)[0])

    def lower_part(self, whole: Call, part: Geometry, machine: Machine) -> Call:
        """The same kernel and output stage, on some of the images or rows."""
        plan: Any = whole.plan
        return self._call(plan, part, whole.args, _schedules(plan, part, machine, self.reused)[0])

    def _ranked(
        self, shape: Shape, dtype: Any, machine: Machine, residual: bool
    ) -> list[tuple[OperatorPlan[Any], Geometry, Args]]:
        """Ranks kernels as if on one thread, so that results never depend on the thread count."""
        fields, values = self._output_stage(dtype, residual)
        g, alone = self.window.on(shape), replace(machine, threads=1)

        def cost(plan: OperatorPlan[Any]) -> float:
            cycles = _schedules(plan, g, alone, self.reused)[0].cycles
            cycles += 0 if self.reused else _packing(plan, g, alone)
            return cycles * (WINOGRAD_MARGIN if isinstance(plan, WinogradPlan) else 1)

        return [
            (plan, g, values) for plan in sorted(self._plans(fields, values, g, machine), key=cost)
        ]

    def _call(self, plan: OperatorPlan[Any], g: Geometry, values: Args, schedule: Schedule) -> Call:
        extents = g.args() | {"m": g.pixels, "n": g.filters, "k": g.channels}
        extents["finite_weights"] = int(isinstance(plan, ConvPlan) and self._finite)
        return Call(
            plan, plan.own({**values, **extents, **schedule.blocking}), g.output_shape,
            plan.config.output_dtype, _describe(plan), schedule.multiply_adds, schedule.threads,
            schedule.cycles,
        )  # fmt: skip
