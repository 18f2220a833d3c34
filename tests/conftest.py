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


def pytest_configure(config):
    """One private kernel cache, which xdist workers and subprocesses inherit."""
    if hasattr(config, "workerinput"):
        return
    cache = config.getoption("--kernel-cache")
    if cache is None:
        folder = tempfile.TemporaryDirectory(prefix="acl-codegen-tests-")
        config.add_cleanup(folder.cleanup)
        cache = folder.name
    os.environ["ACL_CODEGEN_CACHE"] = os.path.abspath(cache)


def pytest_generate_tests(metafunc):
    """A test that takes `target` runs on each of this CPU's, unless it lists its own."""
    listed = {
        name
        for mark in metafunc.definition.iter_markers("parametrize")
        for name in (
            mark.args[0].replace(",", " ").split()
            if isinstance(mark.args[0], str)
            else mark.args[0]
        )
    }
    if "target" in metafunc.fixturenames and "target" not in listed:
        metafunc.parametrize("target", acl.available_targets())


@pytest.fixture(scope="session")
def acl_shapes():
    """The shapes and verdicts of ACL's own tests, which are kept outside this repository."""
    if not ACL_SHAPES.exists():
        pytest.skip("../shared/acl-shapes.json is not beside the checkout")
    return json.loads(ACL_SHAPES.read_text())
