"""NCHW convolution, cut into parts of images and of rows."""

from dataclasses import replace

import numpy as np
import pytest

from acl_codegen.ops import planar

from .cases import FLOAT, conv_case

WITH_RESIDUAL = replace(FLOAT, residual=True)
# The input's NHWC shape, the kernel, the filters and the window.
LAYERS = {
    "bands": ((2, 23, 21, 19), (3, 3), 5, {"padding": "same"}),
    "images": ((7, 4, 5, 3), (3, 3), 21, {"padding": "same"}),
    "skipped rows": ((1, 44, 17, 19), (1, 3), 5, {"stride": 3, "padding": ((0, 7), (1, 1))}),
    "padding above": ((1, 44, 17, 19), (1, 3), 5, {"stride": 3, "padding": 1}),
    "one plane": ((2, 70, 50, 1), (3, 3), 1, {}),
    "one pixel": ((3, 1, 1, 19), (3, 3), 5, {"padding": "same"}),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_parts_make_the_whole(layer, monkeypatch):
    monkeypatch.setattr(planar, "PART_BYTES", 6000)
    shape, kernel, filters, window = LAYERS[layer]
    direct = {"algorithm": "direct"}
    case = conv_case(shape, kernel, filters, WITH_RESIDUAL, 0, direct, layout="NCHW", **window)
    conv = case.build()
    channels_last = np.ascontiguousarray(case.x.transpose(planar.TO_NHWC)).transpose(planar.TO_NCHW)
    for x in (case.x, channels_last, case.x.astype(">f4"), case.x):
        case.check(conv(x, residual=case.residual))


@pytest.mark.parametrize("form", [WITH_RESIDUAL, replace(FLOAT, bias=False, activation="relu6")])
@pytest.mark.parametrize(("filters", "groups"), [(3, 1), (301, 1), (18, 3)])
def test_one_tap_multiplies_the_planes_as_they_are(form, filters, groups):
    case = conv_case((2, 14, 18, 21), (1, 1), filters, form, layout="NCHW", groups=groups)
    conv = case.build()
    assert "planes" in conv.explain(case.x.shape)
    for x in (case.x, np.asfortranarray(case.x), case.x.astype(">f4")):
        case.check(conv(x, **case.extra_inputs))
