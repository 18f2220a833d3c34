"""acl-codegen generate"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..bundle.build import Bundle
from ..bundle.folder import write_folder
from ..bundle.spec import Spec, checked_prefix, checked_targets, located, read_spec
from ..errors import ArgumentError
from ..render import emit, is_opencl
from .families import add_families, config_from


def _add_options(parser: ArgumentParser) -> None:
    """Without defaults, so that they may come before or after the family."""
    parser.add_argument("-o", "--output", metavar="DIR", default=SUPPRESS, help="folder to write")
    parser.add_argument("--prefix", default=SUPPRESS, help="starts every symbol (default: acl)")
    parser.add_argument(
        "--target",
        dest="targets",
        metavar="TARGET",
        action="extend",
        type=lambda text: text.split(","),
        default=SUPPRESS,
        help="repeat it to choose among several at run time (default: portable)",
    )


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--spec", metavar="FILE", help="a TOML list of kernels and layers")
    common = ArgumentParser(add_help=False)
    _add_options(parser)
    _add_options(common)
    add_families(parser, common, required=False)


def _from_flags(options: Namespace, given: dict[str, Any]) -> list[Path]:
    config, name = config_from(options), options.family.replace("-", "_")
    prefix = checked_prefix(given.get("prefix", "acl"))
    if not is_opencl(config):
        targets = checked_targets(given.get("targets", "portable"))
        return Bundle(Spec(prefix, targets, {name: config}, {})).write(options.output)
    for target in given.get("targets", ["opencl"]):
        source = emit(config, target, f"{prefix}_{name}")  # refuses any other target
    files = {f"{source.name}.cl": str(source)}
    return write_folder(options.output, files, prefix, {"targets": ["opencl"]})


def run(options: Namespace) -> None:
    if bool(options.spec) == bool(options.family):
        raise ArgumentError("generate needs either a family, such as gemm, or --spec FILE")
    if not getattr(options, "output", ""):
        raise ArgumentError("generate needs a folder to write: -o DIR")
    given = {key: getattr(options, key) for key in ("prefix", "targets") if key in options}
    if options.spec:
        spec = read_spec(options.spec, **given)
        with located(options.spec):
            bundle = Bundle(spec)
        paths = bundle.write(options.output)
    else:
        paths = _from_flags(options, given)
    print(*paths, sep="\n")
