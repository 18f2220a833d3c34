import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import acl_codegen

PACKAGE = Path(acl_codegen.__file__).parent
# A part may import from its own row and from those above it.
LAYERS = """
    errors checks arrays geometry maths signature targets layout epilogue quantization templates
    kernels pickling reference wrapping
    planner render
    toolchain cache
    runtime
    tune
    opencl ops
    bundle
    graph
    cli __init__ __main__
"""
RANKS = {part: rank for rank, row in enumerate(LAYERS.splitlines()) for part in row.split()}


def imports():
    """(file, its top-level part, a module that it imports), lazy imports included."""
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, parts[1], alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((path, parts[1], f"{base}.{alias.name}") for alias in node.names)


def test_imports_point_one_way():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {module}"
        for path, part, module in imports()
        if module.startswith("acl_codegen.") and RANKS[module.split(".")[1]] > RANKS[part]
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("library", "home"),
    [("jinja2", "render"), ("subprocess", "toolchain"), ("_cffi_backend", "runtime")],
)
def test_each_outside_tool_has_one_home(library, home):
    assert {part for _, part, module in imports() if module.split(".")[0] == library} == {home}
