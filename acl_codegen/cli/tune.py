"""acl-codegen tune"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..arrays import as_shape, check_size
from ..epilogue import BYTES
from ..ops.conv2d import Conv2d
from ..ops.matmul import MatMul
from ..quantization import Quantization
from .options import add_machine, extents


def padding(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input", type=extents, default="1x56x56x64", help="NxHxWxC, or MxK (default: %(default)s)"
    )
    add(
        "--weights",
        type=extents,
        default="3x3x64x64",
        help="HxWxIxO, or KxN (default: %(default)s)",
    )
    add("--dtype", choices=("float32", *BYTES), default="float32", help="of the input and output")
    add("--padding", type=padding, default="same", help="same (default), valid or a number")
    for name in ("stride", "dilation", "groups"):
        add(f"--{name}", type=int, default=1)
    add_machine(parser)


def run(options: Namespace) -> None:
    check_size("--weights", as_shape(options.weights))
    quantized = options.dtype in BYTES
    weights = np.broadcast_to(np.int8(1) if quantized else np.float32(1), options.weights)
    chosen: dict[str, Any] = {"target": options.target, "threads": options.threads, "tune": True}
    if quantized:
        chosen["quant"] = Quantization(input_scale=1, weight_scale=1, output_scale=1)
    window = {name: getattr(options, name) for name in ("padding", "stride", "dilation", "groups")}
    operator = (
        MatMul(weights, **chosen) if weights.ndim == 2 else Conv2d(weights, **window, **chosen)
    )
    print(operator.explain(options.input, options.dtype))
    print("Operators built with tune=True now use this schedule without timing again.")
