"""The CPU kernel families, by the names that the command line and spec files use."""

from .base import Config
from .conv import ConvConfig
from .depthwise import DepthwiseConfig
from .finalize import FinalizeConfig
from .gemm import GemmConfig, GemmLowpConfig
from .prepare_b import PrepareBConfig
from .sums import SumsConfig
from .winograd import WinogradConfig

FAMILIES: dict[str, type[Config]] = {
    "winograd": WinogradConfig,
    "prepare-b": PrepareBConfig,
    "gemm": GemmConfig,
    "gemmlowp": GemmLowpConfig,
    "finalize": FinalizeConfig,
    "sums": SumsConfig,
    "conv": ConvConfig,
    "depthwise": DepthwiseConfig,
}
