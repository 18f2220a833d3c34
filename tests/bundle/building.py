"""Generating bundles and building them without CMake."""

from acl_codegen.cli import main

from ..runtime.processes import run

WARNINGS = ("-Wall", "-Wextra", "-Werror")


def generate(folder, *arguments):
    assert main(["generate", *map(str, arguments), "-o", str(folder)]) == 0
    return folder


def build(folder, *compiler, program="selftest"):
    """Needs no flags for the targets: each file asks for its own instructions."""
    sources = [*folder.glob("*.c"), folder / f"programs/{program}.c"]
    run(*compiler, *WARNINGS, *sources, "-lm", "-o", folder.parent / program)
    return folder.parent / program


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
