"""The 8-bit product to int32 with the shape rules of ACL's OpenCL GEMMLowp kernel."""

from collections.abc import Sequence
from math import prod
from typing import Any

from ..checks import dtype_name, flag, integer
from ..epilogue import BYTES
from ..errors import ArgumentError
from ..geometry import Shape
from .validation import extents


def validate_gemmlowp(
    a_shape: Sequence[int],
    b_shape: Sequence[int],
    out_shape: Sequence[int] | None = None,
    *,
    a_dtype: Any = "int8",
    b_dtype: Any = None,
    out_dtype: Any = "int32",
    reinterpret_input_as_3d: bool = False,
    depth_output_gemm3d: int = 0,
    m: int | None = None,
    n: int | None = None,
    k: int | None = None,
) -> Shape:
    """The output's shape. Raises if the operands, or an `m`, `n` or `k` that is given, disagree."""
    a_dtype = dtype_name("the type of a", a_dtype, BYTES)
    dtype_name("the type of b, like that of a,", a_dtype if b_dtype is None else b_dtype, [a_dtype])
    dtype_name("the type of the output", out_dtype, ["int32"])
    planes = flag("reinterpret_input_as_3d", reinterpret_input_as_3d)
    a = extents("a", a_shape, max_rank=4, rank=2 + planes)
    b = extents("b", b_shape, max_rank=3 - planes)
    batch, rows = tuple(a_shape[: -2 - planes]), prod(a[-2 - planes : -1])
    if a[-1] != b[-2]:
        raise ArgumentError(f"a has a depth of {a[-1]}, but b of {b[-2]}")
    for name, stated, actual in (("m", m, rows), ("n", n, b[-1]), ("k", k, a[-1])):
        if stated is not None and stated != actual:
            raise ArgumentError(f"{name} is {stated}, but the operands' is {actual}")
    if len(b) == 3:
        products, matrices = prod(batch), b[0]
        repeats = len(a) > len(b) and matrices and products % matrices == 0
        if products != matrices and not repeats:
            raise ArgumentError(f"the {matrices} matrices of b do not fit the {products} of a")
    depth = integer("depth_output_gemm3d", depth_output_gemm3d, low=0)
    if depth and rows % depth:
        raise ArgumentError(f"{rows} rows do not split into {depth} planes")
    shape = (*batch, *((depth, rows // depth) if depth else (rows,)), b[-1])
    if out_shape is not None and extents("the output", out_shape) != extents("the output", shape):
        raise ArgumentError(f"the output must have shape {shape}, not {tuple(out_shape)}")
    return shape


def gemmlowp_matmul(
    a: Any,
    b: Any,
    *,
    reinterpret_input_as_3d: bool = False,
    depth_output_gemm3d: int = 0,
    **options: Any,
) -> Any:
    """a x b in int32. Product z of the flattened batch takes matrix z mod len(b) of a 3-D `b`.

    `options` are those of `acl.MatMul` on OpenCL: `device`, `tune` and the block sizes.
    """
    from .matmul import DeviceMatMul  # needs pyopencl, as validation does not
    from .operands import operand

    a, b = operand("a", a, BYTES), operand("b", b, BYTES)
    shape = validate_gemmlowp(
        *(a.shape, b.shape),
        a_dtype=a.dtype,
        b_dtype=b.dtype,
        reinterpret_input_as_3d=reinterpret_input_as_3d,
        depth_output_gemm3d=depth_output_gemm3d,
    )
    k, n = extents("b", b.shape)[-2:]
    matrices, batch = prod(b.shape[:-2]), prod(a.shape[: -2 - reinterpret_input_as_3d])
    rows = prod(a.shape[-2 - reinterpret_input_as_3d : -1])
    multiply = DeviceMatMul(b.reshape(matrices, k, n), **options)
    return multiply(a.reshape(batch // max(matrices, 1), matrices, rows, k)).reshape(shape)
