"""ncnn's convolutions, on packed inputs and outputs, one image at a time."""

import tempfile
from dataclasses import replace
from pathlib import Path

import ncnn
import numpy as np

from acl_codegen import available_targets

from ..cases import Conv, to_nchw, to_oihw
from ..race import Runner

_FLOAT32_TAG, _INT8_TAG = 0, 0x000D4B38
_PLAIN, _AS_COMPUTED = 0, 1  # the forms in which an output can be extracted
_BLOBS = ncnn.PoolAllocator()  # without one of ours, extracting copies the output


def runners(problem, threads):
    case, quant = problem.case, problem.quant
    if not isinstance(case, Conv) or case.one_shot or (quant and case.groups > 1):
        return
    problem = _signed(problem) if quant else problem
    net, x = _load(problem, threads), to_nchw(problem.x)
    expected = problem.expected() if quant else None

    def as_mat(image):
        dense = np.ascontiguousarray(image)
        return ncnn.Mat(dense).clone()

    def infer(image, form):
        extractor = net.create_extractor()
        extractor.input("x", image)
        return extractor.extract("y", form)[1]

    def result():
        y = ncnn.convert_packing(infer(as_mat(x[-1]), _AS_COMPUTED), 1).numpy().copy()
        return y.transpose(1, 2, 0)[None]

    if case.nchw or case.strided:
        form = _PLAIN if case.nchw and not quant else _AS_COMPUTED
        yield Runner(lambda: [infer(as_mat(image), form) for image in x], result, expected)
        return
    widest = 16 if "avx512" in available_targets() and not quant else 8
    packing = next(size for size in (widest, 8, 1 if quant else 4, 1) if case.cin % size == 0)
    images = [ncnn.convert_packing(as_mat(image), packing) for image in x]
    yield Runner(lambda: [infer(image, _AS_COMPUTED) for image in images], result, expected)


def _signed(problem):
    """ncnn's activations are int8, so it gets the same layer at half the resolution."""
    scale = 2 * problem.quant.input_scale
    quant = replace(problem.quant, input_scale=scale, output_scale=scale)
    return replace(problem, x=(problem.x // 2).view(np.int8), bias=problem.bias // 2, quant=quant)


def _load(problem, threads):
    case, quant = problem.case, problem.quant
    top, left, bottom, right = case.pads
    settings = {
        0: case.cout, 1: case.kw, 11: case.kh, 3: case.stride,
        4: left, 14: top, 15: right, 16: bottom,
        5: 1,  # has a bias
        6: problem.weights.size, 7: case.groups,
        8: 101 if quant else 0,  # requantises
        9: 1,  # ReLU
    }  # fmt: skip
    kind = "ConvolutionDepthWise" if case.groups > 1 else "Convolution"
    layer = " ".join(f"{key}={value}" for key, value in settings.items())

    weights = to_oihw(problem.weights).tobytes()
    parts = [np.uint32(_INT8_TAG if quant else _FLOAT32_TAG), weights, bytes(-len(weights) % 4)]
    if quant:
        scales = [*problem.weight_scales, quant.input_scale, quant.output_scale]
        parts += [problem.real_bias, 1 / np.float32(scales)]
    else:
        parts.append(problem.bias)

    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = threads, False
    net.opt.blob_allocator = _BLOBS
    net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = net.opt.use_bf16_storage = False
    net.load_param_mem(f"7767517\n2 2\nInput x 0 1 x\n{kind} y 1 1 x y {layer}\n")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weights.bin")
        path.write_bytes(b"".join(parts))
        net.load_model(str(path))
    return net
