import itertools
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import EXAMPLE, EXECUTABLE, ROOT, execute, linear, parse, report, run, save, stored_tensors, with_weights

WARM_UP_RUNS = 2


def test_run_saves_what_the_runtime_computes():
    x = np.random.default_rng(0).standard_normal((3, 64), np.float32)
    np.save("x.npy", x)
    done = report("run", save(linear(), "m.onnx"), "--data", "x.npy", "-o", "out")
    wanted = execute("m.onnx", x=x)["y"]
    np.testing.assert_allclose(
        stored_tensors("out/test_data_set_0", "output", linear().graph.output)["y"], wanted, atol=1e-5
    )
    assert done["runs"][0]["outputs"][0]["highest"] == pytest.approx(wanted.max())


def failing_in_round(number, path):
    """A seeded generator goes on from run to run of a session, so the model can tell which run it is in."""
    draw = "draw = RandomUniform<seed = 1.0, shape = [1]>()"
    session = onnxruntime.InferenceSession(parse(f"() => (float[1] draw) {{ {draw} }}").SerializeToString())
    # Two draws are fatal, since the engine repeats a failed run in case an output has changed its shape.
    fatal = np.concatenate([session.run(None, {})[0] for _ in range(WARM_UP_RUNS + number + 1)][-2:])
    steps = "is_due = Equal(draw, fatal)  index = Cast<to = 7>(is_due)  y = Gather(x, index)"
    return save(with_weights(f"(float[1] x) => (float[2] y) {{ {draw}  {steps} }}", fatal=fatal), path)


# The rounds are late ones, which the session that profiles the operators does not reach.
@pytest.mark.parametrize(
    ("a", "b", "failed"), [(31, 31, "a.onnx"), (32, 32, "b.onnx"), (32, 31, "b.onnx"), (32, 33, "a.onnx")]
)
def test_bench_runs_two_models_in_turns_and_each_goes_first_in_turn(a, b, failed):
    done = report("bench", failing_in_round(a, "a.onnx"), failing_in_round(b, "b.onnx"), "--runs", 40, status=2)
    assert done["error"].startswith(failed)


def test_bench_runs_each_model_as_often_as_asked():
    lasting, short = failing_in_round(31, "lasting.onnx"), failing_in_round(30, "short.onnx")
    assert report("bench", lasting, lasting, "--runs", 30)["runs"] == 30
    for models in ((short, lasting), (lasting, short)):
        assert report("bench", *models, "--runs", 30, status=2)["error"].startswith("short.onnx")


def test_the_ratios_of_bench_divide_the_second_models_times_by_the_firsts():
    """The percentiles of three rounds give away each time and each ratio, whatever the clock said."""
    done = report("bench", save(linear(), "a.onnx"), save(linear(seed=1), "b.onnx"), "--runs", 3)
    times = []
    for latency in (model["latency"] for model in done["models"]):
        times.append([latency["min"], latency["p50"], latency["p50"] + (latency["p90"] - latency["p50"]) / 0.8])
        assert latency["p99"] == pytest.approx(np.percentile(times[-1], 99))
    ratio = [done["ratio"][name] for name in ("p25", "p50", "p75")]
    pairings = [np.divide(second, times[0]) for second in itertools.permutations(times[1])]
    assert pytest.approx(ratio) in [list(np.percentile(each, [25, 50, 75])) for each in pairings]


def test_bench_lists_each_models_own_operators():
    run("optimize", EXAMPLE, "-o", "fast.onnx")
    done = report("bench", EXAMPLE, "fast.onnx", "--runs", 2, "--dim", "batch=1,sequence=9", "--optimized")
    assert done["input_set"] == "attention_mask 1x9, input_ids 1x9"
    wanted = {
        path: Counter(node.op_type for node in onnx.load(path).graph.node if node.op_type != "Constant")
        for path in (str(EXAMPLE), "fast.onnx")
    }
    assert wanted[str(EXAMPLE)] != wanted["fast.onnx"]
    assert [
        (model["path"], {each["operator"]: each["nodes"] for each in model["by_operator"]}) for model in done["models"]
    ] == list(wanted.items())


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
