"""Writes generated files into a folder that may also hold the user's."""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import ArgumentError

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
_GENERATOR = "acl_codegen"

Files = Mapping[str, str | bytes]  # by path within the folder, with forward slashes


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def _digest_on_disk(folder: Path, name: str) -> str | None:
    """None unless this is a plain file inside the folder, reached through no link."""
    path = folder / name
    plain = path.resolve() == path and folder in path.parents and path.is_file()
    return _digest(path.read_bytes()) if plain else None


def _previous_files(folder: Path, prefix: str) -> dict[str, str]:
    """What the last run wrote here, by the manifest that it left."""
    path = folder / MANIFEST
    if not os.path.lexists(path):
        return {}
    with suppress(json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
        manifest = json.loads(path.read_bytes())
        if (manifest["generator"], manifest["format"]) == (_GENERATOR, MANIFEST_FORMAT):
            if manifest["prefix"] != prefix:
                raise ArgumentError(
                    f"{folder} holds the bundle {manifest['prefix']!r}; give {prefix!r} a folder "
                    "of its own"
                )
            return dict(manifest["files"].items())
    raise ArgumentError(f"{path} is not a manifest that this version wrote; choose another folder")


def _is_foreign(folder: Path, name: str, ours: set[str | None]) -> bool:
    path = folder / name
    if os.path.lexists(path.parent) and (path.parent.is_symlink() or not path.parent.is_dir()):
        return True
    return os.path.lexists(path) and _digest_on_disk(folder, name) not in ours - {None}


def _replace(folder: Path, contents: Mapping[str, bytes], stale: list[str]) -> None:
    """Everything is on disk before anything moves into place, so a full disk changes nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
        for index, data in enumerate(contents.values()):
            Path(staging, str(index)).write_bytes(data)
        for index, name in enumerate(contents):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, str(index)).replace(folder / name)
    for name in stale:
        (folder / name).unlink()


def write_folder(
    where: str | PathLike[str], files: Files, prefix: str, description: Mapping[str, Any]
) -> list[Path]:
    """Writes all of `files` and a manifest that includes `description`, or nothing.

    Only a file that an earlier run wrote, and that nobody has edited since, is ever replaced or
    removed.
    """
    contents = {
        name: data.encode() if isinstance(data, str) else data
        for name, data in sorted(files.items())
    }
    digests = {name: _digest(data) for name, data in contents.items()}
    manifest = {"generator": _GENERATOR, "format": MANIFEST_FORMAT, "prefix": prefix}
    text = json.dumps({**manifest, **description, "files": digests}, indent=2)
    contents[MANIFEST] = f"{text}\n".encode()
    try:
        folder = Path(where).resolve()
        previous = _previous_files(folder, prefix)
        foreign = [n for n in digests if _is_foreign(folder, n, {digests[n], previous.get(n)})]
        if foreign:
            raise ArgumentError(
                f"will not overwrite {', '.join(foreign)} in {where}: edited, or not written by "
                "acl-codegen; move them or choose another folder"
            )
        unedited = [n for n, old in previous.items() if old and _digest_on_disk(folder, n) == old]
        _replace(folder, contents, stale=[name for name in unedited if name not in contents])
    except OSError as error:
        raise ArgumentError(f"cannot write to {where}: {error}") from None
    return [Path(where, name) for name in contents]
