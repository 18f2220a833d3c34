import itertools

import numpy as np
import pytest

from acl_codegen.graph.arena import plan_arena
from acl_codegen.graph.views import Buffer


@pytest.mark.parametrize("seed", range(20))
def test_buffers_that_are_alive_together_never_overlap(seed):
    rng = np.random.default_rng(seed)
    buffers = [Buffer(int(size)) for size in rng.integers(1, 5000, 40)]
    touched = [
        [new, *(buffers[max(i - back, 0)] for back in (1, rng.integers(8)))]
        for i, new in enumerate(buffers)
    ]
    arena = plan_arena(touched)
    for time in range(len(touched)):
        alive = set().union(*touched[: time + 1]) & set().union(*touched[time:])
        spans = sorted((arena.offsets[x], arena.offsets[x] + x.nbytes) for x in alive)
        assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
        assert sum(x.nbytes for x in alive) <= arena.live_bytes
        assert spans[-1][1] <= arena.nbytes
    assert all(offset % 64 == 0 for offset in arena.offsets.values())
    assert arena.nbytes <= 1.2 * arena.live_bytes
