"""Batch inference on a Dask cluster: pip install "dask[distributed]"

python examples/dask_batch.py [SCHEDULER_ADDRESS]

An operator or a network pickles as its configuration and original weights, and compiles for the CPU
that it arrives on. Workers that see the same cache folder (ACL_CODEGEN_CACHE) share its kernels.
"""

import sys

import numpy as np
from distributed import Client

import acl_codegen as acl
from acl_codegen import reference


def infer(batch, layers):
    for layer in layers:
        batch = layer(batch)
    return batch


def main(address=None):
    rng = np.random.default_rng(0)
    images = rng.standard_normal((64, 32, 32, 16), np.float32)
    filters = rng.standard_normal((2, 3, 3, 16, 16), np.float32) / 12
    options = {"padding": "same", "activation": "relu"}
    # Dask already runs one task on each core, so each call keeps to the thread that it is given.
    layers = tuple(acl.Conv2d(weights, threads=1, **options) for weights in filters)

    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(address) if address else Client(**local) as client:
        # Each worker receives and packs the weights once, not once for each task.
        [shared] = client.scatter([layers], broadcast=True)
        batches = client.scatter(np.array_split(images, 8))
        # One task fills a shared cache, so that the others need not all compile at once.
        first = client.submit(infer, batches[0], shared).result()
        rest = client.gather(client.map(infer, batches[1:], layers=shared))
    outputs = np.concatenate([first, *rest])

    expected = images
    for weights in filters:
        expected = reference.conv2d(expected, weights, **options)
    print(f"{len(outputs)} images, error {reference.relative_error(outputs, expected):.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
