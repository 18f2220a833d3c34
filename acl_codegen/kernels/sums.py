"""The row sums of A and the column sums of B that the finalize stage takes."""

import math
from dataclasses import dataclass
from typing import Any

from ..arrays import dense_array, empty
from ..checks import dtype_name, integer, one_of
from ..epilogue import BYTES
from ..errors import ArgumentError
from ..maths.ranges import RANGES
from ..signature import Member
from ..targets import Target
from .base import Array, Config, Plan, Run, option


@dataclass(frozen=True, kw_only=True)
class SumsConfig(Config):
    dtype: str = option("uint8", "uint8 or int8")
    axis: str = option("rows", "rows, for one sum a row, or columns")

    def __post_init__(self) -> None:
        self._normalise(dtype=dtype_name("dtype", self.dtype, BYTES))
        one_of("axis", self.axis, ("rows", "columns"))

    def plan(self, target: Target) -> "SumsPlan":
        return SumsPlan(self, target)


class SumsPlan(Plan[SumsConfig]):
    template = "gemm/sums.c.j2"
    sizes = ()

    @property
    def name(self) -> str:
        return f"sum_{self.config.axis}_{self.config.dtype}"

    @property
    def members(self) -> tuple[Member, ...]:
        return (
            Member("input", "[batches][rows][columns]", self.config.dtype, "read"),
            Member("output", f"[batches][{self.config.axis}]", "int32", "write"),
            Member("input_stride", "between its rows"),
            Member("batches", "0 means 1"),
            Member("rows", "of each matrix"),
            Member("columns", "of each matrix"),
            Member("multiplier", "1 for the plain sums", "int32"),
        )

    def invoke(self, run: Run, matrix: Any, multiplier: int = 1) -> Array:
        matrix = dense_array("matrix", matrix, self.config.dtype)
        if matrix.ndim < 2:
            raise ArgumentError(f"matrix must have at least 2 dimensions, not shape {matrix.shape}")
        *batch, rows, columns = matrix.shape
        output = empty((*batch, rows if self.config.axis == "rows" else columns), "int32")
        args = {
            "input": matrix,
            "output": output,
            "input_stride": columns,
            "rows": rows,
            "columns": columns,
        }
        args |= {
            "batches": math.prod(batch),
            "multiplier": integer("multiplier", multiplier, *RANGES["int32"]),
        }
        if output.size:
            run("run", args)
        return output
