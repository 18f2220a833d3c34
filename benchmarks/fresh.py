"""Measurements that need a process of their own."""

import os
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np

from .peers import runtimes


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def empty_cache():
    """New processes started inside share a kernel cache that begins empty."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, ACL_CODEGEN_CACHE=folder):
        yield


def resident_megabytes(field):
    """From Linux: "VmRSS" now, or "VmHWM" at its peak. getrusage would count the parent's too."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def start_network(name, path, x, threads, target):
    """Seconds from the import to the first result, and the process's peak memory."""
    start = time.perf_counter()
    runtimes.network(name, path, threads, target)(x)
    return time.perf_counter() - start, resident_megabytes("VmHWM")


def call_memory(case, threads, target):
    """Megabytes by which a first call raises the peak, its output included."""
    import acl_codegen as acl

    x = np.ones(case.input_shape, np.float32 if case.dtype == "fp32" else np.uint8)
    weights = np.ones(case.weights_shape, np.float32 if case.dtype == "fp32" else np.int8)
    operator = acl.MatMul
    if x.ndim == 4:
        operator = partial(acl.Conv2d, padding="same", stride=case.stride, groups=case.groups)
    before = resident_megabytes("VmRSS")
    operator(weights, target=target, threads=threads)(x)
    return resident_megabytes("VmHWM") - before
