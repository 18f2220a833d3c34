"""What the processor says of itself. Not /proc/cpuinfo: an emulator shows the host's there."""

import mmap
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..toolchain import host_arch
from .foreign import Library, ffi


class Cpu(NamedTuple):
    name: str
    features: frozenset[str]
    cache_bytes: Mapping[int, int]  # by level, where it is known


# Two functions for the System V ABI, so that detection needs no compiler.
_CPUID = bytes.fromhex(  # void (uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
    "53 4989d0"  # push rbx; mov r8, rdx
    "89f8 89f1 0fa2"  # mov eax, edi; mov ecx, esi; cpuid
    "418900 41895804 41894808 4189500c"  # store eax, ebx, ecx and edx at r8
    "5b c3"  # pop rbx; ret
)
_XGETBV = bytes.fromhex("31c9 0f01d0 c3")  # uint32_t (void): xor ecx, ecx; xgetbv; ret
_EAX, _EBX, _ECX = range(3)
_YMM_STATE, _ZMM_STATE = 0x06, 0xE6
# Leaf, subleaf, register and bit; then the registers that the operating system must save.
_X86_FEATURES = {
    "fma": (1, 0, _ECX, 12, _YMM_STATE),
    "avx2": (7, 0, _EBX, 5, _YMM_STATE),
    "avxvnni": (7, 1, _EAX, 4, _YMM_STATE),
    "avx512f": (7, 0, _EBX, 16, _ZMM_STATE),
    "avx512dq": (7, 0, _EBX, 17, _ZMM_STATE),
    "avx512bw": (7, 0, _EBX, 30, _ZMM_STATE),
    "avx512vl": (7, 0, _EBX, 31, _ZMM_STATE),
    "avx512vnni": (7, 0, _ECX, 11, _ZMM_STATE),
}
_AT_HWCAP, _AT_HWCAP2 = 16, 26
_LINUX_ARM_FEATURES = {
    "aarch64": {"neon": (_AT_HWCAP, 1), "dotprod": (_AT_HWCAP, 20), "i8mm": (_AT_HWCAP2, 13)},
    "armv7": {"neon": (_AT_HWCAP, 12)},
}
_APPLE_FEATURES = {
    "neon": "hw.optional.arm64",
    "dotprod": "hw.optional.arm.FEAT_DotProd",
    "i8mm": "hw.optional.arm.FEAT_I8MM",
}


def decode_x86(cpuid: Callable[[int, int], list[int]], xgetbv: Callable[[], int]) -> Cpu:
    def query(leaf: int, subleaf: int = 0) -> list[int]:
        highest = cpuid(leaf & 0x80000000, 0)[_EAX]
        return cpuid(leaf, subleaf) if leaf <= highest else [0] * 4

    saved = xgetbv() if query(1)[_ECX] >> 27 & 1 else 0
    features = frozenset(
        name
        for name, (leaf, subleaf, register, bit, state) in _X86_FEATURES.items()
        if query(leaf, subleaf)[register] >> bit & 1 and saved & state == state
    )
    words = [word for leaf in range(0x80000002, 0x80000005) for word in query(leaf)]
    brand = b"".join(word.to_bytes(4, "little") for word in words)

    sizes = {}
    leaf = 4 if query(4)[_EAX] else 0x8000001D  # Intel's and AMD's, in the same format
    for index in range(4):
        kind, shape, sets, _ = query(leaf, index)
        if kind & 31 in (1, 3):  # data, unified
            ways, partitions, line = shape >> 22, shape >> 12 & 1023, shape & 4095
            sizes[kind >> 5 & 7] = (ways + 1) * (partitions + 1) * (line + 1) * (sets + 1)
    return Cpu(brand.decode("ascii", "replace").strip("\0 "), features, sizes)


def _x86() -> Cpu:
    page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    page.write(_CPUID + _XGETBV)
    code = ffi.from_buffer(page)
    mprotect = Library().function("mprotect", "int(*)(void *, size_t, int)")
    if mprotect(code, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_EXEC):
        return Cpu("x86_64 (this system forbids the code that asks CPUID)", frozenset(), {})

    def cpuid(leaf: int, subleaf: int) -> list[int]:
        registers = ffi.new("uint32_t[4]")
        ffi.cast("void(*)(uint32_t, uint32_t, uint32_t *)", code)(leaf, subleaf, registers)
        return list(registers)

    return decode_x86(cache(cpuid), ffi.cast("uint32_t(*)(void)", code + len(_CPUID)))


def decode_linux_arm(arch: str, getauxval: Callable[[int], int], sysfs: Path) -> Cpu:
    bits = _LINUX_ARM_FEATURES[arch]
    features = frozenset(name for name, (word, bit) in bits.items() if getauxval(word) >> bit & 1)
    name, sizes = arch, {}
    with suppress(OSError):
        name = f"{arch} {(sysfs / 'regs/identification/midr_el1').read_text().strip()}"
    for index in sysfs.glob("cache/index*"):
        with suppress(OSError, ValueError):
            level, kind, size = ((index / f).read_text().strip() for f in ("level", "type", "size"))
            if kind != "Instruction":
                sizes[int(level)] = int(size.removesuffix("K")) << 10
    return Cpu(name, features, sizes)


def decode_apple(sysctl: Callable[[str], bytes]) -> Cpu:
    def number(name: str) -> int:
        return int.from_bytes(sysctl(name), "little")

    # The performance cores of a cluster share one L2.
    l2 = number("hw.perflevel0.l2cachesize") // max(number("hw.perflevel0.cpusperl2"), 1)
    return Cpu(
        sysctl("machdep.cpu.brand_string").decode("ascii", "replace").strip("\0"),
        frozenset(feature for feature, name in _APPLE_FEATURES.items() if number(name)),
        {1: number("hw.perflevel0.l1dcachesize"), 2: l2},
    )


def _sysctl(name: str) -> bytes:
    call = Library().function("sysctlbyname", "int(*)(char *, void *, size_t *, void *, size_t)")
    value, size = ffi.new("char[256]"), ffi.new("size_t *", 256)
    return b"" if call(name.encode(), value, size, ffi.NULL, 0) else ffi.buffer(value, size[0])[:]


@cache
def this_cpu() -> Cpu:
    arch = host_arch()
    if arch == "x86_64":
        return _x86()
    if arch == "aarch64" and sys.platform == "darwin":
        return decode_apple(_sysctl)
    if arch in _LINUX_ARM_FEATURES and sys.platform == "linux":
        getauxval = Library().function("getauxval", "unsigned long(*)(unsigned long)")
        return decode_linux_arm(arch, getauxval, Path("/sys/devices/system/cpu/cpu0"))
    return Cpu(arch, frozenset(), {})
