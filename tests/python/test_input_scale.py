"""The scale of a float input is the caller's choice, whatever the precision."""

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import execute, parse, with_weights
from onnx.reference import ReferenceEvaluator

FRONT_ENDS = {
    "log mel": "s = MatMul(x, w)  p = Mul(s, s)  m = MatMul(p, bank)  c = Max(m, tiny)  t = Log(c)",
    "log magnitude": "s = MatMul(x, w)  a = Abs(s)  c = Add(a, tiny)  t = Log(c)",
    "layer and norm": "s = Gemm(x, w, gain)  t = LayerNormalization(s, gain)",
    "unit length": "n = ReduceL2<axes = [-1]>(x)  t = Div(x, n)",
}


def front_end(name):
    random = np.random.default_rng(0)
    weights = {
        "w": np.eye(64) + 1e-3 * random.standard_normal((64, 64)),
        "bank": np.eye(64) + np.eye(64, k=1) / 2,
        "gain": 1 + random.random(64),
        "tiny": 1e-20,
        "head": random.standard_normal((64, 64)) / 8,
    }
    return with_weights(f"(float[N,64] x) => (float[N,64] y) {{ {FRONT_ENDS[name]}  y = MatMul(t, head) }}", **weights)


@pytest.mark.parametrize("name", FRONT_ENDS)
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_loud_and_quiet_inputs_give_the_originals_results(name, precision):
    model = front_end(name)
    result = onnxsmith.optimize(model, precision=precision, target="onnx" if precision == "fp16" else "cpu")
    assert result.model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    # The layer after the front end is converted all the same.
    assert result.report["weight_bytes_after"] < result.report["weight_bytes_before"] - 8000
    for scale in (1e-6, 1, 3e4, 1e7):
        x = (scale * np.random.default_rng(1).standard_normal((8, 64)) * np.logspace(0, -3, 64)).astype(np.float32)
        wanted = execute(model, x=x)["y"]
        # Unlike the CPU provider, this evaluator rounds every fp16 value.
        got = (
            ReferenceEvaluator(result.model).run(None, {"x": x})[0]
            if precision == "fp16"
            else execute(result.model, x=x)["y"]
        )
        assert np.abs(got - wanted).max() < 0.02 * np.abs(wanted).max(), scale


def test_real_inputs_tell_the_range_before_a_norm_but_not_before_a_logarithm():
    data = {"x": np.random.default_rng(0).standard_normal((8, 64), np.float32)}
    for name, wanted in [("layer and norm", onnx.TensorProto.FLOAT16), ("log mel", onnx.TensorProto.FLOAT)]:
        converted = onnxsmith.optimize(front_end(name), precision="fp16", data=data).model
        assert converted.graph.input[0].type.tensor_type.elem_type == wanted


def test_a_raw_layer_that_is_named_is_quantized_with_float_inputs():
    result = onnxsmith.optimize(front_end("log mel"), precision="int8", block_size=32, include=["bank", "head"])
    levels = [
        [each.i for each in node.attribute if each.name == "accuracy_level"]
        for node in result.model.graph.node
        if node.op_type == "MatMulNBits"
    ]
    assert levels == [[], [4]]


def test_the_features_of_a_tree_keep_their_digits():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 17, "ai.onnx.ml" : 3]>
        g (float[N,1] x) => (float[N,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1,
            nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0],
            nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [4100.5, 0.0, 0.0],
            nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0],
            target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [1.0, 5.0]>(x) }""")
    converted = onnxsmith.optimize(model, precision="fp16").model
    assert execute(converted, x=np.array([[4100], [4101]], np.float32))["y"].tolist() == [[1], [5]]


@pytest.mark.parametrize(
    ("body", "forced"),
    [
        ("h = MatMul(x, w)  y = Add(h, b)", "MatMul"),
        ("h = MatMul(x, w)  y = Add(h, b)", "Add"),
        ("t = Transpose(w)  h = Gemm(x, t)  y = Mul(h, b)", "Mul"),
        ("h = MatMul(x, w)  s = Sigmoid(h)  y = Mul(h, s)", "MatMul Sigmoid"),
    ],
)
def test_forced_operators_are_those_of_the_original_whatever_they_become(body, forced):
    random = np.random.default_rng(0)
    model = with_weights(
        f"(float[N,8] x) => (float[N,8] y) {{ {body} }}", w=random.standard_normal((8, 8)), b=random.random(8)
    )
    result = onnxsmith.optimize(model, precision="fp16", force_fp32_ops=forced.split())
    assert result.warnings == []
    assert result.report["nodes_after"] < result.report["nodes_before"]
    x = 1e6 * random.standard_normal((4, 8), np.float32)
    np.testing.assert_allclose(execute(result.model, x=x)["y"], execute(model, x=x)["y"], rtol=1e-4)


def test_forcing_follows_an_operator_out_of_a_function_and_spares_the_rest():
    model = parse("""(float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
        t = Tanh(x)  h = local.Linear(t, w, b)  y = Softsign(h) }
        <domain: "local", opset_import: ["" : 17]> Linear (a, k, c) => (r) { p = MatMul(a, k)  r = Add(p, c) }""")
    model.opset_import.add(domain="local", version=1)
    result = onnxsmith.optimize(model, precision="fp16", force_fp32_ops=["MatMul"])
    assert [node.op_type for node in result.model.graph.node] == ["Tanh", "Cast", "Gemm", "Cast", "Softsign"]


def test_an_even_split_converts():
    model = parse("(float[N,8] x) => (float[N,4] y) { a, b = Split<axis = 1>(x)  s = Sigmoid(b)  y = Mul(a, s) }")
    assert onnxsmith.optimize(model, precision="fp16").verified
