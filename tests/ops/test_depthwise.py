"""Depthwise convolution: each way to read a row, on each kind of tile."""

from dataclasses import replace

import numpy as np
import pytest

import acl_codegen as acl
from tests.support import guarded

from .cases import FLOAT, REQUANTISED, Format, conv_case

SIGNED = Format("int8", "int8", "int8", input_offset=True, residual=True)
# The format, the kernel's width, and along it the stride and dilation; then filters a channel.
LAYERS = {
    "floats": (FLOAT, 3, 1, 1, 1),
    "quads": (REQUANTISED, 5, 2, 1, 1),
    "dilated quads": (SIGNED, 3, 1, 2, 1),
    "unshared cells": (REQUANTISED, 9, 1, 12, 1),
    "multiplier": (replace(REQUANTISED, weight_offset=True), 3, 1, 1, 3),
}
# The input's shape, the kernel's height, and along it the stride and dilation.
IMAGES = [
    ((2, 19, 51, 35), 3, 1, 1),
    ((1, 21, 45, 3), 5, 2, 1),
    ((1, 20, 7, 16), 3, 1, 2),
    ((2, 9, 14, 7), 2, 3, 4),
    ((3, 1, 2, 18), 7, 1, 1),
    ((1, 9, 11, 512), 3, 1, 1),  # floats take short strips
]


@pytest.mark.costly
@pytest.mark.parametrize("layer", LAYERS)
def test_every_kind_of_tile(layer, target):
    form, width, stride_x, dilation_x, multiplier = LAYERS[layer]
    for shape, height, stride_y, dilation_y in IMAGES:
        window = {"stride": (stride_y, stride_x), "dilation": (dilation_y, dilation_x)}
        window |= {"padding": "same", "groups": shape[3]}
        case = conv_case(shape, (height, width), shape[3] * multiplier, form, **window)
        conv = case.build(target=target)
        assert "(depthwise)" in conv.explain(shape, form.input)
        case.check(conv(guarded(case.x), **case.extra_inputs))


def test_padding_times_an_infinite_weight_is_nan():
    weights = np.ones((3, 3, 1, 2), np.float32)
    weights[0, 1, 0, 1] = np.inf
    y = acl.conv2d(np.ones((1, 2, 1, 2), np.float32), weights, padding=1, groups=2)
    np.testing.assert_array_equal(y[0, :, 0], [[2, np.nan], [2, np.inf]])
