"""The files that every kind of bundle has: kernels, the thread pool and the CMake file."""

from collections.abc import Iterable, Mapping, Sequence

from ..render import header, render_template
from ..runtime.host import MAX_THREADS
from ..targets import Target

_ARCH_CONDITIONS = {
    "x86_64": "defined(__x86_64__)",
    "aarch64": "defined(__aarch64__)",
    "armv7": "defined(__arm__)",
}


def arch_condition(target: Target) -> str | None:
    """Holds in the preprocessor when compiling for the target's architecture."""
    return _ARCH_CONDITIONS.get(target.arch)


def targeted(code: str, target: Target, optional: bool = False) -> str:
    """C that asks for its own instructions and arithmetic, and so needs no compiler flags.

    An `optional` file compiles to nothing on other architectures, where otherwise it is an error.
    """
    return render_template(
        "bundle/targeted.c.j2",
        code=code,
        target=target,
        optional=optional,
        condition=arch_condition(target),
        intrinsics="immintrin.h" if target.arch == "x86_64" else "arm_neon.h",
        gcc=",".join(flag.removeprefix("-m") for flag in target.flags),
        # Clang takes NEON itself only from the command line.
        clang=",".join(name for name in target.features if name != "neon"),
    )


def pool_files(prefix: str) -> dict[str, str]:
    """PREFIX_parallel_for, the same pool as the JIT's."""
    context = {"prefix": prefix, "max_threads": MAX_THREADS}
    declarations = render_template("bundle/pool.h.j2", **context)
    return {
        f"pool/{prefix}_pool.h": header(f"{prefix}_pool", declarations),
        f"pool/{prefix}_pool.c": render_template("runtime/pool.c.j2", **context),
    }


def cmake_file(
    prefix: str, files: Iterable[str], targets: Sequence[Target], programs: Mapping[str, str]
) -> dict[str, str]:
    """Builds the library PREFIX from the top-level C among `files`, the optional pool, and a
    program PREFIX_NAME from each of `programs`. One named "selftest" is also a CTest test.
    """
    text = render_template(
        "bundle/CMakeLists.txt.j2",
        prefix=prefix,
        sources=sorted(name for name in files if name.endswith((".c", ".S")) and "/" not in name),
        armv7_flags=[
            flag
            for target in targets
            for flag in target.flags
            if target.arch == "armv7" and flag.startswith("-mfpu")
        ],
        programs=programs,
    )
    return {"CMakeLists.txt": text}
