"""ACL's GEMMLowp finalize stage: offsets and scaling from int32 to uint8."""

import math
from dataclasses import dataclass
from typing import Any

from ..arrays import dense_array, empty
from ..checks import flag, integer
from ..epilogue import Epilogue, Finish
from ..errors import ArgumentError
from ..maths.ranges import RANGES
from ..signature import Member
from ..targets import Target
from .base import Array, Config, Plan, Run, option


@dataclass(frozen=True)
class FinalizeConfig(Config):
    """Offsets are added, so each is minus a zero point."""

    add_a_offset: bool = option(False, "add a_offset times the column sums of B")
    add_b_offset: bool = option(False, "add b_offset times the row sums of A")

    def __post_init__(self) -> None:
        self._normalise(
            add_a_offset=flag("add_a_offset", self.add_a_offset),
            add_b_offset=flag("add_b_offset", self.add_b_offset),
        )

    def plan(self, target: Target) -> "FinalizePlan":
        return FinalizePlan(self, target)


class FinalizePlan(Plan[FinalizeConfig]):
    template = "epilogue/finalize.c.j2"
    name = "finalize"
    sizes = ()

    @property
    def finish(self) -> Finish:
        config = self.config
        return Finish(Epilogue("int32", "uint8", config.add_a_offset, config.add_b_offset, "floor"))

    @property
    def members(self) -> tuple[Member, ...]:
        with_a, with_b = self.config.add_a_offset, self.config.add_b_offset
        column_sums = (
            Member("sum_col", "[batches][n] sums of the columns of B", "int32", "read"),
            Member("sum_col_stride", "between its batches; 0 shares one"),
        )
        return (
            Member("input", "[batches][m][n]", "int32", "read"),
            Member("output", "[batches][m][n]", "uint8", "write"),
            Member("input_stride", "between its rows"),
            Member("output_stride", "between its rows"),
            Member("batches", "0 means 1"),
            Member("m", "rows"),
            Member("n", "columns"),
            *column_sums * with_a,
            *[Member("sum_row", "[batches][m] sums of the rows of A", "int32", "read")] * with_b,
            *[Member("k", "the depth of the product")] * (with_a and with_b),
            *self.finish.epilogue.members,
        )

    def invoke(
        self,
        run: Run,
        mm: Any,
        sum_col: Any = None,
        sum_row: Any = None,
        *,
        k: int | None = None,
        a_offset: int = 0,
        b_offset: int = 0,
        c_offset: int = 0,
        c_mult_int: int = 1,
        shift: int = 0,
    ) -> Array:
        mm = dense_array("mm", mm, "int32")
        if mm.ndim < 2:
            raise ArgumentError(f"mm must have at least 2 dimensions, not shape {mm.shape}")
        batches, (m, n) = math.prod(mm.shape[:-2]), mm.shape[-2:]
        scalars = {"a_offset": a_offset, "b_offset": b_offset, "c_offset": c_offset}
        scalars |= {"c_mult_int": c_mult_int, "shift": shift}
        args: dict[str, Any] = {
            name: integer(name, value, *RANGES["int32"]) for name, value in scalars.items()
        }
        for name in ("a_offset", "b_offset"):
            if args[name] and not getattr(self.config, f"add_{name}"):
                raise ArgumentError(f"{name} is {args[name]}, but this kernel lacks add_{name}")
        if self.config.add_a_offset:
            args["sum_col"] = _sums("sum_col", sum_col, n, (1, batches))
            args["sum_col_stride"] = n if args["sum_col"].size > n else 0
        if self.config.add_b_offset:
            args["sum_row"] = _sums("sum_row", sum_row, m, (batches,))
            args["k"] = integer("k", k, 0) if self.config.add_a_offset else 0
        output = empty(mm.shape, "uint8")
        args |= {"input": mm, "output": output, "input_stride": n, "output_stride": n}
        if output.size:
            run("run", self.own(args | {"batches": batches, "m": m, "n": n}))
        return output


def _sums(name: str, value: Any, length: int, batch_counts: tuple[int, ...]) -> Array:
    if value is None:
        raise ArgumentError(f"this kernel needs {name}")
    sums = dense_array(name, value, "int32")
    if sums.shape[-1:] != (length,) or math.prod(sums.shape[:-1]) not in batch_counts:
        counts = " or ".join(map(str, sorted(set(batch_counts))))
        raise ArgumentError(f"{name} must be {counts} vectors of {length}, not shape {sums.shape}")
    return sums
