"""Trained ResNet-18 and a photograph, for the other examples.

Needs: pip install huggingface_hub safetensors scikit-image

The weights are timm/resnet18.a1_in1k (Wightman, Touvron and Jégou, "ResNet strikes back";
Apache-2.0), downloaded from Hugging Face on first use. The photograph of Chelsea the cat is by
Stefan van der Walt (CC0) and ships with scikit-image.
"""

from functools import cache

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from skimage import data, transform

CATS = range(281, 286)  # ImageNet's classes from "tabby" to "Egyptian cat"


@cache
def resnet18_tensors():
    """By PyTorch's names, such as "layer1.0.conv1.weight" and "fc.bias"."""
    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def folded(conv):
    """A convolution's OIHW weights and bias, with the batch normalisation after it folded in."""
    tensors = resnet18_tensors()
    norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + np.float32(1e-5))
    bias = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
    return tensors[f"{conv}.weight"] * gain[:, None, None, None], bias


def photograph():
    """The middle of the photograph as ResNet-18 takes it: float32, shape (1, 3, 224, 224)."""
    square = transform.resize(data.chelsea()[:, 75:375], (224, 224), anti_aliasing=True)
    normalised = (square - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], np.float32)
