"""Which of a bundle's targets runs, on which architecture."""

from dataclasses import dataclass
from typing import NamedTuple

from ..targets import Target
from .parts import arch_condition


class Branch(NamedTuple):
    """One arm of a preprocessor conditional, and the targets that are compiled under it."""

    condition: str | None  # None for every other architecture
    targets: list[Target]


def c_name(target: Target) -> str:
    return target.name.replace("-", "_")


def runs(target: Target) -> str:
    """A C expression over the macros of templates/bundle/features.h.j2."""
    return " && ".join(f"HAS_{feature.upper()}" for feature in target.features) or "1"


@dataclass(frozen=True)
class Dispatch:
    prefix: str
    targets: tuple[Target, ...]  # best first

    @property
    def chooses(self) -> bool:
        return len(self.targets) > 1

    def symbol(self, name: str, target: Target) -> str:
        """The stem of one target's symbols for the entry whose public stem is `name`."""
        return f"{name}_{c_name(target)}" if self.chooses else name

    @property
    def features(self) -> dict[str, list[str]]:
        by_arch: dict[str, list[str]] = {}
        for target in self.targets:
            by_arch[target.arch] = sorted({*by_arch.get(target.arch, ()), *target.features})
        return by_arch

    @property
    def branches(self) -> list[Branch]:
        conditions = dict.fromkeys(map(arch_condition, self.targets))
        return [
            Branch(condition, [t for t in self.targets if arch_condition(t) in (condition, None)])
            for condition in conditions
        ]
