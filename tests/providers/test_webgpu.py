import numpy as np
import pytest
from conftest import EXAMPLE, execute, save, with_weights
from real_providers import error_of, run_on, smith, texts
from test_experts import mixtral, mixtral_logits
from test_import import checkpoint, llama_logits, llama_weights, prefill


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 1e-2)])
@pytest.mark.parametrize("source", ["export", "cpu"])
def test_attention_is_right_at_lengths_where_the_flash_shader_is_not(source, precision, tolerance):
    smith("optimize", EXAMPLE, "-o", "cpu.onnx")
    model = EXAMPLE if source == "export" else "cpu.onnx"
    check = smith("optimize", model, "-o", "o.onnx", "--target", "webgpu", "--precision", precision)["verification"]
    assert (check["provider"], check["on_cpu"]) == ("WebGpuExecutionProvider", [])
    feeds = texts(60, kept=41)
    outputs, on_cpu = run_on("webgpu", "o.onnx", **feeds)
    assert not on_cpu
    assert error_of(outputs[0], execute(EXAMPLE, **feeds)["last_hidden_state"]) < tolerance


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 1e-2)])
def test_an_imported_decoder_reads_a_long_prompt_and_takes_a_step(precision, tolerance):
    smith("import", "-i", checkpoint(), "-o", "out", "-e", "webgpu", "-p", precision)
    ids = np.random.default_rng(0).integers(0, 50, 51)
    names = [f"past_key_values.{layer}.{kind}" for layer in range(2) for kind in ("key", "value")]
    cache = dict.fromkeys(names, np.zeros((1, 2, 0, 16), np.float32))
    for start, end in ((0, 50), (50, 51)):
        feeds = {"input_ids": ids[None, start:end], "attention_mask": np.ones((1, end), np.int64), **cache}
        (logits, *present), on_cpu = run_on("webgpu", "out/model.onnx", **feeds)
        assert not on_cpu
        assert error_of(logits[0], llama_logits(llama_weights(), ids)[start:end]) < tolerance
        cache = dict(zip(names, present, strict=True))


@pytest.mark.parametrize("weights", ["float", "int8"])
def test_experts_are_right_in_one_kernel_and_spelled_out(weights):
    flags = ["-p", "fp32", "--weights", weights, *(["--accuracy-level", 1] if weights == "int8" else [])]
    assert smith("import", "-i", mixtral(22), "-o", "out", "-e", "webgpu", *flags)["verified"]
    names = [f"past_key_values.{layer}.{kind}" for layer in range(2) for kind in ("key", "value")]
    cache = dict.fromkeys(names, np.zeros((1, 2, 0, 16), np.float32))
    ids, mask = np.array([[0, 3, 1, 4]]), np.array([[0, 1, 1, 1]])
    (logits, *_), _ = run_on("webgpu", "out/model.onnx", input_ids=ids, attention_mask=mask, **cache)
    # Rounded weights may tip a choice of experts, so for those the same file on the CPU is the reference.
    wanted = mixtral_logits(22, [3, 1, 4]) if weights == "float" else prefill("out/model.onnx", [3, 1, 4])
    assert error_of(logits[0, 1:], wanted) < 1e-4


@pytest.mark.parametrize(
    "body",
    [
        *(f"y = {op}(x)" for op in ("HardSwish", "HardSigmoid", "Softplus", "LogSoftmax")),
        "t = Sin(x) y = Mean(x, t, x)",
        "a = Less(x, w) b = Less(w, x) c = Or(a, b) d = Transpose(c) e = Transpose(x) y = Where(d, e, one)",
        "s = Shape(x) z = ConstantOfShape(s) y = Concat<axis = 0>(x, z)",
        "n = Size(x) f = Cast<to = 1>(n) r = Sqrt(f) y = Div(x, r)",
    ],
)
def test_operators_that_it_lacks_are_respelled(body):
    model = with_weights(f"(float[N,8] x) => (float[] y) {{ {body} }}", w=np.linspace(-1, 1, 8), one=1.0)
    smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target", "webgpu")
    x = np.random.default_rng(0).standard_normal((5, 8), np.float32) * 3
    outputs, on_cpu = run_on("webgpu", "o.onnx", x=x)
    assert not on_cpu
    assert error_of(outputs[0], execute(model, x=x)["y"]) < 1e-4


def test_the_check_names_what_fell_to_the_cpu_and_does_not_time_a_simulation():
    model = save(with_weights("(float[N,8] x) => (float[N,8] y) { t = Sin(x) u = Round(t) y = Add(u, x) }"), "m.onnx")
    result = smith("optimize", model, "-o", "o.onnx", "--target", "webgpu")
    assert result["verification"]["on_cpu"] == ["Round"]
    assert "is only simulated" in str(result)


def test_run_and_bench_load_the_plugin():
    assert smith("run", EXAMPLE, "--provider", "webgpu")["runs"][0]["outputs"][0]["not_finite"] == 0
    operators = smith("bench", EXAMPLE, "--provider", "webgpu", "--runs", 1)["models"][0]["by_operator"]
    assert "Memcpy" in str(operators)
