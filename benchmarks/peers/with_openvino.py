"""OpenVINO's CPU plug-in, on shared buffers."""

import os

import openvino as ov

from ..cases import Conv
from ..race import Runner
from .layer_models import layer_model
from .runtimes import openvino_request


def runners(problem, threads):
    case = problem.case
    # Its float32 products ignore the limit on instructions.
    unlimited = "ONEDNN_MAX_CPU_ISA" in os.environ and case.dtype == "fp32"
    if case.one_shot or (unlimited and not isinstance(case, Conv)):
        return
    layouts = [False] if not isinstance(case, Conv) else [True] if case.nchw else [True, False]
    for nchw in layouts:
        yield _runner(layer_model(problem, nchw, qdq=True), threads)


def _runner(layer, threads):
    request = openvino_request(layer.model.SerializeToString(), threads)
    request.set_input_tensor(ov.Tensor(layer.x, shared_memory=True))
    request.set_output_tensor(ov.Tensor(layer.y, shared_memory=True))
    # The extension's own method skips the Python wrapper's sorting of arguments.
    infer = super(ov.InferRequest, request).infer
    run = layer.timed(lambda: infer({}, share_outputs=True, decode_strings=False))
    return Runner(run, lambda: (run(), layer.result)[1])
