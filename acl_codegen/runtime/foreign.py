"""Calls into C through cffi, which releases the GIL for each."""

import os
from typing import Any

# The backend alone, as cffi's own generated modules use it: the front end would add a C parser,
# and 50 ms, to every start.
import _cffi_backend  # type: ignore[import-untyped, import-not-found, unused-ignore]

ffi: Any = _cffi_backend.FFI()


class Library:
    """A shared library, or with no path the process itself. It is never unloaded."""

    def __init__(self, path: os.PathLike[str] | None = None) -> None:
        # Pool threads, and addresses that were handed out, may outlive this object.
        flags = os.RTLD_NOW | os.RTLD_LOCAL | os.RTLD_NODELETE
        self._handle = _cffi_backend.load_library(path and os.fspath(path), flags)

    def function(self, name: str, pointer_type: str) -> Any:
        """`pointer_type` is spelled as in a cast: "size_t(*)(void *)"."""
        return self._handle.load_function(ffi.typeof(pointer_type), name)

    def address(self, name: str) -> int:
        return int(ffi.cast("uintptr_t", self.function(name, "void(*)(void)")))
