"""The installed package, away from the checkout. Nothing is downloaded."""

import shutil
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import require_program

from ..runtime.processes import run

ROOT = Path(__file__).parents[2]
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


@pytest.fixture
def project(tmp_path):
    """A copy, since building litters."""
    copy = tmp_path / "project"
    for folder in ("acl_codegen", "templates"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def demo_after_installing(requirement, folder):
    """The new environment sees this one's libraries, but not its editable install."""
    venv.create(folder / "venv", symlinks=True)
    [site] = (folder / "venv").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip = (folder / "venv/bin/python", "-m", "pip")
    run(*pip, "install", *OFFLINE, "--ignore-installed", "--no-compile", requirement, cwd=folder)
    shutil.rmtree(folder / "project")
    return run(folder / "venv/bin/acl-codegen", "demo", cwd=folder)


def test_a_wheel_is_complete_and_runs_the_demo(project, tmp_path):
    files = {path.relative_to(project).as_posix() for path in project.glob("*/**/*.*")}
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, project)
    [wheel] = tmp_path.glob("*.whl")
    packed = {
        n.replace("acl_codegen/templates/", "templates/") for n in zipfile.ZipFile(wheel).namelist()
    }
    assert files - packed == set()
    assert "checked" in demo_after_installing(wheel, tmp_path)


def test_a_git_url_runs_the_demo(project, tmp_path):
    git = (require_program("git"), "-C", project, "-c", "user.name=test", "-c", "user.email=")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Snapshot")
    assert "checked" in demo_after_installing(f"git+{project.as_uri()}", tmp_path)
