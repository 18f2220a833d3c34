"""A task with its arguments, ready to run on the thread pool."""

import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..errors import OutOfMemoryError
from ..maths.integers import round_up
from ..render import render_template
from ..toolchain import Unit
from .foreign import Library
from .host import MAX_THREADS
from .library import fingerprint, load_library

MAX_LATE = 6
_JOB = struct.Struct(f"@P3NPN{MAX_LATE}NN")  # job_t in templates/runtime/job.c.j2
_CONTEXT = {
    "prefix": "acl",
    "max_threads": MAX_THREADS,
    "max_late": MAX_LATE,
    "object_size": object.__basicsize__,
    "tuple_size": tuple.__basicsize__,
}


def _units() -> list[Unit]:
    return [Unit("job.c", render_template("runtime/job.c.j2", **_CONTEXT))]


@cache
def pool() -> Library:
    """The one pool of this process."""
    return load_library("pool", (fingerprint(), _CONTEXT, _JOB.format), _units)


def parallel_for_address() -> int:
    """A C pointer to the function that templates/runtime/pool.h.j2 declares."""
    return pool().address("acl_parallel_for")


@cache
def _entry(name: str) -> Any:
    return pool().function(name, "int(*)(char *, uintptr_t)")


class Job:
    """Calling it does every work item. Any number of threads may do so at once."""

    __slots__ = ("_keep_alive", "_record", "_run", "items", "scratch_bytes")

    def __init__(
        self,
        task: int,
        args: bytes,
        items: int,
        threads: int,
        scratch_bytes: int,
        late_offsets: Sequence[int],
        keep_alive: object,
    ) -> None:
        threads = max(min(threads, items), 1)
        stride = round_up(scratch_bytes, 128)  # neighbouring lines are fetched in pairs
        if threads * stride > sys.maxsize:
            raise OutOfMemoryError(f"cannot allocate {threads} x {stride} bytes of scratch")
        late = (len(late_offsets), *late_offsets, *[0] * (MAX_LATE - len(late_offsets)))
        self._record = _JOB.pack(task, items, threads, stride, id(None), *late, len(args)) + args
        self._run = _entry("acl_run_job")
        self._keep_alive = keep_alive
        self.items = items
        self.scratch_bytes = threads * stride

    def __call__(self, *arrays: Any) -> None:
        """Takes exactly one NumPy array, or None, for each late member. Nothing is checked."""
        if self._run(self._record, id(arrays)):
            raise OutOfMemoryError(f"cannot allocate {self.scratch_bytes} bytes of scratch")

    def checking(self, strides: Sequence[int], *models: Any) -> Callable[..., bool]:
        """As a call, but on any objects, and it tells whether it ran. The second is the output.

        It runs if each is an ndarray with its model's shape and type, or None as its model is;
        the first has these `strides` and the rest are dense; and the output is writable and
        overlaps no other.
        """
        attempt_job, steps = _entry("acl_attempt_job"), np.array(strides, np.intp)

        def attempt(*arrays: Any) -> bool:
            request = arrays, models, steps
            return attempt_job(self._record, id(request)) == 1  # type: ignore[no-any-return]

        return attempt
