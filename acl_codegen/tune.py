"""Times the legal schedules and remembers the fastest for this CPU."""

import json
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from . import cache
from .arrays import dense_array, empty
from .geometry import Shape
from .kernels.base import Array, Call
from .planner.layer import Layer
from .runtime.host import cpu_identity
from .runtime.jit import load, load_many
from .targets import Machine

FORMAT_VERSION = 1
ROUNDS = 3  # candidates take turns, so that a noisy moment does not decide
SECONDS_A_TURN = 0.005
BLOCKINGS_A_KERNEL = 8
HOPELESS = 2.5  # times the best modelled cost

Trial = Callable[[], object]


def _entry(key: str) -> str:
    return cache.entry_name("tuning", key, ".json")


def remembered(key: str) -> str | None:
    """The name of the candidate that won under this key, if any did."""
    record = cache.read(_entry(key))
    return None if record is None else str(json.loads(record)["winner"])


def _seconds(trial: Trial) -> float:
    best, stop = float("inf"), time.perf_counter() + SECONDS_A_TURN
    while (start := time.perf_counter()) < stop or best == float("inf"):
        trial()
        best = min(best, time.perf_counter() - start)
    return best


def fastest(key: str, candidates: Mapping[str, Callable[[], Trial]]) -> str:
    """The name of the fastest candidate. Each builds the callable to be timed."""
    if (winner := remembered(key)) in candidates:
        return str(winner)
    from tqdm import tqdm

    trials: dict[str, Trial] = {}
    seconds = dict.fromkeys(candidates, float("inf"))
    for name in tqdm([*candidates] * ROUNDS, desc="tuning", leave=False, disable=None):
        if name not in trials:
            trials[name] = candidates[name]()
        trials[name]()  # brings this candidate's weights back into cache
        seconds[name] = min(seconds[name], _seconds(trials[name]))
    winner = min(seconds, key=seconds.__getitem__)
    record = {"format": FORMAT_VERSION, "winner": winner, "seconds": seconds}
    cache.write(_entry(key), json.dumps(record).encode())
    return winner


def _shortlist(calls: list[Call]) -> dict[str, Call]:
    """The best few blockings of each kernel that stands a chance, by name."""
    by_kernel: dict[str, list[Call]] = {}
    for call in calls:
        if call.cycles <= HOPELESS * calls[0].cycles:
            by_kernel.setdefault(call.algorithm, []).append(call)
    return {
        f"{call.algorithm} {call.blocking}": call
        for rivals in by_kernel.values()
        for call in rivals[:BLOCKINGS_A_KERNEL]
    }


def fastest_call(layer: Layer, shape: Shape, dtype: Any, machine: Machine, residual: bool) -> Call:
    calls = _shortlist(layer.candidates(shape, dtype, machine, residual))
    default = next(iter(calls.values()))
    config = default.plan.config
    job = (
        *(layer.weights.shape, shape, default.output_shape, config.types, residual),
        *(default.args.get(name) for name in ("stride_y", "stride_x", "dilation_y", "dilation_x")),
        sorted({call.algorithm for call in calls.values()}),
    )
    key = repr((cpu_identity(), machine.target.name, machine.threads, job))
    if len(calls) == 1 or 0 in default.output_shape:
        return default
    if (winner := remembered(key)) in calls:
        return calls[str(winner)]

    load_many(call.plan for call in calls.values())
    outputs = (empty(default.output_shape, default.output_dtype) for _ in range(1 + residual))
    tensors = dict(
        zip(("input", "output", "residual"), (empty(shape, config.dtype), *outputs), strict=False)
    )
    for tensor in tensors.values():
        tensor.fill(1)
    packed: dict[Any, Array] = {}

    def trial(call: Call) -> Trial:
        kernel = load(call.plan)
        if call.plan not in packed:
            weights = dense_array("weights", layer.weights)
            packed[call.plan] = kernel.pack(weights, call.args, machine.threads)
        return kernel.bind(
            "run", {**call.args, **tensors, "packed": packed[call.plan]}, call.threads, late=()
        )

    return calls[fastest(key, {name: partial(trial, call) for name, call in calls.items()})]
