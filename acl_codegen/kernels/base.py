"""What every kernel family provides.

A kernel named K is one translation unit that exports, for each of its tasks T:

    size_t K_T_items(const K_args *args);
    void K_T(const void *args, size_t begin, size_t end, void *scratch);

and `size_t K_S_size(const K_args *args)` for each of its sizes S, in bytes. Work items are
independent. Each concurrent call needs its own scratch, aligned to 64 bytes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Generic, TypeVar

from numpy.typing import NDArray

from ..errors import ArgumentError
from ..signature import Member
from ..targets import Target

Array = NDArray[Any]
Args = Mapping[str, Any]  # by member name: numbers, or arrays for pointers; absent means zero
Run = Callable[[str, Args], None]  # does all the work items of a task


def option(default: Any, help: str) -> Any:
    """A field of a configuration; the command line and spec files offer it too."""
    return field(default=default, metadata={"help": help})


class Config(ABC):
    """What to compute: a frozen, validated dataclass."""

    @abstractmethod
    def plan(self, target: Target) -> "Plan[Any]": ...

    def __str__(self) -> str:
        chosen = (
            f"{item.name}={value!r}"
            for item in fields(self)  # type: ignore[arg-type]
            if (value := getattr(self, item.name)) or value != item.default
        )
        return f"{type(self).__name__}({', '.join(chosen)})"

    def _normalise(self, **fields: Any) -> None:
        """Stores checked values, so that equal configurations hash alike."""
        for name, value in fields.items():
            object.__setattr__(self, name, value)


C = TypeVar("C", bound=Config)


@dataclass(frozen=True)
class Plan(ABC, Generic[C]):
    """Everything a template needs; it is `p` there. Equal plans give equal source."""

    config: C
    target: Target

    tasks: ClassVar[tuple[str, ...]] = ("run",)
    sizes: ClassVar[tuple[str, ...]] = ("scratch",)

    @property
    @abstractmethod
    def template(self) -> str: ...

    @property
    @abstractmethod
    def name(self) -> str:
        """The default prefix of the kernel's symbols."""

    @property
    @abstractmethod
    def members(self) -> tuple[Member, ...]:
        """The argument struct, which does not depend on the target."""

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The headers under templates/isa whose words the template may use."""
        return self.target.headers

    def invoke(self, run: Run, *operands: Any, **options: Any) -> Any:
        """What calling `acl.jit(config)` does: checks NumPy operands and runs the tasks."""
        raise ArgumentError(f"{self.name} takes its arguments through `bind`")

    def own(self, values: Args) -> dict[str, Any]:
        """Those of `values` that this kernel's argument struct has."""
        return {
            member.name: values[member.name] for member in self.members if member.name in values
        }


class PackingPlan(Plan[C]):
    """A kernel whose `pack` task turns `args.weights` into the `args.packed` that `run` reads."""

    tasks = ("pack", "run")
    sizes = ("packed", "scratch")

    @abstractmethod
    def pack(self, weights: Array, args: Args) -> Array:
        """The bytes that the `pack` task writes, made without a compiler for any target."""


@dataclass(frozen=True, eq=False)
class Call:
    """One kernel applied to one shape. `args` lacks only `packed` and the tensors of each call."""

    plan: Plan[Any]
    args: Args
    output_shape: tuple[int, ...]
    output_dtype: str
    algorithm: str  # for people: "winograd F(4x4,3x3)"
    multiply_adds: int = 0  # that the kernel really does
    threads: int = 1  # that are worth waking
    cycles: float = 0  # as the cost model sees it

    @property
    def blocking(self) -> str:
        names = (name for name in self.args if name.endswith(("_block", "_group")))
        return ", ".join(f"{name}={self.args[name]}" for name in names)
