"""Fresh interpreters and stand-in compilers."""

import os
import shlex
import subprocess
import sys
import textwrap

from acl_codegen.toolchain import find_compiler

# Loads a one-function library through the cache, and prints 42.
ANSWER = """
from acl_codegen.runtime.library import load_library
from acl_codegen.toolchain import Unit
library = load_library("answer", 0, lambda: [Unit("a.c", "int answer(void) { return 42; }")])
print(library.function("answer", "int(*)(void)")())
"""


def start(code, *, launcher=(), **environment):
    """A variable set to None is removed from the environment."""
    merged = {**os.environ, **environment}
    return subprocess.Popen(
        [*launcher, sys.executable, "-c", textwrap.dedent(code)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output.strip()


def python(code, **options):
    return finish(start(code, **options))


def wrapped_compiler(folder, before=""):
    """A CC that runs the shell commands `before`, and logs its arguments to `folder`/calls."""
    script, log = folder / "wrapped-cc", folder / "calls"
    log.touch()
    command = f'echo "$@" >> {shlex.quote(str(log))}\n{before}\nexec {find_compiler()} "$@"'
    script.write_text(f"#!/bin/sh\n{command}\n")
    script.chmod(0o755)
    return script


def libraries_built(folder):
    return (folder / "calls").read_text().count("-shared")


def run(*command, cwd=None):
    """What a program prints, provided that it succeeds."""
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
