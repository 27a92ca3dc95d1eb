import numpy as np
import openvino
import pytest
from conftest import EXAMPLE, execute, save, with_weights
from real_providers import error_of, save_sets, smith, texts


def in_openvino(path, feeds):
    return openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds)[0]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 1e-2), ("int8", 0.05), ("int4", 0.2)])
def test_results_are_checked_in_openvino_and_right_there(precision, tolerance):
    data = save_sets([texts(20, kept=5 + seed, seed=seed) for seed in range(8)])
    result = smith("optimize", EXAMPLE, "-o", "o.onnx", "--target=openvino", "--precision", precision, "--data", data)
    assert result["verification"]["provider"] == "OpenVINOExecutionProvider"
    feeds = texts(33, kept=9, seed=9)
    assert error_of(in_openvino("o.onnx", feeds), execute(EXAMPLE, **feeds)["last_hidden_state"]) < tolerance


@pytest.mark.parametrize("flags", [["--target=onnx", "--opset=23"], ["--target=openvino"]])
def test_sizes_that_break_an_assumption_fail_there_too(flags):
    assert any("equals" in each for each in smith("optimize", EXAMPLE, "-o", "o.onnx", *flags)["assumptions"])
    feeds = texts(9)
    assert in_openvino("o.onnx", feeds).shape[:2] == (2, 9)
    with pytest.raises(RuntimeError, match="onnxsmith assumes"):
        in_openvino("o.onnx", feeds | {"attention_mask": feeds["attention_mask"][:, :1].copy()})


def test_a_model_that_takes_strings_is_checked_on_the_cpu():
    model = with_weights("(string[N] s, float[N] x) => (string[N] t, float[N] y) { t = Identity(s) y = Relu(x) }")
    result = smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target=openvino")
    assert result["verified"]
    assert any("strings" in each for each in result["warnings"])


@pytest.mark.parametrize("target", ["cpu", "openvino"])
def test_attention_without_the_usual_scale_is_right(target):
    random = np.random.default_rng(0)
    heads = "{0}1 = MatMul(x, w{0}) {0}2 = Reshape({0}1, split) {0} = Transpose<perm = [0, 2, {1}]>({0}2)"
    model = with_weights(
        f"""(float[B,9,32] x) => (float[B,9,32] y) {{ {heads.format("q", "1, 3")} {heads.format("k", "3, 1")}
        {heads.format("v", "1, 3")} s = MatMul(q, k) t = Add(s, bias) p = Softmax(t) o = MatMul(p, v)
        r = Transpose<perm = [0, 2, 1, 3]>(o) y = Reshape(r, merge) }}""",
        **{f"w{name}": random.standard_normal((32, 32)) / 8 for name in "qkv"},
        bias=random.standard_normal((1, 2, 9, 9)),
        split=[0, 0, 2, 16],
        merge=[0, 0, 32],
    )
    smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target", target)
    x = random.standard_normal((2, 9, 32), np.float32)
    assert error_of(in_openvino("o.onnx", {"x": x}), execute(model, x=x)["y"]) < 1e-4
