"""What holds of every result: it passes ONNX's checker, takes negative indices, and names the runtime that it needs."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import EXAMPLE, execute, parse, report, run, save
from runtime_models import nodes_of, normal, runtime_model


def optimized(model, *flags):
    assert report("optimize", save(model, "in.onnx"), "-o", "out.onnx", "--overwrite", *flags)["verified"]
    return onnx.load("out.onnx")


RMS_NORM = """p = Mul(x, x)  v = ReduceMean<axes=[-1]>(p)  e = Add(v, eps)  s = Sqrt(e)  r = Reciprocal(s)
    n = Mul(x, r)  {} = Mul(g, n)"""
BRANCH = f"b() => (float[B,S,32] z) {{ {RMS_NORM.format('z')} }}"
NORMS = {
    "plain": RMS_NORM.format("y"),
    "branch": f"y = If(c) <then_branch = {BRANCH}, else_branch = a() => (float[B,S,32] o) {{ o = Neg(x) }}>",
    "projected": RMS_NORM.format("z") + " y = MatMul(z, w)",
    "fused": "y = com.microsoft.SkipSimplifiedLayerNormalization(x, row, g)",
}


def normalizing(body, opset=14):
    graph = f"(float[B,S,32] x, bool c, float[1,S,32] row) => (float[B,S,32] y) <float eps = {{0.01}}> {{ {body} }}"
    return runtime_model(graph, opset, g=normal(32), w=normal(32, 32))


@pytest.mark.parametrize("target", ["cpu", "cuda", "dml"])
@pytest.mark.parametrize("flags", ["", "--precision fp16", "--precision int8", "--opset 20"])
@pytest.mark.parametrize("kind", NORMS)
def test_results_pass_the_checker(target, flags, kind):
    model = normalizing(NORMS[kind])
    onnx.checker.check_model(model, full_check=True)
    onnx.checker.check_model(optimized(model, "--target", target, *flags.split()), full_check=True)


@pytest.mark.parametrize("opset", [14, 23])
def test_skip_norm_that_is_too_hot_for_fp16_passes_the_checker(opset):
    for kind in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"):
        body = f"k = Constant<value_float=900.0>()  h = Mul(x, k)  y = com.microsoft.{kind}(h, h, g)"
        result = optimized(normalizing(body), "--target", "cuda", "--precision", "fp16", "--opset", opset)
        onnx.checker.check_model(result, full_check=True)


def as_loaded():
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "loaded.onnx"
    onnxruntime.InferenceSession("out.onnx", options)
    return onnx.load("loaded.onnx")


@pytest.mark.parametrize("flags", ["", "--opset 21", "--precision fp16"])
def test_runtime_fuses_the_spelled_out_norm_again(flags):
    assert optimized(normalizing(NORMS["projected"]), *flags.split()).opset_import[0].version < 23
    assert nodes_of(as_loaded(), "SimplifiedLayerNormalization")


@pytest.mark.parametrize("sizes", ["2,3,256", "B,S,256", "6,256"])
@pytest.mark.parametrize("layer", ["h = MatMul(x, w)", "p = MatMul(x, w)  h = Add(p, bias)"])
def test_runtime_does_not_fuse_a_wide_residual_into_its_slow_norm(sizes, layer):
    graph = f"(float[{sizes}] x) => (float[{sizes}] y) {{ {layer}  r = Add(h, x)  y = LayerNormalization(r, g, g) }}"
    optimized(runtime_model(graph, 17, w=normal(256, 256), bias=normal(256), g=normal(256)))
    assert nodes_of(as_loaded(), "LayerNormalization")


def test_runtime_s_own_norm_stays_where_it_came_or_is_asked_for():
    assert len(optimized(normalizing("y = SimplifiedLayerNormalization(x, g)")).graph.node) == 1
    assert len(optimized(normalizing(NORMS["plain"]), "--disable", "spell-out-norms").graph.node) == 1


def embedding(positions="p = Identity(places)", index="int64"):
    graph = f"""({index}[1,3] ids, {index}[1,3] kinds, {index}[1,3] places) => (float[1,3,32] y)
        <{index} one = {{1}}> {{ {positions}  a = Gather(words, ids)  b = Gather(segments, kinds)  c = Gather(rows, p)
        t = Add(a, b)  sum = Add(t, c)  y = LayerNormalization(sum, g, g) }}"""
    return runtime_model(graph, 17, 8, words=normal(50, 32), segments=normal(2, 32), rows=normal(20, 32), g=normal(32))


NEGATIVE = {"ids": [[3, -1, -50]], "kinds": [[-2, 1, -1]], "places": [[0, -19, -1]]}


@pytest.mark.parametrize(
    "flags", ["", "--target cuda", "--target dml", "--precision int8 --embeddings --block-size 32"]
)
@pytest.mark.parametrize(("positions", "index"), [("p = Identity(places)", "int64"), ("p = Sub(places, one)", "int32")])
def test_negative_indices_stay_legal(flags, positions, index):
    model = embedding(positions, index)
    result = optimized(model, *flags.split())
    assert nodes_of(result, "GatherBlockQuantized" if "--embeddings" in flags else "EmbedLayerNormalization")
    feeds = {name: np.array(each, index) for name, each in NEGATIVE.items()}
    limit = 0.1 if "--embeddings" in flags else 1e-5
    np.testing.assert_allclose(execute(result, **feeds)["y"], execute(model, **feeds)["y"], atol=limit)


@pytest.mark.parametrize("outside", [50, -51])
def test_indices_outside_the_table_still_fail(outside):
    result = optimized(embedding())
    with pytest.raises(Exception, match="out of range"):
        execute(result, **{name: np.array([[outside * (name == "ids"), 0, 0]]) for name in NEGATIVE})


def test_synthetic_indices_are_negative_too():
    graph = "(int64[B,S] ids) => (float[B,S,4] y) <int64 zero = {{0}}> {{ i = {}  y = Gather(table, i) }}"
    for name, indices in [("plain", "Identity(ids)"), ("clamped", "Max(ids, zero)")]:
        save(runtime_model(graph.format(indices), table=normal(9, 4)), f"{name}.onnx")
    run("compare", "plain.onnx", "clamped.onnx", status=3)


def stated(*words):
    """The minor version in the summary, which the JSON has too."""
    [line] = [each for each in report(*words, "-o", "out.onnx", "--overwrite")["assumptions"] if "Runtime" in each]
    assert line in run(*words, "-o", "out.onnx", "--overwrite", "--no-verify").stdout
    return int(re.search(r"1\.(\d+)", line)[1])


def in_branch(body):
    branches = (
        f"then_branch = t() => (float[N,32] a) {{ a = {body} }}, else_branch = e() => (float[N,32] b) {{ b = Neg(x) }}"
    )
    model = parse(f"(float[N,32] x, bool c) => (float[N,32] y) {{ y = If(c) <{branches}> }}", 14, 8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(normal(32, 32), "w"))
    return model


@pytest.mark.parametrize(
    ("source", "words", "minor"),
    [
        ("bert", "optimize", 22),
        ("bert", "optimize --precision int4 --embeddings", 23),
        ("bert", "optimize --target onnx --opset 23", 23),
        ("bert", "quantize --embeddings", 23),
        ("embedding", "quantize --embeddings --target cuda", 24),
        ("embedding", "optimize", 14),
        ("branch", "quantize", 17),
        ("branch", "quantize --bits 8", 22),
        ("branch", "quantize --target onnx", 19),
        ("branch", "optimize --opset 22", 21),
    ],
)
def test_oldest_runtime_follows_from_what_is_written(source, words, minor):
    models = {"bert": onnx.load(EXAMPLE), "embedding": embedding(), "branch": in_branch("MatMul(x, w)")}
    command, *flags = words.split()
    words = [command, save(models[source], "in.onnx"), *flags]
    assert stated(*words) == minor
    assert stated(*words, "--runtime-version", f"1.{minor}") == minor


def test_runtime_version_holds_for_operators_that_came_with_the_model():
    run("quantize", save(in_branch("MatMul(x, w)"), "in.onnx"), "-o", "bytes.onnx", "--bits", 8, "--accuracy-level", 0)
    assert report("optimize", "bytes.onnx", "-o", "out.onnx", "--runtime-version", "1.21")["verified"]
    assert "com.microsoft.MatMulNBits" not in onnx.printer.to_text(onnx.load("out.onnx"))
    run("quantize", save(embedding(), "table.onnx"), "-o", "rows.onnx", "--embeddings")
    refusal = run("optimize", "rows.onnx", "-o", "old.onnx", "--runtime-version", "1.22", status=2).stderr
    assert "GatherBlockQuantized needs ONNX Runtime 1.23" in refusal


@pytest.mark.parametrize("has_cache", [False, True])
def test_grouped_heads_take_a_bias_for_each_head(has_cache):
    cache = "k = Concat<axis=2>(pk, nk)  v = Concat<axis=2>(pv, nv)" if has_cache else "k = Neg(nk)  v = Neg(nv)"
    model = parse(
        f"""(float[2,2,3,8] q, float[2,1,3,8] nk, float[2,1,3,8] nv, float[2,1,4,8] pk, float[2,1,4,8] pv,
             float[2,2,3,{7 if has_cache else 3}] bias) => (float[2,2,3,8] y, float[2,1,?,8] k, float[2,1,?,8] v) {{
        {cache}  t = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, t)  m = Add(s, bias)  p = Softmax(m)
        y = MatMul(p, v) }}"""
    )
    assert nodes_of(optimized(model, "--target", "onnx", "--opset", 23), "Attention")
