"""acl-codegen show"""

import os
import sys
from argparse import ArgumentParser, Namespace

from ..errors import ArgumentError
from ..render import emit, is_opencl
from ..runtime.host import available_targets
from ..targets import target_named
from ..toolchain import find_compiler
from .families import add_families, config_from


def configure(parser: ArgumentParser) -> None:
    common = ArgumentParser(add_help=False)
    common.add_argument("--target", help="default: the best that this CPU runs")
    common.add_argument("--asm", action="store_true", help="compile, and print the assembly")
    add_families(parser, common, required=True)


def _print_code(text: str, language: str) -> None:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        from pygments import highlight
        from pygments.formatters import TerminalFormatter
        from pygments.lexers import get_lexer_by_name

        text = highlight(text, get_lexer_by_name(language), TerminalFormatter())
    sys.stdout.write(text)


def run(options: Namespace) -> None:
    config = config_from(options)
    target = options.target or ("opencl" if is_opencl(config) else available_targets()[0])
    source = emit(config, target)
    if not options.asm:
        _print_code(str(source), "c")
    elif is_opencl(config):
        raise ArgumentError("--asm is for CPU targets: an OpenCL driver compiles its own kernels")
    else:
        compiler = find_compiler(target_named(target).arch)
        _print_code(compiler.assembly(str(source), source.flags), "gas")
