"""What goes into a bundle, and the TOML file that says so."""

import json
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..checks import flag, integer, one_of
from ..errors import ArgumentError, Error
from ..kernels.base import Array, Config
from ..kernels.families import FAMILIES
from ..quantization import Quantization
from ..render import identifier
from ..runtime.host import MAX_THREADS
from ..targets import TARGETS, Target, target_named
from .layer import OPERATORS, Layer

FORMAT = 1
MAX_SPEC_BYTES = 1 << 20
MAX_WEIGHT_BYTES = 256 << 20
# PREFIX.h would hide a system header, or CMake has a use of its own for the name.
_TAKEN_PREFIXES = {"all", "arm_neon", "clean", "features", "float", "help", "immintrin"} | {
    *("install", "limits", "m", "math", "pthread", "sched", "signal", "stddef", "stdint"),
    *("stdio", "stdlib", "string", "strings", "test", "time", "unistd"),
}

Table = dict[str, Any]


@dataclass(frozen=True)
class Spec:
    prefix: str
    targets: tuple[Target, ...]  # best first
    kernels: dict[str, Config]  # by name
    layers: dict[str, Layer]
    threads: int = 1  # that layers are planned for


@contextmanager
def located(where: object) -> Iterator[None]:
    """Says where an error came from."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{where}: {error}") from None


def checked_prefix(prefix: Any) -> str:
    if identifier("prefix", prefix).lower() in _TAKEN_PREFIXES:
        raise ArgumentError(f"prefix {prefix!r} is a name that C or CMake already uses")
    return str(prefix)


def checked_targets(names: Any) -> tuple[Target, ...]:
    chosen = [target_named(name) for name in (names if isinstance(names, list) else [names])]
    if not chosen:
        raise ArgumentError("targets is empty")
    return tuple(target for target in TARGETS.values() if target in chosen)


def _check_keys(table: Any, required: Collection[str], optional: Collection[str]) -> Table:
    if not isinstance(table, dict):
        raise ArgumentError(f"expected a table, not {table!r}")
    for key in table:
        one_of("a key", key, [*required, *optional])
    for key in required:
        if key not in table:
            raise ArgumentError(f"{key} is missing")
    return table


def _tuples(value: Any, depth: int = 2) -> Any:
    """As the Python interface spells pairs, and pairs of pairs."""
    nested = isinstance(value, list) and depth
    return tuple(_tuples(item, depth - 1) for item in value) if nested else value


def _array(key: str, name: Any, folder: Path) -> Array:
    if not isinstance(name, str):
        raise ArgumentError(f"{key} must be the path of a .npy file, not {name!r}")
    path = folder / PureWindowsPath(name).as_posix()  # takes either kind of slash
    try:
        # Mapped, so that a header that claims terabytes costs nothing. Never unpickles.
        mapped = np.lib.format.open_memmap(path, "r")  # type: ignore[no-untyped-call, unused-ignore]
    except Exception as error:  # NumPy lets through whatever its header parser raises
        raise ArgumentError(f"{key}: cannot read {name!r} as a .npy file: {error}") from None
    if mapped.nbytes > MAX_WEIGHT_BYTES:
        raise ArgumentError(f"{key}: {name!r} is over the limit of {MAX_WEIGHT_BYTES >> 20} MiB")
    return np.array(mapped, mapped.dtype.newbyteorder("="))


def _kernel(table: Table, folder: Path) -> Config:
    config: Any = FAMILIES[one_of("family", table.get("family"), FAMILIES)]
    options = [field.name for field in fields(config)]
    _check_keys(table, ("name", "family"), options)
    made: Config = config(**{key: _tuples(table[key]) for key in options if key in table})
    return made


def _quantization(table: Any, folder: Path) -> Quantization:
    values = dict(_check_keys(table, (), [field.name for field in fields(Quantization)]))
    for key in ("weight_scale", "weight_zero_point"):
        if isinstance(values.get(key), str):
            values[key] = _array(key, values[key], folder)
    return Quantization(**values)


def _layer(table: Table, folder: Path) -> Layer:
    operator = OPERATORS[one_of("operator", table.get("operator"), OPERATORS)]
    required = ("name", "operator", "weights", "input_shape")
    _check_keys(table, required, ("bias", "input_dtype", "quant", *operator.options))
    shape = table["input_shape"]
    if not isinstance(shape, list) or len(shape) != len(operator.axes):
        raise ArgumentError(f"input_shape must be [{', '.join(operator.axes)}], not {shape!r}")
    options = {key: _tuples(table[key]) for key in operator.options if key in table}
    residual = flag("residual", options.pop("residual", False))
    if "quant" in table:
        with located("quant"):
            options["quant"] = _quantization(table["quant"], folder)
    weights = _array("weights", table["weights"], folder)
    if weights.ndim != len(shape):
        raise ArgumentError(f"weights must have {len(shape)} axes, not shape {weights.shape}")
    if weights.dtype.kind != "f" and "input_dtype" not in table:
        raise ArgumentError("input_dtype is missing: integer weights suit several")
    dtype = table.get("input_dtype", "float32")
    return Layer(
        operator,
        weights,
        _array("bias", table["bias"], folder) if "bias" in table else None,
        options,
        tuple(integer("input_shape", extent) for extent in shape),
        one_of("input_dtype", dtype, ("float32", "uint8", "int8")),
        residual,
    )


def _spec(top: Table, folder: Path) -> Spec:
    if top.get("format", FORMAT) != FORMAT:
        raise ArgumentError(f"this version reads format = {FORMAT}, not {top['format']!r}")
    _check_keys(top, ("prefix", "targets"), ("format", "threads", "kernel", "layer"))
    entries: dict[str, dict[str, Any]] = {"kernel": {}, "layer": {}}
    for kind, read in (("kernel", _kernel), ("layer", _layer)):
        tables = top.get(kind, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ArgumentError(f"each {kind} must start with [[{kind}]], in double brackets")
        for number, table in enumerate(tables, 1):
            with located(f"{kind} {table.get('name', number)!r}"):
                entry = read(table, folder)
                name = identifier("name", table["name"])
                if any(name in named for named in entries.values()):
                    raise ArgumentError("an earlier entry has this name")
                entries[kind][name] = entry
    if not any(entries.values()):
        raise ArgumentError("there is no [[kernel]] and no [[layer]]")
    prefix, targets = checked_prefix(top["prefix"]), checked_targets(top["targets"])
    threads = integer("threads", top.get("threads", 1), high=MAX_THREADS)
    return Spec(prefix, targets, entries["kernel"], entries["layer"], threads)


def read_spec(path: str | PathLike[str], **overrides: Any) -> Spec:
    """`overrides` replace top-level keys. Paths in the file start from its folder."""
    with located(path):
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_SPEC_BYTES + 1)
        except OSError as error:
            raise ArgumentError(error.strerror) from None
        if len(data) > MAX_SPEC_BYTES:
            raise ArgumentError(f"a spec may have at most {MAX_SPEC_BYTES >> 20} MiB")
        try:
            top = tomllib.loads(data.decode(json.detect_encoding(data), "replace"))
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"not valid TOML: {error}") from None
        return _spec({**top, **overrides}, Path(path).parent)
