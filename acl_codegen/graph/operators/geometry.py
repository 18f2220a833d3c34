"""Kernel size, stride, dilation and padding, as convolutions and pooling share them."""

from collections.abc import Sequence
from typing import NamedTuple

from ...checks import integer
from ...errors import ArgumentError
from ...maths.integers import ceil_div
from .site import Site

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


class Sweep(NamedTuple):
    """A window's way along one axis of the input."""

    extent: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def positions(self, ceil_mode: bool = False) -> int:
        room = self.before + self.extent + self.after - self.reach
        count = 1 + (ceil_div(room, self.stride) if ceil_mode else room // self.stride)
        if ceil_mode and (count - 1) * self.stride >= self.before + self.extent:
            count -= 1  # a window may not start in the padding at the end
        if count < 1:
            raise ArgumentError(f"a window of {self.reach} does not fit an extent of {self.extent}")
        return count

    def padded(self, total: int, extra_last: bool) -> "Sweep":
        before = total // 2 if extra_last else total - total // 2
        return self._replace(before=before, after=total - before)


def sweeps(site: Site, kernel: Sequence[int]) -> list[Sweep]:
    extents, rank = site.tensor(0, None).shape[2:], len(kernel)
    pads, mode = site.get("pads", [0] * 2 * rank), site.get("auto_pad", "NOTSET")
    columns = (
        extents,
        [integer("kernel_shape", n) for n in kernel],
        [integer("strides", n) for n in site.get("strides", [1] * rank)],
        [integer("dilations", n) for n in site.get("dilations", [1] * rank)],
        [integer("pads", n, 0) for n in pads[:rank]],
        [integer("pads", n, 0) for n in pads[rank:]],
    )
    if not rank or any(len(column) != rank for column in columns):
        raise ArgumentError(f"its input and attributes do not all have {rank} spatial axes")
    given = [Sweep(*row) for row in zip(*columns, strict=True)]
    if not mode.startswith("SAME"):
        return given
    needed = [(ceil_div(s.extent, s.stride) - 1) * s.stride + s.reach - s.extent for s in given]
    return [s.padded(max(n, 0), mode == "SAME_UPPER") for s, n in zip(given, needed, strict=True)]
