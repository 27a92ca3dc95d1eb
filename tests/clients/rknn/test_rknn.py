"""With Rockchip's own toolkit, in the Python that $ONNXSMITH_RKNN_PYTHON names."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from PIL import Image

pytestmark = pytest.mark.skipif("ONNXSMITH_RKNN_PYTHON" not in os.environ, reason="needs rknn-toolkit2")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(model, output, **options):
    parts = onnxsmith.optimize(model, output, target="rk3588", check=True, **options).report["npu"]["parts"]
    part = parts[-1]
    assert Path(part["compiled"]["path"]).stat().st_size > 0
    assert len(part["check"]["layers"]) > 2
    return part["compiled"]["cpu_operators"], min(each["cosine"] for each in part["check"]["outputs"])


def test_the_npu_part_of_bert_compiles_for_several_lengths():
    model = Path(__file__).parents[3] / "examples/tiny-bert.onnx"
    on_cpu, cosine = checked(model, "parts", split="auto", dims={"batch": 1, "sequence": [8, 16]})
    assert on_cpu == {}
    assert cosine > 0.999


def test_a_network_is_quantized_on_pictures():
    graph = "(float[N,3,24,32] x) => (float[N,8,20,28] y) { a = Conv(x, v) b = Relu(a) y = Conv(b, w) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}')
    random = np.random.default_rng(0)
    for name, channels in (("v", 3), ("w", 8)):
        weights = random.standard_normal((8, channels, 3, 3), np.float32) / 5
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    for number in range(4):
        Image.fromarray(random.integers(0, 255, (24, 32, 3), np.uint8)).save(f"{number}.png")
    on_cpu, cosine = checked(model, "n.onnx", precision="int8", dims={"N": [1, 2]}, data=".", mean=128, std=64)
    assert on_cpu == {}
    assert 0.99 < cosine < 0.99999
