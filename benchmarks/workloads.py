"""The layers and products of each suite."""

from dataclasses import replace
from math import prod
from random import Random

from .cases import Conv, Gemm


def typed(cases, *dtypes, **changes):
    return [replace(case, dtype=dtype, **changes) for dtype in dtypes for case in cases]


_VGG = [(224, 64), (112, 128), (56, 256), (28, 512), (14, 512)]
_RESNET = [(56, 64), (28, 128), (14, 256), (7, 512)]
THREE_BY_THREE = [Conv(size, size, channels, channels) for size, channels in _VGG + _RESNET]

WINOGRAD = [
    *THREE_BY_THREE,
    Conv(27, 27, 96, 256, 5, 5),
    Conv(35, 35, 48, 64, 5, 5),
    Conv(17, 17, 192, 192, 1, 7),
]
WINOGRAD_ODD = [
    Conv(56, 56, 67, 93),
    Conv(29, 29, 131, 125),
    Conv(75, 75, 45, 51),
    Conv(90, 160, 64, 96),
    Conv(23, 40, 200, 200),
    Conv(19, 61, 100, 172),
    Conv(31, 45, 50, 70, 5, 5),
    Conv(28, 28, 128, 128, n=8),
    Conv(7, 7, 512, 512, n=16),
    Conv(13, 17, 150, 250, n=5),
]
CONV_GENERAL = [
    Conv(224, 224, 3, 64, 7, 7, stride=2),
    Conv(224, 224, 3, 32, stride=2),
    Conv(56, 56, 64, 128, stride=2),
    Conv(14, 14, 256, 512, stride=2),
    Conv(56, 56, 64, 256, 1, 1),
    Conv(14, 14, 1024, 256, 1, 1),
    Conv(56, 56, 256, 512, 1, 1, stride=2),
    Conv(112, 112, 32, 32, groups=32),
    Conv(56, 56, 144, 144, stride=2, groups=144),
    Conv(14, 14, 576, 576, 5, 5, groups=576),
    Conv(28, 28, 256, 256, groups=32),
]
# Tiny images and few channels, where Winograd may lose.
MARGINAL = [
    *(Conv(size, size, 256, 256) for size in (1, 2, 3, 4, 7)),
    *(Conv(56, 56, channels, channels) for channels in (1, 4, 8, 16, 32)),
    Conv(112, 112, 3, 64),
    Conv(112, 112, 64, 3),
    Conv(5, 5, 16, 16),
    Conv(8, 8, 64, 64, 5, 5),
    Conv(32, 32, 8, 16, 7, 7),
    Conv(1, 200, 64, 64, 1, 3),
]
GEMM = [
    Gemm(64, 64, 64),
    Gemm(1, 1024, 1024),
    Gemm(8, 768, 768),
    Gemm(49, 512, 2048),
    Gemm(196, 1024, 256),
    Gemm(3136, 64, 256),
    Gemm(128, 768, 768),
    Gemm(128, 3072, 768),
    Gemm(1024, 1024, 1024),
]


def cubes(*sizes):
    return [Gemm(size, size, size) for size in sizes]


def random_cases(seed, count, awkward=True):
    """Draws from what real networks use. `awkward` adds NCHW, strided inputs and one-shot calls."""
    rng, cases = Random(seed), []
    while len(cases) < count:
        odds = 0.15 * awkward
        case = rng.choice([_random_conv, _random_conv, _random_gemm])(rng, odds)
        dtype, one_shot = rng.choice(["fp32", "int8"]), rng.random() < odds
        if dtype == "int8" and one_shot and isinstance(case, Gemm):
            dtype = "int32"  # the only 8-bit product that a peer takes in one call
        elements = prod(case.input_shape) + prod(case.output_shape)
        if case.multiply_adds <= 5e9 and elements <= 5e7:  # keeps 200 cases to a few minutes
            strided = rng.random() < odds
            cases.append(replace(case, dtype=dtype, one_shot=one_shot, strided=strided))
    return cases


def _random_channels(rng):
    usual = rng.choice([8, 16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512, 768, 1024])
    return usual if rng.random() < 0.7 else rng.randint(usual // 2, usual)


def _random_conv(rng, odds):
    squares = [(size, size) for size in (1, 3, 4, 7, 8, 13, 14, 19, 28, 32, 56, 75, 112, 224)]
    image = rng.choice([*squares, (20, 34), (45, 80), (180, 320), (480, 640), (1080, 1920)])
    kernel = rng.choice([(3, 3)] * 6 + [(1, 1)] * 4 + [(5, 5), (7, 7), (1, 7), (7, 1), (1, 3)])
    cin, cout, groups = _random_channels(rng), _random_channels(rng), 1
    form = rng.random()
    if form < 0.15 or image[0] >= 480:
        cin = rng.choice([1, 3, 3, 4])
    elif form < 0.3 and kernel != (1, 1):
        cout = groups = cin
    elif form < 0.35:
        groups = rng.choice([2, 4, 32])
        cin = cout = groups * rng.choice([4, 8, 16])
    stride, n = rng.choice([1, 1, 1, 2]), rng.choice([1] * 6 + [2, 4, 8, 16, 32, 64])
    return Conv(*image, cin, cout, *kernel, stride, groups, n, nchw=rng.random() < odds)


def _random_gemm(rng, odds):
    m = rng.choice([1, 1, 2, 4, 8, 16, 32, 49, 64, 77, 128, 197, 384, 512, 1500, 3136, 12544])
    n, k = (_random_channels(rng) * rng.choice([1, 1, 4]) for _ in range(2))
    return Gemm(m, n, k)
