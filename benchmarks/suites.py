"""The suites: for each, its tables."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import layers, overhead, scaling
from . import workloads as lists
from .workloads import cubes, random_cases, typed


class Table(NamedTuple):
    title: str
    cases: Sequence
    measure: Callable = layers.against_peers  # (case, options) -> Row
    worst_first: bool = False


def _networks(title, measure):
    from . import models, networks  # these need onnx

    return [Table(title, models.NAMES, getattr(networks, measure))]


def _random(options, usual_count, **kinds):
    return random_cases(options.seed, options.cases or usual_count, **kinds)


_ONE_SHOT = [*cubes(128, 256, 512, 1024), *lists.GEMM[3:7]]
_SMALL_GEMM = lists.GEMM[:-2]

SUITES = {
    "winograd": lambda _: [Table("Winograd convolution, fp32", lists.WINOGRAD)],
    "winograd-odd": lambda _: [Table("Odd channels, oblong images, batches", lists.WINOGRAD_ODD)],
    "conv-int8": lambda _: [Table("3x3 convolution, int8", typed(lists.THREE_BY_THREE, "int8"))],
    "conv-general": lambda _: [
        Table(f"Other convolutions, {dtype}", typed(lists.CONV_GENERAL, dtype))
        for dtype in ("fp32", "int8")
    ],
    "auto-vs-direct": lambda _: [
        Table("Auto against direct", typed(lists.MARGINAL, "fp32", "int8"), layers.against_direct)
    ],
    "gemm": lambda _: [
        Table(f"GEMM, {dtype}", typed(lists.GEMM, dtype)) for dtype in ("fp32", "int8")
    ],
    "gemm-large": lambda _: [Table("GEMM beyond the caches", typed(cubes(4096), "fp32", "int8"))],
    "one-shot": lambda _: [
        Table(f"One-shot matmul, {dtype}", typed(_ONE_SHOT, dtype, one_shot=True))
        for dtype in ("fp32", "int32")
    ],
    "overhead": lambda _: [
        Table("A whole call on one element", overhead.CALLS, overhead.call),
        Table("Against a copy of the same bytes", overhead.STREAMS, overhead.against_copy),
        Table("From importing NumPy to the first result", overhead.STARTS, overhead.start),
    ],
    "portable": lambda _: [
        Table("Portable C, one thread", typed(_SMALL_GEMM, "fp32", "int32"), layers.against_loop)
    ],
    "tuned": lambda options: [
        Table("Default against tuned", _random(options, 20, awkward=False), layers.against_tuned)
    ],
    "scaling": lambda _: [Table("Ten times the size", scaling.CASES, scaling.grown)],
    "sweep": lambda options: [
        Table(f"Sweep, seed {options.seed}", _random(options, 200), worst_first=True)
    ],
    "networks": lambda _: _networks("Networks", "inference"),
    "network-start": lambda _: _networks("Starting a network", "start"),
}
