"""Translations of ONNX operators into the few kinds of node that the graph has."""

from . import layers, movement, pointwise, pooling, quantized, resize
from .site import OPERATORS

__all__ = ["OPERATORS", "layers", "movement", "pointwise", "pooling", "quantized", "resize"]
