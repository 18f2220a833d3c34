"""Everything that follows from a configuration: tiles, arguments, launch sizes and source.

A team is the work-items whose rows and columns interleave: a warp, an MMUL block, or just one.
A word is what a multiply step takes from one row or column: an element, or 32 bits of them.
"""

from dataclasses import dataclass, fields
from math import gcd, prod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..epilogue import BYTES, Epilogue
from ..maths.integers import ceil_div, round_up
from ..render import identifier, render_template
from ..signature import Member
from .steps import ITEM_SIZES, STEPS

if TYPE_CHECKING:
    from .config import MatMulConfig

CHUNK_BYTES = 16  # the unit of copies into local memory
IMAGE_WIDTH = 2048  # in texels of four elements; every device with images allows it
HELPER_GROUPS = {"pack": (16, 4, 1), "sums": (64, 1, 1), "gather": (16, 4, 1)}
WARP = (8, 4)
# Halves are held as their bits, which needs no extension.
CL_TYPES = {
    "float32": "float",
    "float16": "ushort",
    "int32": "int",
    "int8": "char",
    "uint8": "uchar",
}


class Launch(NamedTuple):
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]


@dataclass(frozen=True)
class DeviceSource:
    """One OpenCL C program. `str(source)` is its text, which opens with its launch sizes."""

    name: str
    text: str
    plan: "DevicePlan"

    def __str__(self) -> str:
        return self.text

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes NAME.cl, and returns its path."""
        path = Path(folder, f"{self.name}.cl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text, newline="\n")
        return [path]

    def launch_sizes(self, m: int, n: int, k: int, batch: int = 1) -> dict[str, Launch]:
        """By kernel name, for `batch` products that each have their own operands."""
        return {
            f"{self.name}_{kernel}": self.plan.launch(kernel, m, n, k, batch)
            for kernel in self.plan.arguments
        }


class DevicePlan:
    """It is `p` in the templates."""

    def __init__(self, config: "MatMulConfig") -> None:
        assert config.k0 and config.rhs_dtype and config.output_dtype  # the config filled them in
        self.config, self.k0, self.step = config, config.k0, STEPS[config.step]
        self.rhs_dtype, self.output_dtype = config.rhs_dtype, config.output_dtype
        self.quantized = config.dtype in BYTES
        self.item_size = ITEM_SIZES[config.dtype]
        self.epilogue = Epilogue(
            "int32" if self.quantized else "float32",
            self.output_dtype if self.quantized else "float32",
            config.add_a_offset,
            config.add_b_offset,
            config.rounding,
        )

        self.team = self.step.team or (WARP if config.stages else (1, 1))
        self.lanes = prod(self.team)
        self.local_size = (self.lanes * config.teams[1], config.teams[0], 1)
        self.groups = HELPER_GROUPS | {"run": self.local_size}
        self.items = prod(self.local_size)
        self.width = gcd(config.n0, 4 if config.stages else 8)  # of a vector of columns
        self.depth = self.step.depth(config.dtype)
        self.words = self.k0 // self.depth
        self.step_k = self.k0 * (self.team[1] if self.step.team else 1)

        self.block_m = config.m0 * self.team[0] * config.teams[0]
        self.block_n = config.n0 * self.team[1] * config.teams[1]
        self.block_k = config.k_block or self.step_k
        self.chunk = CHUNK_BYTES // self.item_size
        self.gathers = bool(config.stages) and not config.aligned_lhs
        row_chunks = self.block_k // self.chunk
        self.chunks = (self.block_m * row_chunks, self.block_n * row_chunks)
        self.local_bytes = (config.stages or 0) * sum(self.chunks) * CHUNK_BYTES

    @property
    def name(self) -> str:
        config = self.config
        form = "nt"[config.adj_lhs] + "nt"[config.adj_rhs]
        step = config.step.replace("-", "_")
        return f"matmul_{config.dtype}_{form}_{config.m0}x{config.n0}x{self.k0}_{step}"

    @property
    def tiling(self) -> str:
        """Tells apart the schedules of one operation."""
        return f"{self.name} in {self.block_m}x{self.block_n}x{self.block_k}x{self.config.stages}"

    @property
    def packed_layout(self) -> tuple[object, ...]:
        """Plans of one operation that agree in this can share a packed rhs."""
        config = self.config
        return config.step, self.block_n, self.block_k, config.add_a_offset

    @property
    def arguments(self) -> dict[str, tuple[Member, ...]]:
        """Of each kernel, in order. The kernels come in the order in which they must run."""
        config = self.config
        n, k = Member("n", "columns of the output", "int32"), Member("k", "the depth", "int32")
        lhs_form = "[k][m]" if config.adj_lhs else "[m][k]"
        rhs_form = "[n][k]" if config.adj_rhs else "[k][n]"
        rhs = Member("rhs", f"[matrices]{rhs_form}", self.rhs_dtype, "read")
        packed = Member("packed", "rhs in panels", self.rhs_dtype, "write")
        sums = Member("column_sums", "[matrices][n] of rhs", "int32", "write")
        kernels: dict[str, tuple[Member, ...]] = {"pack": (rhs, packed, n, k)}
        if config.add_a_offset:
            kernels["sums"] = (rhs, sums, n, k)
        lhs = Member("lhs", f"[matrices]{lhs_form}", config.dtype, "read")
        start = Member("lhs_start", "index of the first element of lhs")
        m = Member("m", "rows of the output", "int32")
        if self.gathers:
            gathered = Member("gathered", "lhs in rows of whole chunks", config.dtype, "write")
            kernels["gather"] = (lhs, gathered, start, m, k)
            lhs = lhs._replace(doc="what gather wrote")
        kernels["run"] = (
            lhs,
            Member("output", "[batch][m][n]; must not overlap lhs", self.output_dtype, "write"),
            start,
            Member("output_start", "index of the output's"),
            packed._replace(access="image" if config.export_rhs_to_cl_image else "read"),
            *([sums._replace(access="read")] if config.add_a_offset else []),
            Member("pairs", "[batch][2] matrices of lhs and rhs; NULL: in turn", "int32", "read"),
            *(m, n, k, *self.epilogue.members),
        )
        return kernels

    def packed_elements(self, n: int, k: int, matrices: int) -> int:
        return matrices * round_up(n, self.block_n) * round_up(k, self.block_k)

    def gathered_elements(self, m: int, k: int, matrices: int) -> int:
        return matrices * m * round_up(k, self.chunk) if self.gathers else 0

    def launch(self, kernel: str, m: int, n: int, k: int, matrices: int) -> Launch:
        """`matrices` counts those that the kernel writes."""
        columns, rows = ceil_div(n, self.block_n), ceil_div(m, self.block_m)
        words, chunks = round_up(k, self.block_k) // self.depth, ceil_div(k, self.chunk)
        size = {
            "pack": (columns * self.block_n, words),
            "sums": (n, 1),
            "gather": (m, chunks) if self.config.adj_lhs else (chunks, m),
            "run": (columns * self.local_size[0], rows * self.local_size[1]),
        }[kernel]
        group = self.groups[kernel]
        return Launch(tuple(map(round_up, (*size, matrices), group)), group)

    def source(self, name: str | None = None) -> DeviceSource:
        name = self.name if name is None else identifier("name", name)
        settings = ", ".join(
            f"{field.name}={value!r}"
            for field in fields(self.config)
            if (value := getattr(self.config, field.name)) != field.default
        )
        text = render_template(
            "opencl/matmul.cl.j2",
            p=self,
            c=self.config,
            name=name,
            settings=settings,
            types=CL_TYPES | {"uintp": "ulong"},
            image_width=IMAGE_WIDTH,
        )
        return DeviceSource(name, text, self)
