"""Generates small, fast C kernels for Winograd convolution, GEMM and 8-bit inference."""

from importlib import import_module
from typing import Any

# Imported on first use, so that a warm start pays only for what it calls.
_HOMES = {
    "Error": "errors",
    "Quantization": "quantization",
    "emit": "render",
    "Source": "render",
    "jit": "runtime.jit",
    "available_targets": "runtime.host",
    "WinogradConfig": "kernels.winograd",
    "GemmConfig": "kernels.gemm",
    "GemmLowpConfig": "kernels.gemm",
    "ConvConfig": "kernels.conv",
    "PrepareBConfig": "kernels.prepare_b",
    "DepthwiseConfig": "kernels.depthwise",
    "SumsConfig": "kernels.sums",
    "FinalizeConfig": "kernels.finalize",
    "MatMulConfig": "opencl.config",
    "gemmlowp_matmul": "opencl.gemmlowp",
    "validate_gemmlowp": "opencl.gemmlowp",
    "validate_matmul_shapes": "opencl.validation",
    "validate_matmul_block_sizes": "opencl.validation",
    "mmul_window": "opencl.validation",
    "Conv2d": "ops.conv2d",
    "conv2d": "ops.conv2d",
    "MatMul": "ops.matmul",
    "matmul": "ops.matmul",
    "load_onnx": "graph.network",
    "Network": "graph.network",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
