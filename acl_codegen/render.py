"""Plan to source text. Pure: no compiler, no clock and no look at the host."""

import re
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import ArgumentError, DtypeError
from .kernels.base import Config, Plan
from .signature import C_TYPES
from .targets import target_named
from .wrapping import wrap

if TYPE_CHECKING:
    from jinja2 import Environment

_FUNCTION = re.compile(r"^(?:INLINE|static) [^(=]*?(\w+)\(", re.MULTILINE)
_LONE_TYPE = re.compile(r"typedef .* (\w+);")


@dataclass(frozen=True)
class Source:
    """One kernel in C. `str(source)` is a single file that needs no other."""

    name: str
    declarations: str  # the contract, the argument struct and the prototypes
    definitions: str
    flags: tuple[str, ...]  # that the target needs from GCC or clang

    def __str__(self) -> str:
        return f"{self.declarations}\n{self.definitions}"

    def files(self) -> dict[str, str]:
        """The text of NAME.h and NAME.c."""
        return {
            f"{self.name}.h": header(self.name, self.declarations),
            f"{self.name}.c": f'#include "{self.name}.h"\n\n{self.definitions}',
        }

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes NAME.h and NAME.c, and returns their paths."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        files = self.files()
        for name, text in files.items():
            Path(folder, name).write_text(text, newline="\n")
        return [Path(folder, name) for name in files]


@cache
def _environment() -> "Environment":
    from jinja2 import (  # slow, and a warm start skips it
        Environment,
        PackageLoader,
        StrictUndefined,
    )

    environment = Environment(
        loader=PackageLoader("acl_codegen.templates", ""),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters["ctype"] = C_TYPES.__getitem__
    environment.filters["literal"] = _literal
    return environment


def _literal(value: Any, vector: str) -> str:
    """An exact factor in C, for the lanes of `vector`; a float reads back to the same bits."""
    return f"{np.float32(value)!s}f" if vector == "vf" else str(value)


def render_template(template: str, /, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def header(name: str, declarations: str) -> str:
    """With an include guard, and usable from C++."""
    return render_template("header.h.j2", name=name, declarations=declarations)


def identifier(what: str, text: Any) -> str:
    """Refuses users' text that could be anything but a name in C."""
    if not isinstance(text, str) or not re.fullmatch(r"[A-Za-z]\w{0,127}", text, re.ASCII):
        raise ArgumentError(
            f"{what} must be a letter followed by letters, digits or underscores, not {text!r}"
        )
    return text


def _words_used(headers: tuple[str, ...], body: str) -> str:
    """The headers' paragraphs, less the functions and types that `body` never reaches."""
    text = "\n".join(render_template(f"isa/{name}") for name in headers)
    used, kept = set(re.findall(r"\w+", body)), []
    for paragraph in reversed(text.strip().split("\n\n")):
        word = _FUNCTION.search(paragraph) or _LONE_TYPE.fullmatch(paragraph)
        if not word or word[1] in used:
            used.update(re.findall(r"\w+", paragraph))
            kept.append(paragraph)
    # One-line functions read best as a table.
    return re.sub(r"(?<=; })\n\n(?=INLINE .*; }$)", "\n", "\n\n".join(kept[::-1]), flags=re.M)


def render(plan: Plan[Any], name: str | None = None) -> Source:
    """The kernel's source, with every exported symbol starting with `name`."""
    name = plan.name if name is None else identifier("name", name)
    declarations, body = (
        render_template(plan.template, p=plan, name=name, part=part)
        for part in ("declarations", "definitions")
    )
    vocabulary = _words_used(("common.h", *plan.vocabulary), body)
    return Source(name, declarations, wrap(f"{vocabulary}\n\n{body}"), plan.target.flags)


def checked_config(config: Any) -> Config:
    if not isinstance(config, Config):
        raise DtypeError(f"config must be a kernel configuration, not {type(config).__name__}")
    return config


def is_opencl(config: Any) -> bool:
    return hasattr(config, "opencl_source")


def emit(config: Any, target: str = "portable", name: str | None = None) -> Any:
    """The source of a configuration for a target. Needs no compiler."""
    if target == "opencl" and is_opencl(config):
        return config.opencl_source(name)
    return render(checked_config(config).plan(target_named(target)), name)
