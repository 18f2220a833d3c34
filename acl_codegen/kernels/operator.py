"""What the kernels that multiply an input by packed weights have in common."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..arrays import dense_array, empty
from ..checks import dtype_name, flag, integer, one_of
from ..epilogue import BYTES, ROUNDINGS, Epilogue, Finish
from ..errors import ArgumentError
from ..layout import CACHE_LINE, Packer, itemsize
from ..maths.integers import round_up
from ..maths.ranges import RANGES, refuse_overflow
from ..signature import Member
from ..targets import Step, Target
from .base import Args, Array, Config, PackingPlan, Run, option
from .tile import Tile

SHORT_NAMES = {"float32": "f32", "int32": "s32", "uint8": "u8", "int8": "s8"}
SIGN_SHIFTS = {("uint8", "int8"): -128, ("int8", "uint8"): 128}  # by (stored, multiplied) type
BLOCK_MEMBERS = (
    Member("column_block", "columns or filters in a work item; 0: default"),
    Member("depth_block", "depth of one pass; 0: default"),
)


@dataclass(frozen=True, kw_only=True)
class OperatorConfig(Config):
    dtype: str = option("float32", "the input's type: float32, uint8 or int8")
    weights_dtype: str | None = option(None, "default: float32, or int8 for 8-bit input")
    output_dtype: str | None = option(None, "default: float32, or int32 for 8-bit input")
    rounding: str | None = option(None, "of 8-bit output: onnx (default), gemmlowp or single")
    add_a_offset: bool = option(False, "the input has a zero point")
    add_b_offset: bool = option(False, "the weights have a zero point")
    use_dot: bool | None = option(None, "use 8-bit dot products (default: if the target has them)")
    residual: bool = option(False, "add a second input before the activation")
    vectors: int | None = option(None, "width of the register tile (default: the target's best)")

    def __post_init__(self) -> None:
        dtype = dtype_name("dtype", self.dtype, ("float32", *BYTES))
        floats = dtype == "float32"
        weights = self.weights_dtype or ("float32" if floats else "int8")
        output = self.output_dtype or ("float32" if floats else "int32")
        output = dtype_name(
            "output_dtype", output, ("float32",) if floats else (*RANGES, "float32")
        )
        if self.rounding is not None and output not in BYTES:
            raise ArgumentError(f"rounding applies to 8-bit output, not {output}")
        rounding = one_of("rounding", self.rounding or "onnx", ROUNDINGS)
        self._normalise(
            dtype=dtype,
            weights_dtype=dtype_name("weights_dtype", weights, self._weights_dtypes(floats)),
            output_dtype=output,
            rounding=rounding if output in BYTES else None,
            add_a_offset=flag("add_a_offset", self.add_a_offset),
            add_b_offset=flag("add_b_offset", self.add_b_offset),
            use_dot=None if self.use_dot is None else flag("use_dot", self.use_dot),
            residual=flag("residual", self.residual),
            vectors=None if self.vectors is None else integer("vectors", self.vectors, 1, 8),
        )
        if self.add_a_offset and floats:
            raise ArgumentError("add_a_offset needs 8-bit input")
        for name in ("add_b_offset", "use_dot"):
            if getattr(self, name) and not self.quantized:
                raise ArgumentError(f"{name} needs 8-bit weights")

    def _weights_dtypes(self, float_input: bool) -> tuple[str, ...]:
        return ("float32",) if float_input else BYTES

    @staticmethod
    def fields_for(dtype: str, weights_dtype: str, epilogue: Epilogue) -> dict[str, Any]:
        """The fields that give this epilogue."""
        return {
            "dtype": dtype,
            "weights_dtype": weights_dtype,
            "output_dtype": epilogue.output,
            "rounding": epilogue.rounding if epilogue.output in BYTES else None,
            "add_a_offset": epilogue.add_a_offset,
            "add_b_offset": epilogue.add_b_offset,
            "residual": epilogue.residual,
        }

    @property
    def quantized(self) -> bool:
        return self.weights_dtype != "float32"

    @property
    def epilogue(self) -> Epilogue:
        return Epilogue(
            "int32" if self.quantized else "float32",
            str(self.output_dtype),
            self.add_a_offset,
            self.add_b_offset,
            self.rounding or "onnx",
            self.residual,
            dynamic=self.quantized and self.dtype == "float32",
        )

    @property
    def types(self) -> str:
        """For symbol names: "f32", or input, weights and output as in "u8s8_s32"."""
        a, b, c = (SHORT_NAMES[str(t)] for t in (self.dtype, self.weights_dtype, self.output_dtype))
        return f"{a}{b}_{c}" if self.quantized else a

    def step(self, target: Target) -> Step:
        return target.byte_step(self.use_dot) if self.quantized else target.fma


C = TypeVar("C", bound=OperatorConfig)


class OperatorPlan(PackingPlan[C]):
    def _members(self, *extents: Member) -> tuple[Member, ...]:
        config = self.config
        return (
            Member("input", "read by run", config.dtype, "read"),
            Member("output", "written by run; overlaps nothing", config.epilogue.output, "write"),
            Member("weights", "read by pack", str(config.weights_dtype), "read"),
            Member("packed", "written by pack, read by run; aligned to 64", "void", "write"),
            Member("input_stride", "between the input's rows or pixels"),
            Member("output_stride", "between the output's"),
            *extents,
            *config.epilogue.members,
        )  # fmt: skip

    def needs_no_packing(self, args: Args) -> bool:
        """Whether weights that are used once are best left to `run`, with `packed` NULL."""
        return False

    def _operands(self, x: Any, weights: Any) -> tuple[Array, Array]:
        return (
            dense_array("input", x, self.config.dtype),
            dense_array("weights", weights, str(self.config.weights_dtype)),
        )

    def _execute(
        self, run: Run, args: Args, shape: tuple[int, ...], by_column: Array, values: Args
    ) -> Array:
        """Packs and runs. `values` are the epilogue's checked members."""
        if self.config.quantized:
            offsets = weight_offsets(values), values.get("a_offset", 0)
            refuse_overflow(
                by_column, offsets[0], self.config.dtype, offsets[1], values.get("bias")
            )
        output = empty(shape, self.config.output_dtype)
        args = {**self.own(args), **values, "output": output}
        if output.size:
            run("run", args | {"packed": self.pack(args["weights"], args)})
        return output


def weight_offsets(args: Args) -> Any:
    return args.get("b_offsets", args.get("b_offset", 0))


class TiledPlan(OperatorPlan[C]):
    """A kernel built on the register tile."""

    finishes_tiles = False  # runs the output stages straight from the tile's registers
    has_runs = False  # a row of A lies in several pieces
    merges_groups = False  # each lane picks its own elements of A

    @property
    def strides_weights(self) -> bool:
        """Whether it can also read B as it is given."""
        return False

    @cached_property
    def tile(self) -> Tile:
        return Tile.of(self.config.step(self.target), self.target, self.config.vectors)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self.target.headers + self.tile.headers

    @property
    def packer(self) -> Packer:
        return Packer(self.tile.panels, str(self.config.weights_dtype), self.target.lanes)

    @property
    def usual_depth(self) -> int:
        return self.tile.depth_for(self.target.caches)


class SweepingPlan(TiledPlan[C]):
    """GEMM and direct convolution, which stage their input and sweep blocks of the output."""

    finishes_tiles = True

    @property
    def staged_dtype(self) -> str:
        """What `stage` reads: dynamic quantisation hands it int8."""
        return "int8" if self.config.epilogue.dynamic else self.config.dtype

    @property
    def reads_in_place(self) -> bool:
        return self.config.dtype == self.tile.step.lhs

    @cached_property
    def finish(self) -> Finish:
        step = self.tile.step
        return Finish(
            self.config.epilogue,
            lhs_shift=SIGN_SHIFTS.get((self.staged_dtype, step.lhs), 0),
            rhs_shift=SIGN_SHIFTS.get((str(self.config.weights_dtype), step.rhs), 0),
        )

    @property
    def packs_sums(self) -> bool:
        return "a_offset" in self.finish.stages

    @property
    def narrows_rows_together(self) -> bool:
        """Whether a tile is under four vectors wide, and its rows need nothing of their own."""
        tile, finish = self.tile, self.finish
        alike = not (self.config.residual or finish.has_row_terms)
        return finish.saturates and alike and tile.nv <= 2 and tile.mr * tile.nv % 4 == 0

    @property
    def pack_columns(self) -> int:
        """Several whole cache lines of each row of B."""
        size = itemsize(self.tile.step.rhs)
        return round_up(4 * CACHE_LINE // size, math.lcm(self.tile.nr, CACHE_LINE // size))

    def _held(self, weights: Array) -> Array:
        """The weights as the multiply step reads them."""
        return (weights ^ 0x80).view(np.int8) if self.finish.rhs_shift else weights
