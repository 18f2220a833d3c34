"""Activations, arithmetic, batch normalisation and softmax."""

import math
from functools import partial, reduce

import numpy as np
import onnx

from ..build import apply, reshape
from ..ir import DTYPES, Node, Softmax
from .site import EVERY, Site, Unsupported, operator


@operator("Add", "Sub", "Mul", "Div", variable=(0, 1))
def arithmetic(site: Site) -> Node:
    return apply(site.kind.lower(), site.tensor(0), site.tensor(1))


@operator("Sum", variable=EVERY)
def total(site: Site) -> Node:
    return reduce(partial(apply, "add"), map(site.tensor, range(len(site.inputs))))


@operator("Relu")
def relu(site: Site) -> Node:
    return apply("clip", site.tensor(), 0, math.inf)


@operator("Clip", variable=EVERY)
def clip(site: Site) -> Node:
    low = site.tensor(1) if site.has(1) else site.get("min", -math.inf)
    high = site.tensor(2) if site.has(2) else site.get("max", math.inf)
    return apply("clip", site.tensor(), low, high)


@operator("LeakyRelu")
def leaky_relu(site: Site) -> Node:
    return apply("prelu", site.tensor(), site.get("alpha", 0.01))


@operator("PRelu", variable=(0, 1))
def prelu(site: Site) -> Node:
    x, slope = site.tensor(0), site.tensor(1)
    if np.broadcast_shapes(x.shape, slope.shape) != x.shape:
        raise Unsupported(f"its slope, {slope.shape}, does not broadcast to {x.shape}")
    return apply("prelu", x, slope)


@operator("Sigmoid")
def sigmoid(site: Site) -> Node:
    return apply("sigmoid", site.tensor())


@operator("HardSigmoid")
def hard_sigmoid(site: Site) -> Node:
    return apply("hard_sigmoid", site.tensor(), site.get("alpha", 0.2), site.get("beta", 0.5))


@operator("HardSwish")
def hard_swish(site: Site) -> Node:
    return apply("mul", site.tensor(), apply("hard_sigmoid", site.tensor(), 1 / 6, 0.5))


@operator("Cast", to=(onnx.TensorProto.FLOAT,))
def cast(site: Site) -> Node:
    x = site.tensor(0, DTYPES)
    return x if x.dtype == "float32" else apply("dequantize", x, 1, 0)


@operator("BatchNormalization", training_mode=(0,), spatial=(1,))
def batch_normalization(site: Site) -> Node:
    x = site.tensor()
    along_channels = (x.shape[1], *[1] * (len(x.shape) - 2))
    gain, offset, mean, variance = (
        site.array(index).astype(np.float64).reshape(along_channels) for index in range(1, 5)
    )
    gain = gain / np.sqrt(variance + site.get("epsilon", 1e-5))
    return apply("add", apply("mul", x, gain), offset - mean * gain)


@operator("Softmax")
def softmax(site: Site) -> Node:
    x = site.tensor()
    if site.opset >= 13:
        return x.then(Softmax(site.axis(-1)), x.shape)
    axis = site.axis(1)  # older opsets normalise over all the axes from this one on
    rows = reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))
    return reshape(rows.then(Softmax(axis), rows.shape), x.shape)
