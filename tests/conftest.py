"""Fixtures for the whole suite. Plain helpers are in tests/support.py."""

import json
import os
import tempfile
from pathlib import Path

import pytest

import acl_codegen as acl

ACL_SHAPES = Path(__file__).resolve().parents[2] / "shared" / "acl-shapes.json"


def pytest_addoption(parser):
    parser.addoption(
        "--kernel-cache", metavar="DIR", help="keep compiled kernels here from one run to the next"
    )
    parser.addoption("--exhaustive", action="store_true", help="run costly tests on every target")


def pytest_configure(config):
    """One private kernel cache, which xdist workers and subprocesses inherit."""
    config.addinivalue_line("markers", "costly: on the best target alone, unless --exhaustive")
    if hasattr(config, "workerinput"):
        return
    cache = config.getoption("--kernel-cache")
    if cache is None:
        folder = tempfile.TemporaryDirectory(prefix="acl-codegen-tests-")
        config.add_cleanup(folder.cleanup)
        cache = folder.name
    os.environ["ACL_CODEGEN_CACHE"] = os.path.abspath(cache)


def pytest_collection_modifyitems(config, items):
    """Compiling takes most of the suite's time, and each target compiles its own kernels."""
    if config.getoption("--exhaustive"):
        return
    others = acl.available_targets()[1:]
    dropped = {
        item
        for item in items
        if item.get_closest_marker("costly") and item.callspec.params["target"] in others
    }
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture(params=acl.available_targets())
def target(request):
    """The name of each target that this CPU runs; `parametrize("target", ...)` overrides it."""
    return request.param


@pytest.fixture(scope="session")
def acl_shapes():
    """The shapes and verdicts of ACL's own tests, which are kept outside this repository."""
    if not ACL_SHAPES.exists():
        pytest.skip("../shared/acl-shapes.json is not beside the checkout")
    return json.loads(ACL_SHAPES.read_text())
