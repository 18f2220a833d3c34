"""ONNX's own node tests, for every operator that has a translation."""

import re
import warnings
from importlib import import_module

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases

import acl_codegen as acl
from acl_codegen.graph.operators import OPERATORS

from .support import as_tuple, assert_matches

MODULES = (
    "add averagepool batch_normalization clip concat conv convtranspose depthtospace "
    "dequantizelinear div dropout flatten gemm globalaveragepool globalmaxpool hardsigmoid "
    "hardswish identity leakyrelu matmul maxpool mul pad prelu qlinearconv qlinearmatmul "
    "quantizelinear reducemean relu reshape resize sigmoid slice softmax split squeeze sub sum "
    "transpose unsqueeze upsample"
)

# The forms that docs/networks.md does not claim. Each must be refused, and no other may be.
UNCLAIMED = re.compile(
    r"(add|sub|mul|div|clip_default)_u?int|u?int(2|4|16)|float(4|16)|e4m3|e5m2|blocked"  # types
    r"|(edge|reflect|wrap)_pad|negative_pad(s|_axes)|identity_(sequence|opt)"  # more types
    r"|training|_mask|argmax|convtranspose_3d|empty_features|crop_and_resize"
    r"|downsample_scales_\w+_align_corners"
)

# Expects a window's overhang to count as padding. We go with ONNX Runtime, which leaves it out.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def collect():
    with warnings.catch_warnings(action="ignore"):
        for module in MODULES.split():
            import_module(f"{node_cases.__name__}.{module}")
    return [
        case
        for case in node_cases._NodeTestCases
        if "_expanded" not in case.name and case.model.graph.node[0].op_type in OPERATORS
    ]


def plain(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def with_constants(case):
    """The cases feed weights, scales and shapes as inputs, where a model holds constants."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    node, feeds = model.graph.node[0], []
    variable = {name for i, name in enumerate(node.input) if i in OPERATORS[node.op_type].variable}
    for port, value in zip(model.graph.input, map(plain, case.data_sets[0][0]), strict=True):
        if port.name in variable:
            feeds.append(value)
        else:
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(value), port.name)
            )
    return model, feeds


@pytest.mark.parametrize("case", collect(), ids=lambda case: case.name)
def test_node(case):
    model, feeds = with_constants(case)
    if UNCLAIMED.search(case.name):
        with pytest.raises(acl.Error, match=r"cannot be compiled|not a tensor|an empty tensor"):
            acl.load_onnx(model)
        return
    if case.name == DISPUTED:
        model.ir_version = 10
        assert_matches(acl.load_onnx(model), model, {"x": feeds[0]})
        return
    results = as_tuple(acl.load_onnx(model)(*map(np.asarray, feeds)))
    for ours, expected in zip(results, map(plain, case.data_sets[0][1]), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=case.rtol, atol=case.atol, strict=True)
