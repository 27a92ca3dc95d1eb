"""Models as converters other than PyTorch's write them."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import EXECUTABLE, execute, names_in, parse, run, save, with_weights
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)
MODES = [
    "",
    "--target onnx",
    "--precision fp16",
    "--target cuda --precision fp16",
    "--precision int8",
    "--target rk3588",
]


def optimized(model, flags=""):
    run("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--overwrite", "--require-verified", *flags.split())
    return onnx.load("b.onnx")


def operators(model):
    return [node.op_type for node in model.graph.node]


def sparse_product(indices):
    model = parse("(float[4,64] x) => (float[4,64] y) { h = MatMul(x, w)  y = Tanh(h) }")
    values = numpy_helper.from_array(np.linspace(-1, 1, len(indices), dtype=np.float32), "w")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [64, 64]))
    return model


@pytest.mark.parametrize("flags", MODES)
@pytest.mark.parametrize("has_coordinates", [False, True])
def test_sparse_weights_are_weights_and_stay_sparse_where_they_can(flags, has_coordinates):
    places = np.arange(0, 4096, 37)
    result = optimized(sparse_product(np.stack(divmod(places, 64), 1) if has_coordinates else places), flags)
    kinds = [each.values.data_type for each in result.graph.sparse_initializer]
    is_dense = "int8" in flags or "rk3588" in flags
    assert kinds == ([] if is_dense else [TensorProto.FLOAT16 if "fp16" in flags else TensorProto.FLOAT])


@pytest.mark.parametrize(("indices", "words"), [([0, 4096], "the index 4096"), ([5, 1], "ascending order")])
def test_damaged_sparse_weights_are_refused(indices, words):
    error = run("optimize", save(sparse_product(np.array(indices)), "a.onnx"), "-o", "b.onnx", status=2).stderr
    assert "a.onnx" in error
    assert words in error


@pytest.mark.parametrize("flags", [*MODES[:-1], "--target rk3588 --allow-misfits"])
def test_a_model_may_import_only_the_ml_domain(flags):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["ai.onnx.ml" : 2]>
        g (float[3,2] x) => (float[3,2] y) { y = ai.onnx.ml.Scaler<offset = [1.0], scale = [2.0]>(x) }""")
    onnx.checker.check_model(optimized(model, flags), full_check=True)


def test_fp16_leaves_quantized_layers_alone_and_converts_the_others():
    model = with_weights(
        """(float[4,8] x) => (float[4,8] y) { q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)
            k = DequantizeLinear(w, s)  m = MatMul(d, k)  a = Add(m, b)  r = Relu(a)  p = QuantizeLinear(r, s, z)
            e = DequantizeLinear(p, s, z)  y = MatMul(e, v) }""",
        s=0.04,
        b=np.ones(8),
        z=np.uint8(128),
        w=RANDOM.integers(-9, 9, (8, 8), np.int8),
        v=RANDOM.standard_normal((8, 8)),
    )
    assert operators(optimized(model, "--precision fp16")) == [*operators(model)[:-1], "Cast", "MatMul"]


def test_an_operator_that_makes_floats_from_integers_still_loads_in_fp16():
    model = parse("(int32[3,3] x, float[3,3] a) => (float[3,3] y) { e = EyeLike<dtype = 1>(x)  y = Mul(e, a) }")
    result = optimized(model, "--precision fp16")
    assert execute(result, x=np.zeros((3, 3), np.int32), a=np.ones((3, 3), np.float16))["y"].trace() == 3


def test_types_are_known_after_an_unknown_operator():
    model = with_weights(
        "(float[4,8] x) => (float[4,8] y) { u = mine.Secret(x)  h = MatMul(u, w)  y = Relu(h) }",
        w=RANDOM.standard_normal((8, 8)),
    )
    model.opset_import.append(helper.make_opsetid("mine", 1))
    run("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--precision", "fp16")
    assert [each.data_type for each in onnx.load("b.onnx").graph.initializer] == [TensorProto.FLOAT16]


@pytest.mark.parametrize("flags", ["--precision fp16", "--target cuda --precision fp16"])
def test_standard_attention_with_grouped_heads_converts(flags):
    graph = """(float[2,S,72] q, float[2,S,24] k, float[2,S,24] v) => (float[2,S,72] y) {
        y = Attention<q_num_heads = 9, kv_num_heads = 3>(q, k, v) }"""
    optimized(parse(graph, opset=23), flags)


def masked_twice(fill, scale=1.0):
    return with_weights(
        """(float[B,2,S,8] q, float[B,2,S,8] k, float[B,2,S,8] v, int64[B,S] mask) => (float[B,2,S,8] y) {
            t = Transpose<perm = [0,1,3,2]>(k)  p = MatMul(q, t)  s = Mul(p, scale)  n = Shape(mask)  l = Gather(n, one)
            r = Range(zero, l, one)  f = Cast<to = 1>(r)  alibi = Mul(f, slopes)  a = Add(s, alibi)
            c = Unsqueeze(r, second)  seen = LessOrEqual(r, c)  causal = Where(seen, none, fill)  b = Add(a, causal)
            u = Unsqueeze(mask, middle)  m = Cast<to = 1>(u)  hidden = Sub(all, m)  padding = Mul(hidden, fill)
            d = Add(b, padding)  w = Softmax(d)  y = MatMul(w, v) }""",
        scale=scale,
        fill=fill,
        slopes=np.reshape([0.3, 0.07], (2, 1, 1)),
        zero=0,
        one=1,
        second=[1],
        middle=[1, 2],
        none=0.0,
        all=1.0,
    )


@pytest.mark.parametrize("fill", [-1e4, -65504.0, -1e6, -1e9])
def test_the_noise_of_fully_masked_rows_is_no_fault_and_hides_none(fill):
    assert "Softmax" not in operators(optimized(masked_twice(fill)))
    run("compare", "a.onnx", save(masked_twice(fill, 1.002), "c.onnx"), status=3)


def test_features_of_unlike_sizes_keep_their_weights_ahead_of_a_log_sum():
    weights = RANDOM.standard_normal((32, 32)) * np.geomspace(1, 1e-3, 32)[:, None]
    graph = """(float[N,32] x) => (float[N,32] y) {
        h = Gemm(x, w, b)  t = ReduceLogSumExp<axes = [1]>(h)  y = Sub(h, t) }"""
    model = with_weights(graph, w=weights, b=np.ones(32))
    assert "MatMulNBits" not in operators(optimized(model, "--precision int4"))


def endless_job(*flags):
    save(
        parse("""(float[1] x) => (float[1] y) <bool yes = {1}> {
        y = Loop("", yes, x) <body = b(int64 i, bool go, float[1] h) => (bool on, float[1] n) {
            on = Identity(go)  n = Sin(h) }> }"""),
        "a.onnx",
    )
    words = [EXECUTABLE, "optimize", "a.onnx", "-o", "b.onnx", *flags]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("crash", [signal.SIGFPE, signal.SIGSEGV, signal.SIGABRT])
def test_a_crash_ends_with_a_message_and_leaves_nothing(crash):
    job = endless_job("--json")
    while not list(Path().glob(".onnxsmith-*/b.onnx")):
        time.sleep(0.01)
    job.send_signal(crash)
    output, errors = job.communicate()
    assert job.returncode == 1
    assert "error: internal fault" in errors
    assert '"error"' in output
    assert names_in() == ["a.onnx"]


def test_a_long_step_shows_as_a_plain_line_in_a_log():
    with endless_job() as job:
        line = job.stderr.readline()
        job.terminate()
    assert line == "progress: running the original (5 s)\n"


def test_a_split_into_no_parts_is_no_crash():
    model = parse("(float[N,8] x) => (float[N,4] a, float[N,4] b) { a, b = Split<axis = 1, num_outputs = 0>(x) }", 18)
    assert "Not verified" in run("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--precision", "fp16").stdout


@pytest.mark.parametrize("is_output", [False, True])
def test_a_sparse_constant_becomes_fp16_and_passes_the_checker(is_output):
    model = sparse_product(np.arange(0, 4096, 37))
    model.graph.node.insert(
        0, helper.make_node("Constant", [], ["w"], sparse_value=model.graph.sparse_initializer.pop())
    )
    if is_output:
        model.graph.node.append(helper.make_node("Identity", ["w"], ["z"]))
        model.graph.output.append(helper.make_tensor_value_info("z", TensorProto.FLOAT, [64, 64]))
    result = optimized(model, "--precision fp16")
    onnx.checker.check_model(result, full_check=True)
    assert "Cast" not in operators(result)
    assert (result.ByteSize() < 2000) != is_output


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_weight_that_a_scan_hands_on_is_measured_and_converted(precision):
    model = with_weights(
        """(float[S,64] x) => (float[S,64] y) { z, y = Scan(w, x) <num_scan_inputs = 1, body = b(float[64,64] k,
            float[64] row) => (float[64,64] same, float[64] out) { same = Identity(k)  out = MatMul(row, k) }> }""",
        w=RANDOM.standard_normal((64, 64)),
    )
    assert optimized(model, f"--precision {precision}").ByteSize() < 0.6 * model.ByteSize()


def test_a_constant_output_is_judged_as_fp16():
    optimized(with_weights("() => (float[9] y) { y = Identity(w) }", w=RANDOM.standard_normal(9)), "--precision fp16")
