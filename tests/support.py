"""Helpers that any test may import."""

import ctypes
import mmap
import os
import shutil
from importlib.util import find_spec

import numpy as np
import pytest


def require(present, what):
    """Skips the test when `what` is missing. CI installs everything, so there it fails instead."""
    if not present and os.environ.get("CI") == "true":
        pytest.fail(f"needs {what}")
    if not present:
        pytest.skip(f"needs {what}", allow_module_level=True)
    return present


def require_program(name):
    """The program's path."""
    return require(shutil.which(name), f"the program {name}")


def require_modules(*names):
    for name in names:
        require(find_spec(name), f"the Python module {name}")


def guarded(array, edge="end"):
    """A copy of `array` whose "start" or "end" touches a page that may not be read or written."""
    page = mmap.PAGESIZE
    body = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, body + 2 * page), np.uint8)
    protect = ctypes.CDLL(None, use_errno=True).mprotect
    protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for offset in (0, page + body):
        if protect(memory.ctypes.data + offset, page, 0):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    start = page + {"start": 0, "end": body - array.nbytes}[edge]
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
