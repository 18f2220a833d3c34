"""Plans to callable kernels."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

from ..checks import one_of
from ..errors import ArgumentError
from ..kernels.base import Args, Array, Config, Plan
from ..render import Source, checked_config, render
from ..toolchain import Unit, in_parallel
from .arguments import ArgumentStruct
from .host import host_machine, require
from .job import MAX_LATE, Job
from .library import fingerprint, load_library
from .memory import aligned


class Kernel:
    """A compiled plan. Call it with NumPy arrays; `threads` is how many threads that uses."""

    def __init__(self, plan: Plan[Any], threads: int | None = None) -> None:
        require(plan.target)
        self.plan = plan
        self.config = plan.config
        self.threads = host_machine(plan.target.name, threads).threads
        subpackages = type(plan).__module__.split(".")[1:2]
        self.library = load_library(plan.name, (plan, fingerprint(*subpackages)), self._units)
        self._struct = ArgumentStruct(plan.members)
        self._sizes = {size: self._query(f"{size}_size") for size in plan.sizes}
        self._items = {task: self._query(f"{task}_items") for task in plan.tasks}
        self._tasks = {task: self.library.address(f"{plan.name}_{task}") for task in plan.tasks}

    def _query(self, suffix: str) -> Any:
        return self.library.function(f"{self.plan.name}_{suffix}", "size_t(*)(char *)")

    def _units(self) -> list[Unit]:
        return [Unit(f"{self.source.name}.c", str(self.source), self.source.flags)]

    @cached_property
    def source(self) -> Source:
        return render(self.plan)

    def size(self, name: str, args: Args) -> int:
        """The bytes of one of the plan's sizes."""
        return int(self._sizes[one_of("size", name, self._sizes)](self._struct.pack(args)))

    def bind(
        self, task: str, args: Args, threads: int, late: Sequence[str] = ("input", "output")
    ) -> Job:
        """A job that takes the arrays for the `late` pointer members at each call."""
        if len(late) > MAX_LATE:
            raise ArgumentError(f"at most {MAX_LATE} members can be late, not {len(late)}")
        pointers = self._struct.pointer_offsets
        offsets = [pointers[one_of("a late member", name, pointers)] for name in late]
        packed = self._struct.pack(args)
        items = self._items[one_of("task", task, self._items)](packed)
        scratch = self._sizes["scratch"](packed) if "scratch" in self._sizes else 0
        return Job(self._tasks[task], packed, items, threads, scratch, offsets, [*args.values()])

    def pack(self, weights: Array, args: Args, threads: int, into: Array | None = None) -> Array:
        """Dense weights in the form that the `run` task reads, by default in new memory."""
        packed = aligned(self.size("packed", args)) if into is None else into
        self.bind("pack", args, threads, ("weights", "packed"))(weights, packed)
        return packed

    def run(self, task: str, args: Args) -> None:
        """Does all of a task. The arguments are not checked."""
        self.bind(task, args, self.threads, late=())()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        plan: Any = self.plan
        return plan.invoke(self.run, *arguments, **keywords)

    def __repr__(self) -> str:
        return f"<Kernel {self.config} for {self.plan.target.name}>"


@cache
def load(plan: Plan[Any]) -> Kernel:
    """The plan's kernel: from memory, else from disk, else compiled."""
    return Kernel(plan)


def load_many(plans: Iterable[Plan[Any]]) -> list[Kernel]:
    """As `load`, compiling side by side."""
    plans = list(plans)
    in_parallel(load, list(dict.fromkeys(plans)))
    return [load(plan) for plan in plans]


def jit(config: Config, target: str | None = None, threads: int | None = None) -> Kernel:
    """Compiles a configuration, or finds it in the cache, and loads it."""
    plan = checked_config(config).plan(host_machine(target).target)
    return load(plan) if threads is None else Kernel(plan, threads)
