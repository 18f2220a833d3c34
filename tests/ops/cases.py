"""Seeded calls of Conv2d and MatMul with their right answers. Nothing here runs a kernel."""

from dataclasses import dataclass, field
from math import prod
from random import Random

import numpy as np

import acl_codegen as acl
from acl_codegen import reference

# Neighbouring seeds share their number formats, and so most of their kernels.
SEEDS_PER_FORMAT = 8


@dataclass(frozen=True)
class Format:
    """The options that choose a kernel's arithmetic. Float input with 8-bit weights is dynamic."""

    input: str = "float32"
    weights: str = "float32"
    output: str = "float32"
    rounding: str = "onnx"
    per_channel: bool = False
    input_offset: bool = False
    weight_offset: bool = False
    bias: bool = True
    activation: object = None
    residual: bool = False


FLOAT = Format()
REQUANTISED = Format("uint8", "int8", "uint8", per_channel=True, input_offset=True)
DYNAMIC = Format("float32", "int8", per_channel=True)


@dataclass(frozen=True)
class Case:
    operator: str  # "conv2d" or "matmul"
    x: np.ndarray
    weights: np.ndarray
    bias: np.ndarray | None
    options: dict  # that change the result
    choices: dict = field(default_factory=dict)  # that must not: algorithm, output_tile
    residual: np.ndarray | None = None

    def __str__(self):
        tensors = (f"{a.dtype}{list(a.shape)}" for a in (self.x, self.weights))
        extras = {"bias": self.bias is not None, "residual": self.residual is not None}
        return f"{self.operator} {' '.join(tensors)} {self.options | self.choices | extras}"

    @property
    def extra_inputs(self):
        return {} if self.residual is None else {"residual": self.residual}

    def expected(self):
        answer = getattr(reference, self.operator)
        return answer(self.x, self.weights, self.bias, **self.options, **self.extra_inputs)

    def build(self, **settings):
        """The operator, for weights that are one matrix or one bank of filters."""
        operator = acl.Conv2d if self.operator == "conv2d" else acl.MatMul
        return operator(self.weights, self.bias, **self.options | self.choices | settings)

    def one_shot(self, **settings):
        keywords = self.options | self.choices | self.extra_inputs | settings
        return getattr(acl, self.operator)(self.x, self.weights, self.bias, **keywords)

    def check(self, actual):
        """Float outputs are of unit size, so their tolerance is absolute; the rest are exact."""
        expected = self.expected()
        if expected.dtype == np.float64:
            expected = expected.astype(np.float32)
            np.testing.assert_allclose(actual, expected, 0, 1e-4, err_msg=str(self), strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, str(self), strict=True)


def values(rng, dtype, shape):
    """Gaussian floats, or integers over the type's whole range with both ends over-represented."""
    if dtype == "float32":
        return rng.standard_normal(shape, np.float32)
    low, high = (-(10**5), 10**5) if dtype == "int32" else _limits(dtype)
    margin = (high - low) // 8
    return np.asarray(rng.integers(low - margin, high + margin, shape).clip(low, high), dtype)


def _limits(dtype):
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _away_from_ties(rng, shape, axis):
    """Rows whose dynamic quantisation does not hinge on the last bit of a division."""
    steps = rng.integers(-126, 127, shape) + rng.uniform(-0.4, 0.4, shape)
    np.moveaxis(steps, axis, 0)[:1] = 127
    return (steps * rng.uniform(0.005, 0.015)).astype(np.float32)


def _quantization(rng, form, depth, channels):
    """Scales that spread the outputs over their type's range, and a little beyond."""
    if form.weights == "float32":
        return None
    each = channels if form.per_channel else ()
    weight_scale = rng.uniform(0.5, 1.5, each) / (100 * depth**0.5)
    if form.input == "float32":
        return acl.Quantization(weight_scale=weight_scale)
    fields = {
        "input_zero_point": values(rng, form.input, ()) * form.input_offset,
        "weight_zero_point": values(rng, form.weights, each) * form.weight_offset,
    }
    if form.output != "int32":
        fields |= {"input_scale": rng.uniform(0.005, 0.02), "weight_scale": weight_scale}
    if form.output in ("int8", "uint8"):
        fields |= {"output_scale": rng.uniform(0.02, 0.1), "output_dtype": form.output}
        fields |= {"output_zero_point": values(rng, form.output, ()), "rounding": form.rounding}
        if form.residual and rng.random() < 0.7:
            fields["residual_scale"] = rng.uniform(0.01, 0.1)
            fields["residual_zero_point"] = values(rng, form.output, ())
    return acl.Quantization(**fields)


def _layer(rng, form, weights_shape, depth, channels):
    """Weights, bias, and the options of the output stage."""
    depth = max(depth, 1)
    weights = values(rng, form.weights, weights_shape)
    if form.weights == "float32":
        weights *= depth**-0.5
    bias = values(rng, "float32", channels)
    if form.input != "float32":
        bias = np.int32(bias * 3000 * depth**0.5)
    options = {"activation": form.activation, "quant": _quantization(rng, form, depth, channels)}
    return weights, bias if form.bias else None, options


def conv_case(input_shape, kernel, cout, form=FLOAT, seed=0, choices=None, **geometry):
    """`input_shape` is NHWC whatever the layout; `geometry` is padding, stride and the like."""
    rng = np.random.default_rng(seed)
    shape = (*kernel, input_shape[-1] // geometry.get("groups", 1), cout)
    weights, bias, options = _layer(rng, form, shape, prod(shape[:3]), cout)
    x = values(rng, form.input, input_shape)
    if geometry.get("layout") == "NCHW":
        x, weights = x.transpose(0, 3, 1, 2).copy(), weights.transpose(3, 2, 0, 1).copy()
    residual = None
    if form.residual:
        residual = values(rng, form.output, reference.conv2d(x, weights, **geometry).shape)
    return Case("conv2d", x, weights, bias, options | geometry, choices or {}, residual)


def matmul_case(a_shape, b_shape, form=FLOAT, seed=0, **adjoints):
    """The shapes are those of the mathematical operands, before `adj_lhs` and `adj_rhs`."""
    rng = np.random.default_rng(seed)
    channels = b_shape[-1] if len(b_shape) > 1 else 1
    b, bias, options = _layer(rng, form, b_shape, a_shape[-1], channels)
    dynamic = form.input == "float32" != form.weights
    a = _away_from_ties(rng, a_shape, -1) if dynamic else values(rng, form.input, a_shape)
    a = a.mT.copy() if adjoints.get("adj_lhs") else a
    b = b.mT.copy() if adjoints.get("adj_rhs") else b
    return Case("matmul", a, b, bias, options | adjoints)


def random_format(seed, conv):
    rng, bytes_ = Random(seed // SEEDS_PER_FORMAT), ["uint8", "int8"]

    def chance(odds):
        return rng.random() < odds

    shared = {
        "bias": chance(0.7),
        "activation": rng.choice([None, "relu", "relu6", (-0.75, 1.5), (-2000.4, 3000.6)]),
        "residual": conv and chance(0.3),
    }
    # The kinds take turns, so that even a few seeds reach all of them.
    kinds = ["float", "8-bit", "int32", "8-bit", "float32", "float" if conv else "dynamic", "8-bit"]
    kind = kinds[seed // SEEDS_PER_FORMAT % len(kinds)]
    if kind == "float":
        return Format(**shared)
    if kind == "dynamic":
        return Format("float32", rng.choice(bytes_), per_channel=chance(0.5), **shared)
    return Format(
        rng.choice(bytes_),
        rng.choice(bytes_),
        rng.choice(bytes_) if kind == "8-bit" else kind,
        ["onnx", "gemmlowp", "single"][seed // SEEDS_PER_FORMAT // 2 % 3],
        per_channel=chance(0.5),
        input_offset=chance(0.8),
        weight_offset=chance(0.4),
        **shared,
    )


def _extent(rng, largest):
    """Often just under, at or over a multiple of a vector's or a tile's width."""
    edge = rng.choice([4, 6, 8, 16, 32, 64]) * rng.randint(1, 3) + rng.randint(-1, 1)
    return rng.choice([rng.randint(1, 5), rng.randint(1, largest), min(edge, largest)])


def random_conv(seed):
    rng, form = Random(f"conv {seed}"), random_format(seed, conv=True)
    cin, cout, groups = _extent(rng, 70), _extent(rng, 70), 1
    kernel, stride, dilation, choices = (3, 3), 1, 1, {}
    shape = rng.choice(["general", "general", "winograd", "pointwise", "grouped", "depthwise"])
    if shape == "pointwise":
        kernel, stride = (1, 1), rng.choice([1, 1, 2])
    elif shape != "winograd":
        kernel = rng.choice([(3, 3), (5, 5), (rng.randint(1, 7), rng.randint(1, 7))])
        stride, dilation = rng.choice([1, 1, 2, (1, 3), (3, 2)]), rng.choice([1, 1, 1, 2, (3, 1)])
        choices = {"algorithm": rng.choice(["auto", "direct"])}
    elif form.input == "float32":
        kernel = rng.choice([(3, 3), (3, 3), (5, 5), (7, 7), (1, 3), (5, 1), (1, 7), (3, 5)])
        tile = tuple(rng.randint(2, 10 - k) if k > 1 else 1 for k in kernel)
        choices = {"algorithm": "winograd", "output_tile": rng.choice([None, tile])}
    if shape == "grouped":
        groups = rng.randint(2, 5)
        cin, cout = groups * _extent(rng, 17), groups * _extent(rng, 17)
    elif shape == "depthwise":
        groups, cout = cin, cin * rng.choice([1, 1, 1, 2])

    sides = [rng.randint(0, 4) for _ in range(4)]
    uneven = (sides[0], sides[1]), (sides[2], sides[3])
    padding = rng.choice(["same", "same", "valid", sides[0], uneven[0], uneven])
    spans = (np.array(kernel) - 1) * dilation + 1
    smallest = [1, 1] if padding == "same" else spans.tolist()
    h, w = (size + _extent(rng, 24) - 1 for size in smallest)
    geometry = {"padding": padding, "stride": stride, "dilation": dilation, "groups": groups}
    geometry["layout"] = rng.choice(["NHWC", "NHWC", "NCHW"])
    return conv_case(
        (rng.choice([1, 1, 2, 3]), h, w, cin), kernel, cout, form, seed, choices, **geometry
    )


def random_matmul(seed):
    rng, form = Random(f"matmul {seed}"), random_format(seed, conv=False)
    m, n, k = _extent(rng, 100), _extent(rng, 200), _extent(rng, rng.choice([70, 1500]))
    batches = [((), ())] * 4 + [
        ((3,), ()),
        ((2,), (2,)),
        ((), (3,)),
        ((2, 1), (3,)),
        ((1,), (2, 1)),
    ]
    a_batch, b_batch = rng.choice(batches)
    a_shape = (k,) if rng.random() < 0.08 else (*a_batch, m, k)
    b_shape = (k,) if rng.random() < 0.08 else (*b_batch, k, n)
    adjoints = {
        name: True
        for name, shape in (("adj_lhs", a_shape), ("adj_rhs", b_shape))
        if len(shape) > 1 and rng.random() < 0.3
    }
    return matmul_case(a_shape, b_shape, form, seed, **adjoints)


def _listed(acl_shapes, table):
    return [case for group in acl_shapes[table] for case in group["cases"]]


def acl_winograd_cases(acl_shapes):
    """Each with the output tile that ACL has for its kernel."""
    tiles = {(3, 3): (4, 4), (5, 5): (2, 2)}
    for case in _listed(acl_shapes, "winograd"):
        kernel = case["kh"], case["kw"]
        tile = tiles.get(kernel) or tuple(9 - size if size > 1 else 1 for size in kernel)
        yield conv_case(
            (case["n"], case["h"], case["w"], case["cin"]),
            kernel,
            case["cout"],
            choices={"algorithm": "winograd", "output_tile": tile},
            padding=((case["pad_top"], case["pad_bottom"]), (case["pad_left"], case["pad_right"])),
        )


def acl_gemmlowp_cases(acl_shapes):
    """ACL adds its offsets, some of them positive; as zero points, int8 holds them all."""
    rng = np.random.default_rng(0)
    for case in _listed(acl_shapes, "gemmlowp"):
        m, n, k = case["m"], case["n"], case["k"]
        a = values(rng, "int8", case.get("a_shape", (case["batch"], m, k)))
        b = values(rng, "int8", (case["b_batch"], k, n) if case["b_batch"] > 1 else (k, n))
        zeros = {"input_zero_point": -case["a_offset"], "weight_zero_point": -case["b_offset"]}
        yield Case("matmul", a, b, None, {"quant": acl.Quantization(**zeros)})


def acl_matmul_cases(acl_shapes, form):
    for case in _listed(acl_shapes, "matmul"):
        batch, m, n, k = case["batch_dims"], case["m"], case["n"], case["k"]
        for adj_lhs, adj_rhs in np.ndindex(2, 2):
            adjoints = {"adj_lhs": bool(adj_lhs), "adj_rhs": bool(adj_rhs)}
            yield matmul_case((*batch, m, k), (*batch, k, n), form, **adjoints)
