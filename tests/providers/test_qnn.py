import numpy as np
import pytest
from conftest import EXAMPLE, execute, save, with_weights
from real_providers import error_of, run_on, save_sets, smith, texts

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "kernel": RANDOM.standard_normal((8, 8, 3, 3)) / 8,
    "depthwise": RANDOM.standard_normal((8, 1, 3, 3)) / 3,
    "few": RANDOM.standard_normal((8, 2, 2, 2)) / 3,
    "matrix": RANDOM.standard_normal((6, 20)) / 3,
    "wide": RANDOM.standard_normal((20, 384)) / 20,
    "twenty": RANDOM.standard_normal(20),
    "eight": RANDOM.uniform(0.5, 1.5, 8),
    "six": RANDOM.uniform(0.5, 1.5, 6),
    "two": np.ones(2),
    "gain": RANDOM.uniform(0.5, 1.5, (8, 1, 1)),
    "zero": 0.0,
    "one": 1.0,
    "square": 2.0,
    "twice": [1.0, 1.0, 2.0, 2.0],
    "first": [1],
    "last": [3],
    "repeats": [1, 2, 1, 1],
    "pads": [0, 0, 1, 1, 0, 0, 1, 1],
    "groups": [1, 2, -1],
    "image": [1, 8, 8, 6],
    "high": [1, 2, 4, 2, 4, 6],
    "picks": RANDOM.integers(0, 6, (1, 8, 8, 2)),
}
UNARY = (
    "Abs Cos Elu Exp GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish LeakyRelu LogSoftmax Neg Relu Sigmoid Sin"
)
BODIES = [
    *(
        f"y = {op}(x)"
        for op in f"{UNARY} Atan Ceil Floor Round Sign Softplus Softmax Tanh Flatten Transpose Softsign Selu".split()
    ),
    *(f"t = Sin(x) y = {op}(x, t)" for op in ("Add", "Sub", "Mul", "Max", "Min", "Sum", "Concat<axis = 1>")),
    *(
        f"a = Abs(x) t = Add(a, one) y = {op}"
        for op in ("Log(t)", "Sqrt(t)", "Div(x, t)", "Pow(t, square)", "Reciprocal(t)")
    ),
    *(f"y = Reduce{op}<axes = [2]>(x)" for op in ("Max", "Mean", "Min", "L2")),
    *(f"t = {op}(x, six) y = Where(t, x, gain)" for op in ("Greater", "Less", "GreaterOrEqual", "LessOrEqual")),
    "a = Less(x, one) b = Less(x, zero) c = Not(b) d = And(a, c) e = Or(d, b) y = Where(e, x, gain)",
    "i = ArgMax<axis = 3, keepdims = 0>(x) y = Gather(six, i)",
    "y = ReduceSum(x, last)",
    "y = Clip(x, zero, one)",
    "y = PRelu(x, gain)",
    "y = LpNormalization(x)",
    "t = Conv<pads = [1, 1, 1, 1]>(x, kernel, eight) y = Relu(t)",
    "t = Conv(x, kernel) y = Clip(t, zero, square)",
    "y = Conv<group = 8>(x, depthwise, eight)",
    "y = ConvTranspose<strides = [2, 2]>(x, kernel, eight)",
    "y = ConvTranspose<strides = [2, 2]>(x, few)",
    "y = BatchNormalization(x, eight, eight, eight, eight)",
    "y = MaxPool<kernel_shape = [2, 2]>(x)",
    "y = AveragePool<kernel_shape = [2, 2]>(x)",
    "t = MatMul(x, matrix) y = Add(t, twenty)",
    "t = Flatten(x) y = Gemm<transB = 1>(t, wide, twenty)",
    "t = Transpose<perm = [0, 1, 3, 2]>(x) y = MatMul(x, t)",
    "y = LayerNormalization(x, six, six)",
    "y = LayerNormalization(x, six)",
    "y = InstanceNormalization(x, eight, eight)",
    "a = Reshape(x, groups) b = InstanceNormalization(a, two, two) c = Reshape(b, image) d = Mul(c, gain) "
    "e = Add(d, gain) f = Sigmoid(e) y = Mul(e, f)",
    'y = Resize(x, "", twice)',
    'y = Resize<mode = "linear">(x, "", twice)',
    "y = Pad(x, pads)",
    "t = Sigmoid(x) m = Neg(one) y = Pad(t, pads, m)",
    "t = Conv(x, kernel) y = Clip(t, one, square)",
    "y = Tile(x, repeats)",
    "y = Slice(x, first, last, last)",
    "a, b = Split<axis = 1>(x) y = Mul(a, b)",
    "y = Gather<axis = 1>(x, last)",
    "y = GatherElements<axis = 3>(x, picks)",
    "y, i = TopK(x, last)",
    "y = DepthToSpace<blocksize = 2>(x)",
    "y = SpaceToDepth<blocksize = 2>(x)",
    "t = Reshape(x, high) u = Transpose<perm = [0, 3, 1, 4, 2, 5]>(t) y = Reshape(u, image)",
]


@pytest.mark.parametrize("body", BODIES)
def test_each_operator_runs_whole_and_right(body):
    model = with_weights(f"(float[1,8,8,6] x) => (float[] y) {{ {body} }}", **WEIGHTS)
    sets = [{"x": each} for each in np.random.default_rng(1).standard_normal((9, 1, 8, 8, 6), np.float32)]
    smith(
        "optimize",
        save(model, "m.onnx"),
        "-o",
        "o.onnx",
        "--target",
        "qnn",
        "--data",
        save_sets(sets[1:]),
        "--no-verify",
    )
    outputs, on_cpu = run_on("qnn", "o.onnx", **sets[0])
    assert not on_cpu
    assert error_of(outputs[0], execute(model, **sets[0])["y"]) < 0.03


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 0.02), (8, 0.15)])
def test_a_mask_works_although_the_data_had_no_padding(bits, tolerance):
    data = save_sets([texts(12, seed=seed) for seed in range(8)])
    flags = ["--target=qnn", "--dim=batch=2", "--dim=sequence=12", f"--activation-bits={bits}"]
    check = smith("optimize", EXAMPLE, "-o", "o.onnx", "--data", data, *flags)["verification"]
    assert (check["provider"], check["on_cpu"]) == ("QNNExecutionProvider", [])
    feeds = texts(12, kept=3, seed=9)
    outputs, on_cpu = run_on("qnn", "o.onnx", **feeds)
    assert not on_cpu
    assert error_of(outputs[0][1], execute(EXAMPLE, **feeds)["last_hidden_state"][1]) < tolerance


def test_the_check_names_what_fell_to_the_cpu():
    model = with_weights("(float[1,8] x) => (float[1,8] y) { t = Mul(x, eight) u = Sinh(t) y = Add(u, x) }", **WEIGHTS)
    data = save_sets([{"x": each} for each in RANDOM.standard_normal((8, 1, 8), np.float32)])
    result = smith("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--target", "qnn", "--data", data)
    assert "Sinh" in result["verification"]["on_cpu"]
    assert any("1 Sinh" in each for each in result["warnings"])
    assert smith("run", "o.onnx", "--provider", "qnn")["runs"][0]["outputs"][0]["not_finite"] == 0
