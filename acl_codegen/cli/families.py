"""One subcommand per kernel family, with a flag for each field of its configuration."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields
from typing import Any, get_args, get_origin, get_type_hints

from ..bundle.families import ALL_FAMILIES
from ..kernels.base import Config


def _pair(text: str) -> int | tuple[int, ...]:
    """Reads 4x4, or 4 for the same."""
    try:
        numbers = tuple(int(word) for word in text.lower().replace(",", "x").split("x"))
    except ValueError:
        raise ArgumentTypeError(f"expected two sizes such as 4x4, not {text!r}") from None
    return numbers * 2 if len(numbers) == 1 else numbers


def _flag_form(annotation: Any) -> dict[str, Any]:
    kinds = {get_origin(kind) or kind for kind in (annotation, *get_args(annotation))}
    if bool in kinds:
        return {"action": BooleanOptionalAction}
    if tuple in kinds:
        return {"type": _pair, "metavar": "HxW"}
    return {"type": int, "metavar": "N"} if int in kinds else {"metavar": "NAME"}


def _add_fields(parser: ArgumentParser, config: Any) -> None:
    annotations = get_type_hints(config)
    for field in fields(config):
        text, default = field.metadata.get("help", ""), field.default
        if isinstance(default, tuple):
            default = "x".join(map(str, default))
        if default is not None:
            text += f" (default: {default})"
        parser.add_argument(
            f"--{field.name.replace('_', '-')}",
            default=SUPPRESS,
            help=text.replace("%", "%%"),
            **_flag_form(annotations[field.name]),
        )


def add_families(parser: ArgumentParser, common: ArgumentParser, required: bool) -> None:
    """Each family also takes the options of `common`."""
    families = parser.add_subparsers(dest="family", required=required, metavar="FAMILY")
    for name, config in ALL_FAMILIES.items():
        summary = (config.__doc__ or "").splitlines()[0]
        family = families.add_parser(name, help=summary, description=summary, parents=[common])
        _add_fields(family, config)


def config_from(options: Namespace) -> Config:
    config: Any = ALL_FAMILIES[options.family]
    names = [field.name for field in fields(config) if field.name in options]
    made: Config = config(**{name: getattr(options, name) for name in names})
    return made
