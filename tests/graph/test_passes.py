"""Each rewrite gives ONNX Runtime's result, and leaves the steps that it should."""

import numpy as np
import pytest

import acl_codegen as acl

from .support import Sketch, onnxruntime_results


def others(steps):
    """The steps that are not convolutions, matrix products or changes of layout."""
    return [s for s in steps if not s.startswith(("direct", "winograd", "gemm", "copy"))]


def batch_norm(s, x, channels):
    return s.BatchNormalization(x, *s.normal(3, channels), s.normal(channels) ** 2 + 1)


def test_a_residual_block_is_two_convolutions_between_two_changes_of_layout():
    s = Sketch()
    x = s.input(2, 8, 9, 7)
    y = s.Relu(batch_norm(s, s.conv(x, 8, 8), 8))
    steps = s.check(s.Clip(s.Add(x, batch_norm(s, s.conv(y, 8, 8), 8)), 0.0, 6.0))
    assert len(steps) == 4 and steps[0] == steps[3] == "copy" and not others(steps)


def test_a_value_with_two_readers_is_not_fused_away():
    s = Sketch()
    y = s.conv(s.input(1, 8, 5, 5), 8, 8)
    assert others(s.check(s.Relu(y), y, s.Add(y, y))) == ["clip", "add"]


def test_nothing_is_fused_across_an_activation():
    s = Sketch()
    x = s.input(1, 8, 5, 5)
    y = batch_norm(s, s.Relu(s.conv(x, 8, 8)), 8)
    assert others(s.check(y, s.Add(s.Relu(s.conv(x, 8, 8)), x))) == ["mul, add", "add"]


def test_bias_and_scale_fold_into_a_matrix_product():
    s = Sketch()
    y = s.MatMul(s.input(2, 3, 10), s.normal(10, 7))
    assert len(s.check(s.Relu(s.Sub(s.Mul(s.normal(7), s.Add(y, s.normal(7))), 0.5)))) == 1


def test_zero_padding_folds_into_a_convolution_and_other_padding_does_not():
    for value, copies in ((0.0, 2), (1.5, 6)):
        s = Sketch()
        padded = s.Pad(s.input(1, 8, 6, 5), [0, 0, 1, 0, 0, 0, 2, 1], value)
        assert s.check(s.conv(padded, 8, 8, strides=[2, 2])).count("copy") <= copies


def test_nested_concatenations_are_written_in_place_and_splits_are_read_in_place():
    s = Sketch()
    x = s.conv(s.input(2, 8, 6, 6), 8, 5)
    x = s.Concat(x, s.conv(x, 5, 7, size=3), axis=1)
    x = s.Concat(s.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4), x, s.Sigmoid(x), axis=1)
    left, right = s.Split(x, [27, 9], axis=1, outputs=2)
    assert s.check(s.Add(s.conv(left, 27, 9), right)).count("copy") == 2


def test_one_tensor_may_appear_twice_in_a_concatenation_and_be_an_output_too():
    s = Sketch()
    x = s.input(1, 8, 4, 4)
    y = s.conv(x, 8, 8)
    s.check(s.Concat(y, x, y, axis=1), s.Concat(y, y, axis=3), y, s.Identity(y), s.Identity(x))


def test_a_model_that_is_nhwc_at_both_ends_moves_nothing():
    s = Sketch()
    y = s.conv(s.Transpose(s.input(1, 6, 5, 8), perm=[0, 3, 1, 2]), 8, 4)
    assert len(s.check(s.Transpose(y, perm=[0, 2, 3, 1]))) == 1


def test_squeeze_and_excitation_is_two_chains():
    s = Sketch()
    x = s.HardSwish(s.conv(s.input(2, 8, 5, 6), 8, 12))
    gate = s.HardSigmoid(s.conv(s.GlobalAveragePool(x), 12, 12))
    steps = s.check(s.PRelu(s.Mul(x, gate), s.normal(12, 1, 1)))
    assert others(steps) == ["hard_sigmoid, mul", "sum of 5x6", "hard_sigmoid", "mul, prelu"]


def test_channel_shuffle_and_flatten_see_the_logical_order():
    s = Sketch()
    x = s.Reshape(s.conv(s.input(1, 8, 3, 5), 8, 6), [1, 2, 3, 3, 5])
    x = s.Reshape(s.Transpose(x, perm=[0, 2, 1, 3, 4]), [1, -1, 3, 5])
    s.check(s.Softmax(s.Gemm(s.Flatten(x), s.normal(11, 90), transB=1)), s.Softmax(x, axis=1))


def test_operands_that_broadcast_every_way():
    s = Sketch()
    a, b = s.input(2, 1, 3, 1, 4), s.input(5, 1, 6, 1)
    backwards = s.Slice(s.input(2, 5, 3, 6, 8), [-1], [-9], [4], [-2])
    s.check(s.Add(s.Mul(a, b), backwards))


@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [
        ((2, 2), {"strides": [2, 2]}),
        ((4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((3, 2), {"strides": [2, 3], "pads": [1, 0, 2, 1], "output_padding": [1, 2]}),
        ((3, 3), {"strides": [1, 2], "dilations": [2, 1], "group": 2}),
        ((3, 3), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    ],
)
def test_transposed_convolutions(kernel, attributes):
    s = Sketch()
    channels = 5 * attributes.get("group", 1)
    y = s.ConvTranspose(
        s.input(2, 6, 4, 5), s.normal(6, 5, *kernel), s.normal(channels), **attributes
    )
    assert not others(s.check(s.Relu(batch_norm(s, y, channels))))


@pytest.mark.parametrize(
    ("kernel", "strides", "dilations"),
    [((3, 3), (2, 2), (1, 1)), ((3, 2), (2, 1), (3, 2)), ((2, 3), (3, 4), (1, 2))],
)
def test_an_infinity_reaches_only_its_own_outputs_of_a_transposed_convolution(
    kernel, strides, dilations
):
    s = Sketch()
    x = s.input(1, 6, 4, 5)
    s.feeds[x][0, 2, 1, 2] = np.inf
    y = s.ConvTranspose(
        x, s.normal(6, 5, *kernel), s.normal(5), strides=strides, dilations=dilations
    )
    model = s.model(y)
    [expected] = onnxruntime_results(model, s.feeds)
    assert np.isinf(expected).sum() == 5 * kernel[0] * kernel[1]
    np.testing.assert_allclose(acl.load_onnx(model)(s.feeds[x]), expected, atol=1e-5)


def test_attention_multiplies_two_activations():
    s = Sketch()
    x = s.Transpose(s.Reshape(s.conv(s.input(2, 8, 3, 5), 8, 12), [2, 3, 4, 15]), perm=[0, 1, 3, 2])
    scores = s.Softmax(s.MatMul(x, s.Transpose(x, perm=[0, 1, 3, 2])))
    s.check(s.MatMul(s.MatMul(scores, x), s.normal(3, 4, 7)))


def test_padding_in_every_mode():
    s = Sketch(opset=19)
    x, pads = s.input(2, 5, 4, 6), [0, 1, 2, -1, 0, 2, 3, 1]
    s.check(
        *(s.Pad(x, np.abs(pads), mode=mode) for mode in ("edge", "reflect", "wrap")),
        s.Pad(x, pads, 2.5),
    )


def test_shapes_that_the_model_computes_are_folded():
    s = Sketch()
    x = s.input(2, 3, 4, 5)
    batch = s.Unsqueeze(s.Gather(s.Shape(x), 0), [0])
    assert s.check(s.Relu(s.Reshape(x, s.Concat(batch, [-1], axis=0)))) == ["clip"]


@pytest.mark.parametrize("opset", [7, 9, 10, 11])
def test_operators_whose_meaning_changed_between_opsets(opset):
    s = Sketch(opset)
    x, scales = s.input(1, 3, 4, 6), [1.0, 1.0, 2.0, 1.5]
    grow = {
        7: lambda mode: s.Upsample(x, scales=scales, mode=mode),
        9: lambda mode: s.Upsample(x, scales, mode=mode),
        10: lambda mode: s.Resize(x, scales, mode=mode),
        11: lambda mode: s.Resize(x, np.zeros(0), scales, mode=mode),
    }[opset]
    clipped = s.Clip(x, min=-0.5, max=0.25) if opset < 11 else s.Clip(x, -0.5, 0.25)
    s.check(grow("nearest"), grow("linear"), s.Softmax(x), clipped, s.ReduceMean(x, axes=[1]))
