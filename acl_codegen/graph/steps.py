"""One kernel call for each kind of node, on views that the kernel can already read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..arrays import blank
from ..kernels.base import Call, Config, PackingPlan
from ..kernels.copy import CopyConfig, copy_args
from ..kernels.elementwise import ElementwiseConfig, Operand
from ..kernels.pooling import PoolingConfig
from ..kernels.softmax import SoftmaxConfig
from ..maths.ranges import all_finite
from ..planner.conv import ConvLayer
from ..planner.matmul import MatMulLayer
from ..quantization import Quantization
from ..targets import Machine
from .ir import UNBOUNDED, Chain, Constant, Conv, Layer, Window
from .passes.quantization import integer_bias
from .views import NHWC, View, merge_axes

_ELEMENTS_PER_THREAD = 1 << 14  # fewer take less time than handing them over
_WORTH_ROUNDING = 1 << 16  # multiply-adds; on fewer Winograd loses accuracy and saves no time


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    call: Call
    tensors: dict[str, View]  # by pointer member
    weights: Constant | None = None  # to be packed in advance, and not copied until then
    task: str = "run"

    @property
    def result(self) -> View:
        return self.tensors["output" if self.task == "run" else "packed"]


def _plain_call(
    config: Config,
    args: dict[str, Any],
    output: View,
    algorithm: str,
    machine: Machine,
    elements: int = 0,
) -> Call:
    elements = max(elements, math.prod(output.shape))
    threads = min(machine.threads, max(elements // _ELEMENTS_PER_THREAD, 1))
    return Call(
        config.plan(machine.target), args, output.shape, output.dtype, algorithm, threads=threads
    )


def _row_strides(tensors: dict[str, View], order: Sequence[int]) -> dict[str, Any]:
    return {f"{member}_stride": view.row_stride(order) for member, view in tensors.items()}


def _quantization(op: Layer, output_dtype: str) -> Quantization:
    grids = {"input": op.input_grid, "output": op.output_grid, "residual": op.residual_grid}
    fields = {
        f"{side}_{field}": value
        for side, grid in grids.items()
        if grid
        for field, value in grid._asdict().items()
    }
    fields["product_bounds"] = op.product_bounds
    zero_point = op.zero_point if np.ptp(op.zero_point.astype(int)) else op.zero_point[0]
    return Quantization(
        weight_scale=op.scale, weight_zero_point=zero_point, output_dtype=output_dtype, **fields
    )


def layer_step(
    name: str, op: Layer, tensors: dict[str, View], order: Sequence[int], machine: Machine
) -> Step:
    x, output = tensors["input"].transpose(order), tensors["output"]
    options: dict[str, Any] = {"activation": None if op.bounds == UNBOUNDED else op.bounds}
    weights = op.weights.transpose(2, 3, 1, 0) if isinstance(op, Conv) else op.weights.T
    source = Constant(weights)
    if op.input_grid:
        bias = integer_bias(op, op.input_grid.scale).astype(np.int32)
        options["quant"] = _quantization(op, output.dtype)
    else:
        bias = op.bias.astype(np.float32)
        if weights.dtype != np.float32 or (op.scale != 1).any():
            source = Constant(
                weights, op.scale.astype(np.float32), op.zero_point.astype(np.float32)
            )
        weights = blank(weights.shape, np.float32)  # the planner needs only their shape
    layer: Any
    if isinstance(op, Conv):
        geometry = {key: getattr(op, key) for key in ("padding", "stride", "dilation", "groups")}
        if math.prod(output.shape) * op.weights[0].size < _WORTH_ROUNDING:
            options["algorithm"] = "direct"
        layer, shape = ConvLayer(weights, bias, **geometry, **options), x.shape
    else:
        layer, shape = MatMulLayer(weights, bias, **options), (math.prod(x.shape[:-1]), x.shape[-1])
    call = layer.lower(shape, x.dtype, machine, residual="residual" in tensors)
    assert math.prod(call.output_shape) == math.prod(output.shape)
    args = {**call.args, **_row_strides(tensors, order)}
    if "finite_weights" in args:
        args["finite_weights"] = int(all_finite(source.values()))
    return Step(name, replace(call, args=args), tensors, source)


def product_steps(name: str, a: View, b: View, output: View, machine: Machine) -> list[Step]:
    """Packs b into the arena, then multiplies. All three are dense."""
    weights = blank(b.shape, np.float32)
    call = MatMulLayer(weights).lower(a.shape, a.dtype, machine)
    packed = View.dense(cast(PackingPlan[Any], call.plan).pack(weights, call.args).shape, "uint8")
    packing = replace(call, algorithm="pack", multiply_adds=0)
    return [
        Step(name, packing, {"weights": b, "packed": packed}, task="pack"),
        Step(name, call, {"input": a, "packed": packed, "output": output}),
    ]


def fits_chain(operands: Sequence[View | float], order: Sequence[int]) -> bool:
    """The elementwise kernel has three axes, goes forwards, and skips no column."""
    _, strides = merge_axes([x for x in operands if isinstance(x, View)], order)
    return not strides or (len(strides) <= 3 and np.min(strides) >= 0 and max(strides[-1]) <= 1)


def chain_step(
    name: str,
    op: Chain,
    operands: Sequence[View | float],
    output: View,
    order: Sequence[int],
    machine: Machine,
) -> Step:
    tensors = {"output": output} | {
        f"x{i}": x for i, x in enumerate(operands) if isinstance(x, View)
    }
    extents, strides = merge_axes([*tensors.values()], order)
    while len(extents) < 3:
        extents, strides = [1, *extents], [(0,) * len(tensors), *strides]
    args: dict[str, Any] = dict(zip(("planes", "rows", "columns"), extents, strict=True))
    varies = {}
    for member, plane, row, column in zip(tensors, *strides, strict=True):
        args |= {f"{member}_plane": plane, f"{member}_row": row}
        varies[member] = "column" if column or extents[2] == 1 else "row"
    args |= {f"x{i}": x for i, x in enumerate(operands) if not isinstance(x, View)}
    kinds = tuple(
        Operand(x.dtype, varies[f"x{i}"]) if isinstance(x, View) else Operand("float32", "never")
        for i, x in enumerate(operands)
    )
    algorithm = ", ".join(step.function for step in op.instructions)
    config = ElementwiseConfig(kinds, op.instructions)
    return Step(name, _plain_call(config, args, output, algorithm, machine), tensors)


def window_step(name: str, op: Window, tensors: dict[str, View], machine: Machine) -> Step:
    x, output = tensors["input"], tensors["output"]
    args = dict(zip(("batch", "channels", "height", "width"), x.shape, strict=True))
    args |= {"output_height": output.shape[2], "output_width": output.shape[3]}
    args |= _row_strides(tensors, NHWC)
    parts = {"row": op.rows, "column": op.columns, "input": op.input_grid, "output": op.output_grid}
    config = PoolingConfig(op.reduction, x.dtype, output.dtype)
    offered = {
        f"{part}_{field}": value
        for part, record in parts.items()
        if record
        for field, value in record._asdict().items()
    }
    wanted = {member.name for member in config.plan(machine.target).members}
    args |= {member: value for member, value in offered.items() if member in wanted}
    window = "x".join(str(np.diff(taps.starts).max()) for taps in (op.rows, op.columns))
    algorithm = "gather" if window == "1x1" else f"{op.reduction} of {window}"
    return Step(
        name, _plain_call(config, args, output, algorithm, machine, math.prod(x.shape)), tensors
    )


def softmax_step(
    name: str, tensors: dict[str, View], order: Sequence[int], machine: Machine
) -> Step:
    *rows, columns = tensors["input"].transpose(order).shape
    args = {"rows": math.prod(rows), "columns": columns} | _row_strides(tensors, order)
    return Step(
        name, _plain_call(SoftmaxConfig(), args, tensors["output"], "softmax", machine), tensors
    )


def copy_step(name: str, source: View, destination: View, machine: Machine) -> Step:
    args = copy_args(source.shape, source.strides, destination.strides)
    call = _plain_call(CopyConfig(source.itemsize), args, destination, "copy", machine)
    return Step(name, call, {"input": source, "output": destination})
