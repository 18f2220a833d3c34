"""ONNX Runtime, with its input and output bound once."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from ..cases import Conv, aligned_empty
from ..race import Runner
from .layer_models import layer_model
from .runtimes import onnxruntime_session as session


def runners(problem, threads):
    case = problem.case
    if case.one_shot:
        return
    conv = isinstance(case, Conv)
    layer = layer_model(problem, nchw=conv and (case.nchw or case.dtype == "fp32"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "optimised.onnx")
        whole = _bound(session(layer.model.SerializeToString(), threads, path), layer.x, layer.y)
        optimised = onnx.load(path)
    whole()
    result = layer.result.copy()

    # Inside a network, float32 tensors stay in a blocked layout, so the reordering is not timed.
    blocked = conv and not case.nchw and _without_reorders(optimised, layer, threads)
    yield Runner(layer.timed(blocked or whole), lambda: result)


def _bound(session, x, y):
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(x))
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(y))
    run = partial(session.run_with_iobinding, binding)
    run.buffers = x, y
    return run


def _without_reorders(model, layer, threads):
    """A call of the optimised model's blocked convolution alone, if it has one."""
    graph, nodes = model.graph, {node.op_type: node for node in model.graph.node}
    if "ReorderOutput" not in nodes:
        return None
    conv = nodes["Conv"]
    cout, cin = next(t.dims[:2] for t in graph.initializer if t.name == conv.input[1])
    groups = next(attribute.i for attribute in conv.attribute if attribute.name == "group")
    channels = cin * groups if "ReorderInput" in nodes else layer.x.shape[1]
    if cin == 1 and groups > 1:
        channels = cout

    conv.input[0], conv.output[0] = "x", "y"
    for reorder in nodes.keys() - {"Conv"}:
        graph.node.remove(nodes[reorder])
    del graph.value_info[:]
    buffers = []
    for value, like, count in (
        (graph.input[0], layer.x, channels),
        (graph.output[0], layer.y, cout),
    ):
        value.type.tensor_type.shape.dim[1].dim_value = count
        buffers.append(aligned_empty((len(like), count, *like.shape[2:]), like.dtype))
    buffers[0][...] = np.resize(layer.x, buffers[0].shape)
    return _bound(session(model.SerializeToString(), threads), *buffers)
