import re
import subprocess
import sys

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen import cache
from acl_codegen.bundle.families import ALL_FAMILIES
from acl_codegen.cli import COMMANDS, main, selftest
from acl_codegen.targets import TARGETS
from tests.support import require_program


@pytest.fixture
def output(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


@pytest.mark.parametrize("line", [*COMMANDS, *(f"show {family}" for family in ALL_FAMILIES)])
def test_help(line, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*line.split(), "--help"])
    assert capsys.readouterr().out.startswith(f"usage: acl-codegen {line}")


@pytest.mark.parametrize(
    ("line", "config"),
    [
        ("winograd --output-tile 2x4 --kernel-size 3", acl.WinogradConfig(output_tile=(2, 4))),
        ("finalize --add-a-offset --add-b-offset", acl.FinalizeConfig(True, True)),
        ("prepare-b --dtype uint8 --use-dot", acl.PrepareBConfig(dtype="uint8", use_dot=True)),
        ("gemmlowp --no-use-dot --vectors 2", acl.GemmLowpConfig(use_dot=False, vectors=2)),
    ],
)
def test_show_prints_what_emit_gives(line, config, output):
    assert output(f"show {line} --target neon-dot") == str(acl.emit(config, "neon-dot"))


def test_show_highlights_on_a_terminal(output, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[" in output("show sums")


def test_show_assembly_for_another_cpu(output):
    require_program("aarch64-linux-gnu-gcc")
    assert re.search(r"\bv\d+\.4s", output("show finalize --target neon --asm"))


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "acl_codegen", "show", "sums"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() == 141


def test_opencl_source_is_shown_and_generated(output, tmp_path):
    assert "kernel" in output("show matmul --m0 4")
    output(f"generate matmul --prefix app -o {tmp_path}")
    assert "app_matmul" in (tmp_path / "app_matmul.cl").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show gemm --target noen", "did you mean 'neon'"),
        ("show winograd --output-tile 9x9", "output_tile"),
        ("show matmul --asm", "CPU targets"),
        ("generate gemm", "-o DIR"),
        ("generate -o {}", "either a family"),
        ("generate gemm --prefix a;b -o {}", "prefix"),
        ("generate matmul --target neon -o {}", "(?i)opencl"),
        ("generate --spec absent.toml -o {}", "absent.toml: No such file"),
        ("demo --threads 0", "threads"),
    ],
)
def test_a_mistake_is_one_line(line, message, output, tmp_path):
    error = output(line.format(tmp_path / "out"), status=1)
    assert error.startswith("acl-codegen: error: ") and error.count("\n") == 1
    assert re.search(message, error) and not (tmp_path / "out").exists()


def test_targets(output):
    rows = {line.split()[0]: line.split()[2] for line in output("targets").splitlines() if line}
    assert [name for name in TARGETS if rows[name] == "yes"] == acl.available_targets()
    assert "opencl" in rows


def test_cache(output, tmp_path, monkeypatch):
    monkeypatch.setenv("ACL_CODEGEN_CACHE", str(tmp_path))
    cache.write(cache.entry_name("note", 0, ".json"), b"{}")
    assert str(tmp_path) in output("cache info") and "1 entries" in output("cache info")
    assert "removed 1" in output("cache clear") and list(tmp_path.iterdir()) == []


def test_selftest(output, monkeypatch):
    assert output("selftest").endswith(f"{len(selftest.CONFIGS)} right, 0 wrong\n")
    monkeypatch.setattr(selftest, "relative_error", lambda *_: np.nan)
    assert re.search("[1-9] wrong", output("selftest", status=1))
