"""acl_codegen, through its public Python calls."""

from functools import partial

import numpy as np

import acl_codegen as acl
from acl_codegen.planner.conv import ConvLayer
from acl_codegen.runtime.host import host_machine

from .cases import Conv, aligned_empty, to_nchw, to_nhwc, to_oihw
from .race import Runner


def runner(problem, **options):
    x, weights, restore = problem.x, problem.weights, np.asarray
    options |= problem.options
    conv = isinstance(problem.case, Conv)
    if conv and problem.case.nchw:
        x, weights, restore = to_nchw(x), to_oihw(weights), to_nhwc
        options["layout"] = "NCHW"

    if problem.case.one_shot:
        run = partial(acl.conv2d if conv else acl.matmul, x, weights, problem.bias, **options)
    else:
        operator = (acl.Conv2d if conv else acl.MatMul)(weights, problem.bias, **options)
        y = operator(x)
        run = partial(operator, x, out=aligned_empty(y.shape, y.dtype))
    return Runner(run, lambda: restore(run()))


def planned_call(problem, target):
    """What a convolution runs, to count the multiplications that it really does."""
    layer = ConvLayer(problem.weights, reused=not problem.case.one_shot, **problem.options)
    return layer.lower(problem.x.shape, problem.x.dtype, host_machine(target))
