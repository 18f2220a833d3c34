"""The other libraries, each set up to do its best.

Each module's `runners(problem, threads)` yields the library's ways to solve a problem, if any, with
packed weights, a fused activation and its own layout. The fastest way races.
"""

from importlib import import_module
from importlib.util import find_spec

NAMES = ("onnxruntime", "openvino", "torch", "ncnn", "numpy")

# These choose their instructions by CPUID alone, so they cannot be held to AVX2.
UNLIMITED = ("onnxruntime", "ncnn")
AVX2_ENVIRONMENT = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def installed():
    return [name for name in NAMES if find_spec(name)]


def load(name):
    return import_module(f"{__name__}.with_{name}")
