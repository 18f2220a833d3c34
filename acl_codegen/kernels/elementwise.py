"""A chain of elementwise functions that reads and writes memory once."""

from dataclasses import dataclass
from typing import NamedTuple

from ..signature import Member
from ..targets import Target
from .base import C, Config, Plan


class Operand(NamedTuple):
    dtype: str
    varies: str  # "never", by "row" or by "column"


class Instruction(NamedTuple):
    function: str  # vf_FUNCTION is a word of the target or of isa/activations.h
    arguments: tuple[int, ...]  # an operand's index, or ~i for the result of instruction i
    dtype: str = "float32"


@dataclass(frozen=True)
class ElementwiseConfig(Config):
    operands: tuple[Operand, ...]
    instructions: tuple[Instruction, ...]

    def plan(self, target: Target) -> "ElementwisePlan":
        return ElementwisePlan(self, target)

    def __str__(self) -> str:
        return f"Elementwise: {', '.join(step.function for step in self.instructions)}"


class RealPlan(Plan[C]):
    """A kernel that computes in float32 whatever it loads, and needs no scratch."""

    sizes = ()

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (*self.target.headers, "activations.h")


class ElementwisePlan(RealPlan[ElementwiseConfig]):
    @property
    def template(self) -> str:
        return "network/elementwise.c.j2"

    @property
    def name(self) -> str:
        return "_".join(["map", *dict.fromkeys(step.function for step in self.config.instructions)])

    @property
    def output(self) -> str:
        return self.config.instructions[-1].dtype

    @property
    def operands(self) -> list[tuple[str, Operand]]:
        return [(f"x{index}", operand) for index, operand in enumerate(self.config.operands)]

    @property
    def statements(self) -> list[tuple[str, str, list[str]]]:
        """The name of each result, the word that computes it, and the names of its arguments."""
        return [
            (
                f"t{index}",
                step.function if step.dtype == "float32" else f"{step.function}_{step.dtype}",
                [f"x{i}" if i >= 0 else f"t{~i}" for i in step.arguments],
            )
            for index, step in enumerate(self.config.instructions)
        ]

    @property
    def members(self) -> tuple[Member, ...]:
        members = [
            Member("planes", "the outer extent"),
            Member("rows", "in a plane"),
            Member("columns", "in a row"),
            *_tensor("output", "[planes][rows][columns]", self.output, "write"),
        ]
        for name, (dtype, varies) in self.operands:
            if varies == "never":
                members.append(Member(name, "one number", "float32"))
            else:
                extents = "[planes][rows][columns]" if varies == "column" else "[planes][rows]"
                members += _tensor(name, extents, dtype, "read")
        return tuple(members)


def _tensor(name: str, extents: str, dtype: str, access: str) -> list[Member]:
    return [
        Member(name, extents, dtype, access),
        Member(f"{name}_plane", "its stride between planes"),
        Member(f"{name}_row", "and between rows"),
    ]
