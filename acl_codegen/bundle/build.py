"""A spec to the files of a bundle. Needs no compiler, and gives the same bytes every time."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import ArgumentError
from ..kernels.base import Plan
from ..render import header, render, render_template
from .cases import PROGRAMS, program_files
from .dispatch import Dispatch, c_name, runs
from .entries import KernelEntry, LayerEntry, plan_kernel, plan_layer
from .folder import write_folder
from .parts import cmake_file, pool_files, targeted
from .spec import Spec, located

_OWN_NAMES = ("dispatch", "parallel_for", "pool", "target", "task", *PROGRAMS)


def _check_distinct(names: Iterable[str]) -> None:
    """Case is ignored, as macros and some file systems ignore it."""
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise ArgumentError(f"two things would be named {name}: rename an entry")
        seen.add(name.lower())


class Bundle:
    def __init__(self, spec: Spec) -> None:
        self.prefix = spec.prefix
        self.dispatch = Dispatch(spec.prefix, spec.targets)
        self.kernels: list[KernelEntry] = []
        self.layers: list[LayerEntry] = []
        self._layer_kernels: dict[Plan[Any], str] = {}
        for name, config in spec.kernels.items():
            with located(f"kernel {name!r}"):
                self.kernels.append(plan_kernel(f"{self.prefix}_{name}", config, self.dispatch))
        for name, layer in spec.layers.items():
            with located(f"layer {name!r}"):
                stem, shared = f"{self.prefix}_{name}", self._layer_kernels
                self.layers.append(plan_layer(stem, layer, self.dispatch, spec.threads, shared))
        private = [
            KernelEntry(stem, p.config, {stem: p}) for p, stem in self._layer_kernels.items()
        ]
        entries: list[KernelEntry | LayerEntry] = [*self.kernels, *self.layers, *private]
        own = [f"{self.prefix}_{name}" for name in _OWN_NAMES]
        _check_distinct([*own, *(name for entry in entries for name in sorted(entry.symbols))])

    def _render(self, template: str, **context: Any) -> str:
        return render_template(
            f"bundle/{template}.j2",
            prefix=self.prefix,
            dispatch=self.dispatch,
            kernels=self.kernels,
            layers=self.layers,
            c_name=c_name,
            runs=runs,
            **context,
        )

    def _kernel_file(self, plan: Plan[Any], stem: str, public: str, include: str) -> str:
        """`include` declares the kernel under the stem `public`."""
        definitions = render(plan, stem).definitions
        code = targeted(definitions, plan.target, optional=self.dispatch.chooses)
        return self._render(
            "kernel.c", plan=plan, stem=stem, public=public, header=include, code=code
        )

    def _library_files(self) -> Iterator[tuple[str, str]]:
        prefix = self.prefix
        yield f"{prefix}.h", header(prefix, self._render("public.h"))
        yield f"{prefix}_dispatch.h", self._render("dispatch.h")
        yield f"{prefix}_dispatch.c", self._render("dispatch.c")
        for kernel in self.kernels:
            for stem, plan in kernel.plans.items():
                yield f"{stem}.c", self._kernel_file(plan, stem, kernel.name, f"{prefix}.h")
        for layer in self.layers:
            yield f"{layer.name}.c", self._render("layer.c", layer=layer)
            yield f"{layer.name}_weights.h", self._render("weights.h", layer=layer)
        for plan, stem in self._layer_kernels.items():
            yield f"{stem}.h", header(stem, render(plan, stem).declarations)
            yield f"{stem}.c", self._kernel_file(plan, stem, stem, f"{stem}.h")

    def files(self) -> dict[str, str]:
        library = list(self._library_files())
        _check_distinct(name for name, _ in library)
        files = dict(library) | pool_files(self.prefix)
        files |= program_files(self.prefix, self.kernels, self.layers)
        return files | cmake_file(self.prefix, files, self.dispatch.targets, PROGRAMS)

    def description(self) -> dict[str, Any]:
        configs: dict[str, Any] = {kernel.name: kernel.config for kernel in self.kernels}
        return {
            "targets": [target.name for target in self.dispatch.targets],
            "kernels": {
                name: {"config": type(config).__name__, **asdict(config)}
                for name, config in configs.items()
            },
            "layers": {entry.name: {**entry.shapes, **entry.facts} for entry in self.layers},
        }

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        return write_folder(folder, self.files(), self.prefix, self.description())
