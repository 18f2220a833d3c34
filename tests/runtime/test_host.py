import os

import pytest

import acl_codegen as acl
from acl_codegen.runtime import cpu, host
from acl_codegen.runtime.quota import cpu_quota
from acl_codegen.targets import TARGETS
from acl_codegen.toolchain import host_arch
from tests.support import require_program

from .processes import python

x86_only = pytest.mark.skipif(host_arch() != "x86_64", reason="needs an x86-64 interpreter")


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


@x86_only
def test_detection_agrees_with_numpy():
    from numpy._core._multiarray_umath import __cpu_features__ as numpy_has

    names = {"fma": "FMA3", "avx2": "AVX2", "avx512bw": "AVX512BW", "avx512vnni": "AVX512VNNI"}
    for ours, theirs in names.items():
        assert (ours in cpu.this_cpu().features) == numpy_has[theirs]


@x86_only
@pytest.mark.parametrize(("model", "features"), [("Haswell", "avx2 fma"), ("Nehalem", "")])
def test_detection_under_emulation(model, features):
    code = "from acl_codegen.runtime.cpu import this_cpu; print(*sorted(this_cpu().features))"
    assert python(code, launcher=[require_program("qemu-x86_64"), "-cpu", model]) == features


@pytest.mark.parametrize(
    ("saved", "count"), [(0x03, 0), (0x07, 3), (0xE7, 8)], ids=["xmm", "ymm", "zmm"]
)
def test_instructions_count_only_if_the_system_saves_their_registers(saved, count):
    found = cpu.decode_x86(lambda leaf, subleaf: [2**32 - 1] * 4, lambda: saved)
    assert len(found.features) == count


def test_linux_on_arm(tmp_path):
    caches = {"0": (1, "Data", "64K"), "1": (1, "Instruction", "32K"), "2": (2, "Unified", "1024K")}
    files = {
        f"cache/index{index}/{name}": value
        for index, values in caches.items()
        for name, value in zip(("level", "type", "size"), values, strict=True)
    }
    neoverse_n1 = {16: 0x10119FFF, 26: 0}
    found = cpu.decode_linux_arm("aarch64", neoverse_n1.get, tree(tmp_path, files))
    assert (found.features, found.cache_bytes) == ({"neon", "dotprod"}, {1: 64 << 10, 2: 1 << 20})
    assert "i8mm" in cpu.decode_linux_arm("aarch64", {16: 2, 26: 0x2000}.get, tmp_path).features
    cortex_a7 = {16: 0x3FB0D6}
    assert cpu.decode_linux_arm("armv7", cortex_a7.get, tmp_path).features == {"neon"}


def test_apple_silicon():
    numbers = {
        "hw.optional.arm64": 1,
        "hw.optional.arm.FEAT_DotProd": 1,
        "hw.optional.arm.FEAT_I8MM": 0,
        "hw.perflevel0.l1dcachesize": 128 << 10,
        "hw.perflevel0.l2cachesize": 12 << 20,
        "hw.perflevel0.cpusperl2": 4,
    }
    values = {name: number.to_bytes(4, "little") for name, number in numbers.items()}
    found = cpu.decode_apple({**values, "machdep.cpu.brand_string": b"Apple M1\0"}.get)
    assert found == ("Apple M1", {"neon", "dotprod"}, {1: 128 << 10, 2: 3 << 20})


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "800000 100000"}, 2),
        ("0::/as/the/host/sees/it", {"cpu.max": "10000 100000"}, 1),
        ("4:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": 3000, "cpu/cpu.cfs_period_us": 1000}, 3),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1000}, None),
    ],
)
def test_container_quota(membership, files, expected, tmp_path):
    tree(tmp_path / "sys/fs/cgroup", files)
    assert cpu_quota(tree(tmp_path, {"proc/self/cgroup": membership})) == expected


@pytest.mark.parametrize(("cpus", "quota", "expected"), [(64, 2, 2), (1, 2, 1), (64, None, 64)])
def test_default_threads(cpus, quota, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cpus)), raising=False)
    monkeypatch.setattr(host, "_quota", lambda: quota)
    assert host.host_machine().threads == expected


def test_forcing_a_missing_target_is_an_error():
    for name in TARGETS.keys() - acl.available_targets():
        with pytest.raises(acl.Error, match=f"{name}.*this CPU lacks"):
            host.host_machine(name)


@pytest.mark.parametrize("threads", [0, -1, 257, 1.0, True, "2"])
def test_wrong_thread_counts(threads):
    with pytest.raises(acl.Error, match="threads"):
        host.host_machine(threads=threads)
