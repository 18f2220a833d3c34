"""Stride 2 as the sum of four Winograd convolutions, which `auto` picks for large layers."""

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen import reference
from tests.support import guarded

IMAGES = [
    ((2, 13, 16, 3), "same"),
    ((1, 9, 8, 19), "valid"),
    ((1, 21, 7, 40), ((3, 0), (1, 2))),
    ((2, 30, 36, 3), "valid"),  # the last whole tile ends with the image
    ((1, 37, 35, 11), "same"),
]


@pytest.mark.parametrize(("tile", "size"), [((5, 5), (7, 7)), ((7, 4), (3, 5))])
def test_float_phases_keep_infinities_in_place(tile, size, target):
    kernel = acl.jit(acl.WinogradConfig(tile, size, stride=2), target)
    random = np.random.default_rng(5)
    for shape, padding in IMAGES:
        x = guarded(random.standard_normal(shape, np.float32))
        w = guarded(random.standard_normal((*size, shape[3], 21), np.float32))
        for poison in (1, np.inf):
            x[0, 5, 5, 1] = poison
            expected = reference.conv2d(x, w, padding=padding, stride=2)
            np.testing.assert_allclose(kernel(x, w, padding=padding, stride=2), expected, atol=4e-3)


def test_integer_phases_are_exact(target):
    config = acl.WinogradConfig(
        (5, 4), (3, 5), stride=2, dtype="uint8", add_a_offset=True, add_b_offset=True
    )
    quant, random = (
        acl.Quantization(input_zero_point=200, weight_zero_point=127),
        np.random.default_rng(6),
    )
    for shape, padding in IMAGES:
        x = guarded(random.choice(np.uint8([0, 255]), shape))
        w = guarded(random.choice(np.int8([-128, 127]), (3, 5, shape[3], 21)))
        actual = acl.jit(config, target)(
            x, w, padding=padding, stride=2, a_offset=-200, b_offset=-127
        )
        assert np.array_equal(
            actual, reference.conv2d(x, w, padding=padding, stride=2, quant=quant)
        )


def test_a_first_layer_reads_three_channels_of_four():
    random = np.random.default_rng(7)
    rgba = random.standard_normal((1, 120, 130, 4), np.float32)
    rgba[..., 3] = np.nan
    w = random.standard_normal((7, 7, 3, 64), np.float32)
    x, conv = rgba[..., :3], acl.Conv2d(w, padding=3, stride=2)
    assert "winograd" in conv.explain(x.shape).splitlines()[0]
    np.testing.assert_allclose(conv(x), reference.conv2d(x, w, padding=3, stride=2), atol=4e-3)
