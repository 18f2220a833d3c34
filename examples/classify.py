"""Classifies a photograph with trained ResNet-18.

python examples/classify.py FOLDER

Leaves resnet18.onnx and photograph.raw in FOLDER, for the C program in examples/classifier.
"""

import argparse
from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from pretrained import CATS, photograph, resnet18_tensors

import acl_codegen as acl


def resnet18():
    """The model that an exporter would write, batch normalisation and all."""
    nodes = []

    def add(name, operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def conv(name, norm, x, size, stride):
        x = add(name, "Conv", x, f"{name}.weight", pads=[size // 2] * 4, strides=[stride] * 2)
        parts = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return add(norm, "BatchNormalization", x, *parts)

    x = add("relu", "Relu", conv("conv1", "bn1", "image", 7, 2))
    x = add("maxpool", "MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}" for layer in "1234" for index in "01"):
        stride = 2 if block in ("layer2.0", "layer3.0", "layer4.0") else 1
        y = add(f"{block}.relu1", "Relu", conv(f"{block}.conv1", f"{block}.bn1", x, 3, stride))
        y = conv(f"{block}.conv2", f"{block}.bn2", y, 3, 1)
        if stride == 2:
            x = conv(f"{block}.downsample.0", f"{block}.downsample.1", x, 1, stride)
        x = add(f"{block}.relu2", "Relu", add(f"{block}.add", "Add", y, x))
    x = add("flatten", "Flatten", add("avgpool", "GlobalAveragePool", x))
    add("probabilities", "Softmax", add("fc", "Gemm", x, "fc.weight", "fc.bias", transB=1))

    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", 1000])],
        [
            numpy_helper.from_array(x, name)
            for name, x in resnet18_tensors().items()
            if name in used
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(resnet18(), folder / "resnet18.onnx")
    image = photograph()
    image.tofile(folder / "photograph.raw")

    net = acl.load_onnx(folder / "resnet18.onnx")
    (probabilities,) = net(image)
    print(net.explain())
    best = int(probabilities.argmax())
    print(
        f"ImageNet class {best}, probability {probabilities[best]:.4f}:",
        "a cat" if best in CATS else "not a cat",
    )


if __name__ == "__main__":
    main()
