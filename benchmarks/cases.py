"""What is raced: a layer's shape, and seeded operands that look like a trained network's."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

import acl_codegen as acl
from acl_codegen import reference


@dataclass(frozen=True, kw_only=True)
class Case:
    dtype: str = "fp32"  # "int8" is uint8 x int8 -> uint8; "int32" is int8 x int8 -> int32
    one_shot: bool = False  # the weights are packed in every call
    strided: bool = False  # the input is a slice of a wider array

    @property
    def multiply_adds(self):
        """Those of the definition, however few an algorithm needs."""
        return prod(self.output_shape[:-1]) * prod(self.weights_shape)

    def _label(self, *words):
        words += (self.dtype, self.one_shot and "one-shot", self.strided and "strided")
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Conv(Case):
    """With SAME padding, bias and ReLU."""

    h: int
    w: int
    cin: int
    cout: int
    kh: int = 3
    kw: int = 3
    stride: int = 1
    groups: int = 1
    n: int = 1
    nchw: bool = False  # everyone takes and gives NCHW; otherwise each has the layout it likes best

    @property
    def input_shape(self):
        return self.n, self.h, self.w, self.cin

    @property
    def weights_shape(self):
        return self.kh, self.kw, self.cin // self.groups, self.cout

    @property
    def output_shape(self):
        return self.n, -(-self.h // self.stride), -(-self.w // self.stride), self.cout

    @property
    def pads(self):
        """Top, left, bottom, right."""
        axes = zip((self.h, self.w), (self.kh, self.kw), self.output_shape[1:3], strict=True)
        rows, columns = (max((out - 1) * self.stride + k - size, 0) for size, k, out in axes)
        return rows // 2, columns // 2, rows - rows // 2, columns - columns // 2

    def __str__(self):
        return self._label(
            self.n > 1 and f"{self.n} of",
            f"{self.h}x{self.w} {self.cin}>{self.cout} {self.kh}x{self.kw}",
            self.stride > 1 and f"s{self.stride}",
            self.groups > 1 and f"g{self.groups}",
            self.nchw and "NCHW",
        )


@dataclass(frozen=True)
class Gemm(Case):
    m: int
    n: int
    k: int

    @property
    def input_shape(self):
        return self.m, self.k

    @property
    def weights_shape(self):
        return self.k, self.n

    @property
    def output_shape(self):
        return self.m, self.n

    def __str__(self):
        return self._label(f"{self.m}x{self.n}x{self.k}")


@dataclass(frozen=True)
class Problem:
    """A case's operands. Axes are in NHWC and HWIO order, whatever their order in memory."""

    case: Case
    x: np.ndarray
    weights: np.ndarray
    bias: np.ndarray | None
    quant: Any

    @property
    def options(self):
        """The keywords that acl_codegen and its reference share."""
        if isinstance(self.case, Gemm):
            return {"quant": self.quant}
        geometry = {"padding": "same", "stride": self.case.stride, "groups": self.case.groups}
        return {**geometry, "activation": "relu", "quant": self.quant}

    @property
    def real_bias(self):
        """An 8-bit layer's bias as float32, which some peers want."""
        return (self.bias * self.quant.input_scale * self.weight_scales).astype(np.float32)

    @property
    def weight_scales(self):
        return np.array(self.quant.weight_scale, np.float32, ndmin=1)

    def sample(self, tensor):
        """The part that is checked: the last image, or a spread of rows."""
        return tensor[-1:] if tensor.ndim == 4 else tensor[:: -1 - len(tensor) // 128]

    def expected(self, **changes):
        answer = reference.conv2d if isinstance(self.case, Conv) else reference.matmul
        return answer(self.sample(self.x), self.weights, self.bias, **self.options | changes)


def to_nchw(x):
    return x.transpose(0, 3, 1, 2)


def to_nhwc(x):
    return x.transpose(0, 2, 3, 1)


def to_oihw(weights):
    return np.ascontiguousarray(weights.transpose(3, 2, 0, 1))


def problem_for(case):
    rng, conv = np.random.default_rng(0), isinstance(case, Conv)
    x = rng.standard_normal(case.input_shape, np.float32)
    weights = rng.standard_normal(case.weights_shape, np.float32)
    weights *= prod(case.weights_shape[:-1]) ** -0.5
    bias = rng.standard_normal(case.cout, np.float32) / 10 if conv else None
    quant = None
    if case.dtype != "fp32":
        # Activations span four deviations: from zero after a ReLU, and either side of it otherwise.
        scale, zero = (4 / 255, 0) if conv else (8 / 255, 128)
        x = np.clip(np.rint(x / scale) + zero, 0, 255).astype(np.uint8)
        scales = np.abs(weights).reshape(-1, weights.shape[-1]).max(axis=0) / 127
        weights = np.rint(weights / scales).astype(np.int8)
        bias = np.rint(bias / (scale * scales)).astype(np.int32) if conv else None
        if case.dtype == "int8":
            quant = acl.Quantization(scale, zero, scales, 0, scale, zero)
        else:
            x = (x ^ 128).view(np.int8)
    if conv and case.nchw:
        return Problem(case, to_nhwc(_stored(to_nchw(x), case.strided)), weights, bias, quant)
    return Problem(case, _stored(x, case.strided), weights, bias, quant)


def _stored(x, strided):
    """A copy of `x` on a cache line's edge, as every library allocates its own tensors."""
    shape = (*x.shape[:-1], x.shape[-1] + 16 * strided)
    stored = aligned_empty(shape, x.dtype)[..., : x.shape[-1]]
    stored[...] = x
    return stored


def aligned_empty(shape, dtype):
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
