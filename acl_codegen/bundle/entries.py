"""A spec's kernels and layers, planned for each target, as the templates see them."""

from dataclasses import dataclass, fields
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..kernels.base import Call, Config, Plan
from ..render import render
from ..signature import Member
from .dispatch import Dispatch, c_name
from .layer import Layer
from .literals import Constants, initialiser
from .parts import arch_condition


@dataclass(frozen=True)
class KernelEntry:
    name: str  # the stem of its public symbols
    config: Config
    plans: dict[str, Plan[Any]]  # by the stem of each target's symbols, best first

    @property
    def best(self) -> Plan[Any]:
        return next(iter(self.plans.values()))

    @property
    def declarations(self) -> str:
        return render(self.best, self.name).declarations

    @property
    def queries(self) -> list[str]:
        return [f"{s}_size" for s in self.best.sizes] + [f"{t}_items" for t in self.best.tasks]

    @property
    def symbols(self) -> set[str]:
        suffixes = ("args", *self.queries, *self.best.tasks)
        return {f"{stem}_{suffix}" for stem in (self.name, *self.plans) for suffix in suffixes}


def plan_kernel(name: str, config: Config, dispatch: Dispatch) -> KernelEntry:
    plans = {dispatch.symbol(name, target): config.plan(target) for target in dispatch.targets}
    return KernelEntry(name, config, plans)


class Variant(NamedTuple):
    """A layer on one target."""

    symbol: str
    call: Call
    kernel: str  # the stem of the kernel's symbols
    values: dict[str, str]  # of the kernel's arguments, in C
    condition: str | None  # under which it is compiled


@dataclass(frozen=True, eq=False)
class LayerEntry:
    name: str
    layer: Layer
    variants: list[Variant]
    constants: Constants

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        output = self.variants[0].call.output_shape
        residual = {"residual": output} if self.layer.residual else {}
        return {"input": self.layer.input_shape, **residual, "output": output}

    @property
    def tensors(self) -> list[Member]:
        output = self.variants[0].call.output_dtype
        return [
            Member(
                name,
                "".join(f"[{extent}]" for extent in shape),
                self.layer.input_dtype if name == "input" else output,
                "write" if name == "output" else "read",
            )
            for name, shape in self.shapes.items()
        ]

    @property
    def counts(self) -> dict[str, int]:
        return {name: prod(shape) for name, shape in self.shapes.items()}

    @property
    def symbols(self) -> set[str]:
        suffixes = ("", "_args", "_bind", "_run", "_run_items", "_scratch_size")
        stems = (self.name, *(variant.symbol for variant in self.variants))
        return {stem + suffix for stem in stems for suffix in suffixes}

    @property
    def facts(self) -> dict[str, Any]:
        """For the header and the manifest. Every value has been checked, so none is free text."""
        layer = self.layer
        facts = {
            "axes": ", ".join(layer.operator.axes),
            "weights": f"{layer.weights.dtype} {list(layer.weights.shape)}",
            **{key: value for key, value in layer.options.items() if key != "quant"},
        }
        if quant := layer.options.get("quant"):
            for field in fields(quant):
                if (value := getattr(quant, field.name)) is not None:
                    facts[field.name] = "per channel" if isinstance(value, tuple) else value
        facts |= {f"on {v.call.plan.target.name}": v.call.algorithm for v in self.variants}
        return {key: str(value) for key, value in facts.items()}


def plan_layer(
    name: str, layer: Layer, dispatch: Dispatch, threads: int, kernels: dict[Plan[Any], str]
) -> LayerEntry:
    """Layers with equal plans share code: `kernels` gathers the stem of each distinct plan."""
    constants, variants = Constants(), []
    for target in dispatch.targets:
        call, packed = layer.lower(target, threads)
        symbol = dispatch.symbol(name, target)
        pointers = {tensor: f"tensors.{tensor}" for tensor in ("input", "output")}
        if layer.residual:
            pointers["residual"] = "tensors.residual"
        for member, array in call.args.items():
            if isinstance(array, np.ndarray):
                pointers[member] = constants.name_of(array, f"{member}_for_{c_name(target)}")
        words = np.pad(packed, (0, -packed.size % 4)).view("<i4")  # a quarter of the text to parse
        array_name = constants.name_of(words, f"packed_for_{c_name(target)}")
        pointers["packed"] = f"(void *){array_name}"
        kernel = kernels.setdefault(call.plan, f"{symbol}_kernel")
        values = initialiser(call.plan, call.args, pointers)
        condition = arch_condition(target) if dispatch.chooses else None
        variants.append(Variant(symbol, call, kernel, values, condition))
    return LayerEntry(name, layer, variants, constants)
