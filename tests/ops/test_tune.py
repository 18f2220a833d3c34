import numpy as np

import acl_codegen as acl
from acl_codegen import reference, tune
from acl_codegen.cli import main


def test_the_fastest_candidate_wins_and_is_remembered(tmp_path):
    candidates = {"slow": lambda: lambda: sum(range(200_000)), "quick": lambda: lambda: None}
    key = str(tmp_path)
    assert tune.remembered(key) is None
    assert tune.fastest(key, candidates) == tune.remembered(key) == "quick"


def test_the_command_tunes_for_operators(capsys, monkeypatch):
    assert main(["tune", "--input", "1x12x12x16", "--weights", "3x3x16x32", "--threads", "1"]) == 0
    printed = capsys.readouterr().out
    monkeypatch.delattr(tune, "fastest")
    random = np.random.default_rng(0)
    x, w = (
        random.standard_normal(shape, np.float32) for shape in ((1, 12, 12, 16), (3, 3, 16, 32))
    )
    conv = acl.Conv2d(w, padding="same", threads=1, tune=True)
    assert conv.explain(x.shape) in printed
    assert reference.relative_error(conv(x), reference.conv2d(x, w, padding="same")) < 3e-5
