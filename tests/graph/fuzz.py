"""A seeded fuzzer of the importer: python -m tests.graph.fuzz FIRST_SEED COUNT [--run]

Each case is a small valid model with a few things changed. It must compile, or be refused with an
acl.Error, within the caps below. With --run, what compiles is also compared with ONNX Runtime.
"""

import argparse
import contextlib
import faulthandler
import random
import resource
from collections import Counter

import numpy as np
import onnx

import acl_codegen as acl
from acl_codegen.graph.operators import OPERATORS

from .support import Sketch, as_tuple, onnxruntime_results, program_of

SECONDS_A_CASE = 60
BYTES = 4 << 30
EDGES = (
    0,
    1,
    1,
    2,
    2,
    3,
    4,
    -1,
    -2,
    7,
    255,
    1 << 16,
    2**31 - 1,
    2**31,
    -(2**31),
    2**63 - 1,
    -(2**63),
)
FLOATS = (0.0, -1.0, 0.5, 1.5, 3.0, 1e-30, 1e30, np.inf, np.nan)


def quantized_conv(s, x):
    grid = np.float32(0.05), np.uint8(128)
    weights = (
        s.rng.integers(-50, 50, (4, 4, 3, 3)).astype(np.int8),
        np.full(4, 0.01),
        np.zeros(4, np.int8),
    )
    y = s.QLinearConv(s.QuantizeLinear(x, *grid), *grid, *weights, *grid, pads=[1] * 4)
    return s.DequantizeLinear(y, *grid)


WINDOW = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [1, 1]}
SHAPE = [1, 4, 6, 6]  # which every block keeps
BLOCKS = (
    lambda s, x: s.conv(x, 4, 4, size=3, strides=[1, 1], dilations=[1, 1], group=1),
    lambda s, x: s.ConvTranspose(x, s.normal(4, 2, 3, 3), group=2, output_padding=[0, 0], **WINDOW),
    lambda s, x: s.MaxPool(x, ceil_mode=0, dilations=[1, 1], **WINDOW),
    lambda s, x: s.AveragePool(x, count_include_pad=1, **WINDOW),
    lambda s, x: s.BatchNormalization(x, *s.normal(4, 4) ** 2, epsilon=0.1),
    lambda s, x: s.Add(s.Clip(x, -1.0, 1.0), s.PRelu(x, s.normal(4, 1, 1))),
    lambda s, x: s.Mul(x, s.Sigmoid(s.ReduceMean(x, axes=[2, 3], keepdims=1))),
    lambda s, x: s.Concat(*s.Split(x, [1, 3], axis=1, outputs=2)[::-1], axis=1),
    lambda s, x: s.Slice(s.Pad(x, [0, 0, 1, 2, 0, 0, 5, 0]), [0, 1], [12, 7], [2, 3], [2, 1]),
    lambda s, x: s.Pad(x, [0, 0, 2, 0, 0, 0, -2, 0], mode="reflect"),
    lambda s, x: s.Resize(s.Resize(x, "", [1.0, 1, 2, 2], mode="linear"), "", "", SHAPE),
    lambda s, x: s.Reshape(s.DepthToSpace(x, blocksize=2), s.Shape(x)),
    lambda s, x: s.Softmax(s.Transpose(s.MatMul(x, s.normal(6, 6)), perm=[0, 1, 3, 2]), axis=1),
    lambda s, x: s.Reshape(
        s.Gemm(s.Flatten(x, axis=3), s.normal(6, 6), s.normal(6), transB=1, alpha=2.0), SHAPE
    ),
    lambda s, x: s.Sub(
        x, s.Expand(s.Cast(s.Range(0, 6, 1), to=1), s.Concat([1, 4], [6, 6], axis=0))
    ),
    lambda s, x: s.Transpose(x, perm=[0, 1, 3, 2]),
    lambda s, x: s.Slice(x, [-1], [-9], [1], [-1]),
    lambda s, x: s.Relu(s.conv(x, 4, 4)),
    quantized_conv,
)
JOINS = (
    lambda s, a, b: s.Add(a, b),
    lambda s, a, b: s.MatMul(s.Sigmoid(a), b),
    lambda s, a, b: s.conv(s.Concat(a, b, axis=1), 8, 4),
    lambda s, a, b: s.MaxPool(s.Concat(a, b, axis=3), kernel_shape=[1, 2], strides=[1, 2]),
)


def change_attribute(model, rng):
    attribute = rng.choice([item for node in model.graph.node for item in node.attribute])
    if attribute.ints and rng.random() < 0.1:
        attribute.ints.pop()
    elif attribute.ints:
        attribute.ints[rng.randrange(len(attribute.ints))] = rng.choice(EDGES)
    elif attribute.type == attribute.FLOAT:
        attribute.f = rng.choice(FLOATS)
    elif attribute.type == attribute.INT:
        attribute.i = rng.choice(EDGES)


def change_constant(model, rng):
    tensor = rng.choice(model.graph.initializer)
    values = onnx.numpy_helper.to_array(tensor).copy()
    if rng.random() < 0.3:
        values = np.resize(values, [rng.randrange(5) for _ in range(rng.randrange(5))])
    else:
        extreme = np.array(rng.choice(FLOATS if values.dtype.kind == "f" else EDGES))
        values.flat[rng.choice(range(values.size))] = extreme.astype(values.dtype)
    tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))


def change_wiring(model, rng):
    node, names = (
        rng.choice(model.graph.node),
        ["", "x0", *(t.name for t in model.graph.initializer)],
    )
    node.input[rng.randrange(len(node.input))] = rng.choice(names)


def change_operator(model, rng):
    node = rng.choice(model.graph.node)
    node.domain, _, node.op_type = rng.choice(sorted(OPERATORS)).rpartition(".")
    model.opset_import.add(domain="com.microsoft", version=1)


def change_input(model, rng):
    rng.choice(model.graph.input[0].type.tensor_type.shape.dim).dim_value = rng.choice(EDGES)


def change_opset(model, rng):
    model.opset_import[0].version = rng.randrange(32)


CHANGES = (
    *[change_attribute, change_constant] * 3,
    change_wiring,
    change_operator,
    change_input,
    change_opset,
)


def make_case(seed):
    rng, s = random.Random(seed), Sketch(seed=seed)
    values = [s.input(*SHAPE)]
    for block in rng.choices(BLOCKS, k=rng.randint(1, 4)):
        x = values[-1]
        if rng.random() < 0.4:
            x = rng.choice(JOINS)(s, *rng.sample([x, rng.choice(values)], 2))
        values.append(block(s, x))
    model = s.model(*dict.fromkeys([values[-1], rng.choice(values[1:])]))
    for change in rng.choices(CHANGES, k=rng.randint(0, 3)):
        with contextlib.suppress(IndexError):  # the model has nothing of the kind
            change(model, rng)
    data = bytearray(model.SerializeToString())
    while rng.random() < 0.15:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


def compare(data, program):
    views = [view for step in program.steps for view in step.tensors.values()]
    if max((view.buffer.nbytes for view in views), default=0) > 1 << 20 or not views:
        return "compiled"
    rng = np.random.default_rng(0)
    feeds = {
        port.name: rng.standard_normal(port.shape).astype(port.dtype) for port in program.inputs
    }
    results = as_tuple(acl.load_onnx(data)(*feeds.values()))
    try:
        expected = onnxruntime_results(onnx.load_from_string(data), feeds)
    except Exception:
        return "ran"
    for ours, theirs in zip(results, expected, strict=True):
        if not np.abs(theirs).max(initial=0) < 1e6:
            return "ran"
        atol = 0.051 if b"QLinear" in data else 1e-4 * np.abs(theirs).max(initial=1)
        np.testing.assert_allclose(ours, theirs, atol=atol, strict=True)
    return "matched"


def try_case(seed, run):
    data = make_case(seed)
    try:
        program = program_of(data)
        return compare(data, program) if run else "compiled"
    except acl.Error:
        return "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--run", action="store_true")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    faulthandler.enable()
    outcomes = Counter()
    for seed in range(options.first, options.first + options.count):
        print(f"seed {seed}", end="\r", flush=True)
        faulthandler.dump_traceback_later(SECONDS_A_CASE, exit=True)
        with np.errstate(all="ignore"):
            outcomes[try_case(seed, options.run)] += 1
    print(f"\n{dict(outcomes)}")


if __name__ == "__main__":
    main()
