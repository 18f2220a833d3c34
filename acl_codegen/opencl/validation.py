"""Arm Compute Library's rules for its OpenCL MatMul kernels. Shapes are outermost first."""

from collections.abc import Sequence
from math import prod

from ..checks import flag, integer, one_of
from ..errors import ArgumentError, DtypeError
from ..geometry import Shape
from ..maths.integers import ceil_div

VECTOR_SIZES = (1, 2, 3, 4, 8, 16)
IMAGE_VECTOR_SIZES = (4, 8, 16)
MAX_RANK = 6
MMUL_SIDE = 4  # a team of 4 x 4 work-items calls arm_matrix_multiply together


def extents(name: str, shape: Sequence[int], max_rank: int = MAX_RANK, rank: int = 2) -> Shape:
    """The shape with exactly `rank` extents or more, and no spare leading ones."""
    if not isinstance(shape, Sequence):
        raise DtypeError(f"the shape of {name} must be a sequence of integers, not {shape!r}")
    checked = [1] * rank + [integer(f"each extent of {name}", extent, 0) for extent in shape]
    while len(checked) > rank and checked[0] == 1:
        del checked[0]
    if len(checked) > max_rank:
        raise ArgumentError(f"{name} may have {max_rank} dimensions, not {len(checked)}")
    return tuple(checked)


def validate_matmul_block_sizes(
    m0: int,
    n0: int,
    k0: int,
    *,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    export_rhs_to_cl_image: bool = False,
    quantized: bool = False,
    mmul: bool = False,
) -> None:
    """Raises unless one work-item may make m0 x n0 results, k0 steps of the depth at a time."""
    m0, n0, k0 = integer("m0", m0), integer("n0", n0), integer("k0", k0)
    one_of("n0", n0, VECTOR_SIZES)
    if flag("adj_lhs", adj_lhs):
        one_of("m0, with adj_lhs,", m0, VECTOR_SIZES)
    if mmul:
        one_of("k0, with MMUL,", k0, (4,) if quantized else (1,))
    elif flag("adj_rhs", adj_rhs) or not adj_lhs:
        one_of("k0", k0, VECTOR_SIZES)
    if export_rhs_to_cl_image and mmul and quantized:
        raise ArgumentError("the quantised MMUL kernel cannot read rhs as an image")
    if export_rhs_to_cl_image and not mmul and not quantized:
        name, size = ("k0", k0) if adj_rhs else ("n0", n0)
        one_of(f"{name}, with rhs as an image,", size, IMAGE_VECTOR_SIZES)


def validate_matmul_shapes(
    lhs_shape: Sequence[int],
    rhs_shape: Sequence[int],
    bias_shape: Sequence[int] | None = None,
    *,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    export_rhs_to_cl_image: bool = False,
    quantized: bool = False,
    mmul: bool = False,
) -> Shape:
    """The output's shape for operands as they are stored. Raises where ACL would refuse them."""
    lhs, rhs = extents("lhs", lhs_shape), extents("rhs", rhs_shape)
    m, k = lhs[:-3:-1] if flag("adj_lhs", adj_lhs) else lhs[-2:]
    rhs_k, n = rhs[:-3:-1] if flag("adj_rhs", adj_rhs) else rhs[-2:]
    if k != rhs_k:
        raise ArgumentError(f"lhs has a depth of {k}, but rhs of {rhs_k}")
    for name, shape in (("lhs", lhs), ("rhs", rhs)):
        if 0 in shape:
            raise ArgumentError(f"{name} is empty: its shape is {shape}")
    if lhs[:-2] != rhs[:-2]:
        raise ArgumentError(f"the batch extents {lhs[:-2]} and {rhs[:-2]} differ")
    if bias_shape is not None and extents("bias", bias_shape, rank=1) != (n,):
        raise ArgumentError(f"bias must have shape ({n},), not {tuple(bias_shape)}")
    multiple = MMUL_SIDE * (4 if quantized else 1)
    if mmul and k % multiple:
        raise ArgumentError(f"with MMUL, the depth must be a multiple of {multiple}, not {k}")
    if export_rhs_to_cl_image and not mmul and not quantized and rhs[-1] % 4:
        raise ArgumentError(f"as an image, rhs needs rows of a multiple of 4, not {rhs[-1]}")
    return (*lhs_shape[:-2], m, n)


def mmul_window(output_shape: Sequence[int], m0: int, n0: int) -> tuple[int, int, int]:
    """The global size of an MMUL kernel, before it is rounded up to whole work-groups."""
    validate_matmul_block_sizes(m0, n0, 1, mmul=True)
    *batch, m, n = extents("the output", output_shape)
    m0 = min(m0, integer("the output's rows", m))
    while n0 > integer("the output's columns", n):
        n0 //= 2
    return ceil_div(n, n0 * MMUL_SIDE) * MMUL_SIDE**2, ceil_div(m, m0 * MMUL_SIDE), prod(batch)
