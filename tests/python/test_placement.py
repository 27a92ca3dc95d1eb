"""Results for providers, as far as the CPU can judge them. tests/providers runs them on the real ones."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import EXAMPLE, execute, names_in, report, run, save
from runtime_models import attributes_of, constants_of, nodes_of, normal, runtime_model
from test_import import checkpoint


def optimized(model, *flags):
    source = model if isinstance(model, Path) else save(model, "in.onnx")
    result = report("optimize", source, "-o", "out.onnx", "--overwrite", *flags)
    assert result["verified"]
    return onnx.load("out.onnx"), result


def kinds(model):
    return [node.op_type for node in model.graph.node]


POOL = "(float[1,2,4,4] x) => (float[] y) { y = MaxPool<kernel_shape = [2, 2]>(x) }"
CLIP = "(float[N] x) => (float[N] y) <float a = {0}, float b = {6}> { y = Clip(x, a, b) }"
CAST = "(float[N] x) => (int32[N] y) { y = Cast<to = 6>(x) }"


@pytest.mark.parametrize(
    ("graph", "opset", "flags", "chosen"),
    [
        (POOL, 22, [], range(17, 22)),
        (POOL, 22, ["--opset=22"], [22]),
        (POOL, 14, [], [14]),
        (CLIP, 11, ["--precision=fp16"], range(12, 22)),
        (CLIP, 11, [], [11]),
        (CAST, 21, ["--runtime-version=1.23"], range(17, 21)),
    ],
)
def test_the_opset_is_one_that_has_the_kernels(graph, opset, flags, chosen):
    model, result = optimized(runtime_model(graph, opset), "--target=cuda", *flags)
    assert model.opset_import[0].version in chosen
    assert any("no kernel" in each for each in result["warnings"]) == (chosen == [22])


@pytest.mark.parametrize(
    ("body", "adds", "ranges"),
    [("r = Range(zero, n, one) y = Add(r, p)", 2, 1), ("y = Mul(i, p)", 1, 1), ("y = Mul(i, i)", 0, 0)],
)
def test_a_size_reaches_the_device_by_a_range(body, adds, ranges):
    sizes = "a = Shape(i) b = Shape(past) n = Gather(a, zero) p = Gather(b, zero)"
    graph = f"(int64[N] i, float[P] past) => (int64[N] y) <int64 zero = {{0}}, int64 one = {{1}}> {{ {sizes} {body} }}"
    model, _ = optimized(runtime_model(graph), "--target=cuda")
    assert (kinds(model).count("Add"), kinds(model).count("Range")) == (adds, ranges)
    assert "Range" not in kinds(optimized(runtime_model(graph), "--target=cpu")[0]) or "Range" in body


@pytest.mark.parametrize(
    ("length", "precision", "pads"), [("S", "fp16", 5), (9, "fp16", 5), (16, "fp16", 0), ("S", "fp32", 0)]
)
def test_keys_are_padded_to_what_the_fast_kernel_takes(length, precision, pads):
    graph = f"""(float[1,{length},16] q, float[1,{length},16] k, float[1,{length},16] v, float[1,1,{length},{length}] b)
        => (float[1,{length},16] y) {{ y = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, v, "", "", b) }}"""
    model, _ = optimized(runtime_model(graph), "--target=cuda", "--precision", precision)
    assert kinds(model).count("Pad") == pads
    assert kinds(optimized(model, "--target=cuda")[0]).count("Pad") == pads


@pytest.mark.parametrize(("flags", "has_bias"), [([], True), (["--runtime-version=1.27"], False)])
def test_blocks_add_their_bias_where_the_release_can(flags, has_bias):
    graph = "(float[B,S,64] x) => (float[B,S,64] y) { t = MatMul(x, w) y = Add(t, b) }"
    model, _ = optimized(
        runtime_model(graph, w=normal(64, 64), b=normal(64)), "--target=cuda", "--precision=int4", *flags
    )
    assert (len(nodes_of(model, "MatMulNBits")[0].input) == 6) == has_bias


@pytest.mark.parametrize(
    ("use", "narrows"),
    [
        ("s = Sin(f) c = Cos(f) a = Mul(s, x) b = Mul(c, x) y = Add(a, b)", True),
        ("k = Sub(one, f) m = Mul(k, fill) a = Add(x, m) y = Softmax(a)", True),
        ("y = Sin(f)", False),
        ("t = Div(f, fill) a = Add(x, t) y = Softmax(a)", False),
        ("c = Clip(i, first, last) g = Gather(table, c) y = Add(g, f)", False),
    ],
)
def test_only_integers_that_count_tokens_are_narrowed(use, narrows):
    graph = f"""(int64[B,S] i, float[B,S] x) => (float[B,S] y) <float one = {{1}}, float fill = {{-1e9}},
        int64 first = {{0}}, int64 last = {{1}}, float[2] table = {{3, 4}}> {{ f = Cast<to = 1>(i) {use} }}"""
    model, result = optimized(runtime_model(graph), "--target=webgpu")
    assert ({"to": onnx.TensorProto.INT32} in map(attributes_of, nodes_of(model, "Cast"))) == narrows
    assert any("32 bits" in each for each in result["assumptions"]) == narrows
    feeds = {"i": np.array([[1, 0] if narrows else [2**40, 2**40 + 2**31]]), "x": normal(1, 2)}
    np.testing.assert_allclose(execute(model, **feeds)["y"], execute(runtime_model(graph), **feeds)["y"], 1e-5)


@pytest.mark.parametrize(
    "body",
    [
        "a, b = Split<axis = 1>(i) g = Gather(table, a) f = Cast<to = 1>(b) y = Mul(g, f)",
        "a = Gather<axis = 1>(i, zero) g = Gather(table, a) f = Cast<to = 1>(i) t = ReduceSum(g) y = Mul(t, f)",
        "r = Range(zero, n, one) m = Mul(r, large) y = Cast<to = 1>(m)",
        "r = Range(zero, n, one) q = Mul(n, n) s = Mul(q, q) a = Add(r, s) y = Cast<to = 1>(a)",
        "r = Range(zero, n, one) f = Cast<to = 1>(r) m = Mul(f, far) c = Cast<to = 7>(m) "
        "a = Add(c, one) y = Cast<to = 1>(a)",
        "c = Cast<to = 7>(j) m = Neg(c) y = Cast<to = 1>(m)",
        "b = Gather<axis = 1>(i, one) d = Div(b, large) s = Sub(d, quotient) y = Gather(table, s)",
        "b = Gather<axis = 1>(i, one) s = Sub(b, time) y = Gather(table, s)",
    ],
)
def test_large_integers_keep_their_values(body):
    graph = f"""(int64[N,2] i, int32[M] j) => (float[] y) <float[4] table = {{1, 2, 3, 4}}, int64 zero = {{0}},
        int64 one = {{1}}, int64 large = {{{2**24}}}, float far = {{1e9}}, int64 time = {{{2**40}}},
        int64 quotient = {{{2**16}}}> {{ sizes = Shape(i) n = Gather(sizes, zero) {body} }}"""
    np.savez("data.npz", **(feeds := {"i": np.tile([3, 2**40 + 1], (300, 1)), "j": np.array([-(2**31), 4], "i")}))
    model, _ = optimized(runtime_model(graph), "--target=webgpu", "--data=data.npz")
    np.testing.assert_array_equal(execute(model, **feeds)["y"], execute(runtime_model(graph), **feeds)["y"])


def test_an_index_is_narrowed_however_large_its_terms_may_be():
    graph = """(float[B,S] x) => (float[B] y) <int64 zero = {0}, int64 one = {1}, int64[1] all = {-1}>
        { sizes = Shape(x) b = Gather(sizes, zero) s = Gather(sizes, one) r = Range(zero, b, one) m = Mul(r, s)
        flat = Reshape(x, all) y = Gather(flat, m) }"""
    model, _ = optimized(runtime_model(graph), "--target=webgpu")
    types = {
        each.name: each.type.tensor_type.elem_type for each in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    assert [types[each.output[0]] for each in nodes_of(model, "Mul")] == [onnx.TensorProto.INT32]
    assert execute(model, x=np.arange(6, dtype="f").reshape(2, 3))["y"].tolist() == [0, 3]


@pytest.mark.parametrize(("shape", "narrows"), [("N,8", True), ("N,1024", False), ("N,M", False)])
def test_a_count_of_elements_is_narrowed_only_if_it_must_fit(shape, narrows):
    graph = f"(float[{shape}] x) => (float[{shape}] y) {{ n = Size(x) f = Cast<to = 1>(n) y = Div(x, f) }}"
    model, _ = optimized(runtime_model(graph), "--target=webgpu")
    assert (onnx.TensorProto.INT32 in [each.attribute[0].i for each in nodes_of(model, "Cast")]) == narrows
    x = np.ones((2, 1024 if "1024" in shape else 8), np.float32)
    np.testing.assert_array_equal(execute(model, x=x)["y"], x / x.size)


def test_a_narrowed_check_of_sizes_still_says_what_it_assumes():
    model, _ = optimized(EXAMPLE, "--target=webgpu")
    with pytest.raises(Exception, match="onnxsmith assumes"):
        execute(model, input_ids=np.ones((2, 9), np.int64), attention_mask=np.ones((2, 1), np.int64))


@pytest.mark.parametrize(("far", "in_fp32"), [(100, True), (2**24 - 1, False)])
def test_integers_are_moved_in_fp32_only_where_it_holds_them(far, in_fp32):
    graph = """(int64[N] i) => (float[] y) <float[4] table = {1, 2, 3, 4}, int64[1] two = {2}>
        { g = Gather(table, i) a = Add(i, far) t = Tile(a, two) d = Sub(t, far) h = Gather(table, d)
        y = Concat<axis = 0>(g, h) }"""
    model, _ = optimized(runtime_model(graph, far=np.array(far)), "--target=webgpu", "--runtime-version=1.25")
    assert ({"to": onnx.TensorProto.FLOAT} in map(attributes_of, nodes_of(model, "Cast"))) == in_fp32
    assert execute(model, i=np.arange(4))["y"].tolist() == [1, 2, 3, 4] * 3


@pytest.mark.parametrize(("depth", "casts"), [(256, 0), (1024, 3)])
def test_long_sums_are_in_fp32_and_their_weights_in_fp16(depth, casts):
    graph = f"(float[N,{depth}] x) => (float[N,8] y) {{ y = MatMul(x, w) }}"
    save(runtime_model(graph, w=normal(depth, 8) / 32), "half.onnx")
    np.savez("data.npz", x=normal(4, depth))
    model, _ = optimized(Path("half.onnx"), "--target=webgpu", "--precision=fp16", "--data=data.npz")
    assert kinds(model).count("Cast") == casts
    assert [each.dtype for each in constants_of(model).values()] == [np.float16]


@pytest.mark.parametrize(("body", "lacking"), [("y = LogSoftmax(x)", "LogSoftmax"), ("y = Sum(x, x, x)", "Sum")])
def test_what_webgpu_lacks_is_respelled_for_it_alone(body, lacking):
    model = runtime_model(f"(float[N] x) => (float[N] y) {{ {body} }}")
    assert lacking not in kinds(optimized(model, "--target=webgpu", "--runtime-version=1.25")[0])
    assert lacking in kinds(optimized(model, "--target=cuda")[0])


def test_webgpu_gets_no_attention_that_reaches_the_flash_shader():
    assert not any("Attention" in each for each in kinds(optimized(EXAMPLE, "--target=webgpu")[0]))
    assert report("import", "-i", checkpoint(), "-o", "out", "-e", "webgpu")["verified"]
    nodes = nodes_of(onnx.load("out/model.onnx"), "GroupQueryAttention")
    assert [(attributes_of(each)["smooth_softmax"], len(each.input)) for each in nodes] == [(1, 12)] * 2


def save_texts(*shapes):
    Path("data").mkdir()
    for number, shape in enumerate(shapes):
        ids = np.random.default_rng(number).integers(0, 100, shape)
        np.savez(f"data/{number}.npz", input_ids=ids, attention_mask=np.ones(shape, np.int64))


QNN = ["--target=qnn", "--data=data", "--dim=batch=2,sequence=8"]


def test_qnn_gets_a_scale_for_every_tensor_and_a_mask_that_fits_one():
    save_texts((5, 8), (4, 8), (2, 9))
    model, result = optimized(EXAMPLE, *QNN)
    assert any("1 of 3 input sets" in each for each in result["warnings"])
    assert "each query sees at least one key" in result["assumptions"]
    makers = {output: node.op_type for node in model.graph.node for output in node.output}
    computing = [node for node in model.graph.node if node.op_type in ("MatMul", "Add", "Softmax", "Gelu")]
    assert {makers[each] for node in computing for each in node.input} == {"DequantizeLinear"}
    feeds = {"input_ids": np.arange(16).reshape(2, 8), "attention_mask": np.tril(np.ones((2, 8), np.int64), 2)}
    got, want = (execute(each, **feeds)["last_hidden_state"] for each in (model, EXAMPLE))
    assert np.linalg.norm(got - want) < 0.03 * np.linalg.norm(want)


def test_qnn_warns_of_an_infinity_that_keeps_a_node_in_float():
    graph = "(float[1,8] x) => (float[1,8] y) { c = Less(x, zero) w = Where(c, lowest, x) y = Sigmoid(w) }"
    np.savez("data.npz", x=normal(1, 8))
    model = runtime_model(graph, zero=np.float32(0), lowest=np.float32(-np.inf))
    assert any("Where" in each for each in optimized(model, "--target=qnn", "--data=data.npz")[1]["warnings"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=qnn"], "give them with --data"),
        (QNN[:2], "needs static shapes"),
        ([*QNN, "--precision=fp16"], "computes in integers"),
        ([*QNN[:2], "--dim=batch=2,sequence=7"], "but the model takes"),
        (["--precision=int8", "--activation-bits=8"], "needs --target qnn"),
        (["--layout=transformers.js"], "with its config.json"),
    ],
)
def test_what_cannot_work_is_refused(flags, message):
    save_texts((2, 8))
    assert message in run("optimize", EXAMPLE, "-o", "out.onnx", *flags, status=2).stderr


def test_a_folder_gets_the_names_of_transformers_js():
    Path("in").mkdir()
    shutil.copy(EXAMPLE, "in/model.onnx")
    Path("in/config.json").write_text('{"model_type": "bert"}')
    for _ in range(2):
        flags = ["--target=webgpu", "--precision=fp16", "--layout=transformers.js", "-e", "--overwrite"]
        run("optimize", "in", "-o", "out", *flags)
    assert names_in("out/onnx") == ["model_fp16.onnx", "model_fp16.onnx_data"]
    assert onnx.load("out/onnx/model_fp16.onnx").graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    own = {"dtype": "fp16", "use_external_data_format": {"model_fp16.onnx": True}}
    assert json.loads(Path("out/config.json").read_text()) == {"model_type": "bert", "transformers.js_config": own}


def test_a_variant_is_not_renamed_over_another():
    Path("in/onnx").mkdir(parents=True)
    Path("in/config.json").write_text("{}")
    for name in ("model", "model_fp16"):
        shutil.copy(EXAMPLE, f"in/onnx/{name}.onnx")
    done = run("optimize", "in", "-o", "out", "--precision=fp16", "--layout=transformers.js", status=2)
    assert "named as a variant already" in done.stderr


def test_an_import_gets_them_too():
    checkpoint()
    for _ in range(2):
        run("import", "-i", "checkpoint", "-o", "out", "-e", "webgpu", "--layout=transformers.js", "--overwrite")
    assert names_in("out/onnx") == ["model_q4f16.onnx", "model_q4f16.onnx_data"]
    assert "onnx/model_q4f16.onnx" in Path("out/genai_config.json").read_text()


def test_run_emulates_a_gpu():
    model = runtime_model("(float[1,4,6,6] x) => (float[1,4,4,4] y) { y = Conv(x, w) }", w=normal(4, 4, 3, 3))
    assert "NhwcConv" in kinds(optimized(model, "--target=cuda", "--precision=fp16")[0])
    assert report("run", "out.onnx", "-o", "run")["emulated"]
    x, y = (
        onnx.numpy_helper.to_array(onnx.load_tensor(f"run/test_data_set_0/{each}_0.pb")) for each in ("input", "output")
    )
    np.testing.assert_allclose(y, execute(model, x=x.astype(np.float32))["y"], atol=0.03)


def test_the_check_prefers_the_runtime_of_the_users_python():
    packages = str(Path(onnxruntime.__file__).parents[1])
    done = run("optimize", EXAMPLE, "-o", "out.onnx", env={**os.environ, "ONNXSMITH_PACKAGES": packages})
    assert f"with ONNX Runtime {onnxruntime.__version__}" in done.stdout
