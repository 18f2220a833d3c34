"""Each target's words, alone, against those of portable.h, which defines them."""

import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader

from acl_codegen.render import render_template
from acl_codegen.signature import Member
from acl_codegen.targets import PORTABLE, TARGETS

from .runner import HERE, ForeignKernel

# The others differ from these only in their multiply steps.
VOCABULARIES = ["portable", "neon", "neon-armv7", "avx2", "avx512"]
WORDS = {
    name: (result, {text.split()[-1]: text.split()[0] for text in parameters.split(",")})
    for result, name, parameters in re.findall(
        r"^INLINE (\w+) (v[fihb]_\w+)\((.*?)\)", render_template("isa/portable.h"), re.M
    )
}
LOADS = {
    "vf_load": "float32",
    "vi_load": "int32",
    "vi_load_uint8": "uint8",
    "vi_load_int8": "int8",
    "vh_load_uint8": "uint8",
    "vh_load_int8": "int8",
}
STORES = {"vf_store": "float32", "vi_store": "int32", "vi_store_bytes": "uint8"}
OTHERS = ("vf_total", "vh_store_whole", "vi_store_saturated", "vb_load", "vb_store", "vb_zip")
OTHERS += ("vf_permute", "vi_join", "vi_piece", "vi_zip")  # test_copy.py covers the last three
LANEWISE = {name: word for name, word in WORDS.items() if name not in (*LOADS, *STORES, *OTHERS)}
DTYPES = {"vf": "float32", "vi": "int32", "vh": "int16", "vb": "uint8"}
DTYPES |= {"float": "float32", "int32_t": "int32", "int16_t": "int16"}
BYTES = 4096
EDGES = [
    0,
    0.25,
    0.5 - 2**-25,
    0.5,
    1.5,
    2.5,
    2**22 + 0.5,
    2**23 - 0.5,
    2**23 + 1,
    2**24 + 2,
    2**30,
]

pytestmark = pytest.mark.parametrize("target", [TARGETS[n] for n in VOCABULARIES], ids=VOCABULARIES)


def words_source(target):
    loader = ChoiceLoader([FileSystemLoader(HERE), PackageLoader("acl_codegen.templates", "")])
    template = Environment(loader=loader).get_template("words.c.j2")
    headers = ("common.h", *target.headers)
    return template.render(headers=headers, lanewise=LANEWISE, loads=LOADS, stores=STORES)


@cache
def words_kernel(target):
    members = [Member(f"in{index}", "", "void", "read") for index in range(3)]
    members += [Member("out", "", "void", "write"), Member("n", "")]
    plan = SimpleNamespace(name="words", target=target, config=None, members=members, sizes=())
    return ForeignKernel(plan, text=words_source(target))


def apply(target, word, operands, out, n):
    inputs = {f"in{index}": operand for index, operand in enumerate(operands)}
    words_kernel(target).run(word, {**inputs, "out": out, "n": n})
    return out


def whole_range(rng, dtype, count):
    if dtype == "float32":
        return (rng.standard_normal(count) * 10.0 ** rng.integers(-3, 7, count)).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, count, dtype, endpoint=True)


def operand(rng, word, parameter, dtype):
    count = BYTES // np.dtype(dtype).itemsize
    if parameter == "bits":
        return rng.integers(0, 32, count, dtype)
    if word == "vf_fma":  # exact, as only some targets fuse it
        return rng.integers(-2000, 2000, count).astype(dtype)
    if dtype != "float32":
        edges = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
        edges += [2**30] * (dtype == "int32")
        if word.startswith("vi_mul_high") and parameter == "b":
            del edges[0]  # its square is the one product that does not fit
    elif word == "vi_from_whole":
        edges = EDGES
    else:
        edges = [*EDGES, 2**31, 1e20, np.inf] + [np.nan] * (parameter != "bound")
    values = np.where(
        rng.random(count) < 0.5, rng.choice(edges, count), whole_range(rng, dtype, count)
    )
    return (values * rng.choice([-1, 1], count) if dtype == "float32" else values).astype(dtype)


@pytest.mark.parametrize("word", LANEWISE)
def test_lanewise_word(target, word):
    rng = np.random.default_rng(0)
    result, parameters = LANEWISE[word]
    operands = [operand(rng, word, name, DTYPES[kind]) for name, kind in parameters.items()]
    actual, expected = (
        apply(each, word, operands, np.zeros(BYTES, np.uint8).view(DTYPES[result]), BYTES)
        for each in (target, PORTABLE)
    )
    if word == "vi_round":  # targets saturate within the last float's step of int32's ends
        actual, expected = (v.clip(-(2**31) + 128, 2**31 - 128) for v in (actual, expected))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("word", LOADS)
def test_load_zeroes_the_rest_and_reads_no_further(target, word):
    dtype = np.dtype(DTYPES[word[:2]])
    lanes = 4 * target.lanes // dtype.itemsize
    values = whole_range(np.random.default_rng(0), LOADS[word], lanes)
    for n in range(lanes + 1):
        loaded = apply(target, word, [values[:n]], np.ones(lanes, dtype), n)
        np.testing.assert_array_equal(loaded, np.pad(values[:n], (0, lanes - n)))


@pytest.mark.parametrize("word", STORES)
def test_store_writes_no_further(target, word):
    values = whole_range(np.random.default_rng(0), DTYPES[word[:2]], target.lanes)
    for n in range(target.lanes + 1):
        stored = apply(target, word, [values], np.zeros(n, STORES[word]), n)
        np.testing.assert_array_equal(stored, values[:n].astype(STORES[word]))


@pytest.mark.parametrize("limits", [(0, 0, 255), (255, 3, 200), (-128, -128, 127), (100, -7, -7)])
def test_saturating_store(target, limits):
    zero_point, low, high = limits
    rng = np.random.default_rng(0)
    for n in range(1, 4 * target.lanes + 1):
        values = whole_range(rng, "int32", 4 * target.lanes) >> rng.choice([0, 16, 22, 23], 1)
        operands = [values.astype(np.int32), np.array(limits, np.int32)]
        stored = apply(target, "vi_store_saturated", operands, np.zeros(n, np.uint8), n)
        expected = (values[:n] + zero_point).clip(low, high)
        np.testing.assert_array_equal(stored, expected.astype(np.uint8))


def test_total(target):
    values = np.float32(2) ** np.arange(target.lanes, dtype=np.float32)
    assert apply(target, "vf_total", [values], np.zeros(1, np.float32), 0) == 2**target.lanes - 1


def test_whole_store(target):
    values = whole_range(np.random.default_rng(0), "int16", 2 * target.lanes)
    stored = apply(target, "vh_store_whole", [values], np.zeros_like(values), 0)
    np.testing.assert_array_equal(stored, values)


def test_permute(target):
    rng = np.random.default_rng(0)
    values = whole_range(rng, "float32", target.lanes)
    lanes = rng.integers(0, target.lanes, target.lanes, np.int32)
    permuted = apply(target, "vf_permute", [values, lanes], np.zeros_like(values), 0)
    np.testing.assert_array_equal(permuted, values[lanes])


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_zip(target, size):
    pair = np.arange(32, dtype=np.uint8).reshape(2, 16).view(f"u{size}")
    zipped = apply(target, "vb_zip", pair, np.zeros(pair.size, pair.dtype), size)
    np.testing.assert_array_equal(zipped, pair.T.ravel())
