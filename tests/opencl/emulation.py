"""Lets any device run the multiply steps of others, by rewriting the emitted source."""

import re
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from acl_codegen.opencl import devices
from acl_codegen.opencl.config import MatMulConfig
from acl_codegen.opencl.steps import STEPS

PRELUDE = Path(__file__).with_suffix(".cl").read_text()
# The functions on the way from the kernel to an instruction that work-items share.
COOPERATIVE = "accumulate|multiply|mac|mac_word|mma|load_operands|load_matrix|arm_matrix_multiply"


def _instruction(statement):
    """The stand-in for one inline PTX statement, with the same operands in the same order."""
    opcode = re.search(r'"([\w.]+)', statement[0])[1]
    found = re.findall(r'"[+=]?[rfl]"\(((?:[^()]|\([^()]*\))*)\)', statement[0])
    operands = ", ".join(found).replace("(uint)(size_t)", "")
    name, *modifiers = opcode.split(".")
    if name == "mma":
        return f"ptx_mma(dot_{modifiers[-3]}_{modifiers[-2]}, {operands});"
    if name == "dp4a":
        return f"ptx_dp4a(dot_{modifiers[0][0]}8_{modifiers[1][0]}8, {operands});"
    if name == "ldmatrix":
        return f"ptx_ldmatrix({operands});"
    return f"ptx_copy({operands});" if operands else ""  # the copies are done at once: no waits


def _rewritten(source):
    text = re.sub(r"__asm__.*?\);$", _instruction, source.text, flags=re.S | re.M)
    text = re.sub(r"#pragma (unroll|OPENCL).*", "", text)
    text = re.sub(rf"\b({COOPERATIVE})\(", r"\1(exchange, ", text)
    text = re.sub(r"^(INLINE \w+ \w+\()exchange", r"\1local uint *exchange", text, flags=re.M)
    first = "    const size_t product = "
    text = text.replace(first, f"local uint exchange[{source.plan.items} * SLOTS];\n{first}")
    return replace(source, text=PRELUDE + text)


@contextmanager
def emulating(step):
    """Inside, the default device is a GPU that has `step`. It is left alone if it really has."""
    needs, real = STEPS[step].needs, devices.hardware(devices.queue_for(None).device)
    if needs in {"", *real.features}:
        yield
        return
    pretended = replace(real, features=frozenset({needs}), is_cpu=False)
    emit = MatMulConfig.opencl_source
    with (
        patch.object(devices, "hardware", lambda device: pretended),
        patch.object(MatMulConfig, "opencl_source", lambda *args: _rewritten(emit(*args))),
    ):
        yield
