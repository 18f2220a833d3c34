"""Well-known networks as ONNX files, with seeded weights and batch normalisation folded in."""

import os
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from platformdirs import user_cache_path

from .graphs import Graph

INPUT_SHAPE = (1, 3, 224, 224)
CLASSES = 1000


class Network(Graph):
    """Layers whose weights keep the activations near unit size."""

    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(0)
        self.channels = {"x": INPUT_SHAPE[1]}

    def layer(self, operator, x, *operands, channels=None, **attributes):
        y = self.node(operator, x, *operands, **attributes)
        self.channels[y] = channels or self.channels[x]
        return y

    def normal(self, shape, deviation):
        return self.rng.standard_normal(shape, np.float32) * np.float32(deviation)

    def conv(self, x, cout, size=3, stride=1, groups=1, gain=1.0):
        cin = self.channels[x] // groups
        weights = self.normal((cout, cin, size, size), gain * (2 / (cin * size * size)) ** 0.5)
        geometry = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        bias = self.normal(cout, 0.05)
        return self.layer("Conv", x, weights, bias, channels=cout, group=groups, **geometry)

    def conv_relu(self, *arguments, **options):
        return self.layer("Relu", self.conv(*arguments, **options))

    def halve(self, x, size=2):
        pads = [(size - 1) // 2] * 4
        return self.layer("MaxPool", x, kernel_shape=[size] * 2, strides=[2, 2], pads=pads)

    def classifier(self, x):
        x = self.layer("Flatten", self.layer("GlobalAveragePool", x))
        weights = self.normal((CLASSES, self.channels[x]), self.channels[x] ** -0.5)
        self.node("Gemm", x, weights, self.normal(CLASSES, 0.05), transB=1)
        return self.model(INPUT_SHAPE, (1, CLASSES))


def vgg16_features():
    net, x = Network(), "x"
    for channels, repeats in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(repeats):
            x = net.conv_relu(x, channels)
        x = net.halve(x)
    return net.model(INPUT_SHAPE, (1, 512, 7, 7))


def unet():
    """Four levels of 32 to 256 channels around one of 512; transposed convolutions go up."""
    net, x, skips = Network(), "x", []

    def block(x, channels):
        return net.conv_relu(net.conv_relu(x, channels), channels)

    for channels in (32, 64, 128, 256):
        skips.append(block(x, channels))
        x = net.halve(skips[-1])
    x = block(x, 512)
    for skip in reversed(skips):
        channels = net.channels[skip]
        weights = net.normal((2 * channels, channels, 2, 2), (2 * channels) ** -0.5)
        bias = net.normal(channels, 0.05)
        up = net.node("ConvTranspose", x, weights, bias, kernel_shape=[2, 2], strides=[2, 2])
        x = block(net.layer("Concat", skip, up, channels=2 * channels, axis=1), channels)
    net.conv(x, 2, size=1)
    return net.model(INPUT_SHAPE, (1, 2, *INPUT_SHAPE[2:]))


def resnet(depths, bottleneck):
    net = Network()
    x = net.halve(net.conv_relu("x", 64, size=7, stride=2), size=3)
    for width, depth in zip((64, 128, 256, 512), depths, strict=True):
        for block in range(depth):
            stride = 2 if block == 0 and width > 64 else 1
            y = net.conv_relu(x, width, size=1) if bottleneck else x
            y = net.conv_relu(y, width, stride=stride)
            cout, size = (4 * width, 1) if bottleneck else (width, 3)
            y = net.conv(y, cout, size, gain=0.3)
            if net.channels[x] != cout:
                x = net.conv(x, cout, size=1, stride=stride, gain=0.7)
            x = net.layer("Relu", net.layer("Add", y, x))
    return net.classifier(x)


def mobilenet_v1():
    net = Network()
    x = net.conv_relu("x", 32, stride=2)
    blocks = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
    for cout, stride in [*blocks, (1024, 2), (1024, 1)]:
        x = net.conv_relu(x, net.channels[x], stride=stride, groups=net.channels[x])
        x = net.conv_relu(x, cout, size=1)
    return net.classifier(x)


BUILDERS = {
    "vgg16": vgg16_features,
    "unet": unet,
    "resnet18": partial(resnet, (2, 2, 2, 2), bottleneck=False),
    "resnet50": partial(resnet, (3, 4, 6, 3), bottleneck=True),
    "mobilenet-v1": mobilenet_v1,
}
NAMES = (*BUILDERS, "resnet18-int8", "resnet50-int8")


def image(seed=0):
    """An input for any of the networks."""
    return np.random.default_rng(seed).standard_normal(INPUT_SHAPE, np.float32)


def quantise(source, destination):
    """ONNX Runtime's static quantisation: QDQ, uint8 activations, per-channel int8 weights."""
    from onnxruntime.quantization import QuantType, quant_pre_process, quantize_static

    # Without this step the peers run the model in float32.
    quant_pre_process(source, destination, skip_symbolic_shape=True)
    samples = ({"x": image(seed)} for seed in range(4))
    reader = SimpleNamespace(get_next=partial(next, samples, None))
    quantize_static(
        destination, destination, reader, per_channel=True, activation_type=QuantType.QUInt8
    )


def model_path(name):
    """The file of one of NAMES, built on first use."""
    path = user_cache_path("acl_codegen_benchmarks", ensure_exists=True) / f"{name}.onnx"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            if name in BUILDERS:
                onnx.save(BUILDERS[name](), draft)
            else:
                quantise(model_path(name.removesuffix("-int8")), draft)
            os.replace(draft, path)
    return path
