"""The Python interface: shapes, arrays, threads, pickles and errors."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import acl_codegen as acl
from acl_codegen.graph import network as network_module

from .support import Sketch, assert_matches


def small_model(declared=None):
    s = Sketch()
    x = s.Relu(s.conv(s.input(2, 8, 40, 40, declared=declared), 8, 16))
    return s.model(s.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])), s.feeds["x0"]


@pytest.fixture(scope="module")
def loaded():
    model, x = small_model()
    network = acl.load_onnx(model, threads=2)
    return network, x, network(x)


def test_open_sizes_are_fixed_by_each_call():
    model, x = small_model(("batch", 8, "height", None))
    network = acl.load_onnx(model)
    with pytest.raises(acl.Error, match="is open"):
        network.explain()
    for part in (x, x[:1, :, :7, :9], x):
        assert_matches(network, model, {"x0": part})
    assert network(x[:0]).shape == (0, 16, 20, 20)
    with pytest.raises(acl.Error, match=r"\(2, 3, 40, 40\) does not fit"):
        network(x[:, :3])
    fixed = acl.load_onnx(model, shapes={"x0": x.shape})
    assert fixed.inputs[0].shape == x.shape
    with pytest.raises(acl.Error, match="did you mean 'x0'"):
        acl.load_onnx(model, shapes={"x": x.shape})


def test_any_strides_and_dlpack(loaded):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    network, x, y = loaded
    frozen = x.copy()
    frozen.flags.writeable = False
    for form in (np.asfortranarray(x), x[..., ::-1].copy()[..., ::-1], frozen, Foreign(x)):
        assert np.array_equal(network(form), y)


def test_out(loaded):
    network, x, y = loaded
    out = np.empty_like(y)
    assert network(x, out=out) is out and np.array_equal(out, y)
    shared = x.copy()
    for wrong in (
        out[:1],
        out.astype(float),
        (out, out),
        shared.ravel()[: y.size].reshape(y.shape),
    ):
        with pytest.raises(acl.Error, match="out"):
            network(shared, out=wrong)


def test_wrong_inputs(loaded):
    network, x, _ = loaded
    with pytest.raises(TypeError, match="astype"):
        network(x.astype(float))
    with pytest.raises(TypeError, match="takes 1 input"):
        network(x, x)
    with pytest.raises(ValueError, match="does not fit"):
        network(x[0])


def test_many_callers_and_any_number_of_threads_give_the_same_bits(loaded):
    network, x, y = loaded
    inputs = [x * np.float32(i) for i in range(24)]
    with ThreadPoolExecutor(8) as callers:
        assert np.array_equal(list(callers.map(network, inputs)), [network(x) for x in inputs])
    assert np.array_equal(acl.load_onnx(small_model()[0], threads=7)(x), y)


def test_explain_has_a_row_for_each_layer(loaded):
    header, *rows, total, summary = loaded[0].explain().splitlines()
    assert header.split()[:2] == ["layer", "algorithm"] and total.startswith("total")
    assert [row.endswith("%") for row in rows] == [False, True, False, False]
    assert "max of 2x2" in rows[2] and "threads 2" in summary


def test_a_pickle_holds_the_original_weights_and_compiles_for_its_host(loaded, monkeypatch):
    network, x, y = loaded
    data = pickle.dumps(network)
    assert len(data) < 2500
    portable = network_module.host_machine("portable")
    monkeypatch.setattr(network_module, "host_machine", lambda target, threads: portable)
    arrived = pickle.loads(data)
    assert "target portable" in arrived.explain()
    np.testing.assert_allclose(arrived(x), y, atol=1e-5)
    monkeypatch.setattr(network_module, "FORMAT_VERSION", 2)
    with pytest.raises(acl.Error, match="format 1"):
        pickle.loads(data)


def test_a_warm_load_needs_no_onnx_and_sees_new_weights(tmp_path):
    path = tmp_path / "model.onnx"
    script = (
        "import sys, numpy as np, acl_codegen as acl\n"
        "y = acl.load_onnx(sys.argv[1])(np.ones((1, 64), np.float32))\n"
        "print(y.mean(), 'onnx' in sys.modules)"
    )
    for value, expected in ((1.0, "64.0 True"), (1.0, "64.0 False"), (2.0, "128.0 True")):
        s = Sketch()
        onnx.save(s.model(s.MatMul(s.input(1, 64), np.full((64, 16), value))), path)
        printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
        assert printed.strip() == expected


def test_external_data(tmp_path, loaded):
    _, x, y = loaded
    path = tmp_path / "model.onnx"
    onnx.save(small_model()[0], path, save_as_external_data=True, location="data", size_threshold=0)
    assert np.array_equal(acl.load_onnx(path)(x), y)
    with pytest.raises(acl.Error, match="by path"):
        acl.load_onnx(path.read_bytes())
    (tmp_path / "data").write_bytes(b"short")
    with pytest.raises(acl.Error, match=r"model\.onnx"):
        acl.load_onnx(path)


def test_damaged_files(tmp_path):
    whole, path = small_model()[0].SerializeToString(), tmp_path / "damaged.onnx"
    with pytest.raises(acl.Error, match="No such file"):
        acl.load_onnx(path)
    for data in (b"", b"not a model", whole[: len(whole) // 2]):
        path.write_bytes(data)
        with pytest.raises(acl.Error, match=r"cannot read .*damaged\.onnx"):
            acl.load_onnx(path)
    with pytest.raises(TypeError, match="must be a path"):
        acl.load_onnx(3)


@pytest.mark.parametrize("declared", [None, ("batch", 2, 4, 4)])
def test_one_error_lists_all_that_is_unsupported(declared):
    s = Sketch()
    x = s.input(1, 2, 4, 4, declared=declared)
    y = s.LRN(s.Erf(x, name="first"), size=3, name="second")
    y = s.Resize(
        y, "", [1.0, 1, 2, 2], coordinate_transformation_mode="tf_crop_and_resize", name="third"
    )
    with pytest.raises(acl.Error) as caught:
        acl.load_onnx(s.model(s.Conv(y, x, name="fourth")))
    assert str(caught.value).splitlines()[1:] == [
        "  Erf node 'first': unsupported operator",
        "  LRN node 'second': unsupported operator",
        "  Resize node 'third': unsupported attribute "
        "coordinate_transformation_mode='tf_crop_and_resize'",
        "  Conv node 'fourth': input 1, 'x0', must be a constant",
    ]


@pytest.mark.parametrize(
    "huge",
    [
        lambda s, x: s.Add(x, s.ConstantOfShape([1 << 15, 1 << 15, 1, 1])),
        lambda s, x: s.Pad(x, [0, 0, 0, 0, 0, 0, 1 << 20, 1 << 20]),
        lambda s, x: s.Resize(x, "", [1.0, 1, 1, 1e7]),
        lambda s, x: s.Reshape(x, [1] * 8 + [-1]),
    ],
)
def test_sizes_past_the_limits_are_refused(huge):
    s = Sketch()
    with pytest.raises(acl.Error, match="past the limit"):
        acl.load_onnx(s.model(huge(s, s.input(1, 1, 4, 4))))


def test_names_never_become_code():
    s = Sketch()
    name = '*/ #error "\\\n??/\n{{ 1 / 0 }} \u202e'
    s.nodes.append(onnx.helper.make_node("Relu", [s.input(5)], [name], name))
    network = acl.load_onnx(s.model(name))
    assert np.array_equal(network(s.feeds["x0"]), np.maximum(s.feeds["x0"], 0))
    assert "#error" not in network.source() and network.explain().isascii()
