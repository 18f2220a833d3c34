"""One matrix product, computed through each kind of kernel."""

import numpy as np

import acl_codegen as acl


def packed(a, b, bias=None, **options):
    return acl.MatMul(b, bias, **options)(a)


def one_shot(a, b, bias=None, **options):
    return acl.matmul(a, b, bias, **options)


def pointwise(a, b, bias=None, **options):
    return acl.Conv2d(b[None, None], bias, **options)(a[None, None])[0, 0]


def _centre_tap(a, b, bias, **options):
    """Each row is an image of one pixel, under 3x3 filters whose other taps stand for zero."""
    quant = options.get("quant")
    weights = np.full((3, 3, *b.shape), quant.weight_zero_point if quant else 0, b.dtype)
    weights[1, 1] = b
    return acl.Conv2d(weights, bias, padding=1, **options)(a[:, None, None])[:, 0, 0]


def direct(a, b, bias=None, **options):
    return _centre_tap(a, b, bias, algorithm="direct", **options)


def winograd(a, b, bias=None, **options):
    return _centre_tap(a, b, bias, algorithm="winograd", **options)


def depthwise(a, b, bias=None, **options):
    """Each row is repeated in every channel, under one filter as wide as the row."""
    x = np.repeat(a[:, None, :, None], b.shape[1], axis=3)
    return acl.Conv2d(b[None, :, None], bias, groups=b.shape[1], **options)(x)[:, 0, 0]


PATHS = [packed, one_shot, pointwise, direct, winograd, depthwise]
