"""The C that calls a program's kernels in turn. The JIT and the bundles share it."""

import math
import re
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from ..bundle.literals import initialiser
from ..kernels.base import Plan
from ..render import header, render_template
from ..runtime.library import fingerprint
from ..signature import C_TYPES
from .lowering import Program
from .ports import Port
from .weights import TAG_BYTES, WeightsLayout


def as_comment(text: str) -> str:
    """A name from the model, cut down to characters that cannot end or continue a comment."""
    return re.sub(r"[^\w .,:;/()\[\]+=-]", "_", text[:80], flags=re.ASCII)


class Layer(NamedTuple):
    comment: str
    kernel: str
    task: str
    args: dict[str, str]
    threads: int | None  # the most that are worth waking, if fewer than were planned for
    has_scratch: bool
    packs: bool


class Parameter(NamedTuple):
    name: str
    declaration: str
    comment: str
    elements: int
    nbytes: int
    is_input: bool


class Driver:
    """`original` is the layout of weights that are packed at start-up, where that is wanted."""

    def __init__(
        self,
        program: Program,
        prefix: str,
        packed: WeightsLayout,
        original: WeightsLayout | None = None,
    ) -> None:
        self.program, self.prefix, self.packed, self.original = program, prefix, packed, original
        plans = dict.fromkeys(step.call.plan for step in program.steps)
        self.kernels: dict[Plan[Any], str] = {
            plan: f"{prefix}_{plan.name[:48]}_{index}" for index, plan in enumerate(plans)
        }
        self.layers = [self._layer(index) for index in range(len(program.steps))]
        self.parameters = [
            *(_parameter(f"input{i}", port, True) for i, port in enumerate(program.inputs)),
            *(_parameter(f"output{i}", port, False) for i, port in enumerate(program.outputs)),
        ]
        # Covers all that decides the code and the layout of the weights, but not their values.
        facts = (self.kernels, self.layers, self.parameters, program.arena.nbytes, packed.nbytes)
        self.digest = sha256(repr((facts, fingerprint("graph"))).encode()).hexdigest()[:32]
        self.tag = f"acl_codegen packed {self.digest}"
        self.original_tag = f"acl_codegen original {self.digest}"

    def _layer(self, index: int) -> Layer:
        step, arena = self.program.steps[index], self.program.arena
        call = step.call
        places = {name: ("job->weights", at) for name, at in self.packed.constants[index].items()}
        for name, view in step.tensors.items():
            if view.buffer.port is not None:
                places[name] = f"job->tensors[{view.buffer.port}]", 0
            elif view.buffer.in_arena:
                places[name] = "job->arena", arena.offsets[view.buffer]
            base, start = places[name]
            places[name] = base, start + view.offset * view.itemsize
        if step.weights is not None:
            places["packed"] = "job->weights", self.packed.matrices[index]
            if self.original:
                places["weights"] = "job->original", self.original.matrices[index]
        pointers = {name: f"at({base}, {offset})" for name, (base, offset) in places.items()}
        return Layer(
            as_comment(f"{step.name[:40]}: {call.algorithm}"),
            self.kernels[call.plan],
            step.task,
            initialiser(call.plan, call.args, pointers),
            call.threads if call.threads < self.program.machine.threads else None,
            "scratch" in call.plan.sizes,
            bool(self.original) and step.weights is not None,
        )

    def files(self) -> dict[str, str]:
        """PREFIX.c includes a header for each of `kernels`, which the caller provides."""
        context = {"d": self, "name": self.prefix, "tag_bytes": TAG_BYTES}
        declarations = render_template("network/driver.h.j2", **context)
        return {
            f"{self.prefix}.h": header(self.prefix, declarations),
            f"{self.prefix}.c": render_template("network/driver.c.j2", **context),
        }


def _parameter(name: str, port: Port, is_input: bool) -> Parameter:
    declaration = f"{'const ' if is_input else ''}{C_TYPES[port.dtype]} *{name}"
    comment = as_comment(f"{port.name[:40]}, {port.dtype}{list(port.shape)}")
    elements = math.prod(port.extents)
    nbytes = elements * np.dtype(port.dtype).itemsize
    return Parameter(name, declaration, comment, elements, nbytes, is_input)
