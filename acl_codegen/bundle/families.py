"""The families that `show`, `generate` and specs can name."""

from ..kernels.base import Config
from ..kernels.families import FAMILIES
from ..opencl.config import MatMulConfig

ALL_FAMILIES: dict[str, type[Config]] = {**FAMILIES, "matmul": MatMulConfig}
