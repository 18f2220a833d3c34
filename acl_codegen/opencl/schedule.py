"""Chooses the multiply step and the block sizes from the device and the shape."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..checks import one_of
from ..errors import ArgumentError
from ..maths.integers import ceil_div
from .config import MatMulConfig
from .plan import DevicePlan
from .steps import ITEM_SIZES, STEPS, Step

OPTIONS = ("m0", "n0", "k0", "step", "teams", "stages", "k_block", "export_rhs_to_cl_image")
# Bringing in one row or column of a block costs about as much as this many of its results.
EDGE_COST = 64

# In local memory: m0, n0, teams, bytes of depth in a block, stages.
TENSOR_CORE_TILES = (
    (8, 16, (2, 2), 64, 3),
    (4, 16, (2, 2), 64, 4),
    (4, 8, (2, 2), 128, 3),
    (4, 4, (2, 2), 128, 4),
    (2, 4, (2, 2), 128, 6),
)
LARGE_TILES = ((16, 8, (1, 4), 64, 3), (8, 16, (2, 2), 64, 3))  # for 255 registers a work-item
LOCAL_TILES = (
    (8, 8, (2, 2), 64, 3),
    (4, 8, (2, 2), 64, 3),
    (4, 4, (2, 2), 64, 3),
    (2, 4, (2, 2), 64, 3),
)
# Straight from global memory: m0, n0, teams.
CACHED_TILES = ((4, 4, (8, 8)), (2, 8, (16, 4)), (2, 4, (8, 8)), (1, 4, (1, 64)), (4, 4, (1, 1)))
MMUL_TILES = ((4, 4, (2, 2)), (2, 4, (2, 2)), (1, 4, (2, 2)))


@dataclass(frozen=True)
class Hardware:
    """What a schedule depends on."""

    name: str
    is_cpu: bool
    features: frozenset[str]  # extensions, and NVIDIA's compute capabilities
    compute_units: int
    vector_width: int
    group_limit: int
    local_bytes: int
    has_local_memory: bool  # of its own, not carved from global memory
    image_rows: int


@dataclass(frozen=True)
class Work:
    m: int
    n: int
    k: int
    batch: int
    aligned: bool = True  # lhs and the output start at multiples of 16 bytes


def _staged_tiles(step: Step, dtype: str, hardware: Hardware) -> Iterator[dict[str, Any]]:
    size, copies = ITEM_SIZES[dtype], "sm_80" in hardware.features
    large = LARGE_TILES if "sm_61" in hardware.features else ()
    for m0, n0, teams, depth, stages in (
        TENSOR_CORE_TILES if step.name == "mma" else (*large, *LOCAL_TILES)
    ):
        yield {
            **{"m0": m0, "n0": n0, "k0": 2 * step.depth(dtype), "teams": teams},
            **{"k_block": depth // size, "stages": stages if copies else 2, "async_copy": copies},
        }


def _direct_tiles(step: Step, hardware: Hardware) -> Iterator[dict[str, Any]]:
    tiles: Sequence[tuple[int, int, tuple[int, int]]]
    tiles = MMUL_TILES if step.name == "mmul" else CACHED_TILES
    if hardware.is_cpu and step.name != "mmul":  # twelve accumulators fit any CPU's registers
        n0 = 16 if hardware.vector_width >= 8 else 8
        shapes = ((6, n0), (4, n0), (1, n0), (8, n0 // 2), (4, 4))
        tiles = tuple((*shape, (1, 1)) for shape in shapes)
    for m0, n0, teams in tiles:
        yield {"m0": m0, "n0": n0, "teams": teams}


def _families(
    dtypes: tuple[str, str], options: Mapping[str, Any], hardware: Hardware
) -> Iterator[list[dict[str, Any]]]:
    """Lists of comparable tilings, the fastest kind first."""
    usable = [step for step in STEPS.values() if step.needs in {"", *hardware.features}]
    steps = [step for step in usable if step.takes(*dtypes) and step.name != "mmul"]
    if "step" in options:
        steps = [STEPS[one_of("step", options["step"], STEPS)]]
        if steps[0] not in usable:
            raise ArgumentError(f"step {steps[0].name!r} needs {steps[0].needs}: {hardware.name}")
    for step in steps:
        if options.get("stages", hardware.has_local_memory and not hardware.is_cpu):
            yield [{"step": step.name} | tile for tile in _staged_tiles(step, dtypes[0], hardware)]
        yield [{"step": step.name} | tile for tile in _direct_tiles(step, hardware)]


def _fitted(config: MatMulConfig, hardware: Hardware, work: Work) -> MatMulConfig:
    """The configuration with the promises that this work keeps, if the device can run it."""
    plan = DevicePlan(config)
    for need, limit, what in (
        (plan.items, hardware.group_limit, "work-items in a group"),
        (plan.local_bytes, hardware.local_bytes, "bytes of local memory"),
    ):
        if need > limit:
            raise ArgumentError(f"these block sizes need {need} {what}; the device has {limit}")
    if config.export_rhs_to_cl_image and not hardware.image_rows:
        raise ArgumentError(f"export_rhs_to_cl_image needs images, which {hardware.name} lacks")
    if not config.stages or not work.aligned:
        return config
    whole_chunks = not config.adj_lhs and work.k * plan.item_size % 16 == 0
    return replace(config, aligned_lhs=whole_chunks, aligned_output=work.n % plan.width == 0)


def _cost(config: MatMulConfig, hardware: Hardware, work: Work) -> int:
    """The time of the busiest compute unit."""
    plan = DevicePlan(config)
    rows, columns = plan.block_m, plan.block_n
    groups = work.batch * ceil_div(work.m, rows) * ceil_div(work.n, columns)
    return ceil_div(groups, hardware.compute_units) * (
        rows * columns + EDGE_COST * (rows + columns)
    )


def schedules(
    operation: Mapping[str, Any], options: Mapping[str, Any], hardware: Hardware, work: Work
) -> list[MatMulConfig]:
    """Configurations of `operation` that honour the user's options, the likeliest first."""
    refusal = None
    for family in _families((operation["dtype"], operation["rhs_dtype"]), options, hardware):
        configs = []
        for tiling in family:
            try:
                configs.append(
                    _fitted(MatMulConfig(**operation, **{**tiling, **options}), hardware, work)
                )
            except ArgumentError as error:
                refusal = error
        if configs:
            return sorted(dict.fromkeys(configs), key=lambda config: _cost(config, hardware, work))
    assert refusal is not None
    raise refusal
