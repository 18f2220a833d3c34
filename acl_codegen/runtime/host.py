"""Which target and how many threads to use on this machine."""

import json
import os
from functools import cache
from pathlib import Path

from .. import cache as disk
from .. import templates
from ..checks import integer
from ..errors import ArgumentError, ToolchainError
from ..targets import TARGETS, Caches, Machine, Target, target_named
from ..toolchain import find_compiler, host_arch
from .cpu import this_cpu
from .quota import cpu_quota

MAX_THREADS = 256
_quota = cache(cpu_quota)


def missing_for(target: Target) -> list[str]:
    """What this CPU lacks to run the target."""
    if target.arch not in ("any", host_arch()):
        return [target.arch]
    return [feature for feature in target.features if feature not in this_cpu().features]


def available_targets() -> list[str]:
    """The CPU targets that run here, best first."""
    return [name for name, target in TARGETS.items() if not missing_for(target)]


def require(target: Target) -> Target:
    if missing := missing_for(target):
        raise ArgumentError(
            f"target {target.name!r} needs {', '.join(missing)}, which this CPU lacks; "
            f"it runs {', '.join(available_targets())}"
        )
    return target


def default_threads() -> int:
    """The CPUs that this process may really use."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cpus or 1, _quota() or MAX_THREADS, MAX_THREADS)


def cpu_identity() -> str:
    """Tells apart CPUs on which different schedules may be fastest."""
    cpu = this_cpu()
    caches = [f"L{level}={size >> 10}K" for level, size in sorted(cpu.cache_bytes.items())]
    return " ".join([cpu.name, *sorted(cpu.features), *caches])


@cache
def _rejected() -> dict[str, str]:
    """The targets better than any that the compiler can build, each with its complaint.

    The verdict is kept on disk. It spares a warm start the trial, and with no working compiler
    it leads to the target that the cache was filled for.
    """
    candidates = available_targets()
    name = disk.entry_name("compiler", candidates, ".json")
    record = json.loads(disk.read(name) or "{}")
    remembered: dict[str, str] = record.get("rejected", {})
    try:
        compiler = find_compiler()
    except ToolchainError:
        return remembered
    if record.get("compiler") == compiler.identity:
        return remembered

    probe = Path(templates.__file__).with_name("runtime").joinpath("probe.c").read_text()
    rejected: dict[str, str] = {}
    for candidate in candidates:
        if complaint := compiler.rejects(probe, TARGETS[candidate].flags):
            rejected[candidate] = complaint
        else:
            record = {"compiler": compiler.identity, "rejected": rejected}
            disk.write(name, json.dumps(record).encode())
            return rejected
    return remembered


@cache
def _default_target() -> str:
    return next(name for name in available_targets() if name not in _rejected())


@cache
def _machine(name: str, threads: int) -> Machine:
    target = require(TARGETS[name])
    sizes = this_cpu().cache_bytes
    usual = target.caches
    l3 = sizes.get(3, 0) // min(os.cpu_count() or 1, 16)  # one core's share of a typical cluster
    caches = Caches(sizes.get(1) or usual.l1, sizes.get(2) or usual.l2, l3 or usual.l3)
    return Machine(target, caches, threads)


def host_machine(target: str | None = None, threads: int | None = None) -> Machine:
    """This machine as the planner sees it. None stands for the default."""
    name = _default_target() if target is None else target_named(target).name
    count = default_threads() if threads is None else integer("threads", threads, 1, MAX_THREADS)
    return _machine(name, count)


def target_reason(target: str | None = None) -> str:
    """Why `host_machine(target)` has the target that it has."""
    if target is not None:
        return "as requested"
    if not _rejected():
        return "the best that this CPU runs"
    better, complaint = next(iter(_rejected().items()))
    return f"the best that the compiler builds; for {better}, {complaint}"
