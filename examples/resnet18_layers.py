"""Runs each trained convolution of ResNet-18 on a photograph's activations, and checks it.

python examples/resnet18_layers.py
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pretrained import CATS, folded, photograph, resnet18_tensors

import acl_codegen as acl
from acl_codegen import reference

ERROR_BOUND = 3e-5


def checked_conv(name, x, stride=1, activation="relu", residual=None):
    weights, bias = folded(name)
    weights = weights.transpose(2, 3, 1, 0)  # OIHW to HWIO
    options = {"padding": len(weights) // 2, "stride": stride, "activation": activation}

    conv = acl.Conv2d(weights, bias, **options)
    y = conv(x, residual=residual)

    expected = reference.conv2d(x, weights, bias, residual=residual, **options)
    error = reference.relative_error(y, expected)
    algorithm = conv.explain(x.shape).splitlines()[0]
    print(f"{name:22} {x.shape!s:18} error {error:.1e}  {algorithm}")
    if not error <= ERROR_BOUND:
        raise SystemExit(f"{name} is outside the bound of {ERROR_BOUND}")
    return y


def max_pool(x):
    """3x3 with stride 2. After a ReLU, padding with zero changes no maximum."""
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::2, ::2].max(axis=(-2, -1))


def main():
    x = max_pool(checked_conv("conv1", photograph().transpose(0, 2, 3, 1), stride=2))
    for layer, block in np.ndindex(4, 2):
        name, stride = f"layer{layer + 1}.{block}", 2 if layer and not block else 1
        y = checked_conv(f"{name}.conv1", x, stride)
        if stride == 2:
            x = checked_conv(f"{name}.downsample.0", x, stride, activation=None)
        x = checked_conv(f"{name}.conv2", y, residual=x)

    tensors = resnet18_tensors()
    logits = acl.matmul(x.mean(axis=(1, 2)), tensors["fc.weight"], tensors["fc.bias"], adj_rhs=True)
    best = int(logits.argmax())
    print(f"ImageNet class {best}: {'a cat' if best in CATS else 'not a cat'}")


if __name__ == "__main__":
    main()
