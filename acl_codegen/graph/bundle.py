"""A program as a folder of C, with its weights in a file beside it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..bundle.folder import write_folder
from ..bundle.parts import cmake_file, pool_files, targeted
from ..kernels.base import Array, PackingPlan
from ..render import identifier, render, render_template
from .driver import Driver
from .lowering import Program
from .steps import Step
from .weights import WeightsLayout


def _packed(step: Step) -> Array | None:
    if step.weights is None:
        return None
    return cast(PackingPlan[Any], step.call.plan).pack(step.weights.values(), step.call.args)


def _layout(program: Program, matrices: Sequence[Array | None]) -> WeightsLayout:
    return WeightsLayout(program, [0 if matrix is None else matrix.nbytes for matrix in matrices])


def write_bundle(
    program: Program, folder: str | PathLike[str], prefix: str, pack_at_startup: bool = False
) -> list[Path]:
    """Needs no compiler, and writes the same bytes on every run."""
    identifier("prefix", prefix)
    target = program.machine.target
    matrices = [_packed(step) for step in program.steps]
    packed = stored = _layout(program, matrices)
    if pack_at_startup:
        matrices = [step.weights.values() if step.weights else None for step in program.steps]
        stored = _layout(program, matrices)
    driver = Driver(program, prefix, packed, stored if pack_at_startup else None)
    weights = np.zeros(stored.nbytes, np.uint8)
    stored.fill(weights, driver.original_tag if pack_at_startup else driver.tag, matrices)

    files = driver.files() | pool_files(prefix)
    for plan, name in driver.kernels.items():
        files |= render(plan, name).files()
        files[f"{name}.c"] = targeted(files[f"{name}.c"], target)
    files[f"embed/{prefix}_weights.c"] = render_template("network/embed.c.j2", name=prefix)
    files["programs/run.c"] = render_template("network/run.c.j2", name=prefix, d=driver)
    files |= cmake_file(prefix, files, [target], {"run": "programs/run.c"})
    description = {
        "target": target.name,
        "inputs": [vars(port) for port in program.inputs],
        "outputs": [vars(port) for port in program.outputs],
        "arena_bytes": program.arena.nbytes,
    }
    return write_folder(
        folder, {**files, f"{prefix}.weights": weights.tobytes()}, prefix, description
    )
