"""The rewrites of a graph, in the order in which they run."""

from ..ir import Graph
from .chains import fuse_chains
from .expansion import expand_conv_transpose, expand_pad
from .fusion import fold_affine, fold_pad, fuse_activation, fuse_residual
from .quantization import (
    absorb_dequantize,
    absorb_quantize,
    cancel_requantize,
    fuse_quantized_residual,
    sink_dequantize,
    split_quantized_concat,
)
from .rewrite import rewrite

# The rules of one tuple share a walk, so that each sees what the others have just made.
PASSES = (
    (sink_dequantize, split_quantized_concat, cancel_requantize),
    (cancel_requantize,),
    (fold_affine,),
    (absorb_dequantize,),
    (fold_pad,),
    (fuse_residual,),
    (fuse_activation,),
    (absorb_quantize,),
    (fuse_quantized_residual,),
    (expand_conv_transpose, expand_pad),
    (fuse_chains,),
)


def optimise(graph: Graph) -> Graph:
    for rules in PASSES:
        rewrite(graph, rules)
    return graph
