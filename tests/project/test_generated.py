from pathlib import Path

from ..bundle.building import contents, generate

SAMPLE = Path(__file__).parents[2] / "generated"


def test_the_sample_is_current(tmp_path):
    fresh, kept = contents(generate(tmp_path, "--spec", SAMPLE / "kernels.toml")), contents(SAMPLE)
    names = (fresh.keys() | kept.keys()) - {"kernels.toml"}
    stale = sorted(name for name in names if fresh.get(name) != kept.get(name))
    assert stale == [], "run: make generated"
