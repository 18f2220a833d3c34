import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import acl_codegen as acl
from acl_codegen import cache
from acl_codegen.runtime import library
from acl_codegen.toolchain import Unit

from .processes import ANSWER, finish, libraries_built, python, start, wrapped_compiler

NO_COMPILER = "/no/such/compiler"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ACL_CODEGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def failure(code, **environment):
    """The message of the acl.Error that `code` raises."""
    catch = "import acl_codegen as acl\ntry: exec({!r})\nexcept acl.Error as e: print('!', e)"
    output = python(catch.format(code), **environment)
    assert output.startswith("! ")
    return output


def test_with_no_compiler_only_a_warm_cache_loads():
    assert "pip install ziglang" in failure(ANSWER, CC=NO_COMPILER)
    assert python(ANSWER) == python(ANSWER, CC=NO_COMPILER) == "42"


def test_eight_processes_race_for_a_cold_cache(folder):
    racers = [start(ANSWER) for _ in range(8)]
    assert [finish(racer) for racer in racers] == ["42"] * 8
    assert len(list(folder.iterdir())) == 2  # the library and its checksum


def test_eight_threads_compile_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(wrapped_compiler(tmp_path)))
    units = [
        Unit("a.h", "int b(void);"),
        Unit("a.c", '#include "a.h"\nint a(void) { return b() + 1; }'),
        Unit("b.c", "int b(void) { return B; }", ("-DB=6",)),
    ]

    def call(_):
        return library.load_library("ab", tmp_path, lambda: units).function("a", "int(*)(void)")()

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(call, range(8))) == [7] * 8
    assert libraries_built(tmp_path) == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_compile_leaves_nothing_broken(how, tmp_path, folder):
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{ANSWER}"
    victim = start(code, CC=wrapped_compiler(tmp_path, "exec sleep 60"))
    while not (tmp_path / "calls").read_text() and victim.poll() is None:
        time.sleep(0.01)
    os.killpg(victim.pid, how)
    victim.communicate()
    leftovers = list(folder.iterdir())
    assert len(leftovers) == (how == signal.SIGKILL)
    for path in leftovers:
        os.utime(path, (0, 0))
    assert python(ANSWER) == "42"
    assert not any(path.exists() for path in leftovers)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_library_is_rebuilt(share):
    python(ANSWER)
    [path] = cache.entries()
    os.truncate(path, int(path.stat().st_size * share))
    assert python(ANSWER) == python(ANSWER, CC=NO_COMPILER) == "42"


@pytest.mark.parametrize("what", ["folder", "library"])
def test_nothing_that_others_can_write_is_loaded(what, folder):
    python(ANSWER)
    [path] = cache.entries()
    (folder if what == "folder" else path).chmod(0o777)
    assert "CC=" in failure(ANSWER, CC=NO_COMPILER)
    assert python(ANSWER) == "42"


def test_a_cache_that_cannot_be_created_gives_a_private_folder(tmp_path):
    (tmp_path / "file").touch()
    process = start(ANSWER, ACL_CODEGEN_CACHE=None, XDG_CACHE_HOME=None, HOME=tmp_path / "file")
    output, errors = process.communicate()
    assert output == "42\n" and "ACL_CODEGEN_CACHE" in errors


def test_a_read_only_cache_serves_what_it_has(folder, monkeypatch):
    name = cache.entry_name("note", 1, ".json")
    cache.write(name, b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with pytest.warns(RuntimeWarning, match="read-only.*ACL_CODEGEN_CACHE"):
        cache.write(name, b"new")
    assert cache.read(name) == b"old"


def test_a_noexec_cache_loads_through_a_private_copy(folder, tmp_path, monkeypatch):
    real, noexec = library.Library, [folder]

    def dlopen(path):
        if any(mount in path.parents for mount in noexec):
            raise OSError("failed to map segment from shared object")
        return real(path)

    monkeypatch.setattr(library, "Library", dlopen)
    units = [Unit("a.c", "int a(void) { return 3; }")]
    loaded = library.load_library("first", tmp_path, lambda: units)
    assert loaded.function("a", "int(*)(void)")() == 3
    noexec.append(folder.parents[-1])
    with pytest.raises(acl.Error, match="ACL_CODEGEN_CACHE"):
        library.load_library("second", tmp_path, lambda: units)


def test_the_size_cap_drops_what_was_used_longest_ago(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    first, second, third = (cache.entry_name("note", key, ".json") for key in range(3))
    cache.write(first, bytes(100))
    cache.write(second, bytes(100))
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    cache.read(first)
    cache.write(third, bytes(100))
    assert {path.name for path in cache.entries()} == {first, third}


def test_clearing_spares_other_files(folder):
    cache.write(cache.entry_name("note", 1, ".json"), b"")
    (folder / "my-library.so").write_text("mine")
    cache.trim(0)
    assert [path.name for path in folder.iterdir()] == ["my-library.so"]


def test_a_compile_error_is_quoted():
    with pytest.raises(acl.Error, match="no_such_name"):
        library.load_library("bad", 0, lambda: [Unit("a.c", "int a = no_such_name;")])


def test_editing_a_template_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(library.templates, "__file__", str(tmp_path / "__init__.py"))
    seen = set()
    for text in ("a", "b", "a"):
        (tmp_path / "kernel.c.j2").write_text(text)
        seen.add(library.fingerprint.__wrapped__())
    assert len(seen) == 2
