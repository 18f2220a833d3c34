"""Any array that NumPy can hand over gives the right result or a clear error."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import acl_codegen as acl
from tests.support import guarded

from . import paths
from .cases import FLOAT, REQUANTISED, conv_case, matmul_case, values

WITH_RESIDUAL = replace(FLOAT, residual=True)
SAME = {"padding": "same"}
LAYERS = {
    "matmul": lambda: matmul_case((19, 19), (19, 19)),
    "batched": lambda: matmul_case((3, 7, 18), (18, 21)),
    "8-bit": lambda: matmul_case((19, 19), (19, 19), REQUANTISED),
    "winograd": lambda: conv_case(
        (2, 9, 8, 19), (3, 3), 19, WITH_RESIDUAL, choices={"algorithm": "winograd"}, **SAME
    ),
    "direct": lambda: conv_case((2, 9, 8, 19), (3, 3), 19, choices={"algorithm": "direct"}, **SAME),
    "depthwise": lambda: conv_case((2, 9, 8, 19), (3, 3), 19, groups=19, **SAME),
    "nchw": lambda: conv_case((2, 9, 8, 19), (3, 3), 19, WITH_RESIDUAL, layout="NCHW", **SAME),
}


@pytest.fixture(params=LAYERS)
def case(request):
    return LAYERS[request.param]()


class Subclass(np.ndarray):
    pass


class Foreign:
    """Offers DLPack and nothing else, as a tensor of another library might."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def holding(view, array):
    view[...] = array
    return view


def transposed(array):
    return np.asfortranarray(array)


def reversed_(array):
    return np.flip(np.flip(array).copy())


def stepped(array):
    return np.repeat(array, 2, axis=-1)[..., ::2]


def channel_slice(array):
    wider = np.zeros((*array.shape[:-1], array.shape[-1] + 5), array.dtype)
    return holding(wider[..., 2:-3], array)


def cropped(array):
    return np.pad(array, 1)[(slice(1, -1),) * array.ndim]


def reversed_rows(array):
    return np.flip(np.flip(array, -2 % array.ndim).copy(), -2 % array.ndim)


def unaligned(array):
    return holding(np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1), array)


def record_field(array):
    """Strides that are no multiple of the element's size."""
    return holding(np.zeros(array.shape, [("value", array.dtype), ("tag", "u1")])["value"], array)


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def subclass(array):
    return array.copy().view(Subclass)


def unmasked(array):
    return np.ma.array(array.copy(), mask=False)


FORMS = [
    transposed, reversed_, stepped, channel_slice, cropped, reversed_rows,
    unaligned, record_field, byte_swapped, subclass, unmasked,
]  # fmt: skip


def reformed(case, form):
    tensors = {name: getattr(case, name) for name in ("x", "weights", "bias", "residual")}
    return replace(case, **{name: form(a) for name, a in tensors.items() if a is not None})


def both_ways(case):
    return case.one_shot(), case.build()(case.x, **case.extra_inputs)


@pytest.mark.parametrize("form", [*FORMS, Foreign])
def test_operands_in_any_form(case, form):
    for result in both_ways(reformed(case, form)):
        assert type(result) is np.ndarray
        case.check(result)


def test_a_warm_operator_still_looks_at_each_array(case):
    operator, plain = case.build(), case.one_shot()
    for form in [np.copy, *FORMS, np.copy]:
        changed, out = reformed(case, form), form(np.zeros_like(plain))
        case.check(operator(changed.x, **changed.extra_inputs))
        assert operator(case.x, out=out, **case.extra_inputs) is out
        case.check(np.array(out, plain.dtype))


def test_a_warm_operator_refuses_what_a_new_one_does(case):
    operator, y = case.build(), case.one_shot()
    tensors = {"x": case.x, "out": y, **case.extra_inputs}
    for name, array in tensors.items():
        wrong = [array.astype(np.int16), array[..., 1:].copy(), array.ravel(), object()]
        wrong += [np.ma.array(array, mask=True)]
        wrong += [] if name == "x" else [array.view("i4" if array.itemsize == 4 else "?")]
        for value in wrong:
            operator(**tensors)
            with pytest.raises(acl.Error):
                operator(**tensors | {name: value})


def test_one_shape_with_and_without_a_residual():
    case = LAYERS["winograd"]()
    operator, plain = case.build(), replace(case, residual=None)
    for each in (case, case, plain, plain, case):
        each.check(operator(case.x, **each.extra_inputs))


def test_strides_are_not_remembered_for_a_shape():
    a, b = np.arange(36, dtype=np.float32).reshape(6, 6), np.eye(6, dtype=np.float32)
    for adj_lhs in (False, True):
        operator = acl.MatMul(b, adj_lhs=adj_lhs)
        for form in (channel_slice, np.copy, transposed, np.copy, channel_slice):
            assert_array_equal(operator(form(a)), a.T if adj_lhs else a)


@pytest.mark.parametrize("form", FORMS)
def test_one_shot_out_in_any_form(case, form):
    plain = case.one_shot()
    out = form(np.zeros_like(plain))
    assert case.one_shot(out=out) is out
    assert_array_equal(out, plain)


def test_only_the_view_is_written(case):
    plain = case.one_shot()
    out = channel_slice(np.zeros_like(plain))
    case.build()(case.x, out=out, **case.extra_inputs)
    out[...] = 0
    assert not out.base.any()


@pytest.mark.parametrize("axis", [0, -2, -1])
def test_broadcast_operands(case, axis):
    def repeated(array):
        return np.broadcast_to(array.take([0], axis if array.ndim > 1 else 0), array.shape)

    case = reformed(case, repeated)
    for result in both_ways(case):
        case.check(result)


def test_read_only_files(case, tmp_path):
    def mapped(array):
        path = tmp_path / f"{id(array)}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    for result in both_ways(reformed(case, mapped)):
        case.check(result)
    out, operator = mapped(np.zeros_like(result)), case.build()
    operator(case.x, out=np.zeros_like(result), **case.extra_inputs)
    for read_only in (out, np.asarray(out)):
        with pytest.raises(acl.Error, match="read-only"):
            operator(case.x, out=read_only, **case.extra_inputs)
        with pytest.raises(acl.Error, match="read-only"):
            case.one_shot(out=read_only)


def test_masked_elements_are_refused(case):
    with pytest.raises(acl.Error, match="masked"):
        case.build()(np.ma.array(case.x, mask=case.x > 1))


def test_out_may_overlap_the_input(case):
    plain, operator = case.one_shot(), case.build()
    kept = operator(case.x, **case.extra_inputs)
    for shift in (0, 5, -5):
        memory = np.zeros(max(case.x.size, plain.size) + 10, plain.dtype)
        out = memory[5 + shift :][: plain.size].reshape(plain.shape)
        x = memory[5:][: case.x.size].reshape(case.x.shape)
        assert_array_equal(operator(holding(x, case.x), out=out, **case.extra_inputs), kept)
        assert_array_equal(replace(case, x=holding(x, case.x)).one_shot(out=out), plain)


def test_out_may_overlap_the_last_rows_of_a_strided_input():
    memory, b = np.arange(64 * 40, dtype=np.float32), 2 * np.eye(8, dtype=np.float32)
    a, out = memory.reshape(64, 40)[:, :8], memory[-64 * 8 :].reshape(64, 8)
    for multiply in (acl.MatMul(b), lambda a, out=None: acl.matmul(a, b, out=out)):
        expected = multiply(a)
        assert_array_equal(expected, 2 * a)
        assert_array_equal(multiply(a, out=out), expected)


def test_out_may_be_the_residual_or_the_weights():
    conv, product = LAYERS["winograd"](), LAYERS["matmul"]()
    r, b = conv.residual.copy(), product.weights.copy()
    operator = conv.build()
    for _ in range(2):
        conv.check(operator(conv.x, residual=holding(r, conv.residual), out=r))
    conv.check(replace(conv, residual=holding(r, conv.residual)).one_shot(out=r))
    product.check(replace(product, weights=b).one_shot(out=b))


def test_dlpack_out_is_written_in_place(case):
    out = np.zeros_like(case.one_shot())
    case.build()(Foreign(case.x), out=Foreign(out), **case.extra_inputs)
    case.check(out)


def test_operators_own_their_weights_and_one_shot_calls_keep_nothing(case):
    before, operator = reformed(case, np.copy), case.build()
    case.one_shot()
    case.weights[...], case.bias[...] = np.flip(case.weights), 2
    before.check(operator(case.x, **case.extra_inputs))
    case.check(case.one_shot())


def test_each_result_is_a_new_array(case):
    operator = case.build()
    first = operator(case.x, **case.extra_inputs)
    operator(np.zeros_like(case.x), **case.extra_inputs)
    case.check(first)


@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("dtypes", [("float32", "float32"), ("uint8", "int8")])
@pytest.mark.parametrize("path", paths.PATHS)
@pytest.mark.costly
def test_nothing_is_read_past_an_edge(path, dtypes, edge, target):
    rng = np.random.default_rng(0)
    for m, k, n in np.array([1, 3, 9, 17])[list(np.ndindex(2, 4, 4))]:
        a, b = values(rng, dtypes[0], (m, k)), values(rng, dtypes[1], (k, n))
        bias = values(rng, "float32" if dtypes[0] == "float32" else "int32", n)
        result = path(guarded(a, edge), guarded(b, edge), guarded(bias, edge), target=target)
        np.testing.assert_allclose(result, a.astype(float) @ b + bias, rtol=0, atol=1e-3)


@pytest.mark.parametrize("form", [FLOAT, REQUANTISED])
@pytest.mark.parametrize(
    ("a", "b"),
    [((4, 0), (0, 4)), ((0, 3), (3, 4)), ((4, 3), (3, 0)), ((0, 4, 3), (3, 2)), ((0,), (0,))],
)
@pytest.mark.costly
def test_empty_products(a, b, form, target):
    case = matmul_case(a, b, replace(form, per_channel=False))
    case.check(case.one_shot(target=target))
    if len(b) == 2:
        case.check(case.build(target=target)(case.x))


def test_an_empty_sum_overwrites_out(target):
    a, b, out = np.ones((4, 0), np.float32), np.ones((0, 4), np.float32), np.empty((4, 4), "f4")
    assert_array_equal(acl.matmul(a, b, out=holding(out, np.nan), target=target), np.zeros((4, 4)))
    assert_array_equal(acl.MatMul(b, target=target)(a, out=holding(out, np.nan)), np.zeros((4, 4)))
    assert acl.matmul(a, np.ones((0, 0, 4), np.float32), target=target).shape == (0, 4, 4)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("algorithm", ["auto", "winograd", "direct"])
@pytest.mark.parametrize(
    ("shape", "cout", "padding"),
    [((0, 5, 5, 3), 4, 1), ((1, 5, 5, 0), 4, 1), ((1, 5, 5, 3), 0, 1), ((1, 0, 5, 3), 4, 2)],
)
def test_empty_convolutions(shape, cout, padding, algorithm, layout):
    case = conv_case(shape, (3, 3), cout, padding=padding, layout=layout)
    case.check(case.one_shot(algorithm=algorithm))


@pytest.mark.parametrize("operator", ["matmul", "conv2d"])
def test_an_output_of_more_than_2_to_the_31_elements(operator):
    rows, columns = 2**16 + 2**8, 2**15
    if operator == "matmul":
        case = matmul_case((rows, 1), (1, columns), REQUANTISED)
    else:
        case = conv_case((rows // 256, 1, 257, 1), (1, 2), columns, REQUANTISED)
    result = case.build()(case.x)
    assert result.size > 2**31
    for part in (slice(0, 1), slice(-1, None)):
        replace(case, x=case.x[part]).check(result[part])


def test_no_input_channels_gives_the_bias():
    bias = np.arange(256, dtype=np.float32)
    conv = acl.Conv2d(np.ones((3, 3, 0, 256), np.float32), bias, padding=1, algorithm="direct")
    assert (conv(np.ones((1, 16, 16, 0), np.float32)) == bias).all()


def test_a_broadcast_b_is_not_copied_for_each_batch():
    a, b = np.ones((2000, 1, 64), np.float32), np.ones((64, 256), np.float32)
    tracemalloc.start()
    result = acl.matmul(a, np.broadcast_to(b, (2000, 64, 256)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 64).all() and peak < 2000 * b.nbytes / 4
