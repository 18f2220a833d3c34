"""The benchmarks' checks and tables. No test here depends on how long anything takes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import workloads
from benchmarks.race import Row, WrongResult, check


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)


def test_a_saved_run_reports_as_it_printed(tmp_path):
    path = tmp_path / "run.json"
    options = ["--peers", "none", "--threads", "1", "--only", "0", "--seconds", "0"]
    printed = benchmarks("gemm", *options, "--json", path)
    assert "64x64x64 int8" in printed
    assert [len(table["rows"]) for table in json.loads(path.read_text())["tables"]] == [1, 1]
    assert benchmarks("report", path).strip() == printed.strip()


def test_the_ratio_is_to_the_fastest_rival():
    assert Row("case", {"ours": 2, "slow": 9, "fast": 3}).ratio == 1.5
    assert Row("case", {"ours": 2}).ratio is None


def test_only_a_peer_may_be_roughly_right():
    expected = np.arange(200, dtype=np.uint8)
    rough = np.where(expected == 7, 12, expected)
    assert not check("peer", expected, expected, exact=False)
    assert check("peer", rough, expected, exact=False)
    floats = expected.astype(np.float32)
    for wrong, exact in ((rough, True), (expected[::-1], False), (floats * np.nan, False)):
        with pytest.raises(WrongResult):
            check("entrant", wrong, expected, exact)


def test_a_seed_fixes_the_sweep():
    cases = workloads.random_cases(seed=1, count=200)
    assert cases == workloads.random_cases(1, 200) != workloads.random_cases(2, 200)
    for word in ("NCHW", "strided", "one-shot", "int8", "1080x1920", "64 of"):
        assert any(word in str(case) for case in cases), word
