"""Whether time and memory grow in proportion to the work."""

from dataclasses import replace

from . import fresh, ours
from .cases import Conv, Gemm, problem_for
from .race import Row, take_turns

FACTOR = 10
CASES = [
    (replace(case, dtype=dtype), extent)
    for dtype in ("fp32", "int8")
    for case, extents in (
        (Conv(112, 112, 64, 64), ("n", "h", "w")),
        (Conv(28, 28, 128, 128), ("cin", "cout")),
        (Conv(112, 112, 32, 64, stride=2), ("h",)),
        (Conv(112, 112, 32, 32, groups=32), ("n",)),
        (Gemm(512, 512, 512), ("m", "n", "k")),
    )
    for extent in extents
]


def grown(case_and_extent, options):
    """A ratio of 1 is linear. Memory counts the output and the packed weights too."""
    small, extent = case_and_extent
    large = replace(small, **{extent: FACTOR * getattr(small, extent)})
    settings = {"threads": options.threads, "target": options.target}
    calls = {case: ours.runner(problem_for(case), **settings).run for case in (small, large)}
    times = take_turns(calls, options.seconds, options.threads)
    memory = [fresh.in_new_process(fresh.call_memory, case, *settings.values()) for case in calls]
    return Row(
        f"{small}, {FACTOR} {extent}",
        {"grown": times[large], "linear": FACTOR * times[small]},
        ["memory {:.0f} > {:.0f} MB".format(*memory)],
    )
