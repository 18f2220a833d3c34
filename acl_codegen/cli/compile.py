"""acl-codegen compile: an ONNX model as a C library."""

import argparse
from pathlib import Path

from ..checks import integer
from ..graph.bundle import write_bundle
from ..graph.compiler import compile_model
from ..graph.model import read_model
from ..graph.ports import fix_shapes, fixed_shapes
from ..graph.stored import read_source
from ..render import identifier
from ..runtime.host import MAX_THREADS
from ..targets import TARGETS, Machine
from .options import extents


def shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    return name, extents(sizes)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write"
    )
    parser.add_argument("--target", choices=TARGETS, default="portable", help="default: portable")
    parser.add_argument("--prefix", default="net", help="of every symbol and file; default: net")
    parser.add_argument(
        "--shape",
        type=shape,
        action="append",
        default=[],
        metavar="[INPUT=]1x3x224x224",
        help="fixes an input whose size the model leaves open; default INPUT: the first",
    )
    parser.add_argument("--threads", type=int, default=1, help="to plan for; any number may run it")
    parser.add_argument(
        "--pack-at-startup",
        action="store_true",
        help="store the original weights, which are smaller, and pack them on the device",
    )


def run(options: argparse.Namespace) -> None:
    identifier("--prefix", options.prefix)
    target = TARGETS[options.target]
    machine = Machine(target, target.caches, integer("--threads", options.threads, 1, MAX_THREADS))
    model = read_model(*read_source(options.model))
    first = next((port.name for port in model.inputs), "")
    ports = fix_shapes(model.inputs, {name or first: sizes for name, sizes in options.shape})
    program = compile_model(model, fixed_shapes(ports, "fix it with --shape"), machine)
    for path in write_bundle(program, options.output, options.prefix, options.pack_at_startup):
        print(path)
