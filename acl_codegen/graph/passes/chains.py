"""Joins elementwise functions into chains that read and write memory once."""

from dataclasses import replace

from ...kernels.elementwise import Instruction
from ..ir import Chain, Node
from .rewrite import Sole

_MAX_LENGTH = 12  # longer chains run out of registers


def _joins(source: Node, reader: Node, sole: Sole) -> bool:
    """Dequantising again is cheaper than reading four times the bytes."""
    if not isinstance(source.op, Chain) or source.shape != reader.shape:
        return False
    return sole(source) or [step.function for step in source.op.instructions] == ["dequantize"]


def fuse_chains(node: Node, sole: Sole) -> Node | None:
    """An instruction's argument is the index of an input, or ~i for the result of instruction i."""
    if not node.function:
        return None
    inputs: dict[Node, int] = {}
    instructions: list[Instruction] = []
    arguments = []
    for source in node.inputs:
        inner = source.op.instructions if isinstance(source.op, Chain) else ()
        if _joins(source, node, sole) and len(instructions) + len(inner) < _MAX_LENGTH:
            places = [inputs.setdefault(x, len(inputs)) for x in source.inputs]
            offset = len(instructions)
            for step in inner:
                moved = tuple(places[i] if i >= 0 else i - offset for i in step.arguments)
                instructions.append(step._replace(arguments=moved))
            arguments.append(~(len(instructions) - 1))
        else:
            arguments.append(inputs.setdefault(source, len(inputs)))
    instructions.append(Instruction(node.function, tuple(arguments), node.dtype))
    return replace(node, op=Chain(tuple(instructions)), inputs=tuple(inputs))
