import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.runtime.arguments import ArgumentStruct
from acl_codegen.runtime.job import Job
from acl_codegen.runtime.library import load_library
from acl_codegen.runtime.memory import aligned
from acl_codegen.signature import Member
from acl_codegen.toolchain import Unit

from .processes import python

STRUCT = ArgumentStruct(
    [
        Member("owners", "", "uintp", "write"),
        Member("visits", "", "int32", "write"),
        Member("items", ""),
    ]
)


def bind(task, items, threads, scratch=64):
    text = Path(__file__).with_name("tasks.c").read_text()
    library = load_library("tasks", text, lambda: [Unit("tasks.c", text)])
    late = list(STRUCT.pointer_offsets.values())
    args = STRUCT.pack({"items": items})
    return Job(library.address(task), args, items, threads, scratch, late, keep_alive=None)


def run(job):
    owners, visits = np.zeros(job.items, np.uintp), np.zeros(job.items, np.int32)
    job(owners, visits)
    assert (visits == 1).all()
    return owners


@pytest.mark.parametrize("threads", [1, 2, 7, 65])
@pytest.mark.parametrize("items", [0, 1, 15, 1000])
def test_every_item_is_done_once_with_aligned_scratch(items, threads):
    job = bind("visit", items, threads, scratch=100)
    for _ in range(5):
        scratches = np.unique(run(job))
        assert len(scratches) <= threads
        assert (scratches % 64 == 0).all() and (np.diff(scratches) >= 100).all()


def test_a_slow_thread_loses_its_share():
    owners = run(bind("stall", 800, threads=2))
    assert len(set(owners)) == 2
    assert (owners[:400] != owners[0]).sum() == 300


def test_many_callers_share_one_job():
    job = bind("visit", 257, threads=3)
    with ThreadPoolExecutor(8) as callers:
        assert len(list(callers.map(lambda _: run(job), range(800)))) == 800


def test_python_runs_during_a_job():
    answer, signals = np.zeros(1, np.uintp), np.zeros(2, np.int32)
    caller = threading.Thread(target=bind("handshake", 1, 1), args=(answer, signals))
    caller.start()
    while not signals[0]:
        time.sleep(0.001)
    signals[1] = 7
    caller.join()
    assert answer[0] == 7


def test_idle_workers_sleep():
    code = """
        import time
        from tests.runtime.test_pool import bind, run
        job = bind("visit", 100, 4)
        time.sleep(0.5)  # for the threads that importing NumPy starts
        run(job)
        before = time.process_time()
        time.sleep(1)
        print(time.process_time() - before)
    """
    assert float(python(code, OPENBLAS_NUM_THREADS=1)) < 0.020


def test_the_child_of_a_fork_gets_workers_of_its_own():
    code = """
        import os, sys
        from tests.runtime.test_pool import bind, run
        job = bind("stall", 80, 2)
        run(job)
        if os.fork() == 0:
            sys.exit(len(set(run(job))) != 2)
        print(os.wait()[1], len(set(run(job))))
    """
    assert python(code) == "0 2"


def test_scratch_that_does_not_fit_is_an_error_and_nothing_breaks():
    for threads in (1, 8):
        with pytest.raises(acl.Error, match="cannot allocate"):
            run(bind("visit", 8, threads, scratch=2**62))
    run(bind("visit", 8, 2))


@pytest.mark.parametrize("size", [0, 1, 1000, 3 << 20])
def test_aligned_memory(size):
    block = aligned(size)
    block[:] = 1
    assert block.sum() == size and (size == 0 or block.ctypes.data % 64 == 0)


@pytest.mark.parametrize("size", [2**60, 2**70])
def test_memory_that_does_not_fit(size):
    with pytest.raises(acl.Error, match="cannot allocate") as raised:
        aligned(size)
    assert isinstance(raised.value, MemoryError)


def test_argument_structs_follow_the_c_layout():
    members = [Member("a", "", "int8"), Member("b", "", "float32", "read")]
    members += [Member("c", "", "float32"), Member("d", "", "intp"), Member("e", "", "int16")]
    layout = np.dtype(list(zip("abcde", ["i1", "P", "f4", "p", "i2"], strict=True)), align=True)
    array = np.zeros(3, np.float32)
    packed = ArgumentStruct(members).pack({"a": -3, "b": array, "c": 0.5, "d": np.int64(-9)})
    assert np.frombuffer(packed, layout).tolist() == [(-3, array.ctypes.data, 0.5, -9, 0)]
    for wrong in ({"f": 1}, {"a": 200}):
        with pytest.raises(acl.Error, match="argument"):
            ArgumentStruct(members).pack(wrong)
