"""GEMM with packed B, in float32 and in exact 8-bit arithmetic."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import flag
from ..epilogue import BYTES, Finish
from ..errors import ArgumentError
from ..layout import Packer, concatenate_bytes
from ..signature import Member
from ..targets import Target
from .base import Args, Array, Run, option
from .members import checked_members
from .operator import BLOCK_MEMBERS, OperatorConfig, SweepingPlan


@dataclass(frozen=True, kw_only=True)
class GemmConfig(OperatorConfig):
    """C = A * B. float32 input with 8-bit weights is quantised row by row."""

    transpose_b: bool = option(False, "B is stored as N x K")
    lengthwise: bool = option(False, "float32 dot products, for very few rows or columns")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise(
            transpose_b=flag("transpose_b", self.transpose_b),
            lengthwise=flag("lengthwise", self.lengthwise),
        )
        if self.lengthwise and self.quantized:
            raise ArgumentError("lengthwise needs float32 weights")

    def _weights_dtypes(self, float_input: bool) -> tuple[str, ...]:
        return ("float32", *BYTES) if float_input else BYTES

    def plan(self, target: Target) -> "GemmPlan":
        return (DotsPlan if self.lengthwise else GemmPlan)(self, target)


@dataclass(frozen=True, kw_only=True)
class GemmLowpConfig(GemmConfig):
    """C = (A + a_offset) * (B + b_offset) for 8-bit A and B, exactly."""

    dtype: str = option("uint8", "the input's type: uint8 or int8")


class GemmPlan(SweepingPlan[GemmConfig]):
    template = "gemm/gemm.c.j2"

    @property
    def name(self) -> str:
        return f"gemm_{self.config.types}"

    @property
    def packer(self) -> Packer:
        return replace(super().packer, transposed=self.config.transpose_b)

    @property
    def strides_weights(self) -> bool:
        return not (self.config.quantized or self.config.transpose_b)

    def needs_no_packing(self, args: Args) -> bool:
        """With one block of rows, `run` packs each column once itself, while it is in cache."""
        return bool(args["m"] <= args["row_block"])

    @property
    def usual_rows(self) -> int:
        return 24 * self.tile.mr

    @property
    def members(self) -> tuple[Member, ...]:
        copy = Member("copy_input", "1: copy rows of the input to scratch before use")
        return self._members(
            Member("m", "rows of the output"),
            Member("n", "its columns"),
            Member("k", "the depth"),
            Member("batches", "output matrices; 0 means 1"),
            Member("input_rows", "from one input matrix to the next; 0 means m"),
            Member("output_rows", "likewise for the output"),
            Member("weights_count", "matrices of weights; 0 means 1, shared by all"),
            Member("input_index", "[batches] the matrix each reads, or NULL", "uintp", "read"),
            Member("weights_index", "[batches] likewise, or NULL", "uintp", "read"),
            Member("row_block", "output rows in a work item; 0: default"),
            *BLOCK_MEMBERS,
            *[copy] * self.reads_in_place,
        )

    def _by_column(self, weights: Array) -> Array:
        weights = weights if weights.ndim > 1 else weights[:, None]
        return weights.swapaxes(-1, -2) if self.config.transpose_b else weights

    def pack(self, weights: Array, args: Args) -> Array:
        held = self._held(self._by_column(weights))
        sums = [held.sum(axis=-2, dtype=np.int32)] if self.packs_sums else []
        return concatenate_bytes(self.tile.panels.pack(held), *sums)

    def invoke(self, run: Run, a: Any, b: Any, **epilogue: Any) -> Array:
        """kernel(a, b, bias=, ...) for a [batch,] M x K and b [batch,] K x N."""
        a, b = self._operands(a, b)
        if not 2 <= b.ndim <= a.ndim <= 3 or b.shape[:-2] not in ((), (1,), a.shape[:-2]):
            raise ArgumentError(f"a {a.shape} and b {b.shape} must be matrices or equal batches")
        (m, k), (depth, n) = a.shape[-2:], self._by_column(b).shape[-2:]
        if k != depth:
            raise ArgumentError(f"a {a.shape} and b {b.shape} differ in their inner extent")
        args = {
            "input": a, "weights": b, "m": m, "n": n, "k": k,
            "input_stride": k, "output_stride": n,
            "batches": len(a) if a.ndim == 3 else 1, "weights_count": len(b) if b.ndim == 3 else 1,
        }  # fmt: skip
        shape = (*a.shape[:-1], n)
        values = checked_members(self.config.epilogue, shape, epilogue)
        return self._execute(run, args, shape, self._by_column(b), values)


class DotsPlan(GemmPlan):
    """The same arguments, of which it ignores the blocking."""

    template = "gemm/dots.c.j2"

    @property
    def name(self) -> str:
        return "dots_f32"

    def needs_no_packing(self, args: Args) -> bool:
        return self.config.transpose_b or args["n"] == 1

    def pack(self, weights: Array, args: Args) -> Array:
        return concatenate_bytes(np.ascontiguousarray(self._by_column(weights).swapaxes(-1, -2)))


class RowBiasPlan(GemmPlan):
    """float32, with a bias for each row of each input matrix."""

    @property
    def name(self) -> str:
        return "gemm_row_bias_f32"

    @cached_property
    def finish(self) -> Finish:
        return Finish(self.config.epilogue, bias_by_row=True)

    @property
    def members(self) -> tuple[Member, ...]:
        bias = Member("bias", "[input matrices][m] or NULL", "float32", "read")
        return tuple(bias if member.name == "bias" else member for member in super().members)
