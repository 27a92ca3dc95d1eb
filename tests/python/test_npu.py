"""Splitting, and the driver against a stand-in for the toolkit. tests/clients/rknn has the real one."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, linear, report, run, save

SIZES = {"batch": 1, "sequence": 8}

STAND_IN = """
import json, os, shutil, time, types
import onnxruntime

FAULT = os.environ.get("FAULT", "")
if FAULT == "full":
    shutil.disk_usage = lambda _: types.SimpleNamespace(free=64 * 28 * 2 - 1)

class RKNN:
    def __init__(self, verbose):
        self.calls = {}

    def config(self, **settings):
        self.calls["config"] = settings

    def load_onnx(self, path):
        self.session = onnxruntime.InferenceSession(path)

    def build(self, do_quantization, dataset):
        self.calls["dataset"] = do_quantization and open(dataset).read().splitlines()
        print("\\x1b[1;33mW\\x1b[0m build: at work")
        for row in ("0 InputOperator FLOAT16 CPU", "1 Conv FLOAT16 NPU", "2 Cast INT64 CPU"):
            print(f"D RKNN: [12:00:00.000] {row} (1,8)")
        if FAULT == "crash":
            os.abort()
        if FAULT == "hang":
            time.sleep(600)
        if FAULT == "refuse":
            raise ValueError("no such layer")

    def export_rknn(self, path):
        json.dump(self.calls, open(path, "w"))

    def init_runtime(self, **device):
        print("I runs on", device)

    def inference(self, inputs, data_format):
        outputs = self.session.run(None, {port.name: each for port, each in zip(self.session.get_inputs(), inputs)})
        return [each + (FAULT == "wrong") * abs(each).max() for each in outputs]

    def accuracy_analysis(self, inputs, output_dir, **device):
        os.mkdir(output_dir)
        open(f"{output_dir}/error_analysis.txt", "w").write("[Conv] first 0.50000 | 2.1  1.00000 | 0.1\\n")
"""


def parsed(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}')


@pytest.fixture
def toolkit(monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "tool kit"], check=True)
    packages = next(Path("tool kit").glob("lib/*/site-packages"))
    (packages / "rknn").mkdir()
    (packages / "rknn/api.py").write_text(STAND_IN)
    (packages / "rknn_toolkit2-9.9.dist-info").mkdir()
    (packages / "rknn_toolkit2-9.9.dist-info/METADATA").write_text("Name: rknn-toolkit2\nVersion: 9.9\n")
    monkeypatch.setenv("ONNXSMITH_RKNN_PYTHON", "tool kit")
    for name, value in onnxsmith._executable.environment().items():
        monkeypatch.setenv(name, value)


def devices(folder):
    return [part["device"] for part in json.loads(Path(folder, "parts.json").read_text())["parts"]]


def misfits(model, **options):
    return onnxsmith.inspect(model, target="rk3588", **options).report["npu"]["misfits"]


def test_lookups_stay_on_the_cpu_and_every_set_of_sizes_is_verified():
    dims = {"batch": 1, "sequence": [5, 9, 12, 17]}
    done = onnxsmith.optimize(EXAMPLE, "parts", target="rk3588", dims=dims, split="auto", require_verified=True).report
    assert [each.split("x")[-1] for each in done["verification"]["input_sets"]] == ["5", "9", "12", "17"]
    assert devices("parts") == ["cpu", "npu"]
    assert done["npu"]["parts"][1]["share_of_flops"] == 1
    assert any("embedding lookup" in each["reason"] for each in misfits("parts/part1.onnx", dims={"sequence": 5}))
    assert misfits("parts/part2.onnx", dims={"sequence": 17}) == []
    assert onnxsmith.compare(EXAMPLE, "parts", dims=dims)


def test_lists_of_sizes_are_paired_in_order():
    done = onnxsmith.optimize(EXAMPLE, dims={"batch": [1, 1, 2], "sequence": [4, 6, 4]}).report
    assert [each.split()[-1] for each in done["verification"]["input_sets"]] == ["1x4", "1x6", "2x4"]


def test_real_data_does_not_replace_the_other_sets_of_sizes():
    data = {"x": np.ones((3, 64), np.float32)}
    done = onnxsmith.optimize(linear(), target="rk3588", dims={"N": [3, 7]}, data=data).report
    assert ["3x64" in each for each in done["verification"]["input_sets"]] == [True, False]


def test_a_set_of_sizes_with_which_the_model_cannot_run_is_refused():
    message = run("optimize", EXAMPLE, "-o", "a.onnx", "--dim", "batch=1,sequence=8,9999", status=2).stderr
    assert "sequence=9999" in message
    assert "one size" in run("edit", EXAMPLE, "-o", "a.onnx", "--dim", "sequence=8,9", status=2).stderr


def chain(middle, widths=(64, 64, 64)):
    model = parsed(f"(float[4,{widths[0]}] x) => (float[4,?] y) {{ a = MatMul(x, v) {middle} y = MatMul(b, w) }}")
    random = np.random.default_rng(0)
    for name, shape in (("v", widths[:2]), ("w", widths[1:])):
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, np.float32), name))
    return model


def test_the_cut_is_where_least_crosses():
    middle = "p = Relu(a) q = Tanh(a) s = Sin(p) m = Mul(s, q) b = Add(m, a)"
    onnxsmith.optimize(chain(middle), "parts", target="rk3588", split="auto", require_verified=True)
    parts = json.loads(Path("parts/parts.json").read_text())["parts"]
    assert [(part["device"], part["outputs"]) for part in parts] == [("npu", ["a"]), ("cpu", ["b"]), ("npu", ["y"])]


def test_a_small_product_is_not_worth_a_part():
    onnxsmith.optimize(chain("b = Sin(a)", (64, 64, 2)), "parts", target="rk3588", split="auto")
    assert devices("parts") == ["npu", "cpu"]


def test_what_overflows_fp16_is_named_and_left_to_the_cpu():
    model = chain("c = Constant<value_float=1e6>() q = Mul(a, a) big = Mul(q, c) b = Tanh(big)")
    with pytest.raises(onnxsmith.VerificationError, match="'big' overflows on the rk3588"):
        onnxsmith.optimize(model, target="rk3588")
    onnxsmith.optimize(model, "parts", target="rk3588", split="auto")
    assert devices("parts") == ["npu", "cpu", "npu"]
    assert onnxsmith.optimize(EXAMPLE, target="rk3588", dims=SIZES).warnings == []  # a mask's fill is no overflow
    tested = "f = Constant<value_float=-3e38>() m = Add(a, f) z = Constant<value_float=0.0>() c = Less(m, z)"
    assert onnxsmith.optimize(chain(f"{tested} b = Where(c, a, z)"), target="rk3588").verified


@pytest.mark.parametrize(("peak", "wanted"), [(4e4, ["npu", "cpu", "npu"]), (1e4, ["npu"])])
def test_splitting_leaves_room_for_larger_inputs(peak, wanted):
    model = chain(f"c = Constant<value_float={peak}>() q = Sigmoid(a) big = Mul(q, c) b = Tanh(big)")
    assert onnxsmith.optimize(model, target="rk3588").verified
    onnxsmith.optimize(model, "parts", target="rk3588", split="auto")
    assert devices("parts") == wanted


@pytest.mark.parametrize(("mask_size", "wanted"), [("n", ["x"]), ("m", ["mask", "x"])])
def test_a_part_takes_an_input_to_measure_it_only_if_no_other_has_that_size(mask_size, wanted):
    sizes = "s = Shape<start=1>(mask) f = Cast<to=1>(s) p = Mul(x, f) a = MatMul(p, v) q = Sin(a) g = Cast<to=1>(mask)"
    uses = "t = Transpose(g) b = Mul(q, t)" if mask_size == "n" else "t = ReduceSum(g) b = Mul(q, t)"
    model = parsed(f"(int64[1,{mask_size}] mask, float[n,8] x) => (float[n,8] y) {{ {sizes} {uses} y = MatMul(b, v) }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(8, k=1, dtype=np.float32), "v"))
    dims = {"n": [4, 6], mask_size: [4, 6]}
    onnxsmith.optimize(model, "parts", target="rk3588", split="auto", dims=dims, require_verified=True)
    assert json.loads(Path("parts/parts.json").read_text())["parts"][0]["inputs"] == wanted


def test_a_named_tensor_is_cut_at_although_a_rule_would_remove_it():
    cut = "layer.0/attention/output/LayerNorm/Div_output_0"
    onnxsmith.optimize(EXAMPLE, "parts", target="rk3588", dims=SIZES, split=cut, cpu_parts=[1], require_verified=True)
    assert devices("parts") == ["cpu", "npu"]
    assert any(each.name.endswith(cut) for each in onnxsmith.inspect("parts/part2.onnx").inputs)


def test_the_compiler_gets_the_settings_and_its_log_is_passed_on(toolkit):
    save(linear(), "m.onnx")
    np.save("x.npy", np.ones((2, 64), np.float32))
    Path("dataset.txt").write_text("x.npy\nx.npy\n")
    flags = "--dim N=2,5 --check --single-core --optimization-level 2 --precision int8 --quantized-algorithm mmse"
    done = run(
        "optimize",
        "m.onnx",
        "-o",
        "a b/n.onnx",
        "--target",
        "rk3588",
        "--data",
        "dataset.txt",
        "--json",
        *flags.split(),
    )
    assert "rknn: W build: at work" in done.stderr
    calls = json.loads(Path("a b/n.rknn").read_text())
    assert calls["config"] == {
        "target_platform": "rk3588",
        "optimization_level": 2,
        "single_core_mode": True,
        "quantized_algorithm": "mmse",
        "quantized_method": "channel",
        "dynamic_input": [[[2, 64]], [[5, 64]]],
    }
    assert len(calls["dataset"]) == 2
    part = json.loads(done.stdout)["npu"]["parts"][0]
    assert (part["compiled"]["cpu_operators"], part["compiled"]["npu_operators"]) == ({"Cast": 1}, 1)
    assert part["check"]["outputs"][0]["cosine"] == pytest.approx(1)
    assert part["check"]["layers"] == [{"name": "first", "cosine": 0.5}]
    assert sorted(path.name for path in Path("a b").iterdir()) == ["n.onnx", "n.rknn"]


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("crash", 2, "crashed with SIGABRT"),
        ("hang", 2, "silent for 3 s"),
        ("refuse", 2, "no such layer"),
        ("wrong", 3, "layer below that is 'first'"),
    ],
)
def test_a_fault_of_the_compiler_names_the_part_and_keeps_the_prepared_model(
    toolkit, monkeypatch, fault, status, message
):
    monkeypatch.setenv("FAULT", fault)
    patience = 3 if fault == "hang" else 300
    flags = f"--target rk3588 --dim batch=1,sequence=8 --split auto --check --compile-timeout {patience}"
    error = run("optimize", EXAMPLE, "-o", "parts", *flags.split(), status=status).stderr.splitlines()[-1]
    assert message in error
    assert "part2.onnx" in error
    assert sorted(path.name for path in Path("parts").iterdir()) == ["part1.onnx", "part2.onnx", "parts.json"]


def test_layers_are_not_compared_where_the_toolkit_would_fill_the_disk(toolkit, monkeypatch):
    monkeypatch.setenv("FAULT", "full")
    model = save(linear(), "m.onnx")
    result = report("optimize", model, "-o", "n.onnx", "--target", "rk3588", "--dim", "N=1", "--check")
    check = result["npu"]["parts"][0]["check"]
    assert (len(check["outputs"]), check["layers"]) == (1, [])
    assert any("over half the free space" in warning for warning in result["warnings"])


def test_a_compiled_file_is_neither_named_as_the_output_nor_left_stale_in_silence():
    words = ("optimize", save(linear(), "m.onnx"), "--target", "rk3588", "--dim", "N=1", "-o")
    assert "name the prepared model" in run(*words, "n.rknn", status=2).stderr
    Path("n.rknn").touch()
    assert "n.rknn is from an earlier model" in run(*words, "n.onnx").stderr


def test_a_board_is_used_only_when_asked(toolkit):
    words = ("optimize", save(linear(), "m.onnx"), "-o", "n.onnx", "--target", "rk3588", "--dim", "N=1", "--overwrite")
    assert "runs on {}" in run(*words, "--check").stderr
    assert "runs on {'target': 'rk3588', 'device_id': 'A1'}" in run(*words, "--board", "A1").stderr


def test_a_recipe_compiles_once(toolkit):
    lines = f'version = 1\noutput = "out"\n[components.bert]\nonnx = "{EXAMPLE}"\ntarget = "rk3588"\nsplit = "auto"\n'
    Path("r.toml").write_text(lines + "check = true\ndims = { batch = 1, sequence = [4, 6] }")
    for status in ("ran", "cached"):
        assert [step["status"] for step in report("build", "r.toml", "--cache", "cache")["steps"]] == [status]
    assert len(json.loads(Path("out/bert/tiny-bert/part2.rknn").read_text())["config"]["dynamic_input"]) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--split auto", "add --target rk3588"),
        ("--target rk3588 --single-core", "needs --compile"),
        ("--target rk3588 --precision int8 --compile", "needs real inputs"),
        ("--target rk3588 --precision int4", "fp16 or int8"),
        ("--target rk3588 --opset 20", "up to opset 19"),
        ("--target rk3588 --split nonesuch", "nonesuch"),
        ("--target rk3588 --split auto --dim batch=1", "[1, sequence]; pin it"),
        ("--target rk3588 --dim batch=1,2,sequence=4,5,6", "paired in order"),
        ("--target rk3588 --compile", "pip install rknn-toolkit2"),
        (f"--target rk3588 --compile --rknn-python {sys.executable}", "has no rknn-toolkit2"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(monkeypatch, flags, message):
    for name, value in onnxsmith._executable.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("ONNXSMITH_RKNN_PYTHON", raising=False)
    assert message in run("optimize", EXAMPLE, "-o", "out", *flags.split(), status=2).stderr
    assert not Path("out").exists()


def test_an_input_that_the_compiler_would_drop_is_named(toolkit):
    model = parsed("(float[4] unread, float[4,8] x) => (float[4,8] y) { y = Relu(x) }")
    assert "'unread' is not read" in onnxsmith.optimize(model, "a.onnx", target="rk3588", compile=True).warnings[0]
    with pytest.raises(onnxsmith.InputError, match="does not read its input 'unread'"):
        onnxsmith.optimize(model, "b.onnx", target="rk3588", check=True)
