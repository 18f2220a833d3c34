"""Checks and times calls that do the same work."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from acl_codegen.reference import relative_error

TURNS = 3


@dataclass
class Runner:
    run: Callable[[], object]
    result: Callable[[], np.ndarray]  # runs once, and gives the output with our order of axes
    expected: np.ndarray | None = None  # where it cannot be asked for quite the same thing


@dataclass
class Row:
    """One line of a table. The first time is ours, and the others are its rivals'."""

    case: str
    seconds: dict[str, float]
    notes: list[str] = field(default_factory=list)
    ceiling: float | None = None  # our share of it
    index: int = 0  # for --only

    @property
    def ratio(self):
        """How many times as fast as the fastest rival we are."""
        ours, *rivals = self.seconds.values()
        return min(rivals) / ours if rivals else None


class WrongResult(Exception):
    pass


def check(name, actual, expected, exact):
    """Raises WrongResult, or returns whether an 8-bit result is only roughly right.

    Without a dot-product instruction most peers let 16-bit sums saturate. They still race.
    """
    if actual.shape != expected.shape:
        raise WrongResult(f"{name} gave shape {actual.shape}, not {expected.shape}")
    if actual.dtype.kind == "f":
        error = relative_error(actual, expected)
        if not error <= (3e-5 if exact else 1e-3):
            raise WrongResult(f"{name} is off by {error:.1e} of the largest output")
        return False
    errors = np.abs(actual.astype(np.int64) - expected)
    if errors.max() > 0 if exact else errors.mean() > 1 + expected.std() / 2:
        raise WrongResult(f"{name} is off by up to {errors.max()}")
    return errors.max() > 1


def typical_time(run, seconds):
    """The median over at least one call."""
    times, clock = [], time.perf_counter
    deadline = clock() + seconds
    while not times or clock() < deadline:
        start = clock()
        run()
        times.append(clock() - start)
    return median(times)


def settle():
    """Waits for the last library's workers to stop spinning."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def take_turns(calls, seconds, threads):
    """Each call's time in its best turn, so that a busy moment of the machine harms nobody."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(TURNS):
        for name, run in calls.items():
            if threads > 1:
                settle()
            best[name] = min(best[name], typical_time(run, seconds / TURNS))
    return best


def fastest(runners, seconds, threads):
    """The best of a library's ways to do one thing."""
    if len(runners) == 1:
        return runners[0]
    times = take_turns(dict(enumerate(runner.run for runner in runners)), seconds / 4, threads)
    return runners[min(times, key=times.get)]
