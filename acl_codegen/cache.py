"""Files kept between processes: compiled libraries and small records.

An entry is a file and its checksum beside it. Both are published by renaming, so there are no
locks to go stale, and an entry that fails its checksum is simply a miss.
"""

import os
import re
import shutil
import stat
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from .errors import ToolchainError

SETTING = "ACL_CODEGEN_CACHE"
MAX_BYTES = 256 << 20
_ENTRY = re.compile(r"[\w-]+-[0-9a-f]{32}\.\w+")
_WORKSPACE = "acl-codegen-build-"
_ABANDONED_AFTER_SECONDS = 3600


def folder() -> Path:
    if chosen := os.environ.get(SETTING):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    from platformdirs import user_cache_path

    return user_cache_path("acl_codegen")


def entry_name(label: str, key: object, suffix: str) -> str:
    """A file name for whatever `repr(key)` identifies. `label` is for people."""
    label = re.sub(r"\W", "_", label, flags=re.ASCII)[:80]
    return f"{label}-{sha256(repr(key).encode()).hexdigest()[:32]}{suffix}"


def is_private(path: Path) -> bool:
    """Whether only this user, or root, can change it."""
    status = path.stat()
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _checksum(path: Path) -> bytes:
    return sha256(path.read_bytes()).hexdigest().encode()


def find(name: str) -> Path | None:
    """The entry, if it is there, whole and out of other users' reach."""
    path = folder() / name
    with suppress(OSError):
        trusted = is_private(path.parent) and is_private(path)
        if trusted and _checksum(path) == _checksum_path(path).read_bytes():
            with suppress(OSError):
                os.utime(_checksum_path(path))  # marks the last use
            return path
    return None


@cache
def _warn(problem: str) -> None:
    message = f"{problem}, so nothing is kept for the next process; {SETTING} selects another"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def _writable_folder() -> Path | None:
    path = folder()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not is_private(path):
            _warn(f"other users can write the cache folder {path}")
        elif not os.access(path, os.W_OK):
            _warn(f"the cache folder {path} is read-only")
        else:
            return path
    except OSError as error:
        _warn(f"cannot create the cache folder {path} ({error.strerror})")
    return None


@contextmanager
def workspace(in_cache: bool = True) -> Iterator[Path]:
    """A private folder that is removed afterwards; inside the cache when that is usable."""
    from tempfile import TemporaryDirectory  # slow, and a warm start skips it

    parent = _writable_folder() if in_cache else None
    try:
        with TemporaryDirectory(prefix=_WORKSPACE, dir=parent, ignore_cleanup_errors=True) as name:
            yield Path(name)
    except OSError as error:
        raise ToolchainError(f"cannot build in the cache: {error}; {SETTING} moves it") from None


def publish(file: Path, name: str) -> None:
    """Moves a file from a workspace into the cache, if the workspace is inside it."""
    path = folder() / name
    if file.parent.parent != path.parent:
        return
    _checksum_path(file).write_bytes(_checksum(file))
    file.chmod(0o644)
    file.replace(path)
    _checksum_path(file).replace(_checksum_path(path))
    trim(MAX_BYTES)


def read(name: str) -> bytes | None:
    """A small record, such as a tuning result."""
    path = find(name)
    with suppress(OSError):
        return path.read_bytes() if path else None
    return None


def write(name: str, data: bytes) -> None:
    with workspace() as private:
        (private / name).write_bytes(data)
        publish(private / name, name)


def entries() -> dict[Path, int]:
    """Our files and their sizes, the most recently used first. The folder may hold others."""
    found = []
    for path in folder().glob("*-*.*"):
        if _ENTRY.fullmatch(path.name):
            with suppress(OSError):
                status, used = path.stat(), 0.0
                with suppress(OSError):
                    used = _checksum_path(path).stat().st_mtime
                found.append((max(used, status.st_mtime), path, status.st_size))
    return {path: size for _, path, size in sorted(found, reverse=True)}


def trim(limit: int) -> None:
    """Drops the least recently used entries beyond `limit` bytes, and what killed builds left."""
    total = 0
    for path, size in entries().items():
        total += max(size, 1)
        if total > limit:
            path.unlink(missing_ok=True)
            _checksum_path(path).unlink(missing_ok=True)
    for path in folder().glob(f"{_WORKSPACE}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(path)
