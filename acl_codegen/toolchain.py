"""Finds a C compiler and runs it. Nothing else in the package does."""

import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

from .errors import ToolchainError

# Contraction would make the bits depend on the compiler; kernels ask for each fused multiply-add.
FLAGS = ("-O2", "-ffp-contract=off")
_REMEDY = "install GCC or clang, set CC to a compiler, or run: pip install ziglang"
_LINUX_TRIPLES = {
    "x86_64": "x86_64-linux-gnu",
    "aarch64": "aarch64-linux-gnu",
    "armv7": "arm-linux-gnueabihf",
}


T = TypeVar("T")
R = TypeVar("R")


class Unit(NamedTuple):
    """One file of a library. Those named *.c are compiled, and may include the others."""

    name: str
    text: str
    flags: tuple[str, ...] = ()


def host_arch() -> str:
    """The architecture of this process, as targets spell it."""
    machine = platform.machine().lower()
    if machine.startswith(("arm", "aarch64")):
        return "aarch64" if sys.maxsize > 2**32 else "armv7"
    if machine in ("x86_64", "amd64"):
        return "x86_64" if sys.maxsize > 2**32 else "x86"
    return machine


def in_parallel(build: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Keeps every CPU busy with one compiler. An error or Ctrl-C drops what has not begun."""
    if len(items) < 2:
        return [build(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as executor:
        return list(executor.map(build, items))


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(self.command)

    @property
    def is_zig(self) -> bool:
        return any(Path(word).stem in ("zig", "ziglang", "python-zig") for word in self.command)

    @property
    def identity(self) -> str:
        """Changes when the compiler does, and is known without running it."""
        status = os.stat(self.command[0])
        return f"{self} {status.st_size} {status.st_mtime_ns}"

    def run(self, arguments: Sequence[str], flags: Iterable[str] = (), cwd: Path = Path()) -> str:
        """Runs with the usual flags and a target's, and returns what was printed."""
        import subprocess  # slow, and a warm start skips it

        flags = _zig_flags(flags) if self.is_zig else flags
        command = [*self.command, *FLAGS, *flags, *arguments]
        try:
            done = subprocess.run(
                command,
                cwd=cwd,
                env=_zig_environment(cwd) if self.is_zig else None,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            )
        except OSError as error:
            raise ToolchainError(f"cannot run the compiler {self}: {error}; {_REMEDY}") from None
        if done.returncode:
            lines = done.stdout.strip().splitlines()
            causes = [line for line in lines if "error" in line.lower()] or lines
            cause = causes[0] if causes else f"status {done.returncode}"
            error_ = ToolchainError(f"the compiler {self} failed: {cause} (CC selects another)")
            error_.add_note("\n".join([shlex.join(command), *lines[:40]]))
            raise error_
        return done.stdout

    def build_library(
        self, units: Sequence[Unit], folder: Path, progress: Callable[[], object] = lambda: None
    ) -> Path:
        """Builds a shared library in the empty `folder`; calls `progress` after each C file."""
        for unit in units:
            (folder / unit.name).write_text(unit.text, encoding="utf-8")
        sources = [unit for unit in units if unit.name.endswith(".c")]

        def compile_one(unit: Unit) -> str:
            self.run(["-fPIC", "-g0", "-c", unit.name, "-o", f"{unit.name}.o"], unit.flags, folder)
            progress()
            return f"{unit.name}.o"

        objects = in_parallel(compile_one, sources)
        # Zig takes five seconds to build its support routines, and 64-bit code calls none.
        lean = ["-rtlib=none"] if self.is_zig and sys.maxsize > 2**32 else []
        self.run(["-shared", "-pthread", *lean, *objects, "-lm", "-o", "library.so"], cwd=folder)
        return folder / "library.so"

    def _translate(self, text: str, flags: Iterable[str], *arguments: str) -> bytes:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as name:
            Path(name, "kernel.c").write_text(text, encoding="utf-8")
            self.run([*arguments, "-g0", "kernel.c", "-o", "kernel.out"], flags, Path(name))
            return Path(name, "kernel.out").read_bytes()

    def assembly(self, text: str, flags: Iterable[str] = ()) -> str:
        return self._translate(text, flags, "-S", "-fno-asynchronous-unwind-tables").decode()

    def rejects(self, text: str, flags: Iterable[str]) -> str | None:
        """Why `text` does not compile to an object with these flags, if it does not."""
        try:
            self._translate(text, flags, "-c")
        except ToolchainError as error:
            return str(error)
        return None


def _zig_flags(flags: Iterable[str]) -> list[str]:
    """Zig names Arm features through -mcpu, and builds for this very CPU unless told not to."""
    features, others = [], []
    for flag in flags:
        if march := re.fullmatch(r"-march=arm(v[\d.]+)-a(.*)", flag):
            features.append(f"+{march[1].replace('.', '_')}a{march[2]}")
        elif flag == "-mfpu=neon":
            features.append("+neon")
        else:
            others.append(flag)
    return [f"-mcpu=baseline{''.join(features)}", *others]


def _zig_environment(cwd: Path) -> dict[str, str]:
    """Zig cannot run without a cache of its own, which it keeps in the home folder."""
    if os.access(os.environ.get("HOME", ""), os.W_OK):
        return dict(os.environ)
    return {"ZIG_GLOBAL_CACHE_DIR": str(cwd.absolute() / "zig-cache"), **os.environ}


def _on_path(program: str, *arguments: str) -> Compiler | None:
    path = shutil.which(program)
    return Compiler((os.path.abspath(path), *arguments)) if path else None


def zig(triple: str) -> Compiler | None:
    """The `ziglang` wheel's clang for a system such as "aarch64-macos", if it is installed."""
    spec = find_spec("ziglang")
    if spec is None or spec.origin is None:
        return None
    return _on_path(str(Path(spec.origin).with_name("zig")), "cc", "-target", triple)


def find_compiler(arch: str = "any") -> Compiler:
    """$CC, the system's compiler or zig; for another architecture, a cross-compiler for Linux."""
    if arch not in ("any", host_arch()):
        triple = _LINUX_TRIPLES[arch]
        compiler = _on_path(f"{triple}-gcc") or zig(triple)
        if compiler is None:
            raise ToolchainError(f"no compiler for {arch}: run pip install ziglang")
        return compiler
    if chosen := os.environ.get("CC", "").strip():
        try:
            compiler = _on_path(chosen) or _on_path(*shlex.split(chosen))
        except ValueError as error:
            raise ToolchainError(f"CC={chosen} is not a command: {error}") from None
        if compiler is None:
            raise ToolchainError(f"CC={chosen} is not a C compiler that exists; {_REMEDY}")
        return compiler
    compiler = _on_path("cc") or _on_path("gcc") or _on_path("clang") or zig("native")
    if compiler is None:
        raise ToolchainError(f"no C compiler was found: {_REMEDY}")
    return compiler
