"""acl-codegen run: one inference of an ONNX model."""

import argparse
from pathlib import Path

import numpy as np

from ..errors import ArgumentError
from ..graph.blame import blaming
from ..graph.network import load_onnx
from .options import add_machine


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument(
        "inputs", type=Path, nargs="*", metavar="input", help="a .npy file for each input"
    )
    add_machine(parser)
    parser.add_argument(
        "--profile", action="store_true", help="print each layer's algorithm and time"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        metavar="FILE",
        help="a .npy file to write; one for each output",
    )


def run(options: argparse.Namespace) -> None:
    inputs = []
    for path in options.inputs:
        with blaming(f"cannot read {str(path)!r} as a .npy file"):
            inputs.append(np.lib.format.open_memmap(path, mode="r"))
    network = load_onnx(options.model, target=options.target, threads=options.threads)
    if options.output and len(options.output) != len(network.outputs):
        raise ArgumentError(f"give -o once for each of the {len(network.outputs)} outputs")
    results = network(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    for port, result in zip(network.outputs, results, strict=True):
        print(f"{port.name!r}: {result.dtype}{list(result.shape)}")
        print(np.array2string(result, threshold=24, edgeitems=2, precision=4))
    for path, result in zip(options.output or (), results, strict=False):
        with path.open("wb") as file:
            np.save(file, result)
    if options.profile:
        print(f"\n{network.explain(*inputs)}")
