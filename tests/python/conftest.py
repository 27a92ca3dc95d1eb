import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = os.environ.setdefault("ONNXSMITH_EXECUTABLE", str(ROOT / "build/release/onnxsmith"))
EXAMPLE = ROOT / "examples/tiny-bert.onnx"


def run(*words, status=0, **options):
    done = subprocess.run([EXECUTABLE, *map(str, words)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def report(*words, status=0):
    return json.loads(run(*words, "--json", status=status).stdout)


def parse(graph, opset=17, ir_version=10):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> g {graph}')


def linear(size=64, seed=0):
    """A model with one weight, which optimizing transposes."""
    model = parse(f"(float[N,{size}] x) => (float[N,{size}] y) {{ t = Transpose(w)  y = MatMul(x, t) }}")
    weights = np.random.default_rng(seed).standard_normal((size, size), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model


def save(model, path, external=False):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=f"{Path(path).name}.data")
    return Path(path)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
