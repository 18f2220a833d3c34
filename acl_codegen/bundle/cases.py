"""The cases that a bundle's self-test and timing program run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from ..kernels.base import Args, Array, Plan
from ..layout import itemsize
from ..render import render_template
from .entries import KernelEntry, LayerEntry
from .literals import Constants, initialiser, literal
from .samples import TOLERANCE, noise, random_array, sample

PROGRAMS = {"selftest": "programs/selftest.c", "timing": "programs/timing.c"}
_STORED_FLOATS = 100
_RANDOM = {"float32": "random_floats", "int32": "random_words"}


class FloatCheck(NamedTuple):
    """Few enough values to store, spread over the output."""

    length: int
    expected: str
    step: int
    tolerance: str


class ByteCheck(NamedTuple):
    size: int
    checksum: int


@dataclass
class Case:
    name: str
    values: dict[str, str]  # of the argument struct, in C
    check: FloatCheck | ByteCheck
    packs: bool = False
    has_scratch: bool = True
    takes_args: bool = True  # in its size functions, as a kernel does and a layer does not
    targets: list[str] = field(default_factory=list, compare=False)  # none means all


def _random(array: Array) -> str:
    return f"{_RANDOM.get(array.dtype.name, 'random_bytes')}({array.size})"


def _check(expected: Array, constants: Constants, name: str) -> FloatCheck | ByteCheck:
    if expected.dtype.kind != "f":
        data = np.frombuffer(expected.tobytes(), np.uint8)
        return ByteCheck(data.size, int((data * (noise(data.size) | 1)).sum(dtype=np.uint32)))
    step = expected.size // _STORED_FLOATS + 1
    while gcd(step, expected.size) != 1:  # so that it visits every row and column
        step += 1
    stored = constants.name_of(expected.ravel()[::step].astype(np.float32), f"{name}_expected")
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return FloatCheck(
        expected.size, stored, step, literal(float(f"{TOLERANCE * largest:.2g}"), "float32")
    )


def _kernel_case(entry: KernelEntry, stem: str, plan: Plan[Any], constants: Constants) -> Case:
    """Records what a call from Python would hand to the kernel."""
    arguments, keywords, expected = sample(entry.config, plan.target)
    calls: list[Args] = []
    invoke: Any = plan.invoke
    invoke(lambda _, args: calls.append(args), *arguments, **keywords)
    [args] = calls
    pointers = {"output": f"buffer({args['output'].nbytes})", "packed": "NULL"}
    for member, array in args.items():
        if member in pointers or not isinstance(array, np.ndarray):
            continue
        if np.array_equal(array, random_array(array.dtype.name, *array.shape)):
            pointers[member] = _random(array)
        else:
            stored = constants.name_of(array, f"{stem}_{member}_values")
            pointers[member] = f"copy_of({stored}, sizeof {stored})"
    values, check = initialiser(plan, args, pointers), _check(expected, constants, stem)
    return Case(entry.name, values, check, "packed" in args, "scratch" in plan.sizes)


def _kernel_cases(entry: KernelEntry, constants: Constants) -> list[Case]:
    """One, unless the right answer depends on the target, as a packed layout does."""
    cases: list[Case] = []
    for stem, plan in entry.plans.items():
        case = _kernel_case(entry, stem, plan, constants)
        if case not in cases:
            cases.append(case)
        cases[cases.index(case)].targets.append(plan.target.name)
    if len(cases) == 1:
        cases[0].targets.clear()
    return cases


def _layer_case(entry: LayerEntry, constants: Constants) -> Case:
    inputs = {t.name: random_array(t.dtype, *entry.shapes[t.name]) for t in entry.tensors[:-1]}
    values = {name: _random(array) for name, array in inputs.items()}
    expected = entry.layer.expected(inputs.pop("input"), **inputs)
    values["output"] = f"buffer({expected.size * itemsize(entry.tensors[-1].dtype)})"
    return Case(entry.name, values, _check(expected, constants, entry.name), takes_args=False)


def program_files(
    prefix: str, kernels: Iterable[KernelEntry], layers: Iterable[LayerEntry]
) -> dict[str, str]:
    constants = Constants()
    cases = [case for entry in kernels for case in _kernel_cases(entry, constants)]
    cases += [_layer_case(entry, constants) for entry in layers]
    text = render_template("bundle/cases.h.j2", prefix=prefix, cases=cases, constants=constants)
    fixed = ("harness.h", "selftest.c", "timing.c")
    return {"programs/cases.h": text} | {
        f"programs/{name}": render_template(f"bundle/{name}") for name in fixed
    }
