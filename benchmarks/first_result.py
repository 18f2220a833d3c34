"""Prints the seconds from `import numpy` to a first result. Runs as a script, importing little."""

import sys
import time

import numpy as np

operator, target, threads = sys.argv[1:]
shapes = {"Conv2d": ((1, 28, 28, 64), (3, 3, 64, 64)), "MatMul": ((64, 256), (256, 256))}
x, weights = (np.ones(shape, np.float32) for shape in shapes[operator])

start = time.perf_counter()
import acl_codegen as acl  # noqa: E402

getattr(acl, operator)(weights, target=target, threads=int(threads))(x)
print(time.perf_counter() - start)
