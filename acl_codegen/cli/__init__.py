"""The acl-codegen command. Each command is a module with `configure(parser)` and `run(options)`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import Error

COMMANDS = {
    "demo": "generate, compile, check and time a convolution",
    "targets": "list every target, and whether it runs here",
    "show": "print a kernel's source or assembly",
    "generate": "write kernels as a C library to ship",
    "compile": "write an ONNX model as a C library to ship",
    "run": "run an ONNX model on .npy files",
    "selftest": "check every kernel family on this machine",
    "tune": "time a layer's schedules and remember the best for this CPU",
    "cache": "show or clear the compiled kernels",
}


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="acl-codegen", description="Generates small, fast C kernels for inference."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:  # the others' imports would only slow it down
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(arguments or ["--help"])


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as from `show | head`; the flush at exit must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Error, OSError, MemoryError) as error:
        print(f"acl-codegen: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
