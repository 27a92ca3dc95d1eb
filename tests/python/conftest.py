import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = os.environ.setdefault("ONNXSMITH_EXECUTABLE", str(ROOT / "build/release/onnxsmith"))
EXAMPLE = ROOT / "examples/tiny-bert.onnx"
ZOO = ROOT.parent / "shared/zoo"


def run(*words, status=0, **options):
    done = subprocess.run([EXECUTABLE, *map(str, words)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def report(*words, status=0):
    return json.loads(run(*words, "--json", status=status).stdout)


def parse(graph, opset=17, ir_version=10):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> g {graph}')


def with_weights(graph, **weights):
    """Python's and NumPy's default floats become fp32."""
    model = parse(graph)
    for name, values in weights.items():
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def linear(size=64, seed=0):
    """A model with one weight, which optimizing transposes."""
    model = parse(f"(float[N,{size}] x) => (float[N,{size}] y) {{ t = Transpose(w)  y = MatMul(x, t) }}")
    weights = np.random.default_rng(seed).standard_normal((size, size), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model


def with_functions():
    """Two calls of a function that calls another twice, and passes its attribute on."""
    return onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 17, "local" : 1]>
        g (float[N,2] x) => (float[N,2] y) <float[2] w = {2, 3}> {
            [first] t = local.Twice<slope = 0.5>(x, w)  [second] y = local.Twice<slope = 0.25>(t, w) }
        <domain: "local", opset_import: ["local" : 1]> Twice <slope> (a, k) => (c) {
            [once] b = local.Scale<alpha: float = @slope>(a, k)  c = local.Scale<alpha: float = @slope>(b, k) }
        <domain: "local", opset_import: ["" : 17]> Scale <alpha> (v, f) => (r) {
            scaled = Mul(v, f)  r = LeakyRelu<alpha: float = @alpha>(scaled) }""")


def execute(model, /, **feeds):
    """The outputs by name, from plain ONNX Runtime."""
    session = onnxruntime.InferenceSession(model.SerializeToString() if hasattr(model, "graph") else model)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True))


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def stored_tensors(folder, prefix, terminals):
    files = {each.name: Path(folder, f"{prefix}_{i}.pb") for i, each in enumerate(terminals)}
    return {name: onnx.numpy_helper.to_array(onnx.load_tensor(file)) for name, file in files.items() if file.exists()}


def save(model, path, external=False):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=f"{Path(path).name}.data")
    return Path(path)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
