from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxsmith
import pytest
from conftest import EXAMPLE, linear, report, run, save, with_weights
from onnxruntime.capi import _pybind_state as peer


def operands(model):
    tensors = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    return [
        [tensors[name] for name in node.input[1:4] if name]
        for node in model.graph.node
        if node.op_type == "MatMulNBits"
    ]


@pytest.mark.parametrize("seed", range(24))
def test_rtn_is_bit_for_bit_the_runtimes(seed):
    random = np.random.default_rng(seed)
    rows, columns, block = int(random.integers(1, 400)), int(random.integers(1, 50)), 16 << int(random.integers(5))
    bits, symmetric, dtype = 4 << seed % 2, seed % 4 < 2, [np.float32, np.float16][seed % 3 == 0]
    weights = random.standard_normal((rows, columns)).astype(dtype)
    blocks = -(-rows // block)
    packed = np.zeros((columns, blocks, block * bits // 8), np.uint8)
    scales, zeros = np.zeros((columns, blocks), dtype), np.zeros((columns, -(-blocks * bits // 8)), np.uint8)
    getattr(peer, f"quantize_matmul_{bits}bits")(packed, weights, scales, zeros, block, columns, rows, symmetric)
    kind = "float" if dtype is np.float32 else "float16"
    model = with_weights(f"({kind}[N,{rows}] x) => ({kind}[N,{columns}] y) {{ y = MatMul(x, w) }}", w=weights)
    result = onnxsmith.quantize(model, precision=f"int{bits}", method="rtn", block_size=block, asymmetric=not symmetric)
    assert result.verified
    for got, wanted in zip(operands(result.model)[0], [packed, scales, zeros][: 3 - symmetric], strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_the_old_tools_command_line_works():
    save(linear(), "in.onnx")
    words = "quantize --input_model in.onnx --output_model out.onnx --block_size 16 --bits 8 --quant_method default -v"
    done = report(*words.split(), "--symmetric", "False", "--accuracy_level", "4", "--op_types_to_quantize", "MatMul")
    wanted = {"method": "rtn", "block_size": 16, "symmetric": False, "accuracy_level": 4, "matrices": {"int8": 1}}
    assert wanted.items() <= done["quantization"].items()
    assert report(*words.split(), "--overwrite", "--symmetric")["quantization"]["accuracy_level"] is None


def test_quantize_changes_nothing_else_and_optimize_fuses_too():
    alone = report("quantize", EXAMPLE, "-o", "a.onnx")
    assert alone["nodes_after"] == alone["nodes_before"]
    assert alone["rules"] == {"quantize": 12}
    for target, level, scale_type in [("cpu", 4, np.float32), ("cuda", None, np.float16)]:
        result = onnxsmith.optimize(EXAMPLE, target=target, precision="int8", block_size=32)
        assert result.verified
        assert "MatMul" not in result.report["operators_after"]
        assert result.report["quantization"]["accuracy_level"] == level
        assert result.report["quantization"]["loss"][0]["cosine"] > 0.9999
        assert operands(result.model)[0][1].dtype == scale_type


def test_lists_name_nodes_of_the_original_even_when_they_would_be_merged():
    result = onnxsmith.optimize(EXAMPLE, precision="int4", exclude=["*/query/MatMul", "nothing"])
    assert result.report["operators_after"]["MatMul"] == 2
    assert result.warnings == ["'nothing' names no layer with weights"]
    result = onnxsmith.optimize(EXAMPLE, precision="int4", include="*layer.0/attention/self/*")
    assert result.report["quantization"]["matrices"] == {"int4": 1}


def test_a_copied_head_is_tied_to_its_embedding():
    table = np.random.default_rng(0).standard_normal((50, 64), np.float32)
    graph = "(int64[S] ids) => (float[S,50] y) { e = Gather(table, ids)  y = MatMul(e, head) }"
    result = onnxsmith.optimize(
        with_weights(graph, table=table, head=table.T.copy()), precision="int4", embeddings=True
    )
    assert result.verified
    assert result.report["weight_bytes_after"] < 2100
    assert "kl_divergence" in result.report["quantization"]["loss"][0]


@pytest.mark.parametrize("kind", [onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16])
def test_half_sources_become_fp32_for_the_cpu(kind):
    weights = np.random.default_rng(0).standard_normal((64, 8)).astype(onnx.helper.tensor_dtype_to_np_dtype(kind))
    name = onnx.TensorProto.DataType.Name(kind).lower()
    result = onnxsmith.optimize(
        with_weights(f"({name}[N,64] x) => ({name}[N,8] y) {{ y = MatMul(x, w) }}", w=weights), precision="int8"
    )
    assert result.verified
    assert {each.data_type for each in result.model.graph.initializer} == {
        onnx.TensorProto.FLOAT,
        onnx.TensorProto.INT8,
    }


def test_calibration_beats_searching_and_keeps_to_its_budget():
    random = np.random.default_rng(0)
    mixing = random.standard_normal((8, 128), np.float32)
    data = [
        {"x": random.standard_normal((64, 8), np.float32) @ mixing + random.random((64, 128), np.float32) / 5}
        for _ in range(20)
    ]
    weights = {name: random.standard_normal((128, 128), np.float32) / 11 for name in "uvw"}
    model = with_weights(
        "(float[N,128] x) => (float[N,128] y) { a = MatMul(x, u)  b = MatMul(a, v)  y = MatMul(b, w) }", **weights
    )

    def error(**options):
        result = onnxsmith.quantize(model, data=data[:-1], **options)
        got = onnxruntime.InferenceSession(result.model.SerializeToString()).run(None, data[-1])[0]
        wanted = data[-1]["x"] @ weights["u"] @ weights["v"] @ weights["w"]
        return np.linalg.norm(got - wanted), result.report["quantization"]

    calibrated, mixed = error(), error(bits_per_weight=6.5)
    assert calibrated[1]["method"] == "calibrated"
    assert mixed[0] < calibrated[0] < 0.5 * error(method="search")[0]
    assert mixed[1]["matrices"] == {"int4": 2, "int8": 1}
    with pytest.raises(onnxsmith.InputError, match=r"take 5\.00 already"):
        error(bits_per_weight=4.5)


def test_too_much_loss_or_a_bad_weight_writes_nothing():
    assert "--max-error allows" in run("quantize", EXAMPLE, "-o", "out.onnx", "--max-error", "1e-9", status=3).stderr
    weights = np.ones((64, 4), np.float32)
    weights[40, 2] = np.nan
    save(with_weights("(float[N,64] x) => (float[N,4] y) { y = MatMul(x, broken) }", broken=weights), "in.onnx")
    assert "in.onnx: the weight 'broken' holds NaN" in run("quantize", "in.onnx", "-o", "out.onnx", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["in.onnx"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("quantize --block-size 512", "from 16 to 256"),
        ("quantize --bits 2", "--bits cannot be '2'"),
        ("quantize --method calibrated", "--data"),
        ("quantize --method serch", "did you mean 'search'"),
        ("quantize --accuracy-level 5", "0 to 4"),
        ("quantize --bits-per-weight 5.5", "--data"),
        ("quantize --max-error 1 --no-verify", "exclude each other"),
        ("optimize --block-size 64", "needs --precision int4"),
    ],
)
def test_a_bad_setting_is_explained(flags, cause):
    command, *rest = flags.split()
    assert cause in run(command, EXAMPLE, "-o", "out.onnx", *rest, status=2).stderr


def outputs(model, feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


@pytest.mark.parametrize("width", [64, 96])
def test_asymmetric_tables_are_read_rightly_with_any_number_of_blocks(width):
    table = np.random.default_rng(0).standard_normal((20, width), np.float32)
    model = with_weights(f"(int64[S] ids) => (float[S,{width}] y) {{ y = Gather(table, ids) }}", table=table)
    result = onnxsmith.quantize(model, embeddings=True, asymmetric=True)
    assert np.linalg.norm(outputs(result.model, {"ids": np.arange(20)}) - table) < 0.1 * np.linalg.norm(table)


@pytest.mark.parametrize("other", ["Neg(x)", "MatMul(x, w)"])
def test_the_standard_form_loads_inside_branches(other):
    weights = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    graph = f"""(float[N,64] x, bool c) => (float[N,64] y) {{ y = If(c) <
        then_branch = a() => (float[N,64] r) {{ r = MatMul(x, w) }},
        else_branch = b() => (float[N,64] s) {{ s = {other} }}> }}"""
    for precision in ("int4", "int8"):
        result = onnxsmith.quantize(with_weights(graph, w=weights), target="onnx", precision=precision)
        onnx.checker.check_model(result.model, full_check=True)
        got = outputs(result.model, {"x": np.eye(64, dtype=np.float32), "c": np.array(True)})
        assert np.linalg.norm(got - weights) < 0.1 * np.linalg.norm(weights)


def test_a_layer_is_checked_at_the_accuracy_level_that_ships():
    random = np.random.default_rng(0)
    weights, x = random.standard_normal((64, 64), np.float32), random.standard_normal((8, 64), np.float32)
    weights[::32], x[:, ::32] = 0, 2000  # in 8 bits, these inputs leave nothing of their neighbours
    model = with_weights("(float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }", w=weights)
    result = onnxsmith.optimize(model, precision="int8", method="rtn", data={"x": x})
    assert "when its inputs are rounded to 8 bits" in result.warnings[0]
    assert result.report["quantization"]["raised"] == [{"name": "w", "to": "int8"}]
    assert np.linalg.norm(outputs(result.model, {"x": x}) - x @ weights) < 0.02 * np.linalg.norm(x @ weights)


@pytest.mark.parametrize(("precision", "asymmetric"), [("int4", False), ("int4", True), ("int8", True)])
def test_a_quantized_model_can_be_made_portable(precision, asymmetric):
    quantized = onnxsmith.quantize(linear(80), precision=precision, asymmetric=asymmetric)
    portable = onnxsmith.optimize(quantized.model, target="onnx")
    assert portable.verified
    assert [each.domain for each in portable.model.opset_import] == [""]
    assert portable.report["weight_bytes_after"] < 1.3 * quantized.report["weight_bytes_after"]
