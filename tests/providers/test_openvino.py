import os

import numpy as np
import openvino
import pytest
from conftest import EXAMPLE, execute, save, with_weights
from onnx.numpy_helper import from_array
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


# A large bias keeps the sum in float.
@pytest.mark.parametrize("bias", [0.5, -150])
@pytest.mark.parametrize("end", ["e = Erf(c)", "s = Shape(c) f = Cast<to = 1>(s) e = ReduceSum(f)"])
def test_each_channel_of_a_convolution_gets_its_own_bias(bias, end):
    random = np.random.default_rng(0)
    model = with_weights(
        f"""(float[B,16,H,W] x) => (float[B,16,?,?] y) {{ c = Conv(x, w) a = Add(c, b) r = Relu(a)
        d = Conv<pads = [1, 1, 1, 1]>(r, w2) {end} y = Mul(d, e) }}""",
        w=random.standard_normal((16, 16, 3, 3)) / 12,
        w2=random.standard_normal((16, 16, 3, 3)) / 12,
        b=np.append(bias, random.standard_normal(15) / 3).reshape(16, 1, 1),
    )
    feeds, *sets = [{"x": x} for x in random.standard_normal((9, 2, 16, 12, 12), np.float32)]
    flags = ["--target=openvino", "--precision=int8", "--data", save_sets(sets)]
    assert smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", *flags)["verified"]
    assert error_of(in_openvino("o.onnx", feeds), execute(model, **feeds)["y"]) < 0.05


def test_a_fault_of_the_runtime_does_not_pass_for_quantization_error():
    # The original has a form that we avoid: a quantized convolution with two readers and no bias.
    random = np.random.default_rng(0)
    model = with_weights(
        """(float[B,16,8,32] x) => (float[B,16,8,32] y) <uint8 z = {128}, float s = {0.03}>
        { q = QuantizeLinear(x, s, z) a = DequantizeLinear(q, s, z) k = DequantizeLinear(w, step) c = Conv(a, k)
        d = Add(c, b) l = QuantizeLinear(d, s, z) u = DequantizeLinear(l, s, z) v = Conv(u, k) e = Erf(c) m = Mul(v, e)
        y = MatMul(m, w2) }""",
        step=np.float32(0.006),
        b=random.standard_normal((16, 1, 1)) / 3,
        w2=random.standard_normal((32, 32)) / 6,
    )
    model.graph.initializer.append(from_array(random.integers(-60, 60, (16, 16, 1, 1), np.int8), "w"))
    data = save_sets([{"x": x} for x in random.standard_normal((8, 2, 16, 8, 32), np.float32)])
    flags = ["--target=openvino", "--precision=int8", "--data", data, "--max-error=2"]
    assert "computes it wrongly" in str(smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", *flags, status=3))


def masked_attention(core):
    return with_weights(
        f"""(float[B,2,S,8] q, float[B,2,S,8] k, bool[B,1,S,S] mask) => (float[B,2,S,8] y) {{ {core} }}""",
        zero=np.float32(0),
        fill=np.float32(-np.inf),
    )


def left_padded():
    q, k = np.random.default_rng(0).standard_normal((2, 2, 2, 6, 8), np.float32)
    return {"q": q, "k": k, "mask": np.tile(np.tri(6, dtype=bool) & (np.arange(6) > 1), (2, 1, 1, 1))}


@pytest.mark.parametrize("flags", [["--target=openvino"], ["--target=onnx", "--opset=23"]])
def test_a_query_that_sees_no_key_gives_zeros_as_in_pytorch(flags):
    model = masked_attention("""t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t) b = Where(mask, zero, fill)
        a = Add(s, b) p = Softmax(a) n = IsNaN(p) w = Where(n, zero, p) y = MatMul(w, k)""")
    smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", *flags)
    assert error_of(in_openvino("o.onnx", left_padded()), execute(model, **left_padded())["y"]) < 1e-4


@pytest.mark.parametrize("flags", [["--target=openvino"], ["--target=onnx", "--opset=20"]])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_the_standard_attention_is_spelled_as_the_installed_runtime_computes_it(flags, is_causal):
    model = masked_attention(f"y = Attention<is_causal = {is_causal}>(q, k, k, mask)")
    model.opset_import[0].version, model.ir_version = 23, 10
    assert smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", *flags)["verified"]
    assert error_of(in_openvino("o.onnx", left_padded()), execute(model, **left_padded())["y"]) < 1e-4


def test_a_negative_rotary_position_counts_from_the_end():
    angles = np.tile(np.arange(20)[:, None] * 0.5 ** np.arange(8), 2)
    model = with_weights(
        """(float[B,2,S,16] x, int64[B,S] positions) => (float[B,2,S,16] y) {
        c0 = Gather(cos, positions) c = Unsqueeze(c0, heads) s0 = Gather(sin, positions) s = Unsqueeze(s0, heads)
        a = Slice(x, first, middle, axis, step) b = Slice(x, middle, last, axis, step) n = Neg(b)
        r = Concat<axis = -1>(n, a) p = Mul(x, c) q = Mul(r, s) y = Add(p, q) }""",
        cos=np.cos(angles),
        sin=np.sin(angles),
        heads=[1],
        first=[0],
        middle=[8],
        last=[2**63 - 1],
        axis=[3],
        step=[1],
    )
    smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target=openvino")
    x = np.random.default_rng(0).standard_normal((1, 2, 4, 16), np.float32)
    feeds = {"x": x, "positions": np.array([[-3, -1, 0, 1]])}
    assert error_of(in_openvino("o.onnx", feeds), execute(model, **feeds)["y"]) < 1e-4


def test_int4_leaves_out_a_layer_whose_last_block_would_be_short():
    random = np.random.default_rng(0)
    model = with_weights(
        "(float[N,64] x) => (float[N,64] y) { a = MatMul(x, w) r = Relu(a) y = MatMul(r, w2) }",
        w=random.standard_normal((64, 48)),
        w2=random.standard_normal((48, 64)),
    )
    result = smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target=openvino", "--precision=int4")
    assert result["verification"]["provider"] == "OpenVINOExecutionProvider"
    assert result["quantization"]["matrices"] == {"int4": 1}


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
