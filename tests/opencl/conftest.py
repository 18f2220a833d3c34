import pytest

import acl_codegen as acl
from tests.support import require, require_modules


@pytest.fixture(scope="session")
def queue():
    """A queue in a context of the test's own, on the default device."""
    require_modules("pyopencl")
    import pyopencl as cl

    from acl_codegen.opencl.devices import queue_for

    try:
        device = queue_for(None).device
    except acl.Error:
        require(False, "an OpenCL platform, such as PoCL")
    return cl.CommandQueue(cl.Context([device]))
