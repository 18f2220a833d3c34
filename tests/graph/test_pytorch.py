"""Files as PyTorch's two exporters write them."""

import numpy as np
import pytest

import acl_codegen as acl
from acl_codegen.reference import relative_error

torch = pytest.importorskip("torch", reason="needs PyTorch, which the bench extra installs")
nn, functional = torch.nn, torch.nn.functional


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.ReflectionPad2d(1), nn.Conv2d(3, 16, 3, 2), nn.BatchNorm2d(16), nn.Hardswish()
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
        self.down = nn.Sequential(
            nn.MaxPool2d(3, 2, ceil_mode=True), nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6()
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(8, 8, 4, 2, 1), nn.PReLU(8))
        self.head = nn.Sequential(nn.AvgPool2d(3, 1, 1), nn.SiLU(), nn.PixelShuffle(2))
        self.classifier = nn.Sequential(nn.Dropout(), nn.Linear(16, 5), nn.Softmax(1))

    def forward(self, x):
        x = self.stem(x)
        left, right = (x * self.gate(x)).chunk(2, dim=1)
        low = self.down(right)
        grown = functional.interpolate(low, size=left.shape[2:], mode="bilinear")
        doubled = functional.interpolate(low, scale_factor=2)
        x = torch.cat([left + grown, functional.pad(self.up(low) - doubled, (1, -1, 0, 0))], 1)
        return self.head(x), self.classifier(x.mean((2, 3), keepdim=True).view(x.size(0), -1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_an_exported_model_with_an_open_batch(tmp_path, exporter):
    if exporter == "dynamo":
        pytest.importorskip("onnxscript", reason="needs onnxscript, which the bench extra installs")
    torch.manual_seed(0)
    module, path = Mixed().eval(), tmp_path / "model.onnx"
    options = {
        "torchscript": {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": [0, 2, 3]}},
        "dynamo": {"dynamic_shapes": {"x": {0: "batch"}}},
    }
    torch.onnx.export(module, (torch.randn(2, 3, 16, 24),), path, **options[exporter])
    x = torch.randn(3, 3, 16, 24)
    for ours, theirs in zip(acl.load_onnx(path)(x), module(x), strict=True):
        assert isinstance(ours, np.ndarray)
        assert relative_error(ours, theirs.detach().numpy()) < 1e-5
