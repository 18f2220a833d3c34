"""Launches that make an event only if somebody asks for it.

pyopencl takes an event from every launch. On NVIDIA's driver that holds the device for 2 µs,
which is as long as a small product takes, and an in-order queue has no use for it.
"""

from functools import cache, partial
from pathlib import Path
from typing import Any

from ..runtime.foreign import Library, ffi
from .devices import DeviceArray, cl, failure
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
    """Makes results like `model` with a kernel whose queue runs in order."""

    def __init__(self, kernel: Kernel, model: Result) -> None:
        sizes = (ffi.new("size_t[]", size) for size in kernel.launch)
        launch = (kernel.queue.int_ptr, kernel.kernel.int_ptr, 3, ffi.NULL, *sizes)
        self._kernel, self._enqueue = kernel, partial(_enqueue(), *launch)
        self._fields: dict[str, Any] = vars(model) | {"unmarked": kernel.queue}
        self._awaited: list[cl.Event] = []  # by an earlier launch, and so by all that follow it

    def __call__(self, a: DeviceArray) -> Result:
        kernel, out = self._kernel, Result.__new__(Result)  # the constructor takes 2 µs
        out.__dict__ = self._fields.copy()
        out.base_data, out.marked = self._fields["allocator"](out.nbytes), []
        events = a.marked if isinstance(a, Result) and a.unmarked == kernel.queue else a.events
        with kernel.lock:
            kernel.set((a.base_data, out.base_data))
            if not events or events == self._awaited:
                status = self._enqueue(0, ffi.NULL, ffi.NULL)
            else:
                status = self._enqueue(len(events), [event.int_ptr for event in events], ffi.NULL)
                self._awaited = [] if status else events.copy()
        if status:
            out_of_memory = status == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
            raise failure(f"a launch gave status {status}", out_of_memory)
        return out
