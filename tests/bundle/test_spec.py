import random
import re

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.bundle.build import Bundle
from acl_codegen.bundle.spec import read_spec
from acl_codegen.cli import main

SPEC = """\
# Größe: 5 x 5
format = 1
prefix = "app"
targets = ["neon", "neon-dot"]
threads = 2

[[kernel]]
name = "tiles"
family = "winograd"
output_tile = [2, 2]
dtype = "int8"
add_a_offset = true

[[layer]]
name = "first"
operator = "conv2d"
weights = "data/w.npy"
input_shape = [1, 5, 5, 2]
input_dtype = "uint8"
padding = "same"
stride = 1
dilation = 1
groups = 1
activation = "relu"
algorithm = "auto"
residual = false

[layer.quant]
input_scale = 0.5
weight_scale = [0.5, 0.25]
weight_zero_point = 0
output_scale = 2.0
output_dtype = "int8"
"""
VALUES = [
    *("0", "-1", "3", "1000", "2147483647", "9" * 30, "9" * 5000, "1.5", "nan", "-inf", "true"),
    *('""', '"*/"', '"float32"', '"data"', '"data/w.npy"', '"\\u0000"', "2020-01-01", "{}"),
    *("[]", "[1]", "[0, 0]", "[4, 4]", "[nan, 1]", '["x", 1]', "[[1, 2], [3]]", "[{}, {}]"),
    *("[1, 99999, 99999, 2]", "[1, 0, 5, 2]", "{ a = 1 }", "[" * 2000 + "]" * 2000),
]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/w.npy", np.ones((3, 3, 2, 2), np.int8))
    return tmp_path / "kernels.toml"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_specs_as_windows_saves_them(encoding, path):
    path.write_text(SPEC, "utf-8")
    plain = Bundle(read_spec(path)).description()
    path.write_text(SPEC.replace('"data/w.npy"', r"'data\w.npy'"), encoding, newline="\r\n")
    assert Bundle(read_spec(path)).description() == plain
    assert plain["targets"] == ["neon-dot", "neon"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"winograd"', '"winogard"', "kernel 'tiles': family .*did you mean 'winograd'"),
        ("output_tile", "output_tiles", "kernel 'tiles': .*did you mean 'output_tile'"),
        ("[2, 2]", "[9, 9]", "kernel 'tiles': output_tile"),
        ('"neon-dot"', '"neon_dot"', "did you mean 'neon-dot'"),
        ("targets =", "target =", "did you mean 'targets'"),
        ('"relu"', '"ReLU6"', "layer 'first': activation"),
        ("input_scale", "inputscale", "layer 'first': quant: .*did you mean 'input_scale'"),
        ("[1, 5, 5, 2]", "[1, 5, 5, 3]", "layer 'first': .*channels"),
        ("[1, 5, 5, 2]", "[9999, 9999, 9999, 2]", "layer 'first': .*elements"),
        ("w.npy", "x.npy", "layer 'first': weights: cannot read 'data/x.npy'"),
        ("data/w.npy", "kernels.toml", "layer 'first': weights: cannot read"),
        ('name = "first"', "", "layer 1: name is missing"),
        ('"first"', '"tiles"', "an earlier entry has this name"),
        ('"first"', '"tiles_run"', "two things would be named app_tiles_"),
        ('"first"', '"target"', "two things would be named app_target"),
        ('"first"', '"a */ b"', "name must be a letter"),
        ('"app"', '"../app"', "prefix must be a letter"),
        ('"app"', '"math"', "C or CMake already uses"),
        ("format = 1", "format = 2", "this version reads format = 1"),
        ("[[kernel]]", "[kernel]", "double brackets"),
        ("threads = 2", "threads 2", "not valid TOML.*line 5"),
        ("# G", "#" * 2**20, "at most 1 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_and_leaves_nothing(right, wrong, message, path, capsys):
    path.write_text(SPEC.replace(right, wrong, 1), "utf-8")
    assert main(["generate", "--spec", str(path), "-o", str(path.parent / "out")]) == 1
    assert re.fullmatch(f".*kernels.toml: .*{message}.*\n", capsys.readouterr().err)
    assert not (path.parent / "out").exists()


def mutated(generator):
    lines = SPEC.splitlines()
    for _ in range(generator.choice((1, 1, 2))):
        index = generator.randrange(len(lines))
        line, cut = lines[index], generator.randrange(len(lines[index]) + 1)
        values = [f"{line.split('=')[0]}= {value}" for value in generator.sample(VALUES, 7)]
        lines[index] = generator.choice([*values, "", line[:cut], generator.choice(lines)])
    return "\n".join(lines)


@pytest.mark.filterwarnings("error")
def test_damaged_specs_and_weights_give_a_bundle_or_a_clear_error(path, rounds=600):
    generator, accepted = random.Random(0), 0
    weights = path.parent / "data/w.npy"
    whole = weights.read_bytes()
    for index in range(rounds):
        damaged = bytearray(whole)
        if index % 5 == 0:
            damaged[generator.randrange(70)] = generator.choice(b"019-(,'Oef \xff")
        weights.write_bytes(damaged)
        path.write_text(SPEC if index % 5 == 0 else mutated(generator), "utf-8")
        try:
            accepted += bool(Bundle(read_spec(path)).description())
        except acl.Error as error:
            assert str(error)
    assert 0 < accepted < rounds / 2
