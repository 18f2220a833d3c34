"""acl-codegen selftest"""

from argparse import ArgumentParser, Namespace

import numpy as np

from ..bundle.samples import TOLERANCE, sample
from ..errors import Error
from ..kernels.base import Config
from ..kernels.conv import ConvConfig
from ..kernels.families import FAMILIES
from ..kernels.finalize import FinalizeConfig
from ..kernels.winograd import WinogradConfig
from ..reference import relative_error
from ..runtime.host import available_targets, host_machine
from ..runtime.jit import Kernel, load_many

_REQUANTIZED = {"dtype": "uint8", "output_dtype": "uint8", "add_a_offset": True}
_TRANSFORMS = ("input", "weights", "output")
CONFIGS: dict[str, Config] = {
    **{name: family() for name, family in FAMILIES.items()},
    "finalize": FinalizeConfig(add_a_offset=True, add_b_offset=True),
    **{f"winograd, {stage} stage": WinogradConfig(stage=stage) for stage in _TRANSFORMS},
    "conv, 8-bit": ConvConfig(**_REQUANTIZED),  # type: ignore[arg-type]
    "winograd, 8-bit": WinogradConfig(**_REQUANTIZED),  # type: ignore[arg-type]
}


def configure(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--target", help="default: the one that operators use here")
    which.add_argument("--all", action="store_true", help="every target that this CPU runs")


def _is_right(kernel: Kernel) -> bool:
    arguments, keywords, expected = sample(kernel.config, kernel.plan.target)
    actual = kernel(*arguments, **keywords)
    if expected.dtype.kind == "f":
        return relative_error(actual, expected) <= TOLERANCE
    return np.array_equal(actual, expected)


def run(options: Namespace) -> None:
    verdicts = []
    for name in available_targets() if options.all else [options.target]:
        target = host_machine(name).target
        print(f"target: {target.name}", flush=True)
        kernels = load_many(config.plan(target) for config in CONFIGS.values())
        for label, kernel in zip(CONFIGS, kernels, strict=True):
            verdicts.append(_is_right(kernel))
            print(f"{'ok' if verdicts[-1] else 'FAILED':<7}{label}")
    summary = f"{verdicts.count(True)} right, {verdicts.count(False)} wrong"
    if not all(verdicts):
        raise Error(summary)
    print(summary)
