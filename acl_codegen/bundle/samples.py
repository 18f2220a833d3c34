"""For any configuration, one call of its kernel and the right answer. Self-tests run these."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import reference
from ..epilogue import BYTES
from ..kernels.base import Array, Config
from ..kernels.depthwise import DepthwiseConfig
from ..kernels.finalize import FinalizeConfig
from ..kernels.gemm import GemmConfig
from ..kernels.operator import OperatorConfig
from ..kernels.prepare_b import PrepareBConfig
from ..kernels.sums import SumsConfig
from ..kernels.winograd import WinogradConfig
from ..maths.integers import ceil_div
from ..maths.winograd import transforms
from ..planner.output_stage import activation_bounds, output_stage
from ..quantization import Quantization
from ..targets import Target

TOLERANCE = 1e-4  # of the largest float32 output; integers must be equal
# Primes, so that every tile and vector has a tail.
_M, _K, _N = 61, 131, 101
_IMAGE, _FILTERS = (1, 17, 23, 19), 37
_SMALL_GROUP = 4  # channels and filters, which suit every x86 multiply step


class Sample(NamedTuple):
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    expected: Array


def noise(count: int) -> Array:
    """The sequence that templates/bundle/harness.h also makes, so no input need be stored."""
    x = (np.arange(count, dtype=np.uint32) + np.uint32(count * 31 % 2**32)) * np.uint32(0x9E3779B1)
    x = (x ^ x >> 15) * np.uint32(0x85EBCA6B)
    mixed: Array = x ^ x >> 13
    return mixed


def random_array(dtype: Any, *shape: int) -> Array:
    words = noise(prod(shape)).reshape(shape)
    if np.dtype(dtype).itemsize == 1:
        return (words >> 24).astype(np.dtype(dtype))
    centred = (words >> 16).astype(np.int32) - 32768
    return centred if dtype == "int32" else centred.astype(np.float32) / 32768


def _quantization(config: OperatorConfig) -> Quantization | None:
    if not config.quantized:
        return None
    fields: dict[str, Any] = {
        "input_zero_point": 3 * config.add_a_offset,
        "weight_zero_point": 2 * config.add_b_offset,
    }
    if config.output_dtype != "int32":
        fields |= {"weight_scale": 0.01, "input_scale": 0.02 if config.dtype in BYTES else None}
    if config.output_dtype in BYTES:
        fields |= {"output_scale": 0.9, "output_zero_point": 40, "rounding": config.rounding}
        fields["output_dtype"] = config.output_dtype
    return Quantization(**fields)


def _convolution(config: OperatorConfig, x: Array, **layer: Any) -> Sample:
    shape, window = [3, 3, _IMAGE[3], _FILTERS], dict[str, Any](padding="same")
    if isinstance(config, WinogradConfig):
        shape[:2] = config.kernel_size
        window.update(stride=config.stride)
    if isinstance(config, DepthwiseConfig):
        shape[1:] = config.kernel_width, 1, _IMAGE[3] * config.depth_multiplier
        window.update(groups=_IMAGE[3], stride=(1, config.stride), dilation=(1, config.dilation))
    if getattr(config, "small_groups", False):
        shape[2:] = _SMALL_GROUP, x.shape[3]
        window.update(groups=x.shape[3] // _SMALL_GROUP)
    weights = random_array(config.weights_dtype, *shape)
    return Sample((x, weights), window, reference.conv2d(x, weights, **window, **layer))


def _product(config: GemmConfig, a: Array, residual: Array | None, **layer: Any) -> Sample:
    b = random_array(config.weights_dtype, *((_N, _K) if config.transpose_b else (_K, _N)))
    by_column = b.T if config.transpose_b else b
    if config.epilogue.dynamic:
        c = reference.matmul(a, by_column, **layer)
        return Sample((a, b), {}, c if residual is None else c + residual)
    pixel = (np.newaxis, np.newaxis)  # the reference adds a residual only to a convolution
    c = reference.conv2d(a[pixel], by_column[pixel], residual=residual, **layer)
    return Sample((a, b), {}, c[0, 0])


def _operator(config: OperatorConfig) -> Sample:
    make: Any = _convolution
    input_shape: tuple[int, ...] = _IMAGE
    output_shape: tuple[int, ...] = (*_IMAGE[:3], _FILTERS)
    if isinstance(config, GemmConfig):
        make, input_shape, output_shape = _product, (_M, _K), (_M, _N)
    if isinstance(config, WinogradConfig):
        output_shape = (1, *(ceil_div(extent, config.stride) for extent in _IMAGE[1:3]), _FILTERS)
    if isinstance(config, DepthwiseConfig):
        filters = _IMAGE[3] * config.depth_multiplier
        output_shape = (*_IMAGE[:2], ceil_div(_IMAGE[2], config.stride), filters)
    if getattr(config, "small_groups", False):
        input_shape = output_shape = (*_IMAGE[:3], 5 * _SMALL_GROUP)
    quant, columns = _quantization(config), output_shape[-1]
    bias = random_array("int32" if config.dtype in BYTES else "float32", columns)
    residual = random_array(config.output_dtype, *output_shape) if config.residual else None
    x = random_array(config.dtype, *input_shape)
    arguments, window, expected = make(config, x, bias=bias, quant=quant, residual=residual)

    unbounded = activation_bounds(None)
    _, values = output_stage(config.dtype, columns, bias, unbounded, quant, config.residual)
    values["residual"] = residual
    epilogue = {m.name: values[m.name] for m in config.epilogue.members if m.name in values}
    return Sample(arguments, window | epilogue, expected)


def _winograd_stage(config: WinogradConfig) -> Sample:
    """Sixteen tiles and 32 filters, for which ACL's workspace has no gaps."""
    (rows, columns), (height, width) = config.output_tile, config.kernel_size
    channels, filters, count = _IMAGE[3], 32, config.gemm_count
    x = random_array("float32", 1, 4 * rows + height - 1, 4 * columns + width - 1, channels)
    workspace = config.workspace(x.shape, filters)

    def transform(tiles: Array) -> Array:
        """Over the last two axes, which become the first two."""
        forms = zip(config.output_tile, config.kernel_size, strict=True)
        down, across = (
            np.array(getattr(transforms(*f, False), config.stage), float) for f in forms
        )
        transformed: Array = down @ tiles @ across.T
        return np.moveaxis(transformed, (-2, -1), (0, 1))

    if config.stage == "input":
        tiles = sliding_window_view(x[0], config.inner_tile, axis=(0, 1))[::rows, ::columns]
        arguments, expected = [x], transform(tiles)
    elif config.stage == "weights":
        weights = random_array("float32", height, width, channels, filters)
        arguments, expected = [weights], transform(weights.transpose(2, 3, 0, 1))
    elif config.stage == "gemm":
        a, b = (random_array("float32", count, *s) for s in ((16, channels), (channels, filters)))
        arguments, expected = [a.ravel(), b.ravel()], reference.matmul(a, b)
    else:
        products = random_array("float32", *config.inner_tile, 4, 4, filters)
        outputs = transform(products.transpose(2, 3, 4, 0, 1))
        image = outputs.transpose(2, 0, 3, 1, 4).reshape(workspace.output_shape)
        return Sample((products.ravel(), workspace), {}, image)
    return Sample((*arguments, workspace), {}, expected.ravel())


def _prepare_b(config: PrepareBConfig, target: Target) -> Sample:
    plan = config.plan(target)
    b = random_array(config.dtype, *((_N, _K) if config.transpose_b else (_K, _N)))
    held = b.T if config.transpose_b else b
    held = (held ^ 0x80).view(np.int8) if config.to_signed else held
    blocks = [plan.panels.pack(held[w.k0 : w.kmax, w.x0 : w.xmax]) for w in plan.workloads(_N, _K)]
    return Sample((b,), {}, np.concatenate([block.ravel() for block in blocks]))


def _finalize(config: FinalizeConfig) -> Sample:
    sums = (
        random_array("int32", _N) if config.add_a_offset else None,
        random_array("int32", _M) if config.add_b_offset else None,
    )
    offsets = {"a_offset": -3 * config.add_a_offset, "b_offset": 2 * config.add_b_offset}
    keywords: dict[str, Any] = {**offsets, "k": _K, "c_offset": 40000, "c_mult_int": 3, "shift": 10}
    arguments = random_array("int32", _M, _N), *sums
    return Sample(arguments, keywords, reference.finalize(*arguments, **keywords))


def sample(config: Config, target: Target) -> Sample:
    if isinstance(config, WinogradConfig) and config.stage != "fused":
        return _winograd_stage(config)
    if isinstance(config, OperatorConfig):
        return _operator(config)
    if isinstance(config, PrepareBConfig):
        return _prepare_b(config, target)
    if isinstance(config, FinalizeConfig):
        return _finalize(config)
    assert isinstance(config, SumsConfig), "every family needs a sample"
    matrix = random_array(config.dtype, _M, _K)
    return Sample((matrix,), {}, matrix.sum(axis=int(config.axis == "rows"), dtype=np.int32))
