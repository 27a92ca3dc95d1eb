import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import EXAMPLE, EXECUTABLE, ROOT, execute, linear, report, run, save, stored_tensors


def test_run_saves_what_the_runtime_computes():
    x = np.random.default_rng(0).standard_normal((3, 64), np.float32)
    np.save("x.npy", x)
    done = report("run", save(linear(), "m.onnx"), "--data", "x.npy", "-o", "out")
    wanted = execute("m.onnx", x=x)["y"]
    np.testing.assert_allclose(
        stored_tensors("out/test_data_set_0", "output", linear().graph.output)["y"], wanted, atol=1e-5
    )
    assert done["runs"][0]["outputs"][0]["highest"] == pytest.approx(wanted.max())


def test_bench_times_two_models_in_turns():
    run("optimize", EXAMPLE, "-o", "fast.onnx")
    done = report("bench", EXAMPLE, "fast.onnx", "--runs", "7", "--dim", "batch=1,sequence=9", "--optimized")
    assert (done["runs"], done["input_set"]) == (7, "attention_mask 1x9, input_ids 1x9")
    assert done["ratio"]["p25"] <= done["ratio"]["p50"] <= done["ratio"]["p75"]
    counts = [{each["operator"]: each["nodes"] for each in model["by_operator"]} for model in done["models"]]
    assert (counts[0]["Softmax"], counts[1]["Attention"]) == (2, 2)


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_provider_that_the_runtime_lacks_is_an_error(command):
    assert "has no provider 'cuda'" in run(command, EXAMPLE, "--provider", "cuda", status=2).stderr


def test_a_model_in_text_runs_too():
    Path("m.onnxtxt").write_text('<ir_version: 9, opset_import: ["": 18]> m (float[2] x) => (float[2] y) {y = Neg(x)}')
    np.save("x.npy", np.array([1, -3], np.float32))
    assert report("run", "m.onnxtxt", "--data", "x.npy")["runs"][0]["outputs"][0]["highest"] == 3
    assert report("bench", "m.onnxtxt", "m.onnxtxt", "--runs", "2")["models"][1]["path"] == "m.onnxtxt"


def test_samples_beside_a_model_are_its_data():
    save(linear(), "m.onnx")
    Path("m.samples").mkdir()
    np.savez("m.samples/0.npz", x=np.ones((3, 64), np.float32))
    assert report("optimize", "m.onnx", "-o", "a.onnx")["inputs"] == "real"
    assert report("optimize", "m.onnx", "-o", "b.onnx", "--dim", "N=5")["inputs"] == "made up from the pipeline"


def test_the_example_links_the_installed_package():
    if not shutil.which("c++"):
        pytest.skip("needs a compiler of the system")
    plain = {name: value for name, value in os.environ.items() if name not in ("CXX", "CXXFLAGS")}
    for words in (
        ["--install", Path(EXECUTABLE).parent, "--prefix", Path("prefix").absolute()],
        ["-S", ROOT / "examples/engine", "-B", "example", f"-DCMAKE_PREFIX_PATH={Path('prefix').absolute()}"],
        ["--build", "example"],
    ):
        subprocess.run([ROOT / ".deps/bin/cmake", *words], check=True, env=plain)
    # conda-forge's ONNX Runtime needs its own C++ library, which is newer than the system's.
    environment = {**plain, "LD_LIBRARY_PATH": str(ROOT / ".deps/lib")}
    printed = subprocess.check_output(["example/embed", EXAMPLE], env=environment, text=True).split()
    ids = np.array([[1, 7, 2], [1, 9, 2]])
    wanted = execute(onnx.load(EXAMPLE), input_ids=ids, attention_mask=np.ones_like(ids))["last_hidden_state"]
    np.testing.assert_allclose([float(each) for each in printed], wanted[:, 0, 0], atol=1e-4)
