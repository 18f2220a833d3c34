"""What an OpenCL MatMul kernel computes, and how it is tiled."""

from dataclasses import dataclass
from typing import NoReturn

from ..checks import dtype_name, flag, integer, one_of, pair
from ..epilogue import BYTES, ROUNDINGS
from ..errors import ArgumentError
from ..kernels.base import Config, option
from ..targets import Target
from .plan import CHUNK_BYTES, DevicePlan, DeviceSource
from .steps import FLOATS, ITEM_SIZES, STEPS
from .validation import validate_matmul_block_sizes

MAX_BLOCK = 64  # of m0 and k0, which are unrolled
FLAGS = (
    *("add_a_offset", "add_b_offset", "adj_lhs", "adj_rhs"),
    *("export_rhs_to_cl_image", "aligned_lhs", "aligned_output"),
)


@dataclass(frozen=True)
class MatMulConfig(Config):
    """Batched matrix multiplication in OpenCL C, with a fused output stage."""

    dtype: str = option("float32", "of lhs: float32, float16, int8 or uint8")
    rhs_dtype: str | None = option(None, "of rhs; default: as lhs")
    output_dtype: str | None = option(None, "default: as lhs if that is float, else int32")
    rounding: str = option("onnx", "of 8-bit output: onnx, gemmlowp or single")
    add_a_offset: bool = option(False, "add an offset to 8-bit lhs")
    add_b_offset: bool = option(False, "add an offset to 8-bit rhs")
    adj_lhs: bool = option(False, "lhs is stored transposed")
    adj_rhs: bool = option(False, "rhs is stored transposed")
    export_rhs_to_cl_image: bool = option(False, "read float rhs from an image")
    step: str = option("plain", f"the multiply step: {', '.join(STEPS)}")
    m0: int = option(4, "rows that one work-item makes")
    n0: int = option(4, "columns that one work-item makes")
    k0: int | None = option(None, "depth that one work-item reads a step; default: the step's own")
    teams: tuple[int, int] = option((2, 2), "rows x columns of teams in a work-group")
    stages: int | None = option(None, "blocks kept in local memory; default: 0, but 3 for mma")
    k_block: int | None = option(None, "depth of a block in local memory; default: 64 bytes")
    aligned_lhs: bool = option(False, "promise that the rows of lhs start at multiples of 16 bytes")
    aligned_output: bool = option(False, "promise that the output's rows are whole aligned vectors")
    async_copy: bool = option(False, "fill local memory with NVIDIA's cp.async")

    def __post_init__(self) -> None:
        self._normalise(**{name: flag(name, getattr(self, name)) for name in FLAGS})
        self._check_types()
        self._check_block_sizes()
        self._check_staging()

    def _check_types(self) -> None:
        dtype = dtype_name("dtype", self.dtype, (*FLOATS, *BYTES))
        quantized = dtype in BYTES
        outputs = ("int32", "float32", *BYTES) if quantized else (dtype,)
        rhs = dtype_name("rhs_dtype", self.rhs_dtype or dtype, BYTES if quantized else outputs)
        output = dtype_name("output_dtype", self.output_dtype or outputs[0], outputs)
        self._normalise(dtype=dtype, rhs_dtype=rhs, output_dtype=output)
        one_of("rounding", self.rounding, ROUNDINGS)
        if not quantized and (self.add_a_offset or self.add_b_offset):
            raise ArgumentError(f"offsets need 8-bit operands, not {dtype}")
        if not STEPS[one_of("step", self.step, STEPS)].takes(dtype, rhs):
            raise ArgumentError(f"the {self.step} step cannot multiply {dtype} by {rhs}")

    def _check_block_sizes(self) -> None:
        depth = STEPS[self.step].depth(self.dtype)
        own = {"mma": 2 * depth, "mmul": depth}.get(self.step, 4)
        k0 = integer("k0", own if self.k0 is None else self.k0, high=MAX_BLOCK)
        m0, n0 = integer("m0", self.m0, high=MAX_BLOCK), integer("n0", self.n0)
        self._normalise(m0=m0, n0=n0, k0=k0, teams=pair("teams", self.teams))
        validate_matmul_block_sizes(
            *(m0, n0, k0),
            adj_lhs=self.adj_lhs,
            adj_rhs=self.adj_rhs,
            export_rhs_to_cl_image=self.export_rhs_to_cl_image,
            quantized=self.dtype in BYTES,
            mmul=self.step == "mmul",
        )
        if self.dtype in BYTES:  # as in ACL, the quantised kernel reads a buffer regardless
            self._normalise(export_rhs_to_cl_image=False)
        if k0 % depth:
            raise ArgumentError(f"the {self.step} step needs k0 a multiple of {depth}, not {k0}")
        if self.step == "mma" and (m0 % 2 or n0 % 4 or k0 != own):
            raise ArgumentError(f"the mma step needs an even m0, n0 in 4, 8, 16 and k0 = {own}")

    def _check_staging(self) -> None:
        mma, size = self.step == "mma", ITEM_SIZES[self.dtype]
        stages = one_of(
            "stages", 3 * mma if self.stages is None else self.stages, (0, *range(2, 9))
        )
        self._normalise(stages=stages, async_copy=flag("async_copy", self.async_copy) or mma)
        if self.aligned_lhs and self.adj_lhs:
            raise ArgumentError("aligned_lhs is a promise about rows, so it excludes adj_lhs")
        if not stages:
            if self.k_block is not None or self.async_copy:
                raise ArgumentError("k_block, async_copy and the mma step need 2 stages or more")
            return
        if self.step == "mmul" or self.export_rhs_to_cl_image:
            raise ArgumentError("the mmul step and images do not use local memory: set stages to 0")
        k_block = 64 // size if self.k_block is None else self.k_block
        choices = [row_bytes // size for row_bytes in (32, 64, 128, 256)]
        self._normalise(k_block=one_of("k_block", k_block, choices))
        plan = DevicePlan(self)
        if CHUNK_BYTES % (plan.k0 * size) or any(chunks % plan.items for chunks in plan.chunks):
            raise ArgumentError(
                f"blocks of {plan.block_m}x{plan.block_n}x{k_block} with k0 = {plan.k0} do not "
                f"split into 16-byte chunks for {plan.items} work-items"
            )

    def plan(self, target: Target) -> NoReturn:
        raise ArgumentError(
            f"matmul is an OpenCL kernel: its target is 'opencl', not {target.name!r}"
        )

    def opencl_source(self, name: str | None = None) -> DeviceSource:
        return DevicePlan(self).source(name)
