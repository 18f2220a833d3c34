"""ACL's four Winograd stages as separate kernels, in ACL's workspace layout."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import as_shape, check_rank, check_size, dense_array, empty
from ..checks import integer
from ..epilogue import Epilogue, Finish
from ..errors import ArgumentError, DtypeError
from ..geometry import Geometry, Shape, Window
from ..maths.integers import ceil_div, round_up
from ..signature import Member
from ..targets import Target
from .base import Array, Plan, Run
from .conv import FILTERS, IMAGE_MEMBERS
from .gemm import GemmConfig, GemmPlan
from .winograd import WinogradConfig
from .winograd_transforms import Transform, transforms_of

M_BLOCK, N_BLOCK = 4, 16
UNBOUNDED = {"low": -math.inf, "high": math.inf}


@dataclass(frozen=True)
class Workspace:
    """Where the stages keep their matrices. Strides and sizes count elements."""

    geometry: Geometry
    output_tile: tuple[int, int]
    gemm_count: int

    @classmethod
    def of(
        cls, config: WinogradConfig, input_shape: Shape, filters: int, padding: Any
    ) -> "Workspace":
        shape = as_shape(input_shape)
        check_rank("input", shape, "NHWC")
        window = Window.of((*config.kernel_size, shape[3], integer("filters", filters)), padding)
        workspace = cls(window.on(shape), config.output_tile, config.gemm_count)
        sizes = (
            workspace.input_storage_size,
            workspace.weights_storage_size,
            workspace.output_storage_size,
        )
        check_size("a workspace", (max(sizes),))
        return workspace

    @property
    def output_shape(self) -> Shape:
        return self.geometry.output_shape

    @property
    def tiles_an_image(self) -> int:
        g, (height, width) = self.geometry, self.output_tile
        return ceil_div(g.output_height, height) * ceil_div(g.output_width, width)

    @property
    def gemm_shape(self) -> tuple[int, int, int]:
        """M, N and K of each GEMM."""
        return (
            self.geometry.batch * self.tiles_an_image,
            self.geometry.filters,
            self.geometry.channels,
        )

    @property
    def padded_filters(self) -> int:
        """The row stride of the transformed weights and of the products."""
        return round_up(self.geometry.filters, N_BLOCK)

    @property
    def input_matrix_stride(self) -> int:
        return round_up(self.gemm_shape[0], M_BLOCK) * self.geometry.channels

    @property
    def weights_matrix_stride(self) -> int:
        return self.geometry.channels * self.padded_filters

    @property
    def output_matrix_stride(self) -> int:
        return self.geometry.batch * round_up(self.tiles_an_image, M_BLOCK) * self.padded_filters

    @property
    def input_storage_size(self) -> int:
        return self.gemm_count * self.input_matrix_stride

    @property
    def weights_storage_size(self) -> int:
        return self.gemm_count * self.weights_matrix_stride

    @property
    def output_storage_size(self) -> int:
        return self.gemm_count * self.output_matrix_stride


def _checked(workspace: Any) -> Workspace:
    if not isinstance(workspace, Workspace):
        raise DtypeError(f"workspace must come from config.workspace(), not be {workspace!r}")
    return workspace


class TransformPlan(Plan[WinogradConfig]):
    template = "winograd/stage.c.j2"
    finish = Finish(Epilogue())
    recomputes = False
    row_multiple = N_BLOCK

    @property
    def name(self) -> str:
        return f"{self.config.symbol}_{self.config.stage}"

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        return transforms_of(self.config.output_tile, self.config.kernel_size, integer=False)

    @property
    def members(self) -> tuple[Member, ...]:
        image = {member.name: member for member in IMAGE_MEMBERS}
        extents = {
            "input": (*IMAGE_MEMBERS, Member("input_stride", "between the input's pixels")),
            "weights": (image["channels"], FILTERS),
            "output": (
                image["batch"],
                Member("output_height", "rows"),
                Member("output_width", "columns"),
                FILTERS,
                Member("output_stride", "between the output's pixels"),
                *self.finish.epilogue.members,
            ),
        }
        source = "weights" if self.config.stage == "weights" else "input"
        return (
            Member(source, "read", "float32", "read"),
            Member("output", "written", "float32", "write"),
            Member("matrix_stride", "between the transformed matrices"),
            *extents[self.config.stage],
        )

    def invoke(self, run: Run, source: Any, workspace: Workspace, bias: Any = None) -> Array:
        """kernel(x, workspace), kernel(weights, workspace) or kernel(products, workspace, bias)."""
        w, stage = _checked(workspace), self.config.stage
        g = w.geometry
        self.config.check(g)
        if w.output_tile != self.config.output_tile:
            raise ArgumentError(f"the workspace is for another output_tile, {w.output_tile}")
        shapes: dict[str, Shape] = {
            "input": (g.batch, g.height, g.width, g.channels),
            "weights": (g.kernel_height, g.kernel_width, g.channels, g.filters),
            "output": (w.output_storage_size,),
        }
        source = dense_array(f"the {stage} stage's operand", source, "float32", shapes[stage])
        args: dict[str, Any] = g.args() | UNBOUNDED | {"input": source, "weights": source}
        if bias is not None:
            if stage != "output":
                raise ArgumentError("only the output stage takes a bias")
            args["bias"] = dense_array("bias", bias, "float32", (g.filters,))
        stride = getattr(w, f"{stage}_matrix_stride")
        output = (
            empty(w.output_shape, "float32")
            if stage == "output"
            else np.zeros(w.gemm_count * stride, np.float32)
        )
        run("run", self.own(args | {"output": output, "matrix_stride": stride}))
        return output


class BatchedGemmPlan(GemmPlan):
    """The GEMM kernel, called on a workspace."""

    name = "winograd_gemm"

    def invoke(  # type: ignore[override]
        self, run: Run, inputs: Any, weights: Any, workspace: Workspace
    ) -> Array:
        w = _checked(workspace)
        (m, _, k), n = w.gemm_shape, w.padded_filters
        products = np.zeros(w.output_storage_size, np.float32)
        run("run", {
            "input": dense_array("inputs", inputs, "float32", (w.input_storage_size,)),
            "weights": dense_array("weights", weights, "float32", (w.weights_storage_size,)),
            "output": products, "m": m, "n": n, "k": k, "input_stride": k, "output_stride": n,
            "batches": w.gemm_count, "weights_count": w.gemm_count,
            "input_rows": round_up(m, M_BLOCK), "output_rows": w.output_matrix_stride // n,
            **UNBOUNDED,
        })  # fmt: skip
        return products


def stage_plan(config: WinogradConfig, target: Target) -> Plan[Any]:
    if config.stage == "gemm":
        return BatchedGemmPlan(GemmConfig(vectors=config.vectors), target)
    return TransformPlan(config, target)
