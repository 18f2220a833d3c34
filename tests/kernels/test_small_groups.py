"""Grouped convolution with several groups in one vector."""

import subprocess
import sys

import numpy as np
import pytest

import acl_codegen as acl
from tests.ops.cases import FLOAT, REQUANTISED, conv_case


@pytest.mark.parametrize("form", [FLOAT, REQUANTISED])
def test_every_size_of_group(form, target):
    for channels, filters, groups in (
        (4, 4, 9),
        (8, 8, 5),
        (4, 2, 3),
        (2, 4, 7),
        (1, 2, 21),
        (8, 4, 2),
    ):
        shape = (2, 7, 9, channels * groups)
        case = conv_case(shape, (3, 2), filters * groups, form, groups=groups, padding="same")
        case.check(case.build(target=target)(case.x))


def test_an_infinity_stays_in_its_group(target):
    x = np.ones((1, 3, 3, 20), np.float32)
    x[..., 5] = np.inf
    y = acl.conv2d(x, np.ones((3, 3, 4, 20), np.float32), groups=5, target=target)
    np.testing.assert_array_equal(y.ravel(), [36] * 4 + [np.inf] * 4 + [36] * 12)


def test_a_bundle_has_a_sample_for_it(tmp_path):
    flags = ["--small-groups", "--target", "avx2", "--prefix", "k", "-o", str(tmp_path)]
    subprocess.run([sys.executable, "-m", "acl_codegen", "generate", "conv", *flags], check=True)
    assert "permute" in (tmp_path / "k_conv.c").read_text()


def test_what_cannot_share_a_vector_is_refused():
    config = acl.ConvConfig(small_groups=True)
    assert "permute" in str(acl.emit(config, "avx2"))
    with pytest.raises(acl.Error, match="small_groups"):
        acl.emit(config, "neon")
    if "avx2" in acl.available_targets():
        x, weights = np.ones((1, 3, 3, 6), np.float32), np.ones((3, 3, 3, 6), np.float32)
        with pytest.raises(acl.Error, match="share a vector"):
            acl.jit(config, "avx2")(x, weights, groups=2)


@pytest.mark.parametrize(("dtype", "size", "groups"), [("uint8", 3, 1), ("float32", 1, 2)])
def test_an_image_without_channels_is_not_read(dtype, size, groups):
    """NumPy gives a reshaped empty array strides that lead far outside it."""
    x, weights = np.empty(0, dtype).reshape(1, 2001, 2001, 0), np.zeros((size, size, 0, 4), dtype)
    weights = weights.astype(np.int8 if dtype == "uint8" else dtype)
    assert not acl.conv2d(x, weights, groups=groups, stride=2, algorithm="direct").any()
