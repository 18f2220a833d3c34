"""NumPy's BLAS."""

from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from ..cases import Gemm, aligned_empty
from ..race import Runner

_blas = ThreadpoolController().select(user_api="blas")


def runners(problem, threads):
    case = problem.case
    if isinstance(case, Gemm) and case.dtype == "fp32":
        _blas.limit(limits=threads)
        out = None if case.one_shot else aligned_empty(case.output_shape, np.float32)
        run = partial(np.matmul, problem.x, problem.weights, out=out)
        yield Runner(run, run)
