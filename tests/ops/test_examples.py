"""The examples that use operators, run as a user runs them."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support import require_modules

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def output_of(script, folder):
    command = [sys.executable, EXAMPLES / script]
    return subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True, timeout=300
    ).stdout


def errors_in(output):
    return [float(error) for error in re.findall(r"error (\S+)", output)]


def test_trained_layers_match_the_reference_and_see_a_cat(tmp_path):
    require_modules("huggingface_hub", "safetensors", "skimage")
    output = output_of("resnet18_layers.py", tmp_path)
    assert len(errors_in(output)) == 20
    assert max(errors_in(output)) <= 3e-5
    assert "winograd" in output.lower()
    assert output.endswith(": a cat\n")


def test_batch_inference_on_a_local_dask_cluster(tmp_path):
    require_modules("distributed")
    output = output_of("dask_batch.py", tmp_path)
    assert output.startswith("64 images")
    assert errors_in(output)[0] <= 3e-5
