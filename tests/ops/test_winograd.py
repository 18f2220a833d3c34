"""What Winograd convolution risks that direct convolution does not."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_codegen as acl
from acl_codegen import reference
from acl_codegen.planner.winograd import FLOAT_EXTENTS, LINE_EXTENTS

from .cases import FLOAT, REQUANTISED, conv_case

BOUND = 3e-5
BOUNDS = {  # by outputs and taps, as docs/accuracy.md gives them
    **dict.fromkeys([(2, 3), (3, 2)], 2e-6),
    **dict.fromkeys([(4, 3), (2, 5), (3, 4)], 8e-6),
    **dict.fromkeys([(5, 2), (5, 3)], 1.2e-5),
    **dict.fromkeys([(6, 3), (5, 4), (4, 5), (3, 6), (2, 7)], 2e-5),
    **dict.fromkeys([(7, 3), (6, 4), (5, 5), (4, 6), (3, 7), (7, 2)], BOUND),
}
WINOGRAD = {"algorithm": "winograd"}


@pytest.mark.parametrize(
    ("form", "choices"),
    [
        *((FLOAT, WINOGRAD | {"output_tile": (size, size)}) for size in (2, 4, 7)),
        (REQUANTISED, WINOGRAD),
        (FLOAT, {"algorithm": "direct"}),
    ],
)
@pytest.mark.costly
def test_every_tail_of_a_tile(form, choices, target):
    layer = conv_case((1, 22, 15, 3), (3, 3), 13, form, choices=choices, padding="same")
    conv = layer.build(target=target)
    for h, w in [*product(range(1, 16), repeat=2), (22, 6)]:
        case = replace(layer, x=layer.x[:, :h, :w].copy())
        case.check(conv(case.x))


@pytest.mark.parametrize("kernel", [(1, 3), (1, 5), (7, 1)])
@pytest.mark.costly
def test_the_error_bound_holds_in_one_dimension(kernel, target):
    largest = tuple(LINE_EXTENTS[taps][-1] if taps > 1 else 1 for taps in kernel)
    choices = WINOGRAD | {"output_tile": largest}
    for size, cin, cout in ((7, 1024, 32), (24, 1024, 16), (48, 64, 64)):
        case = conv_case((1, size, size, cin), kernel, cout, choices=choices, padding="same")
        assert reference.relative_error(case.one_shot(target=target), case.expected()) <= 2e-5


@pytest.mark.parametrize(("outputs", "taps"), BOUNDS)
@pytest.mark.costly
def test_the_bound_of_each_tile_holds_at_1024_channels(outputs, taps, target):
    choices = WINOGRAD | {"output_tile": (outputs, outputs)}
    case = conv_case((1, 16, 16, 1024), (taps, taps), 32, choices=choices, padding="same")
    error = reference.relative_error(case.one_shot(target=target), case.expected())
    assert error <= BOUNDS[outputs, taps]


@pytest.mark.parametrize("channels", [16, 32])
def test_the_bound_holds_for_unlucky_draws(channels):
    """With few channels, single roundings decide the error, so its spread is widest."""
    for seed in range(160, 200):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((1, 28, 28, channels), np.float32)
        weights = rng.standard_normal((3, 3, channels, 32), np.float32)
        y = acl.Conv2d(weights, padding=1, **WINOGRAD)(x)
        assert reference.relative_error(y, reference.conv2d(x, weights, padding=1)) <= BOUND


def test_every_tile_that_auto_picks_has_a_bound():
    assert {(n, taps) for taps, outputs in FLOAT_EXTENTS.items() for n in outputs} <= set(BOUNDS)


@pytest.mark.costly
def test_small_differences_of_large_inputs(target):
    """The error follows the size of the products, however much of them cancels."""
    case = conv_case((1, 26, 26, 64), (3, 3), 32, choices=WINOGRAD)
    case = replace(case, x=case.x + 1000, weights=case.weights - case.weights.mean(axis=(0, 1)))
    error = np.abs(case.one_shot(target=target) - case.expected()).max()
    assert error <= BOUND * 1000 * np.sqrt((case.weights**2).sum(axis=(0, 1, 2))).max()


@pytest.mark.parametrize("algorithm", ["auto", "winograd"])
@pytest.mark.parametrize("channels", [13, 61])
def test_one_infinity_reaches_nine_outputs(algorithm, channels, target):
    x = np.zeros((1, 12, 12, channels), np.float32)
    x[0, 5, 5, -1] = np.inf
    weights = np.ones((3, 3, channels, channels), np.float32)
    expected = np.zeros_like(x)
    expected[0, 4:7, 4:7] = np.inf
    y = acl.conv2d(x, weights, padding=1, algorithm=algorithm, target=target)
    assert_array_equal(y, expected)


@pytest.mark.parametrize("form", [FLOAT, replace(FLOAT, activation="relu6", residual=True)])
@pytest.mark.parametrize("extreme", [np.nan, np.inf, -np.inf, 2e38])
@pytest.mark.parametrize("tensor", ["x", "weights", "bias"])
@pytest.mark.costly
def test_extreme_values_give_what_direct_convolution_gives(tensor, extreme, form, target):
    case = conv_case((2, 30, 29, 64), (3, 3), 61, form)
    getattr(case, tensor).flat[[-1, 11] if tensor == "bias" else [4321, -1]] = extreme
    direct = case.one_shot(algorithm="direct", target=target)
    assert "winograd" in case.build(target=target).explain(case.x.shape).lower()
    np.testing.assert_allclose(case.one_shot(target=target, threads=2), direct, 1e-4, 1e-4)


@pytest.mark.parametrize("channels", [16, 57, 58, 114, 115, 116, 229, 230, 231, 600])
@pytest.mark.parametrize("weight", [127, -128])
def test_8_bit_results_are_exact_around_the_bound(channels, weight, target):
    """The largest sums that these weights allow pass 2**24, 2**25 and 2**26 in this range."""
    rng = np.random.default_rng(channels)
    x = np.zeros((3, 14, 14, channels), np.uint8)
    x[1], x[2] = 255, 255 * rng.integers(0, 2, (14, 14, 1))
    weights = np.full((3, 3, channels, 48), weight, np.int8)
    weights[..., 1:] = np.where(rng.integers(0, 2, (3, 3, 1, 47)), 127, -128)
    expected = reference.conv2d(x, weights, padding=1)
    assert_array_equal(acl.conv2d(x, weights, padding=1, target=target), expected)
    try:
        forced = acl.conv2d(x, weights, padding=1, target=target, **WINOGRAD)
    except acl.Error:
        assert channels > 115, "refused inside the bound"
    else:
        assert_array_equal(forced, expected)


@pytest.mark.parametrize("dtypes", [("uint8", "int8"), ("int8", "int8"), ("uint8", "uint8")])
@pytest.mark.costly
def test_8_bit_transforms_hold_their_largest_values(dtypes, target):
    """A transformed value peaks where the extremes follow the signs of two matrix rows."""

    def sign_patterns(size, dtype):
        signs = np.array(list(product((-1, 1), repeat=size)))
        outer = (signs[:, None, :, None] * signs[None, :, None, :]).reshape(-1, size, size)
        return np.where(outer > 0, np.iinfo(dtype).max, np.iinfo(dtype).min).astype(dtype)

    x = sign_patterns(6, dtypes[0])[..., None]
    weights = sign_patterns(3, dtypes[1]).transpose(1, 2, 0)[:, :, None]
    y = acl.conv2d(x, weights, output_tile=(4, 4), target=target)
    assert_array_equal(y, reference.conv2d(x, weights))


def test_an_infinite_filter_leaves_the_bits_independent_of_threads():
    case = conv_case((1, 14, 14, 64), (3, 3), 96, choices=WINOGRAD, padding="same")
    case.weights[0, 0, 0, 0] = np.inf
    first, *others = (case.build(threads=threads)(case.x) for threads in (1, 2, 7))
    for other in others:
        assert_array_equal(other, first)
