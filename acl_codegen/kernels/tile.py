"""The register tile that GEMM, direct convolution and Winograd share."""

from dataclasses import dataclass

from ..layout import CACHE_LINE, Panels, itemsize
from ..maths.integers import ceil_div
from ..targets import Caches, Step, Target


@dataclass(frozen=True)
class Tile:
    step: Step
    lanes: int
    mr: int
    nv: int

    @classmethod
    def of(cls, step: Step, target: Target, vectors: int | None = None) -> "Tile":
        """The tile whose width is nearest to `vectors`; by default the step's best."""
        wanted = vectors or step.tiles[0][1]
        return cls(step, target.lanes, *min(step.tiles, key=lambda tile: abs(tile[1] - wanted)))

    @property
    def nr(self) -> int:
        return self.nv * self.lanes

    @property
    def panels(self) -> Panels:
        return Panels(self.nr, self.step.depth, self.step.rhs)

    @property
    def vector(self) -> str:
        """The prefix of the words that act on accumulators."""
        return "vf" if self.step.accumulator == "float32" else "vi"

    @property
    def heights(self) -> range:
        return range(1, self.mr + 1)

    @property
    def wide_panels(self) -> int:
        """Panels that a lone row takes at once, to have enough sums in flight."""
        return min(self.mr // self.step.rows, max(8 // (self.nv * self.step.rows), 1))

    @property
    def prefetches(self) -> int:
        """For the lines of B in a turn of the loop. Where they are many, two tiles share them."""
        step = self.step
        lines = ceil_div(step.unroll * step.depth * self.nr * itemsize(step.rhs), CACHE_LINE)
        return lines if lines <= 2 else ceil_div(lines, 2)

    def depth_for(self, caches: Caches) -> int:
        """The depth of a pass: a tile's rows of A stay in L1, and one panel in a corner of L2."""
        by_rows = caches.l1 * 3 // 4 // (self.mr * itemsize(self.step.lhs))
        by_panel = caches.l2 // 8 // (self.nr * itemsize(self.step.rhs))
        return max(min(by_rows, by_panel) // 64, 1) * 64

    def streaming_depth(self, caches: Caches) -> int:
        """A pass whose part of the panel stays in L1, so that every miss can go to fetch more."""
        return max(min(caches.l1 // 2, 16 << 10) // (self.nr * itemsize(self.step.rhs)), 32)

    @property
    def headers(self) -> tuple[str, ...]:
        return ("interleave.h", f"steps/{self.step.header}")
