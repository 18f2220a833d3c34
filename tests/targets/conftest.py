"""Here `target` is each target that this CPU lacks, and the public calls take it by default."""

import pytest

from acl_codegen.graph import network
from acl_codegen.runtime import host, jit
from acl_codegen.targets import TARGETS

from .runner import NATIVE, ForeignKernel, ForeignNetwork


@pytest.fixture(params=[name for name in TARGETS if name not in NATIVE])
def target(request, monkeypatch):
    native_kernel = jit.Kernel

    def kernel(plan, threads=None):
        return (native_kernel if plan.target.name in NATIVE else ForeignKernel)(plan, threads)

    monkeypatch.setattr(host, "require", lambda target: target)
    monkeypatch.setattr(host, "_default_target", lambda: request.param)
    monkeypatch.setattr(jit, "Kernel", kernel)
    monkeypatch.setattr(network, "Executable", ForeignNetwork)
    yield request.param
    host._machine.cache_clear()
    jit.load.cache_clear()


def pytest_collection_modifyitems(items):
    """A module that borrows tests says, in `is_wanted`, which of their cases to keep."""
    items[:] = [item for item in items if getattr(item.module, "is_wanted", bool)(item)]
