"""acl-codegen demo"""

import time
import timeit
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

import numpy as np

from .. import reference
from ..errors import Error
from ..ops.conv2d import Conv2d
from .options import add_machine

_SIZE, _CHANNELS = 56, 64  # the first 3x3 layers of ResNet
_ERROR_BOUND = 3e-5


def configure(parser: ArgumentParser) -> None:
    add_machine(parser)


def run(options: Namespace) -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((1, _SIZE, _SIZE, _CHANNELS), np.float32)
    weights = random.standard_normal((3, 3, _CHANNELS, _CHANNELS), np.float32)
    bias = random.standard_normal(_CHANNELS, np.float32)
    layer: dict[str, Any] = {"padding": "same", "activation": "relu"}
    machine = {"target": options.target, "threads": options.threads}
    print(f"3x3 convolution with bias and ReLU: {_SIZE}x{_SIZE} pixels, {_CHANNELS} channels\n")

    start = time.perf_counter()
    conv = Conv2d(weights, bias, **layer, **machine)
    y = conv(x)
    first_call = time.perf_counter() - start
    lines = conv.source(x.shape).count("\n")
    print(f"{conv.explain(x.shape)}\n")
    print(f"generated  {lines} lines of C; first result after {first_call:.2f} s")

    error = reference.relative_error(y, reference.conv2d(x, weights, bias, **layer))
    if not error <= _ERROR_BOUND:
        raise Error(f"the result is wrong: its relative error is {error:.1e}")
    print(f"checked    against float64: largest error {error:.1e} of the largest output")

    direct = Conv2d(weights, bias, algorithm="direct", **layer, **machine)
    operations = 2 * weights.size * _SIZE**2
    for name, operator in (("as planned", conv), ("direct", direct)):
        seconds = min(timeit.repeat(partial(operator, x, out=y), number=1, repeat=100))
        rate = f"{operations / seconds / 1e9:.0f} effective GFLOP/s"
        print(f"timed      {name}: {seconds * 1e3:.2f} ms, {rate}")
    print("\nRead such a kernel with: acl-codegen show winograd --output-tile 4x4")
