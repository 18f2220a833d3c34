"""Random configurations against the reference, with every array beside an inaccessible page.

ACL_RANDOM_CASES is their number for each operator, and ACL_RANDOM_SEED is the first seed.
Add --exhaustive to run all of them on every target.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

from tests.support import guarded

from .cases import SEEDS_PER_FORMAT, random_conv, random_matmul

FIRST = int(os.environ.get("ACL_RANDOM_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ACL_RANDOM_CASES", 4 * SEEDS_PER_FORMAT)))
FIRSTS = SEEDS[::SEEDS_PER_FORMAT]


def run_guarded(case, seed, target):
    edge = "start" if seed % 3 == 0 else "end"
    tensors = {name: getattr(case, name) for name in ("x", "weights", "bias", "residual")}
    case = replace(case, **{name: guarded(a, edge) for name, a in tensors.items() if a is not None})
    expected = case.expected()
    dtype = np.float32 if expected.dtype == np.float64 else expected.dtype
    out = guarded(np.full(expected.shape, 77, dtype), edge)

    settings = {"target": target, "threads": 1 + seed % 2}
    packable = case.operator == "conv2d" or (
        case.weights.ndim == 2 and "adj_lhs" not in case.options
    )
    if packable and seed % 4:
        assert case.build(**settings)(case.x, out=out, **case.extra_inputs) is out
    else:
        assert case.one_shot(out=out, **settings) is out
    case.check(out)


@pytest.mark.parametrize(
    "first", [*FIRSTS[:2], *(pytest.param(first, marks=pytest.mark.costly) for first in FIRSTS[2:])]
)
@pytest.mark.parametrize("draw", [random_conv, random_matmul])
def test_random_configurations(draw, first, target):
    for seed in range(first, min(first + SEEDS_PER_FORMAT, SEEDS.stop)):
        case = draw(seed)
        print(f"{draw.__name__}({seed}): {case}")
        run_guarded(case, seed, target)
