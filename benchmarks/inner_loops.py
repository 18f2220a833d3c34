"""Finds the register tile's main loop in a compiler's assembly, and what is wasted in it."""

import re
import shutil
from dataclasses import dataclass
from functools import cache

from acl_codegen.kernels.gemm import GemmConfig, GemmLowpConfig
from acl_codegen.kernels.winograd import WinogradConfig
from acl_codegen.render import render
from acl_codegen.toolchain import Compiler

COMPILERS = ("gcc", "clang")
TRIPLES = {
    "aarch64": "aarch64-linux-gnu",
    "armv7": "arm-linux-gnueabihf",
    "x86_64": "x86_64-linux-gnu",
}
# The multiply steps that each target does not share with one before it.
STEPS = {
    "neon": ("fma", "int16", "widening"),
    "neon-dot": ("dot",),
    "neon-i8mm": ("dot",),
    "neon-armv7": ("fma", "int16", "widening"),
    "avx-vnni": ("fma", "int16", "dot"),
    "avx512": ("fma", "int16", "widening"),
    "avx512-vnni": ("int16", "dot"),
}
_KERNELS = {
    "fma": lambda vectors: GemmConfig(vectors=vectors),
    "int16": lambda vectors: WinogradConfig(dtype="uint8", output_tile=(2, 2), vectors=vectors),
    "widening": lambda vectors: GemmLowpConfig(use_dot=False, vectors=vectors),
    "dot": lambda vectors: GemmLowpConfig(use_dot=True, vectors=vectors),
}
_MULTIPLY = re.compile(
    r"(fmla|smlal2?|sdot|smmla|vmlal?\.\w+|vfmadd\d+ps|vpmaddwd|vpdpwssd|vpdpbusd)\s"
)
_VECTOR = r"(%[xyz]mm\d+|\b[qdv]\d+\b)"
_STACK = re.compile(r"\(%rsp|\[sp\b")
_FRAME = re.compile(r"-\d+\(%rbp\)")
_COPY = re.compile(rf"(v?mov\w*|vorr)\s+{_VECTOR}(\.\d+b)?(,\s*{_VECTOR}(\.\d+b)?)+$")


@dataclass(frozen=True)
class Loop:
    instructions: tuple[str, ...]

    @property
    def multiplies(self) -> list[str]:
        return [line for line in self.instructions if _MULTIPLY.match(line.removeprefix("{vex} "))]

    @property
    def spills(self) -> list[str]:
        """Vectors moved to or from the stack."""
        return [
            line
            for line in self.instructions
            if (_STACK.search(line) or _FRAME.search(line)) and re.search(_VECTOR, line)
        ]

    @property
    def copies(self) -> list[str]:
        return [line for line in self.instructions if _COPY.match(line)]


def loops(assembly: str) -> list[Loop]:
    """Every loop that holds no other."""
    found, instructions, labels = [], [], {}
    for text in assembly.splitlines():
        line = " ".join(re.split(r"//|@|#\s|^\s*#", text)[0].split())
        if line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif line and not line.startswith("."):
            instructions.append(line)
            if line.startswith(("j", "b", "cb")) and line.split()[-1] in labels:
                found.append(Loop(tuple(instructions[labels[line.split()[-1]] :])))
                labels.clear()
    return found


def compiler_for(name, arch):
    if name == "gcc":
        return Compiler((f"{TRIPLES[arch]}-gcc",))
    return Compiler((shutil.which("clang-19") or "clang", f"--target={TRIPLES[arch]}"))


def main_loop(assembly):
    return max(loops(assembly), key=lambda loop: len(loop.multiplies))


@cache
def compiled_loop(target, step, compiler, vectors=None):
    """The main loop of a whole kernel that uses this step. A warning is an error."""
    source = render(_KERNELS[step](vectors).plan(target))
    flags = (*source.flags, "-fPIC", "-Wall", "-Wextra", "-Werror")
    return main_loop(compiler_for(compiler, target.arch).assembly(str(source), flags))
