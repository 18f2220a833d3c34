"""Softmax along the rows of a float32 matrix."""

from dataclasses import dataclass

from ..signature import Member
from ..targets import Target
from .base import Config
from .elementwise import RealPlan


@dataclass(frozen=True)
class SoftmaxConfig(Config):
    def plan(self, target: Target) -> "SoftmaxPlan":
        return SoftmaxPlan(self, target)


class SoftmaxPlan(RealPlan[SoftmaxConfig]):
    @property
    def template(self) -> str:
        return "network/softmax.c.j2"

    @property
    def name(self) -> str:
        return "softmax"

    @property
    def members(self) -> tuple[Member, ...]:
        return (
            Member("rows", "each is a work item"),
            Member("columns", "in a row"),
            Member("input", "[rows][columns]", "float32", "read"),
            Member("input_stride", "between its rows"),
            Member("output", "[rows][columns]", "float32", "write"),
            Member("output_stride", "between its rows"),
        )
