"""CPU targets as data: vector width, compiler flags, vocabulary and multiply steps."""

from dataclasses import dataclass, replace

from .checks import one_of
from .errors import ArgumentError


@dataclass(frozen=True)
class Step:
    """The instruction at the heart of a GEMM: `rows` x one vector x `depth` multiply-adds."""

    header: str  # in templates/isa/steps
    lhs: str
    rhs: str
    tiles: tuple[tuple[int, int], ...]  # (rows, vectors) that fit the registers, best first
    rate: float  # multiply-adds a cycle on a typical core, for the cost model
    depth: int = 1
    rows: int = 1
    unroll: int = 4  # steps that one load of the left operand serves

    @property
    def accumulator(self) -> str:
        return "float32" if self.lhs == "float32" else "int32"


@dataclass(frozen=True)
class Caches:
    """Bytes of data cache that one core can use."""

    l1: int = 32 << 10
    l2: int = 512 << 10
    l3: int = 2 << 20


@dataclass(frozen=True)
class Target:
    name: str
    arch: str  # "any", "x86_64", "aarch64" or "armv7"
    features: tuple[str, ...]  # what the CPU must have
    flags: tuple[str, ...]  # as GCC and clang spell them
    headers: tuple[str, ...]  # in templates/isa
    lanes: int  # 32-bit lanes in a vector
    fma: Step  # float32
    int16: Step  # 8-bit Winograd's transformed operands
    widening: Step  # 8-bit, exact without a dot product
    dot: Step | None = None
    caches: Caches = Caches()  # assumed when generating for another machine

    def byte_step(self, use_dot: bool | None) -> Step:
        """The step for 8-bit operands; by default the dot product, where there is one."""
        if use_dot and not self.dot:
            raise ArgumentError(
                f"use_dot needs a target with a dot product, which {self.name} lacks"
            )
        return self.dot if self.dot and use_dot is not False else self.widening


def _integer_steps(
    header: str, tiles: tuple[tuple[int, int], ...], rate: float, depth: int, unroll: int
) -> tuple[Step, Step]:
    """The int16 step, and its twin that widens int8 weights as it loads them."""
    int16 = Step(header, "int16", "int16", tiles, rate, depth, unroll=unroll)
    return int16, replace(int16, rhs="int8")


_TILES_16_REGISTERS = ((6, 2), (8, 1))  # clang spills a tile that needs all 16
_TILES_32_REGISTERS = ((6, 4), (8, 3), (5, 5), (8, 2), (8, 1))
_TILES_BY_LANE = ((5, 4), (8, 2))
_TILES_2X2 = ((4, 6), (4, 4), (8, 2))  # wide, as pairing rows of A takes a multiply's slot

PORTABLE = Target(
    "portable", "any", (), (), ("portable.h",), 4,
    Step("broadcast_fma.h", "float32", "float32", ((4, 2),), 4),
    *_integer_steps("portable_int16.h", ((4, 2),), 3, depth=16, unroll=1),
)  # fmt: skip
NEON = Target(
    "neon", "aarch64", ("neon",), ("-march=armv8-a",), ("neon.h", "neon_aarch64.h"), 4,
    Step("neon_fma.h", "float32", "float32", _TILES_BY_LANE, 8),
    *_integer_steps("neon_int16.h", _TILES_BY_LANE, 8, depth=1, unroll=4),
)  # fmt: skip
NEON_DOT = replace(
    NEON,
    name="neon-dot",
    features=("neon", "dotprod"),
    flags=("-march=armv8.2-a+dotprod",),
    headers=(*NEON.headers, "neon_dotprod.h"),
    dot=Step("neon_dot.h", "int8", "int8", _TILES_BY_LANE, 32, depth=4),
)
NEON_I8MM = replace(
    NEON_DOT,
    name="neon-i8mm",
    features=("neon", "dotprod", "i8mm"),
    flags=("-march=armv8.2-a+dotprod+i8mm",),
    dot=Step("neon_i8mm.h", "int8", "int8", _TILES_2X2, 64, depth=8, rows=2, unroll=2),
)
NEON_ARMV7 = Target(
    "neon-armv7", "armv7", ("neon",), ("-march=armv7-a", "-mfpu=neon"),
    ("neon.h", "neon_armv7.h"), 4,
    Step("neon_fma.h", "float32", "float32", ((4, 2),), 1),
    *_integer_steps("neon_int16.h", ((4, 2),), 2, depth=1, unroll=4),
    caches=Caches(l2=256 << 10, l3=256 << 10),
)  # fmt: skip
AVX2 = Target(
    "avx2", "x86_64", ("avx2", "fma"), ("-mavx2", "-mfma"),
    ("x86.h", "avx2.h", "avx2_pairs.h"), 8,
    Step("broadcast_fma.h", "float32", "float32", _TILES_16_REGISTERS, 16, unroll=2),
    *_integer_steps("x86_pairs.h", _TILES_16_REGISTERS, 26, depth=2, unroll=2),
)  # fmt: skip
AVX_VNNI = Target(
    "avx-vnni", "x86_64", (*AVX2.features, "avxvnni"), (*AVX2.flags, "-mavxvnni"),
    ("x86.h", "avx2.h", "avx_vnni.h"), 8,
    Step("broadcast_fma.h", "float32", "float32", _TILES_16_REGISTERS, 16, unroll=1),
    *_integer_steps("x86_pairs.h", _TILES_16_REGISTERS, 32, depth=2, unroll=1),
    Step("x86_dot.h", "uint8", "int8", _TILES_16_REGISTERS, 64, depth=4, unroll=1),
)  # fmt: skip
AVX512 = Target(
    "avx512", "x86_64", (*AVX2.features, "avx512f", "avx512bw", "avx512dq", "avx512vl"),
    (*AVX2.flags, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"),
    ("x86.h", "avx512.h", "avx512_pairs.h"), 16,
    Step("broadcast_fma.h", "float32", "float32", _TILES_32_REGISTERS, 32, unroll=1),
    *_integer_steps("x86_pairs.h", _TILES_32_REGISTERS, 32, depth=2, unroll=1),
    caches=Caches(l2=1 << 20),
)  # fmt: skip
AVX512_VNNI = Target(
    "avx512-vnni", "x86_64", (*AVX512.features, "avx512vnni"), (*AVX512.flags, "-mavx512vnni"),
    ("x86.h", "avx512.h", "avx512_vnni.h"), 16, AVX512.fma,
    *_integer_steps("x86_pairs.h", _TILES_32_REGISTERS, 64, depth=2, unroll=1),
    Step("x86_dot.h", "uint8", "int8", _TILES_32_REGISTERS, 128, depth=4, unroll=1),
    caches=AVX512.caches,
)  # fmt: skip

# Best first within each architecture.
TARGETS = {
    target.name: target
    for target in (
        AVX512_VNNI, AVX512, AVX_VNNI, AVX2, NEON_I8MM, NEON_DOT, NEON, NEON_ARMV7, PORTABLE,
    )
}  # fmt: skip


def target_named(name: str) -> Target:
    return TARGETS[one_of("target", name, TARGETS)]


@dataclass(frozen=True)
class Machine:
    """All that the planner knows of where a kernel will run."""

    target: Target
    caches: Caches
    threads: int = 1
    cold_weights: bool = False  # other layers evict them between calls
