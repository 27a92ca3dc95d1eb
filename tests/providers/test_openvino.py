import os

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


def test_no_sizes_are_assumed_equal():
    result = smith("optimize", EXAMPLE, "-o", "o.onnx", "--target=openvino")
    assert not any("equals" in each for each in result["assumptions"])
    feeds = texts(9) | {"attention_mask": np.ones((2, 1), np.int64)}
    assert error_of(in_openvino("o.onnx", feeds), execute(EXAMPLE, **feeds)["last_hidden_state"]) < 1e-4


@pytest.mark.skipif(os.cpu_count() == 1, reason="with one thread OpenVINO reports no errors")
def test_sizes_that_break_an_assumption_of_another_target_fail():
    result = smith("optimize", EXAMPLE, "-o", "o.onnx", "--target=onnx", "--opset=23")
    assert any("equals" in each for each in result["assumptions"])
    with pytest.raises(RuntimeError, match="onnxsmith assumes"):
        in_openvino("o.onnx", texts(9) | {"attention_mask": np.ones((2, 1), np.int64)})


def convolution_with_two_readers(first_bias):
    """A large bias keeps the sum in float."""
    random = np.random.default_rng(0)
    model = with_weights(
        """(float[B,16,H,W] x) => (float[B,16,H,W] y) { c = Conv<pads = [1, 1, 1, 1]>(x, w) a = Add(c, b)
        r = Relu(a) d = Conv<pads = [1, 1, 1, 1]>(r, w2) e = Erf(c) y = Mul(d, e) }""",
        w=random.standard_normal((16, 16, 3, 3)) / 12,
        w2=random.standard_normal((16, 16, 3, 3)) / 12,
        b=np.append(first_bias, random.standard_normal(15) / 3).reshape(16, 1, 1),
    )
    sets = [{"x": x} for x in random.standard_normal((9, 2, 16, 12, 12), np.float32)]
    command = ["optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target=openvino", "--precision=int8"]
    return model, [*command, "--data", save_sets(sets[1:])], sets[0]


@pytest.mark.parametrize("first_bias", [0.5, -150])
def test_each_channel_of_a_convolution_gets_its_own_bias(first_bias):
    model, command, feeds = convolution_with_two_readers(first_bias)
    assert smith(*command)["verified"]
    assert error_of(in_openvino("o.onnx", feeds), execute(model, **feeds)["y"]) < 0.05


def test_a_fault_of_the_runtime_does_not_pass_for_quantization_error():
    _, command, _ = convolution_with_two_readers(-150)
    assert "computes it wrongly" in str(smith(*command, "--disable=round-by-channel", "--max-error=2", status=3))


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
