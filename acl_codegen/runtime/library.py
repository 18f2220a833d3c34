"""Source files to a loaded library, by way of the cache."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from .. import cache as disk
from .. import templates
from ..errors import ToolchainError
from ..toolchain import FLAGS, Unit, find_compiler, host_arch
from .foreign import Library

_loaded: dict[str, Library] = {}
_locks: dict[str, threading.Lock] = {}
os.register_at_fork(after_in_child=_locks.clear)  # their holders are gone


@cache
def fingerprint(*subpackages: str) -> str:
    """Changes with any file that has a say in emitted C. Reading them beats rendering by far."""
    package, template_folder = Path(__file__).parents[1], Path(templates.__file__).parent
    files = sorted(package.glob("*.py"))
    for subpackage in sorted({"kernels", "maths", *subpackages}):
        files += sorted((package / subpackage).rglob("*.py"))
    files += sorted(f for f in template_folder.rglob("*") if f.suffix in (".j2", ".h", ".c"))
    digest = sha256()
    for file in files:
        digest.update(b"%s\0%s\0" % (file.name.encode(), file.read_bytes()))
    return digest.hexdigest()


def _open(path: Path) -> Library:
    try:
        return Library(path)
    except OSError:  # the cache may be on a file system that is mounted noexec
        with disk.workspace(in_cache=False) as private:
            try:
                return Library(Path(shutil.copy(path, private)))
            except OSError as error:
                raise ToolchainError(
                    f"{error}; {disk.SETTING} must name a folder that allows execution, "
                    "and CC a compiler for this machine"
                ) from None


def load_library(
    label: str,
    key: object,
    units: Callable[[], Sequence[Unit]],
    progress: Callable[[], object] = lambda: None,
) -> Library:
    """The library that `repr(key)` identifies. Only a miss calls `units` and needs a compiler.

    The key must cover the text and flags of the units: hold them, or hold `fingerprint()`.
    """
    system = (sys.platform, host_arch(), getattr(sys.implementation, "_multiarch", ""))
    name = disk.entry_name(label, (key, system, FLAGS), ".so")
    with _locks.setdefault(name, threading.Lock()):
        if name not in _loaded and (path := disk.find(name)):
            with suppress(ToolchainError):  # evicted just now, or built for a newer C library
                _loaded[name] = _open(path)
        if name not in _loaded:
            compiler = find_compiler()
            with disk.workspace() as private:
                path = compiler.build_library(units(), private, progress)
                _loaded[name] = _open(path)
                disk.publish(path, name)
        return _loaded[name]
