"""A 1x1 convolution of NCHW images as weights * image, which needs no transposition."""

import numpy as np

from ..geometry import Geometry
from ..kernels.base import Call
from ..kernels.gemm import GemmConfig, RowBiasPlan
from ..maths.integers import round_up
from ..targets import Machine
from .conv import ConvLayer
from .layer import panel_vectors
from .output_stage import output_stage
from .sweeps import gemm_schedules

TRANSPOSING = 16  # an element costs as much as this many multiply-adds


def plane_product(layer: ConvLayer, g: Geometry, machine: Machine, residual: bool) -> Call | None:
    """None unless it applies. The image is the call's `weights`, and the weights its `input`."""
    target, weights = machine.target, layer.weights
    if not (g.is_pointwise and weights.dtype.kind == "f" and weights.size and g.pixels):
        return None
    m, n, k = g.filters // g.groups, g.height * g.width, g.channels // g.groups
    vectors = panel_vectors(target.fma, target, n)
    wasted = (round_up(n, vectors * target.lanes) - n) * m * k
    if layer.algorithm == "winograd" or wasted > TRANSPOSING * n * (m + k):
        return None
    plan = RowBiasPlan(GemmConfig(residual=residual, vectors=vectors), target)
    batches = g.batch * g.groups
    # Each block of rows packs the image again.
    schedule = min(
        gemm_schedules(plan, batches, m, n, k, machine, reused=False),
        key=lambda schedule: (-schedule.blocking["row_block"], schedule.cycles),
    )
    args = {
        "m": m, "n": n, "k": k, "batches": batches, "weights_count": batches,
        "input": np.ascontiguousarray(weights[0, 0].T, np.float32), "input_stride": k,
        "input_index": np.arange(batches, dtype=np.uintp) % np.uintp(g.groups),
        "output_stride": n, "residual_stride": n,
    }  # fmt: skip
    args |= output_stage("float32", g.filters, layer.bias, layer.bounds, None)[1]
    shape = g.batch, g.filters, g.height, g.width
    return Call(
        plan, plan.own(args | schedule.blocking), shape, "float32", "direct (1x1 on planes)",
        schedule.multiply_adds, schedule.threads, schedule.cycles,
    )  # fmt: skip
