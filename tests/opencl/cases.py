"""Small products that reach every path of the template. Run as a module, it checks them all."""

from typing import NamedTuple

import numpy as np

import acl_codegen as acl
from acl_codegen import reference

from .emulation import emulating

rng = np.random.default_rng(6)


def sample(dtype, *shape):
    if np.dtype(dtype).kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_matches(actual, a, b, bias=None, **meaning):
    """Integers, and floats scaled from them, must be exact."""
    assert isinstance(actual, np.ndarray)
    if a.dtype.kind != "f":
        expected = reference.matmul(a, b, bias, **meaning)
        np.testing.assert_array_equal(actual, expected, strict=True)
        return
    a32, b32, bias = (x if x is None else x.astype(np.float32) for x in (a, b, bias))
    expected = reference.matmul(a32, b32, bias, **meaning)
    assert (actual.dtype, actual.shape) == (a.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=np.finfo(a.dtype).eps, atol=3e-5)


def quantization(lhs, rhs, n, rounding):
    """Per channel, with every zero point in use, and few results saturated."""
    a_middle, b_middle = (128 * (dtype == "uint8") for dtype in (lhs, rhs))
    scales = {"input_scale": 0.02, "weight_scale": rng.uniform(0.005, 0.02, n), "output_scale": 0.5}
    return acl.Quantization(
        input_zero_point=a_middle + 5,
        weight_zero_point=b_middle + rng.integers(-20, 20, n),
        output_zero_point=a_middle - 9,
        rounding=rounding,
        **scales,
    )


class Case(NamedTuple):
    lhs: str
    rhs: str
    form: str  # "n" or "t" for each operand
    shape: tuple[int, int, int]
    options: dict
    rounding: str | None = None

    def __str__(self):
        options = "-".join(f"{name}={value}" for name, value in self.options.items())
        return f"{self.lhs}-{self.rhs}-{self.form}-{self.rounding}-{options}"

    def check(self, batch=()):
        (m, n, k), (adj_lhs, adj_rhs) = self.shape, (side == "t" for side in self.form)
        a = sample(self.lhs, *batch, *((k, m) if adj_lhs else (m, k)))
        b = sample(self.rhs, *batch, *((n, k) if adj_rhs else (k, n)))
        bias = sample(b.dtype, n) if b.dtype.kind == "f" else sample("int16", n).astype(np.int32)
        quant = self.rounding and quantization(self.lhs, self.rhs, n, self.rounding)
        meaning = {"adj_lhs": adj_lhs, "adj_rhs": adj_rhs, "quant": quant}
        with emulating(self.options.get("step", "plain")):
            result = acl.matmul(a, b, bias, target="opencl", **meaning, **self.options)
        assert_matches(result, a, b, bias, **meaning)


def blocks(m0, n0, k0=None, teams=(1, 2), **options):
    return {"m0": m0, "n0": n0, "k0": k0, "teams": teams} | options


F32, F16, S8, U8 = "float32", "float16", "int8", "uint8"
IMAGE = {"export_rhs_to_cl_image": True}
DIRECT = (
    Case(F32, F32, "nn", (7, 9, 5), blocks(3, 3, 3)),
    Case(F32, F32, "tn", (5, 19, 23), blocks(4, 16, 22)),
    Case(F32, F32, "nt", (10, 3, 9), blocks(9, 1, 2)),
    Case(F16, F16, "tt", (3, 5, 17), blocks(2, 2, 16)),
    Case(F16, F16, "nn", (4, 9, 6), blocks(1, 1, 1)),
    Case(F32, F32, "nn", (5, 20, 7), blocks(3, 8, 4, **IMAGE)),
    Case(F16, F16, "tt", (3, 7, 8), blocks(2, 2, 4, **IMAGE)),
    Case(F32, F32, "nt", (3, 7, 12), blocks(2, 3, 8, **IMAGE)),
    Case(U8, S8, "tt", (5, 7, 11), blocks(3, 3, 3), "gemmlowp"),
)
STAGED = (
    Case(F32, F32, "nn", (19, 36, 52), blocks(2, 4, 4, stages=2, k_block=16)),
    Case(F32, F32, "tt", (17, 18, 27), blocks(2, 4, 1, (2, 1), stages=3, k_block=16)),
    Case(F16, F16, "nt", (9, 17, 41), blocks(2, 4, 2, (1, 1), stages=2, k_block=16)),
    Case(
        S8,
        U8,
        "nn",
        (9, 16, 80),
        blocks(2, 4, 2, (1, 1), stages=2, k_block=32, step="plain"),
        "onnx",
    ),
)
DOT = (
    Case(U8, S8, "nn", (9, 20, 80), blocks(2, 4, 8, (1, 1), stages=2, step="dp4a"), "single"),
    Case(S8, S8, "tn", (5, 7, 13), blocks(2, 3, 4, stages=0, step="dp4a")),
    Case(S8, U8, "nt", (5, 9, 19), blocks(3, 4, 8, stages=0, step="khr-dot"), "onnx"),
    Case(U8, U8, "nn", (3, 5, 9), blocks(2, 2, 4, stages=0, step="khr-dot")),
    Case(S8, S8, "nn", (5, 9, 19), blocks(2, 8, 16, stages=0, step="arm-dot")),
    Case(U8, U8, "tt", (3, 5, 9), blocks(2, 1, 4, stages=0, step="arm-dot"), "gemmlowp"),
)
MMUL = (
    Case(F32, F32, "nn", (13, 33, 8), blocks(2, 4, teams=(2, 2), step="mmul")),
    Case(F32, F32, "tt", (5, 7, 6), blocks(1, 3, step="mmul")),
    Case(F16, F16, "tn", (6, 5, 12), blocks(2, 1, step="mmul")),
    Case(S8, S8, "nt", (6, 7, 32), blocks(3, 2, step="mmul"), "gemmlowp"),
    Case(U8, U8, "tn", (5, 9, 21), blocks(2, 2, step="mmul"), "single"),
)
MMA = (
    Case(U8, S8, "nn", (17, 20, 144), blocks(2, 4, stages=2, k_block=64, step="mma"), "onnx"),
    Case(S8, U8, "tt", (33, 31, 35), blocks(4, 8, teams=(1, 1), k_block=32, step="mma")),
    Case(F16, F16, "nt", (18, 16, 24), blocks(2, 4, teams=(2, 1), k_block=32, step="mma")),
)
ALL = (*DIRECT, *STAGED, *DOT, *MMUL, *MMA)

if __name__ == "__main__":
    from acl_codegen.opencl.devices import opencl_devices

    for case in ALL:
        print(case, flush=True)
        case.check()
    print(f"{len(ALL)} cases are right on {opencl_devices()[0]}")
