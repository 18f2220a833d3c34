"""Races of whole networks."""

from functools import partial

import numpy as np

from acl_codegen.reference import relative_error

from . import fresh, models
from .peers import runtimes
from .race import Row, WrongResult, take_turns


def _entrants(options):
    return ["acl_codegen", *(name for name in options.peers if name in ("onnxruntime", "openvino"))]


def inference(model, options):
    """Results are checked against the first peer's: int8 loosely, as peers may saturate."""
    path, x = str(models.model_path(model)), models.image()
    calls = {
        name: partial(runtimes.network(name, path, options.threads, options.target), x)
        for name in _entrants(options)
    }
    ours, *theirs = [np.array(call()) for call in calls.values()]
    notes = []
    if theirs:
        error = relative_error(ours, theirs[0])
        if not error <= (0.1 if model.endswith("int8") else 1e-4):
            raise WrongResult(f"{error:.1e} of the largest output away from the first peer")
        notes.append(f"differs by {error:.0e}")
    return Row(model, take_turns(calls, 6 * options.seconds, options.threads), notes)


def start(model, options):
    """From a new process's import to its first result; ours with a warm cache."""
    arguments = str(models.model_path(model)), models.image(), options.threads, options.target
    with fresh.empty_cache():
        cold, _ = fresh.in_new_process(fresh.start_network, "acl_codegen", *arguments)
        starts = {
            name: fresh.in_new_process(fresh.start_network, name, *arguments)
            for name in _entrants(options)
        }
    peaks = " / ".join(f"{peak:.0f}" for _, peak in starts.values())
    seconds = {name: seconds for name, (seconds, _) in starts.items()}
    return Row(model, seconds, [f"cold {cold:.1f} s", f"peak memory {peaks} MB"])
