"""Separable windows over an NHWC image, given by tables: pooling and resizing."""

from dataclasses import dataclass

from ..signature import Member
from ..targets import Target
from .base import Config
from .elementwise import RealPlan


@dataclass(frozen=True)
class PoolingConfig(Config):
    reduction: str = "max"  # or a weighted "sum"
    input_dtype: str = "float32"
    output_dtype: str = "float32"

    def plan(self, target: Target) -> "PoolingPlan":
        return PoolingPlan(self, target)


class PoolingPlan(RealPlan[PoolingConfig]):
    @property
    def template(self) -> str:
        return "network/pooling.c.j2"

    @property
    def name(self) -> str:
        return f"pool_{self.config.reduction}_{self.config.input_dtype}"

    @property
    def form(self) -> str:
        """Which of the template's accumulators is used."""
        if self.config.reduction == "sum":
            return "sum"
        return "max" if self.config.input_dtype == "float32" else "byte_max"

    @property
    def members(self) -> tuple[Member, ...]:
        config = self.config
        members = [
            Member("batch", "images"),
            Member("height", "of the input"),
            Member("width", "of the input"),
            Member("channels", "of both"),
            Member("output_height", "rows"),
            Member("output_width", "columns"),
            Member("input", "[batch][height][width][channels]", config.input_dtype, "read"),
            Member("input_stride", "between its pixels"),
            Member("output", "must not overlap the input", config.output_dtype, "write"),
            Member("output_stride", "between its pixels"),
        ]
        for axis in ("row", "column"):
            members += [
                Member(
                    f"{axis}_starts",
                    f"each output {axis}'s first tap, then the end",
                    "int32",
                    "read",
                ),
                Member(f"{axis}_indices", f"the input {axis} of each tap", "int32", "read"),
            ]
            if self.form == "sum":
                members.append(Member(f"{axis}_weights", "of each tap", "float32", "read"))
        if self.form == "sum":
            for side in ("input", "output"):
                if getattr(config, f"{side}_dtype") != "float32":
                    members += [
                        Member(f"{side}_scale", "real = scale * (stored - zero_point)", "float32"),
                        Member(f"{side}_zero_point", "stands for zero", "float32"),
                    ]
        return tuple(members)
