import json

import pytest

import acl_codegen as acl
from acl_codegen.bundle.folder import write_folder

from .building import contents


def write(folder, prefix="app", **files):
    return write_folder(folder, {f"src/{name}.c": text for name, text in files.items()}, prefix, {})


def test_a_second_run_replaces_and_removes_only_its_own_files(tmp_path):
    write(tmp_path, kept="1", dropped="1", edited="1")
    (tmp_path / "src/edited.c").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, kept="2")
    files = contents(tmp_path)
    del files["manifest.json"]
    assert files == {"src/kept.c": b"2", "src/edited.c": b"mine", "notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["src/a.c", "src/b.c", "manifest.json"])
def test_a_foreign_or_edited_file_stops_everything(name, tmp_path):
    write(tmp_path, a="1")
    (tmp_path / name).write_text("[]")
    before = contents(tmp_path)
    with pytest.raises(acl.Error, match=name):
        write(tmp_path, a="2", b="2", c="2")
    assert contents(tmp_path) == before


def test_another_bundle_is_not_replaced(tmp_path):
    write(tmp_path, "first", a="1")
    with pytest.raises(acl.Error, match="holds the bundle 'first'"):
        write(tmp_path, "second", b="1")


@pytest.mark.parametrize("link", ["src", "src/a.c"])
def test_links_are_not_followed(link, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out" / link).parent.mkdir(parents=True)
    (tmp_path / "out" / link).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(acl.Error, match="will not overwrite"):
        write(tmp_path / "out", a="1")
    assert contents(tmp_path / "elsewhere") == {}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    *_, path = write(tmp_path / "out", a="1")
    (tmp_path / "outside.c").write_text("1")
    manifest = json.loads(path.read_text())
    manifest["files"]["../outside.c"] = manifest["files"]["src/a.c"]
    path.write_text(json.dumps(manifest))
    write(tmp_path / "out", b="1")
    assert (tmp_path / "outside.c").exists()


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(acl.Error, match="cannot write"):
        write(tmp_path / "out", a="1")
