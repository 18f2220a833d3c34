"""Launches that make an event only if somebody asks for it.

pyopencl takes an event from every launch. On NVIDIA's driver that holds the device for 2 µs,
which is as long as a small product takes, and an in-order queue has no use for it.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import DeviceError, OutOfMemoryError
from ..runtime.foreign import Library, ffi
from .devices import DeviceArray, cl
from .program import Kernel


class Result(DeviceArray):
    """A pyopencl array whose `events`, once read, cover all that its queue had been given."""

    unmarked: cl.CommandQueue | None = None  # the queue that is writing it without an event
    marked: list[cl.Event]

    @property
    def events(self) -> list[cl.Event]:
        if queue := self.unmarked:
            self.marked.append(cl.enqueue_marker(queue))
            self.unmarked = None
        return self.marked

    @events.setter
    def events(self, events: list[cl.Event]) -> None:
        self.marked = events


@cache
def _enqueue() -> Any:
    """clEnqueueNDRangeKernel, from the same OpenCL loader that pyopencl is linked to."""
    signature = (
        "int(*)(size_t, size_t, unsigned, void *, size_t *, size_t *, unsigned, size_t *, void *)"
    )
    return Library(Path(cl._cl.__file__)).function("clEnqueueNDRangeKernel", signature)


class EventlessKernel:
    """Writes a new `Result` with a kernel whose queue runs in order."""

    def __init__(self, kernel: Kernel) -> None:
        sizes = (ffi.new("size_t[]", size) for size in kernel.launch)
        self._kernel, self._enqueue = kernel, _enqueue()
        self._launch = (kernel.queue.int_ptr, kernel.kernel.int_ptr, 3, ffi.NULL, *sizes)

    def __call__(self, leading: Sequence[Any], a: DeviceArray, out: Result) -> None:
        kernel = self._kernel
        events = a.marked if isinstance(a, Result) and a.unmarked == kernel.queue else a.events
        after = [event.int_ptr for event in events]
        with kernel.lock:
            kernel.set(leading)
            status = self._enqueue(*self._launch, len(after), after or ffi.NULL, ffi.NULL)
        if status:
            short = status == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
            kind = OutOfMemoryError if short else DeviceError
            raise kind(f"OpenCL failed to launch a kernel, with status {status}")
        out.unmarked = kernel.queue
