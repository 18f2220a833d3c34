"""Runs kernels for any target in another process, with exact-size buffers that end at guard pages.

Arm targets run under qemu as the oldest CPU that they are meant for. AVX-512 and VNNI, which qemu
lacks, are compiled against emulated/immintrin.h. A target that this CPU has runs as it is.
"""

import atexit
import itertools
import re
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

import acl_codegen as acl
from acl_codegen.graph.executable import Executable
from acl_codegen.render import render
from acl_codegen.runtime.jit import Kernel
from acl_codegen.targets import AVX2
from acl_codegen.toolchain import Compiler, find_compiler, host_arch
from tests.support import require_program

HERE = Path(__file__).parent
NATIVE = acl.available_targets()
WARNINGS = ("-Wall", "-Wextra", "-Werror")
SYSTEMS = {
    "aarch64": ("aarch64-linux-gnu", "qemu-aarch64"),
    "armv7": ("arm-linux-gnueabihf", "qemu-arm"),
    "x86_64": ("x86_64-linux-gnu", "qemu-x86_64"),
}
ARM_CPUS = {
    "neon": "cortex-a53",
    "neon-dot": "neoverse-n1",
    "neon-i8mm": "max",
    "neon-armv7": "cortex-a7",
}

_folder = tempfile.TemporaryDirectory(prefix="acl-codegen-targets-")
atexit.register(_folder.cleanup)
_serial = itertools.count()
_render = cache(render)


def gcc(arch):
    if arch in ("any", host_arch()):
        return find_compiler()
    return Compiler((require_program(f"{SYSTEMS[arch][0]}-gcc"),))


def build(compiler, text, flags):
    output = Path(_folder.name, f"built{next(_serial)}")
    output.with_suffix(".c").write_text(text)
    compiler.run([*WARNINGS, *flags, f"{output}.c", "-lm", "-o", str(output)])
    return str(output)


@cache
def _precompiled(compiler, intrinsics, flags):
    """Reading the intrinsics' header would take a third of each compile."""
    header = Path(_folder.name, f"header{next(_serial)}.h")
    header.write_text(f"#include <{intrinsics}>\n")
    compiler.run([*flags, str(header), "-o", f"{header}.gch"])
    return "-include", str(header)


@cache
def _library(target, text, compiler):
    flags = (*target.flags, "-fPIC")
    if target.arch == "x86_64" and target.name not in (*NATIVE, "avx2"):
        # Fully optimising the emulation would take longer than running it.
        flags = (*AVX2.flags, "-fPIC", "-O1", "-isystem", str(HERE / "emulated"))
        text = text.replace("_mm512_", "wide_").replace("GCC unroll 32", "GCC unroll 1")
        text = re.sub(r'__asm__\("vpaddd.*"v"(\(.*\))\);', r"sum = vi_add(sum, \1);", text)
    if intrinsics := re.search(r"#include <(immintrin.h|arm_neon.h)>", text):
        flags += _precompiled(compiler, intrinsics[1], flags)
    return build(compiler, text, (*flags, "-shared", "-pipe"))


@cache
def _server(arch):
    return build(gcc(arch), (HERE / "server.c").read_text(), ())


@cache
def _process(target):
    emulator = []
    if target.name not in NATIVE and not (target.arch == "x86_64" and "avx2" in NATIVE):
        triple, qemu = SYSTEMS[target.arch]
        cpu = ARM_CPUS.get(target.name, "Haswell")
        emulator = [require_program(qemu), "-cpu", cpu, "-L", f"/usr/{triple}"]
    command = [*emulator, _server(target.arch)]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=_folder.name
    )
    atexit.register(lambda: process.returncode is None and process.communicate())
    return process


def _numbers(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def _sized(data):
    return _numbers(len(data)) + data


def _span(array):
    """The bytes from an array's lowest element to its highest, and where its first one is."""
    if not array.size:
        return np.empty(0, np.uint8), 0
    low, high = byte_bounds(array)
    ascending = array[(..., *(slice(None, None, -1 if s < 0 else 1) for s in array.strides))]
    lowest = as_strided(ascending, (1,), (array.itemsize,)).view(np.uint8)
    return as_strided(lowest, (high - low,), (1,)), array.ctypes.data - low


class ForeignKernel:
    """Stands in for the runtime's Kernel."""

    def __init__(self, plan, threads=None, text=None, compiler=None):
        self.plan, self.config, self.threads = plan, plan.config, threads or 1
        self.source = text or _render(plan)
        self._path = _library(plan.target, str(self.source), compiler or gcc(plan.target.arch))
        bits = 32 if plan.target.arch == "armv7" else 64
        self._dtypes = {"uintp": f"uint{bits}", "intp": f"int{bits}"}
        fields = [(m.name, m.dtype if m.access == "value" else "uintp") for m in plan.members]
        self._struct = np.dtype([(n, self._dtypes.get(d, d)) for n, d in fields], align=True)

    def size(self, name, args):
        numbers = {key: value for key, value in args.items() if not isinstance(value, np.ndarray)}
        return self._request(f"{name}_size", "", "", numbers)

    def run(self, task, args):
        scratch = "scratch_size" if "scratch" in self.plan.sizes else ""
        self._request(f"{task}_items", scratch, task, args)

    def bind(self, task, args, threads, late=("input", "output")):
        def job(*arrays):
            self.run(task, {**args, **dict(zip(late, arrays, strict=True))})

        job.checking = lambda *models: None  # there is no unchecked way in
        return job

    pack = Kernel.pack

    def __call__(self, *arguments, **keywords):
        return self.plan.invoke(self.run, *arguments, **keywords)

    def _request(self, query, scratch, task, args):
        members = {member.name: member for member in self.plan.members}
        record, buffers, written = np.zeros((), self._struct), [], []
        for name, value in args.items():
            member = members[name]
            if member.access == "value":
                record[name] = value
            elif value is not None:
                if member.dtype in self._dtypes:
                    value = value.astype(self._dtypes[member.dtype])
                span, first = _span(value)
                writes = member.access == "write"
                header = _numbers(span.size, writes, self._struct.fields[name][1], first)
                buffers.append(header + span.tobytes())
                written += [span] * writes

        symbols = [suffix and f"{self.plan.name}_{suffix}" for suffix in (query, scratch, task)]
        request = [_sized(text.encode()) for text in (self._path, *symbols)]
        request += [_sized(record.tobytes()), _numbers(len(buffers)), *buffers]
        process = _process(self.plan.target)
        process.stdin.write(b"".join(request))
        process.stdin.flush()
        answer = process.stdout.read(8)
        if not answer:
            _process.cache_clear()
            process.communicate()
            raise AssertionError(
                f"{symbols[2] or symbols[0]} died with status {process.returncode}"
            )
        for span in written:
            span[:] = np.frombuffer(process.stdout.read(span.size), np.uint8)
        return int.from_bytes(answer, "little")


class ForeignNetwork:
    """Stands in for the graph's Executable. Each tensor has a buffer of its own."""

    new_outputs = Executable.new_outputs

    def __init__(self, program):
        self.program = program

    def run(self, tensors):
        memory = {}
        for step in self.program.steps:
            plan, args = step.call.plan, dict(step.call.args)
            for member, view in step.tensors.items():
                buffer = view.buffer
                held = buffer.data if buffer.port is None else tensors[buffer.port]
                if held is None:
                    held = memory.setdefault(buffer, np.zeros(buffer.nbytes, np.uint8))
                flat = held.reshape(-1).view(view.dtype)
                strides = [stride * view.itemsize for stride in view.strides]
                args[member] = as_strided(flat[view.offset :], view.shape, strides)
            if step.weights is not None:
                args["packed"] = plan.pack(step.weights, args)
            ForeignKernel(plan).run("run", args)
