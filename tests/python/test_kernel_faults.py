"""Results for cuda and dml, computed as those providers' kernels would, faults included."""

import numpy as np
import onnx
import pytest
from conftest import execute, report, run, save
from runtime_models import attributes_of, constants_of, nodes_of, normal, runtime_model, value_in
from test_import import checkpoint

LOWEST = float(np.finfo(np.float32).min)
IDS = np.array([[0, 8, -1], [5, -9, 3]])


def result_of(command, model, *flags):
    assert report(command, save(model, "in.onnx"), "-o", "out.onnx", "--overwrite", *flags)["verified"]
    return onnx.load("out.onnx")


def assert_settled(command, result, *flags):
    assert len(result_of(command, result, *flags).graph.node) <= len(result.graph.node)


def unpacked(tensor, bits):
    if tensor.dtype != np.uint8 or bits == 8:
        return tensor.astype(np.int64)
    return np.stack([tensor & 15, tensor >> 4], -1).reshape(*tensor.shape[:-1], -1).astype(np.int64)


def assert_cuda_reads_tables_right(model, **feeds):
    lookups = nodes_of(model, "GatherBlockQuantized")
    assert lookups
    for node in lookups:
        given = {"bits": 4, "gather_axis": 0, "quantize_axis": 1} | attributes_of(node)
        stored = constants_of(model)
        table, ids, scales, *zeros = (
            stored[name] if name in stored else value_in(model, name, **feeds) for name in node.input
        )
        assert given["quantize_axis"] == table.ndim - 1
        assert ids.min() >= 0
        levels = unpacked(table, given["bits"])
        block = np.arange(levels.size).reshape(levels.shape) // given["block_size"]
        steps = levels - (unpacked(zeros[0], given["bits"]).ravel()[block] if zeros else 0)
        on_cuda = np.take(steps * scales.ravel()[block].astype(np.float32), ids, given["gather_axis"])
        np.testing.assert_allclose(value_in(model, node.output[0], **feeds), on_cuda, rtol=2e-3)


def assert_dml_reads_products_right(model):
    stored = constants_of(model)
    for node in nodes_of(model, "MatMulNBits"):
        given = attributes_of(node)
        blocks = given["K"] // given["block_size"]
        zeros = unpacked(stored[node.input[3]], given["bits"])
        assert zeros.size == given["N"] * (blocks + blocks % 2)


def tied(width):
    body = "(int64[B,S] ids) => (float[B,S,9] y) { e = Gather(table, ids)  t = Transpose(table)  y = MatMul(e, t) }"
    return runtime_model(body, table=normal(9, width))


@pytest.mark.parametrize("width", [64, 96])
@pytest.mark.parametrize("flags", ["--bits 4", "--bits 8", "--bits 4 --asymmetric", "--bits 8 --asymmetric"])
def test_tables_quantized_for_cuda(width, flags):
    result = result_of("quantize", tied(width), "--target", "cuda", "--embeddings", *flags.split())
    assert_cuda_reads_tables_right(result, ids=IDS)


def test_table_with_a_partial_block_stays_in_floats_for_cuda():
    result = result_of("optimize", tied(40), "--target", "cuda", "--precision", "int8", "--embeddings")
    assert not nodes_of(result, "GatherBlockQuantized")
    assert nodes_of(result, "MatMulNBits")


def test_tied_checkpoint_imported_for_cuda():
    run("import", checkpoint({"lm_head.weight": None}, tie_word_embeddings=True), "-o", "out", "-e", "cuda")
    model = onnx.load("out/model.onnx")
    lookup = nodes_of(model, "GatherBlockQuantized")[0]
    feeds = {"input_ids": IDS, "attention_mask": np.ones_like(IDS)}
    front = onnx.utils.Extractor(with_declared(model, lookup.output[0])).extract_model(list(feeds), lookup.output)
    assert_cuda_reads_tables_right(front, **feeds)


def with_declared(model, name):
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT16, None))
    return model


def quantized_table(kind, shape, axis, has_zero_points):
    """Blocks of 16 along `axis`."""
    random = np.random.default_rng(0)
    by_block = tuple(-(-size // 16) if i == axis else size for i, size in enumerate(shape))

    def stored(sizes):
        if kind in ("int4", "uint4"):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind.upper()))
            return (random.integers(0, 16, sizes) - 8 * (kind == "int4")).astype(dtype)
        return random.integers(0, 256, (*sizes[:-1], sizes[-1] // (2 if kind == "nibbles" else 1)), np.uint8)

    weights = {"table": stored(shape), "scales": normal(*by_block)}
    weights |= {"zeros": stored(by_block)} if has_zero_points else {}
    attributes = f"block_size=16, quantize_axis={axis}, bits={8 if kind == 'bytes' else 4}"
    call = f"com.microsoft.GatherBlockQuantized<{attributes}>(table, ids, {', '.join([*weights][1:])})"
    return runtime_model(f"(int64[B,S] ids) => (float[B,S,{shape[1]}] y) {{ y = {call} }}", 21, **weights)


@pytest.mark.parametrize("command", ["optimize", "quantize"])
@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(
    ("kind", "shape", "axis"),
    [
        ("nibbles", (9, 32), 1),
        ("nibbles", (9, 24), 1),
        ("bytes", (9, 40), 1),
        ("uint4", (9, 48), 1),
        ("int4", (9, 21), 1),
        ("uint4", (40, 6), 0),
    ],
)
def test_tables_that_came_quantized(command, kind, shape, axis, has_zero_points):
    model = quantized_table(kind, shape, axis, has_zero_points)
    result = result_of(command, model, "--target", "cuda")
    assert_cuda_reads_tables_right(result, ids=IDS)
    np.testing.assert_allclose(execute(result, ids=IDS)["y"], execute(model, ids=IDS)["y"], rtol=1e-6)
    assert_settled(command, result, "--target", "cuda")


def test_tables_for_the_cpu_are_left_alone():
    assert len(result_of("optimize", quantized_table("nibbles", (9, 24), 1, False)).graph.node) == 1


def layer(width):
    return runtime_model(f"(float[N,{width}] x) => (float[N,5] y) {{ y = MatMul(x, w) }}", w=normal(width, 5))


@pytest.mark.parametrize("flags", ["--bits 8", "--bits 8 --asymmetric", "--bits 4"])
@pytest.mark.parametrize(("width", "block"), [(96, 32), (64, 32), (64, 64), (48, 16)])
def test_products_for_dml(flags, width, block):
    words = [*flags.split(), "--block-size", block, "--accuracy-level", 0]
    for_cpu = result_of("quantize", layer(width), *words)
    x = normal(3, width)
    for command, source, more in [
        ("quantize", layer(width), words),
        ("quantize", for_cpu, []),
        ("optimize", for_cpu, []),
    ]:
        result = result_of(command, source, "--target", "dml", *more)
        assert_dml_reads_products_right(result)
        if block > 16:
            assert nodes_of(result, "MatMulNBits")
        if block > 16 or source is for_cpu:
            np.testing.assert_allclose(execute(result, x=x)["y"], execute(for_cpu, x=x)["y"], atol=1e-4)


def test_checkpoint_imported_for_dml_in_8_bits():
    run("import", checkpoint(), "-o", "out", "-e", "dml", "-p", "fp16", "--weights", "int8")
    model = onnx.load("out/model.onnx")
    assert any(attributes_of(node)["K"] == 96 for node in nodes_of(model, "MatMulNBits"))
    assert_dml_reads_products_right(model)


SPELLED_NORM = """u = Add(x, b)  sum = Add(u, skip)  p = Mul(sum, sum)  v = ReduceMean<axes=[2]>(p)  s = Sqrt(v)
    n = Div(sum, s)  y = Mul(n, g)"""
FUSED_NORM = 'y, "", "", sum = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, g, b)'


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (SPELLED_NORM, "optimize"),
        (SPELLED_NORM, "optimize --precision fp16"),
        (FUSED_NORM, "optimize"),
        (FUSED_NORM, "optimize --disable adopt-fused-operators"),
        (FUSED_NORM, "quantize"),
    ],
)
def test_rms_norm_takes_no_bias_on_dml(body, words):
    signature = "(float[2,3,8] x, float[2,3,8] skip) => (float[2,3,8] y, float[2,3,8] sum)"
    model = runtime_model(f"{signature} {{ {body} }}", g=normal(8), b=normal(8))
    command, *flags = words.split()
    for target, inputs in [("dml", 3), ("cuda", 4)]:
        [norm] = nodes_of(result_of(command, model, "--target", target, *flags), "SkipSimplifiedLayerNormalization")
        assert len(norm.input) == inputs


SPELLED_ATTENTION = """r = Reshape(x, heads)  q = Transpose<perm=[0,2,1,3]>(r)  k = Transpose<perm=[0,2,3,1]>(r)
    s = MatMul(q, k)  m = Add(s, bias)  p = Softmax(m)  c = MatMul(p, q)  t = Transpose<perm=[0,2,1,3]>(c)
    y = Reshape(t, merge)"""
FUSED_ATTENTION = 'y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, "", "", bias)'
# Rows that are masked whole: evenly, by two masks that overlap, and by fills of different sizes.
HARD_BIAS = np.array(
    [[0, LOWEST, 0.5, -np.inf], [LOWEST] * 4, [LOWEST, -np.inf, LOWEST, -np.inf], [LOWEST, -2.5e38, -3e38, -2.5e38]],
    np.float32,
).reshape(1, 1, 4, 4)
BIASES = {
    "constant": ("", "bias = Identity(hard)", {}),
    "input": (", float[1,1,4,4] bias", "", {"bias": HARD_BIAS}),
    "chosen": (", bool[1,1,4,4] keep", "bias = Where(keep, zero, lowest)", {"keep": HARD_BIAS > -1}),
    "computed": (
        ", int64[1,1,4,4] mask",
        "f = Cast<to=1>(mask)  hidden = Sub(one, f)  bias = Mul(hidden, lowest)",
        {"mask": (HARD_BIAS > -1).astype(np.int64)},
    ),
}


def biased(attention, inputs, bias):
    constants = f"""int64[4] heads = {{0,0,2,8}}, int64[3] merge = {{0,0,16}}, float zero = {{0}}, float one = {{1}},
        float lowest = {{{LOWEST}}}, float moderate = {{-10000}}"""
    graph = f"(float[1,4,16] x{inputs}) => (float[1,4,16] y) <{constants}> {{ {bias}  {attention} }}"
    return runtime_model(graph, hard=HARD_BIAS)


@pytest.mark.parametrize("kind", BIASES)
@pytest.mark.parametrize(
    ("command", "attention"),
    [("optimize", SPELLED_ATTENTION), ("optimize", FUSED_ATTENTION), ("quantize", FUSED_ATTENTION)],
    ids=["spelled", "fused", "quantize"],
)
def test_score_bias_survives_log2_e_on_cuda(command, attention, kind):
    inputs, bias, feeds = BIASES[kind]
    feeds = feeds | {"x": normal(1, 4, 16)}
    model = biased(attention, inputs, bias)
    result = result_of(command, model, "--target", "cuda")
    [node] = nodes_of(result, "MultiHeadAttention")
    stored = constants_of(result)
    taken = stored[node.input[5]] if node.input[5] in stored else value_in(result, node.input[5], **feeds)
    assert np.isfinite(taken[np.isfinite(taken)] * np.float32(np.log2(np.e))).all()
    np.testing.assert_allclose(execute(result, **feeds)["y"], execute(model, **feeds)["y"], atol=1e-5)
    assert_settled(command, result, "--target", "cuda")


def test_score_bias_that_is_safe_costs_no_node():
    for fill in ("moderate", "lowest"):
        model = biased(FUSED_ATTENTION, ", bool[1,1,4,4] keep", f"bias = Where(keep, zero, {fill})")
        assert len(result_of("optimize", model, "--target", "cuda").graph.node) == 2
    assert len(result_of("optimize", biased(FUSED_ATTENTION, *BIASES["input"][:2])).graph.node) == 1
