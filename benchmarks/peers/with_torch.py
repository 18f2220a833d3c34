"""PyTorch's back ends: oneDNN, MKL and FBGEMM."""

import warnings
from functools import partial

import torch

from ..cases import Conv, to_nchw, to_oihw
from ..race import Runner

warnings.filterwarnings("ignore", message=".*quantized tensor creation.*")
torch.set_grad_enabled(False)
_ENGINES = sorted({"fbgemm", "onednn", "qnnpack"} & {*torch.backends.quantized.supported_engines})


def runners(problem, threads):
    torch.set_num_threads(threads)
    case, quantised = problem.case, problem.quant is not None
    if not isinstance(case, Conv):
        for run in (_quantised_products if quantised else _products)(problem):
            yield Runner(run, lambda run=run: _to_numpy(run()))
        return

    # PyTorch pads both sides alike. That is the same work as SAME, but may shift the result.
    padding = case.kh // 2, case.kw // 2
    expected = None if case.pads[:2] == padding else problem.expected(padding=padding)
    for run in (_quantised_convs if quantised else _convs)(problem, padding):
        timed = (lambda run=run: run().contiguous()) if case.nchw else run
        yield Runner(timed, lambda run=run: _to_numpy(run()).transpose(0, 2, 3, 1), expected)


def _to_numpy(tensor):
    return (tensor.int_repr() if tensor.is_quantized else tensor.to_dense()).numpy()


def _products(problem):
    a, b = torch.from_numpy(problem.x), torch.from_numpy(problem.weights)
    if problem.case.dtype == "int32":
        yield partial(torch._int_mm, a, b)
    elif problem.case.one_shot:
        yield partial(torch.mm, a, b)
    else:
        yield partial(torch.mm, a, b, out=torch.empty(problem.case.output_shape))
        rows, weights = len(a), b.T.contiguous()
        packed = torch.ops.mkldnn._reorder_linear_weight(weights, rows)
        yield partial(torch.ops.mkldnn._linear_pointwise.default, a, packed, None, "none", [], "")
        if torch.backends.mkl.is_available():
            packed = torch.ops.mkl._mkl_reorder_linear_weight(weights, rows)
            yield partial(torch.ops.mkl._mkl_linear.default, a, packed, weights, None, rows)


def _convs(problem, padding):
    case = problem.case
    x, bias = torch.from_numpy(to_nchw(problem.x)), torch.from_numpy(problem.bias)
    weights, strides = torch.from_numpy(to_oihw(problem.weights)), [case.stride] * 2
    if case.one_shot or case.nchw:
        yield lambda: torch.conv2d(x, weights, bias, strides, padding, 1, case.groups).relu_()
    if case.one_shot:
        return
    geometry = padding, strides, [1, 1], case.groups
    packed = torch.ops.mkldnn._reorder_convolution_weight(weights, *geometry, x.shape)
    conv = torch.ops.mkldnn._convolution_pointwise.default
    yield partial(conv, x, packed, bias, *geometry, "relu", [], "")


def _quantised(problem, x, weights):
    """The input and the weights as quantised tensors, and the output's scale and zero point."""
    quant = problem.quant
    a = torch._make_per_tensor_quantized_tensor(
        torch.from_numpy(x), quant.input_scale, quant.input_zero_point
    )
    scales = torch.from_numpy(problem.weight_scales).double()
    b = torch._make_per_channel_quantized_tensor(
        torch.from_numpy(weights), scales, torch.zeros(len(scales), dtype=torch.int64), 0
    )
    return a, b, (quant.output_scale, quant.output_zero_point)


def _quantised_products(problem):
    a, b, output = _quantised(problem, problem.x, problem.weights.T.copy())
    for torch.backends.quantized.engine in _ENGINES:
        packed = torch.ops.quantized.linear_prepack(b, None)
        yield partial(torch.ops.quantized.linear.default, a, packed, *output)


def _quantised_convs(problem, padding):
    case, conv = problem.case, torch.ops.quantized.conv2d_relu.new
    x, weights, output = _quantised(problem, to_nchw(problem.x), to_oihw(problem.weights))
    layer = weights, torch.from_numpy(problem.real_bias), [case.stride] * 2, padding, [1, 1]

    def pack(engine):
        torch.backends.quantized.engine = engine
        return torch.ops.quantized.conv2d_prepack(*layer, case.groups)

    for engine in _ENGINES:
        if case.one_shot:
            yield lambda engine=engine: conv(x, pack(engine), *output)
        else:
            yield partial(conv, x, pack(engine), *output)
