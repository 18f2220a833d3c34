"""Every step, operand form and kind of tail, against the reference."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import require_modules, require_program

require_modules("pyopencl")

from . import cases  # noqa: E402


@pytest.mark.usefixtures("queue")
@pytest.mark.parametrize("case", cases.ALL, ids=str)
def test_case(case):
    case.check(batch=(2,))


def test_oclgrind_finds_no_stray_access_and_no_race(tmp_path):
    log = tmp_path / "log"
    command = (require_program("oclgrind"), "--data-races", "--uniform-writes", "--log", log)
    result = subprocess.run(
        (*command, sys.executable, "-m", cases.__name__),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"{len(cases.ALL)} cases are right on Oclgrind" in result.stdout
    assert log.read_text() == ""
