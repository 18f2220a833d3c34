"""A matrix product with fixed B, lowered to the GEMM kernel."""

import math
from dataclasses import replace
from typing import Any

from ..arrays import as_array, check_size
from ..checks import flag
from ..geometry import Shape
from ..kernels.base import Array, Call
from ..kernels.gemm import GemmConfig, GemmPlan
from ..quantization import Quantization
from ..targets import Machine, Target
from .layer import WEIGHT_DTYPES, Layer, panel_vectors
from .product import Product, matrix_extents, product_shape
from .sweeps import dots_cycles, gemm_schedules

CYCLES_A_STEP, CYCLES_A_ROW = 0.6, 6  # for each row of a tile one vector wide
PACKING_A_STEP = 12  # of such a tile's panel
PACKING_APART = 7_000  # a task of its own, called from Python


def _suits_dots(m: int, n: int, k: int, transposed: bool, reused: bool, target: Target) -> bool:
    """Dot products fill their vectors however few the columns, and read transposed B as it is."""
    if transposed and not reused and m <= 8 and k >= m * target.lanes:
        return True
    dots, tiles = dots_cycles(1, n, k, target), CYCLES_A_STEP * k + CYCLES_A_ROW
    if not (reused or transposed or n == 1):
        dots, tiles = m * dots + PACKING_APART + n * k, m * tiles + PACKING_A_STEP * k
    return n < target.lanes and dots < tiles


def gemm_plan(
    fields: dict[str, Any], m: int, n: int, k: int, machine: Machine, reused: bool = True
) -> GemmPlan:
    config, target = GemmConfig(**fields), machine.target
    if not config.quantized and _suits_dots(m, n, k, config.transpose_b, reused, target):
        return replace(config, lengthwise=True).plan(target)
    return replace(config, vectors=panel_vectors(config.step(target), target, n)).plan(target)


def _batch_args(product: Product) -> dict[str, Any]:
    """Matrices that share B are stacked into one; other broadcasting goes through index tables."""
    batches, matrices = math.prod(product.batch), math.prod(product.rhs_batch)
    if matrices == 1:
        return {"m": batches * product.m, "batches": 1}
    args = {"m": product.m, "batches": batches, "weights_count": matrices}
    for side, name, own in (
        ("lhs", "input", product.lhs_batch),
        ("rhs", "weights", product.rhs_batch),
    ):
        if math.prod(own) != batches:
            args[f"{name}_index"] = product.matrix_indices(side)  # type: ignore[assignment]
    return args


class MatMulLayer(Layer):
    def __init__(
        self,
        b: Any,
        bias: Any = None,
        *,
        activation: Any = None,
        quant: Quantization | None = None,
        adj_rhs: bool = False,
        reused: bool = True,
    ) -> None:
        weights = as_array("b", b, WEIGHT_DTYPES)
        self.adj_rhs = flag("adj_rhs", adj_rhs) and weights.ndim > 1
        columns = math.prod(matrix_extents("b", weights.shape, not self.adj_rhs)[1])
        super().__init__(weights, columns, bias, activation, quant, reused)

    @property
    def by_column(self) -> Array:
        if self.weights.ndim == 1:
            return self.weights[:, None]
        return self.weights.swapaxes(-1, -2) if self.adj_rhs else self.weights

    def candidates(
        self, shape: Shape, dtype: Any, machine: Machine, residual: bool = False
    ) -> list[Call]:
        fields, values = self._output_stage(dtype, residual)
        product = product_shape(shape, self.weights.shape, adj_rhs=self.adj_rhs)
        check_size("the output", product.output_shape)
        n, k = product.n, product.k
        args = _batch_args(product) | values
        fields["transpose_b"] = self.adj_rhs
        plan = gemm_plan(fields, args["m"], n, k, machine, self.reused)
        args |= {"n": n, "k": k, "input_stride": k, "output_stride": n}
        schedules = gemm_schedules(plan, args["batches"], args["m"], n, k, machine, self.reused)
        return [
            Call(plan, args | s.blocking, product.output_shape, fields["output_dtype"], "gemm",
                 s.multiply_adds, s.threads, s.cycles)
            for s in sorted(schedules, key=lambda schedule: schedule.cycles)
        ]  # fmt: skip
