"""ACL's PrepareB: packing B into blocks of panels, as a kernel of its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..arrays import check_size, dense_array, empty, is_dense, writable_array
from ..checks import dtype_name, flag, integer, one_of, pair
from ..epilogue import BYTES
from ..errors import ArgumentError, DtypeError
from ..layout import Packer, Panels, itemsize
from ..maths.integers import even_block, round_up
from ..signature import Member
from ..targets import Target
from .base import Array, Config, Plan, Run, option
from .tile import Tile

ACL_L1, ACL_L2 = 32768, 262144
ACL_TILE_HEIGHTS = {4: 4, 8: 6}  # by panel width; its other tiles are 8 rows high


class BlockSizes(NamedTuple):
    k_block: int
    x_block: int
    tile_height: int

    def m_round(self, m: int) -> int:
        return round_up(m, self.tile_height)


class Workload(NamedTuple):
    """One block of one matrix. Offsets are in bytes; xmax and kmax are exclusive."""

    offset_b: int
    offset_transformed_b: int
    x0: int
    xmax: int
    k0: int
    kmax: int


@dataclass(frozen=True, kw_only=True)
class PrepareBConfig(Config):
    dtype: str = option("float32", "float32, uint8 or int8")
    use_dot: bool | None = option(None, "lay out for 8-bit dot products (default: as the target)")
    transpose_b: bool = option(False, "B is stored as N x K")
    panel: tuple[int, int] | None = option(None, "width x depth, as ACL's 12x1, 4x16 or 12x4")
    to_signed: bool = option(False, "store uint8 as int8, less 128, as the GEMMs read it")

    def __post_init__(self) -> None:
        self._normalise(
            dtype=dtype_name("dtype", self.dtype, ("float32", *BYTES)),
            use_dot=None if self.use_dot is None else flag("use_dot", self.use_dot),
            transpose_b=flag("transpose_b", self.transpose_b),
            panel=None if self.panel is None else pair("panel", self.panel),
            to_signed=flag("to_signed", self.to_signed),
        )
        if self.use_dot and self.dtype == "float32":
            raise ArgumentError("use_dot needs dtype uint8 or int8")
        if self.to_signed and self.dtype != "uint8":
            raise ArgumentError("to_signed needs dtype uint8")
        if self.panel:
            integer("the panel's width", self.panel[0], 1, 256)
            depths = (1,) if self.dtype == "float32" else (1, 2, 4, 8, 16)
            one_of(f"the panel's depth for {self.dtype}", self.panel[1], depths)

    def plan(self, target: Target) -> "PrepareBPlan":
        return PrepareBPlan(self, target)


class PrepareBPlan(Plan[PrepareBConfig]):
    template = "gemm/prepare_b.c.j2"
    sizes = ("packed",)

    @property
    def name(self) -> str:
        return f"prepare_b_{self.config.dtype}"

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (*self.target.headers, "interleave.h")

    @property
    def members(self) -> tuple[Member, ...]:
        return (
            Member("input", "B", self.config.dtype, "read"),
            Member("output", "the packed blocks", "void", "write"),
            Member("k", "the depth"),
            Member("n", "the columns"),
            Member("input_stride", "between the rows of B as it is stored"),
            Member("multis", "matrices; 0 means 1"),
            Member("multi_stride", "between them"),
            Member("k_block", "0: the whole depth, which the GEMM kernels read"),
            Member("x_block", "0: default"),
        )

    @cached_property
    def _tile(self) -> Tile:
        config, target = self.config, self.target
        floats = config.dtype == "float32"
        return Tile.of(
            target.fma if floats else target.byte_step(config.use_dot if target.dot else None),
            target,
        )

    @cached_property
    def panels(self) -> Panels:
        """The one given, else the target's; `use_dot` groups by four even where it has no dot."""
        config = self.config
        depth = 4 if config.use_dot and not self.target.dot else self._tile.step.depth
        return Panels(
            *config.panel or (self._tile.nr, depth), "int8" if config.to_signed else config.dtype
        )

    @property
    def packer(self) -> Packer:
        return Packer(self.panels, self.config.dtype, self.target.lanes, self.config.transpose_b)

    def block_sizes(self, n: int, k: int, l1: int = ACL_L1, l2: int = ACL_L2) -> BlockSizes:
        """ACL's rule: a strip of each operand in half of L1, and a block of B in most of L2."""
        width, depth, size = self.panels.width, self.panels.depth, itemsize(self.config.dtype)
        height = ACL_TILE_HEIGHTS.get(width, 8) if self.config.panel else self._tile.mr
        k_block = even_block(k, integer("l1", l1) // 2 // (size * max(width, height)), depth)
        room = integer("l2", l2) * 9 // 10 - k_block * size * (width + height)
        return BlockSizes(k_block, even_block(n, room // (size * k_block), width), height)

    def packed_elements(self, n: int, k: int, multis: int = 1) -> int:
        return multis * round_up(n, self.panels.width) * round_up(k, self.panels.depth)

    def workloads(
        self, n: int, k: int, multis: int = 1, blocks: BlockSizes | None = None
    ) -> list[Workload]:
        """The independent pieces of work for dense B, in the order of the work items."""
        k_block, x_block = self._blocking(n, k, blocks)
        size, offset, found = itemsize(self.config.dtype), 0, []
        for multi in range(multis):
            for k0 in range(0, k, k_block):
                for x0 in range(0, n, x_block):
                    xmax, kmax = min(x0 + x_block, n), min(k0 + k_block, k)
                    found.append(Workload(multi * k * n * size, offset, x0, xmax, k0, kmax))
                    offset += self.packed_elements(xmax - x0, kmax - k0) * size
        return found

    def _blocking(self, n: int, k: int, blocks: BlockSizes | None) -> tuple[int, int]:
        """By default ACL's blocks for a given panel, and the whole depth for the target's."""
        width, depth = self.panels.width, self.panels.depth
        if blocks is None:
            blocks = (
                self.block_sizes(n, k)
                if self.config.panel
                else BlockSizes(max(k, 1), 16 * width, 0)
            )
        if not isinstance(blocks, tuple | list) or len(blocks) < 2:
            raise DtypeError(f"blocks must start with k_block and x_block, not be {blocks!r}")
        return round_up(integer("k_block", blocks[0]), depth), round_up(
            integer("x_block", blocks[1]), width
        )

    def invoke(
        self,
        run: Run,
        b: Any,
        *,
        blocks: BlockSizes | None = None,
        workloads: Iterable[Workload] | None = None,
        out: Any = None,
    ) -> Array:
        """kernel(b) for b [multis,] K x N gives the flat packed buffer; `workloads` does part."""
        b = dense_array("b", b, self.config.dtype)
        if b.ndim not in (2, 3):
            raise ArgumentError(f"b must be a matrix or a stack of matrices, not shape {b.shape}")
        k, n = b.shape[:-3:-1] if self.config.transpose_b else b.shape[-2:]
        multis = len(b) if b.ndim == 3 else 1
        shape = (self.packed_elements(n, k, multis),)
        check_size("the packed buffer", shape)
        out = (
            empty(shape, self.panels.dtype)
            if out is None
            else writable_array("out", out, self.panels.dtype, shape)
        )
        if not is_dense(out):
            raise ArgumentError("out must be contiguous")
        k_block, x_block = self._blocking(n, k, blocks)
        args = {"input_stride": b.shape[-1], "k_block": k_block, "x_block": x_block}
        if workloads is None and out.size:
            run(
                "run",
                args
                | {
                    "input": b,
                    "output": out,
                    "k": k,
                    "n": n,
                    "multis": multis,
                    "multi_stride": k * n,
                },
            )
        known = set() if workloads is None else set(self.workloads(n, k, multis, blocks))
        for w in workloads or ():
            if w not in known:
                raise ArgumentError(f"{w} is not a workload of this b with these block sizes")
            corner = w.x0 * k + w.k0 if self.config.transpose_b else w.k0 * n + w.x0
            block = {
                "input": b.reshape(-1)[w.offset_b // b.itemsize + corner :],
                "output": out[w.offset_transformed_b // b.itemsize :],
            }
            run("run", {**args, **block, "k": w.kmax - w.k0, "n": w.xmax - w.x0})
        return out  # type: ignore[no-any-return]
