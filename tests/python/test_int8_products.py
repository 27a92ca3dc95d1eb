import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, report, run, save, with_weights
from int8_support import error, forms, int8, kinds, kinds_when_loaded, largest_pair, normal, sets, stored, weights


def two_layers(shape="B,S", middle="Relu"):
    graph = f"""(float[{shape},64] x) => (float[{shape},32] y)
        {{ a = MatMul(x, u)  b = Add(a, p)  c = {middle}(b)  d = MatMul(c, v)  y = Add(d, q) }}"""
    return with_weights(graph, u=weights(64, 96), p=normal(96), v=weights(96, 32), q=normal(32))


@pytest.mark.parametrize("options", [{}, {"opset": 17}, {"target": "onnx", "activations": "dynamic"}])
@pytest.mark.parametrize("middle", ["Relu", "Tanh"])
def test_a_samples_result_depends_neither_on_its_batch_nor_on_its_padding(options, middle):
    model = two_layers(middle=middle)
    result = int8(model, **options)
    assert forms(result) == {"dynamic": 2}
    x = normal(3, 5, 64)
    assert error(model, result.model, x=x) < 0.02
    crowded = np.concatenate([x, 1000 * x[:1], 0 * x[:1]])
    crowded[:, 4] *= 1000
    together = execute(result.model, x=crowded)["y"]
    np.testing.assert_array_equal(together[:1, :1], execute(result.model, x=x[:1, :1])["y"])
    np.testing.assert_allclose(together[4], execute(model, x=crowded)["y"][4], atol=0.05)
    assert execute(result.model, x=x[:, :0])["y"].shape == (3, 0, 32)


@pytest.mark.parametrize("data", [None, sets(8, 63)])
def test_weights_of_one_sign_do_not_saturate(data):
    model = with_weights("(float[N,63] x) => (float[N,32] y) { y = MatMul(x, w) }", w=1 + weights(63, 32))
    result = int8(model, data=data)
    assert largest_pair(result.model) == 128
    assert error(model, result.model, x=np.abs(normal(4, 63))) < 0.02


@pytest.mark.parametrize("data", [None, sets(64, 8)])
def test_gemm_with_all_its_options(data):
    graph = "(float[64,N] x) => (float[N,32] y) { y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(x, w, b) }"
    model = with_weights(graph, w=weights(32, 64), b=normal(1, 32, scale=0.1))
    assert error(model, int8(model, data=data).model, x=normal(64, 8)) < 0.02


def test_data_gives_static_scales_and_the_kernel_adds_the_bias():
    model = two_layers(middle="Tanh")
    result = int8(model, data=sets(2, 9, 64))
    assert kinds(result.model) == {"QuantizeLinear": 2, "MatMulIntegerToFloat": 2, "Tanh": 1}
    assert error(model, result.model, x=normal(2, 9, 64)) < 0.03
    assert forms(int8(model, data=sets(2, 9, 64), activations="dynamic")) == {"dynamic": 2}


def test_a_few_samples_do_not_fix_a_scale_unless_that_is_asked_for():
    model, few = two_layers(), sets(1, 9, 64, count=2)
    assert error(model, int8(model, data=few).model, x=normal(1, 9, 64, scale=10)) < 0.02
    insisted = int8(model, data=few, activations="static")
    assert forms(insisted) == {"static": 2}
    assert "only 2 distinct samples" in insisted.warnings[0]


@pytest.mark.parametrize("target", ["cpu", "onnx"])
def test_static_gemms_keep_integers_between_them(target):
    model = two_layers("N")
    result = int8(model, data=sets(8, 64), target=target)
    loaded = kinds_when_loaded(result.model)
    assert (loaded["QuantizeLinear"], loaded["Relu"]) == (1, 0)
    assert error(model, result.model, x=normal(8, 64)) < 0.03


@pytest.mark.parametrize("residual", [False, True])
def test_smoothing_tames_outlier_channels(residual):
    gain = np.ones(64, np.float32)
    gain[[3, 40]] = 80
    last = "Add(m, r)" if residual else "Identity(m)"
    graph = f"""(float[B,S,64] x) => (float[B,S,64] y)
        {{ t = Tanh(x)  n = LayerNormalization(t, g, b)  m = MatMul(n, w)  r = Sin(n)  y = {last} }}"""
    model = with_weights(graph, g=gain, b=normal(64, scale=0.1), w=weights(64, 64) / gain[:, None])
    options = {"data": sets(2, 16, 64), "activations": "static", "max_error": 2}
    smoothed, plain = int8(model, **options), int8(model, disable="smooth-channels", **options)
    x = normal(2, 16, 64)
    assert 4 * error(model, smoothed.model, x=x) < error(model, plain.model, x=x)
    assert kinds(smoothed.model)["Mul"] == residual


def test_a_layer_whose_rows_differ_in_size_gets_a_scale_for_each():
    model, data = two_layers(), sets(2, 9, 64)
    for each in data:
        each["x"][:, 0] *= 200
    assert forms(int8(model, data=data)) == {"dynamic": 2}


def test_a_norm_bounds_the_input_of_each_feed_forward_block_but_the_first_whatever_comes():
    graph = """(float[B,S,128] x) => (float[B,S,256] first, float[B,S,256] y) {
        s = Cos(x)  k = LayerNormalization(s, g, b)  l = MatMul(k, v)  e = Add(l, c)  first = Gelu(e)
        t = Sin(x)  n = LayerNormalization(t, g, b)  m = MatMul(n, w)  a = Add(m, c)  y = Gelu(a) }"""
    norm = {"g": normal(128), "b": normal(128, seed=1)}
    model = with_weights(graph, **norm, v=weights(128, 256, seed=1), w=weights(128, 256), c=normal(256))
    model.opset_import[0].version = 20
    result = int8(model)
    assert forms(result) == {"dynamic": 1, "static": 1}
    assert error(model, result.model, x=np.eye(128, dtype=np.float32)[None]) < 0.03
    assert forms(int8(model, activations="dynamic")) == {"dynamic": 2}


def test_an_encoder_is_fused_and_loses_two_of_three_biases_in_attention():
    result, plain = int8(EXAMPLE), int8(EXAMPLE, disable="spell-for-integers")
    assert kinds(result.model)["MultiHeadAttention"] == 2
    assert "MatMul" not in kinds(result.model)
    assert kinds(plain.model)["Add"] - kinds(result.model)["Add"] == 4
    assert result.report["quantization"]["loss"][0]["cosine"] > 0.999


def masked_attention(width, fill, kept=0):
    graph = f"""(float[B,S,{width}] t, int64[B,S] mask) => (float[B,S,{width}] y)
        <int64[1] one = {{1}}, float kept = {{{kept}}}, float fill = {{{fill}}}, float scale = {{0.05}}> {{
        x = Tanh(t)  q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)  kt = Transpose<perm = [0,2,1]>(k)
        raw = MatMul(q, kt)  s = Mul(raw, scale)  row = Unsqueeze(mask, one)  seen = Cast<to = 9>(row)
        bias = Where(seen, kept, fill)  m = Add(s, bias)  p = Softmax(m)  y = MatMul(p, v) }}"""
    return with_weights(graph, **{name: weights(width, width, seed=i) for i, name in enumerate(["wq", "wk", "wv"])})


@pytest.mark.parametrize("has_data", [False, True])
@pytest.mark.parametrize(("fill", "kept"), [("-3.4028235e38", 0), ("-inf", 0), (-10000, 0), (-3, 0), (0, 10**10)])
def test_filling_padded_keys_changes_no_result_for_any_mask(fill, kept, has_data):
    model = masked_attention(512, fill, kept)
    mask = np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [1, 0, 0, 0, 0], [1] * 5, [0] * 5])
    data = [{"t": normal(5, 5, 512, seed=i), "mask": mask[:5]} for i in range(4)] if has_data else None
    filled, plain = int8(model, data=data), int8(model, data=data, disable="fill-padded-keys")
    assert "GatherND" in kinds(filled.model)
    assert "GatherND" not in kinds(plain.model)
    feeds = {"t": normal(6, 5, 512, seed=9, scale=3), "mask": mask}
    np.testing.assert_allclose(execute(filled.model, **feeds)["y"], execute(plain.model, **feeds)["y"], atol=1e-6)


def test_a_layer_that_is_picked_from_gets_no_scale_from_its_few_rows():
    graph = """(float[B,S,64] x) => (float[B,64] y) <int64 first = {0}>
        { t = Tanh(x)  a = MatMul(t, u)  y = Gather<axis = 1>(a, first) }"""
    model = with_weights(graph, u=weights(64, 64))
    for options in [{"activations": "static"}, {"target": "onnx"}]:
        assert int8(model, data=sets(1, 32, 64), **options).model.graph.node[0].op_type == "Tanh"
    assert int8(model, data=sets(1, 32, 64)).model.graph.node[0].op_type == "Gather"


@pytest.mark.parametrize("number", [np.inf, np.nan])
def test_data_that_is_not_finite_is_named_where_it_costs_static_scales(number, tmp_path):
    (tmp_path / "data").mkdir()
    for i, each in enumerate(sets(2, 8, 64)):
        each["x"][0, 0, 0] = number if i == 3 else 0
        np.savez(f"data/{i:02}.npz", **each, floor=np.float32([-np.inf]))
    graph = "(float[B,S,64] x, float[1] floor) => (float[B,S,64] y) { m = Max(x, floor)  y = MatMul(m, u) }"
    flags = ["--precision", "int8", "--activations", "static", "--data", "data"]
    done = run("optimize", save(with_weights(graph, u=weights(64, 64)), "in.onnx"), "-o", "out.onnx", *flags)
    assert (
        "no static scale, since there is infinity or NaN in 'floor' of data/00.npz, 'x' of data/03.npz" in done.stderr
    )


def test_a_narrow_model_keeps_its_padded_keys():
    assert "GatherND" not in kinds(int8(masked_attention(64, "-inf")).model)


def test_embedding_tables_are_quantized_and_a_tied_head_is_stored_once():
    table = normal(200, 64)
    graph = "(int64[B,S] ids) => (float[B,S,200] y) { e = Gather(table, ids)  y = MatMul(e, head) }"
    model = with_weights(graph, table=table, head=table.T.copy())
    result = int8(model)
    assert result.report["weight_bytes_after"] < 1.15 * table.size
    assert error(model, result.model, ids=np.array([[0, 199, -1, -200]])) < 0.02
    assert "kl_divergence" in result.report["quantization"]["loss"][0]


@pytest.mark.parametrize(("use", "fill"), [("Mul", 0), ("Add", -np.inf)])
def test_tables_of_cosines_and_masks_stay_exact_and_are_listed(use, fill):
    table = normal(512, 64)
    table[0, 0] = fill
    graph = f"(int64[S] ids, float[S,64] x) => (float[S,64] y) {{ e = Gather(table, ids)  y = {use}(e, x) }}"
    done = int8(with_weights(graph, table=table)).report["quantization"]
    assert not done["forms"]
    assert [each["reason"] for each in done["skipped"]] == ["it is not an embedding table"]


def test_a_decoders_step_keeps_blocks_but_not_what_reads_the_encoder():
    graph = """(float[B,1,64] x, float[B,P,64] past, float[B,E,64] memory) => (float[B,1,64] y, float[B,T,64] present) {
        k = MatMul(x, u)  present = Concat<axis=1>(past, k)  m = MatMul(memory, v)
        all = Concat<axis=1>(present, m)  y = ReduceMean<axes=[1]>(all) }"""
    assert forms(int8(with_weights(graph, u=weights(64, 64), v=weights(64, 64, seed=1)))) == {"blocks": 1, "dynamic": 1}
    assert forms(int8(two_layers("1,1"))) == {"blocks": 2}
    assert forms(int8(two_layers("1,1"), activations="dynamic")) == {"dynamic": 2}


@pytest.mark.parametrize(
    "options",
    [
        {"block_size": 32},
        {"asymmetric": True},
        {"accuracy_level": 4},
        {"method": "rtn"},
        {"activations": "float"},
        {"target": "cuda"},
    ],
)
def test_flags_for_blocks_still_give_blocks(options):
    result = int8(two_layers(), **options)
    assert kinds(result.model)["MatMulNBits"] == 2
    assert (result.report["quantization"]["accuracy_level"] is None) == (
        "activations" in options or "target" in options
    )


def test_layers_in_branches_share_their_weights():
    graph = """(float[N,64] x, bool c) => (float[N,64] y) { h = MatMul(x, w)  y = If(c) <
        then_branch = a() => (float[N,64] r) { r = MatMul(h, w) },
        else_branch = b() => (float[N,64] s) { t = Relu(h)  s = MatMul(t, w) }> }"""
    model = with_weights(graph, w=weights(64, 64))
    for data in (None, [{**each, "c": np.array(i % 2 == 0)} for i, each in enumerate(sets(8, 64))]):
        result = int8(model, data=data)
        assert len(stored(result.model, np.int8)) == 1
        assert all(error(model, result.model, x=normal(8, 64), c=np.array(c)) < 0.04 for c in (True, False))


@pytest.mark.parametrize(("batch", "direction"), [("1", "forward"), ("B", "bidirectional")])
def test_an_lstm_gets_the_integer_kernel_one_sample_at_a_time(batch, direction):
    d = 1 + (direction == "bidirectional")
    graph = f"""(float[T,{batch},32] x, float[{d},{batch},256] h)
        => (float[T,{d},{batch},256] y, float[{d},{batch},256] c)
        {{ y, "", c = LSTM<hidden_size=256, direction="{direction}">(x, w, r, b, "", h) }}"""
    model = with_weights(
        graph, w=normal(d, 1024, 32, scale=0.15), r=normal(d, 1024, 256, scale=0.04), b=normal(d, 2048, scale=0.1)
    )
    result = int8(model)
    assert forms(result) == {"dynamic": 2}
    assert ("Loop" in kinds(result.model)) == (batch == "B")
    x, h = normal(7, 1 if batch == "1" else 3, 32), normal(d, 1 if batch == "1" else 3, 256, scale=0.3)
    assert error(model, result.model, x=x, h=h) < 0.03
    x[:, 1:] *= 100
    np.testing.assert_array_equal(
        execute(result.model, x=x, h=h)["y"][:, :, :1], execute(result.model, x=x[:, :1], h=h[:, :1])["y"]
    )


def test_a_gru_is_stored_in_int8_and_says_why_it_computes_in_float():
    graph = "(float[T,B,32] x) => (float[T,1,B,64] y) { y = GRU<hidden_size=64>(x, w, r) }"
    model = with_weights(graph, w=normal(1, 192, 32, scale=0.15), r=normal(1, 192, 64, scale=0.1))
    result = int8(model)
    assert result.report["weight_bytes_after"] < 0.3 * result.report["weight_bytes_before"]
    assert result.report["quantization"]["weights_only"][0]["reason"] == "there is no integer kernel for this GRU"
    assert error(model, result.model, x=normal(5, 2, 32)) < 0.02


def test_the_budget_leaves_the_guilty_layer_in_float():
    guilty = weights(64, 64, seed=1)
    guilty[0] = 0
    spike = np.zeros(64, np.float32)
    spike[0] = 75
    layers = "  ".join(f"a{i + 1} = MatMul(a{i}, w{i})" for i in range(1, 16))
    graph = f"""(float[B,S,64] x) => (float[B,S,64] a16)
        {{ t = Tanh(x)  s = Add(t, spike)  a1 = MatMul(s, guilty)  {layers} }}"""
    turns = {f"w{i}": np.linalg.qr(normal(64, 64, seed=i))[0] for i in range(1, 16)}
    result = int8(with_weights(graph, spike=spike, guilty=guilty, **turns))
    assert result.report["quantization"]["raised"] == [{"name": "guilty", "to": "int8"}]
    assert result.report["quantization"]["loss"][0]["cosine"] > 0.99


def test_equal_inputs_give_equal_bytes_with_any_number_of_threads():
    made = {int8(two_layers(), data=sets(2, 9, 64), threads=n).model.SerializeToString() for n in (1, 2, 5)}
    assert len(made) == 1


@pytest.mark.parametrize("data", [None, sets(8, 64)])
def test_a_result_can_be_made_portable(data):
    quantized = int8(two_layers("N"), data=data)
    portable = onnxsmith.optimize(quantized.model, target="onnx", require_verified=True)
    assert [each.domain for each in portable.model.opset_import] == [""]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("int8 --activations static", "--data"),
        ("int4 --activations dynamic", "needs --precision int8"),
        ("int8 --activations dynamic --block-size 32", "--block-size is for weights in blocks"),
        ("int8 --activations dynamic --target cuda", "for the CPU"),
        ("int8 --opset 12", "opset 13"),
    ],
)
def test_a_contradiction_is_explained(flags, cause):
    assert cause in run("optimize", EXAMPLE, "-o", "out.onnx", "--precision", *flags.split(), status=2).stderr


def test_a_weight_that_is_not_finite_is_named():
    broken = weights(64, 64)
    broken[40, 2] = np.nan
    save(with_weights("(float[N,64] x) => (float[N,64] y) { y = MatMul(x, broken) }", broken=broken), "in.onnx")
    message = run("optimize", "in.onnx", "-o", "out.onnx", "--precision", "int8", status=2).stderr
    assert "in.onnx: the weight 'broken' holds NaN" in message


@pytest.mark.parametrize("attention_too", [False, True])
def test_a_model_that_came_quantized_is_fused(attention_too):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        EXAMPLE, "in.onnx", per_channel=True, reduce_range=True, extra_options={"MatMulConstBOnly": not attention_too}
    )
    result = onnxsmith.optimize("in.onnx", require_verified=True)
    after = kinds(result.model)
    assert (after["MultiHeadAttention"], after["MatMulInteger"]) == (2, 0)
    assert (after["DynamicQuantizeMatMul"], after["MatMulIntegerToFloat"]) == (6, 6)
    assert any("attention is computed in float" in each for each in result.warnings) == attention_too
    assert (
        kinds(onnxsmith.optimize("in.onnx", target="onnx").model)["MatMulInteger"]
        == kinds(onnx.load("in.onnx"))["MatMulInteger"]
    )


def test_a_quantized_product_of_activations_outside_attention_keeps_its_rounding():
    graph = """(float[4,8] x, float[8,4] z) => (float[4,4] y) { a, s, p = DynamicQuantizeLinear(x)
        b, t, q = DynamicQuantizeLinear(z)  m = MatMulInteger(a, b, p, q)  f = Cast<to=1>(m)
        u = Mul(s, t)  y = Mul(f, u) }"""
    assert kinds(onnxsmith.optimize(with_weights(graph)).model)["MatMulInteger"] == 1


def test_quiet_rows_keep_their_digits_behind_a_gelu():
    graph = "(float[B,S,64] x) => (float[B,S,32] y) { a = MatMul(x, u)  g = Gelu(a)  y = MatMul(g, v) }"
    model = with_weights(graph, u=weights(64, 1024), v=weights(1024, 32))
    model.opset_import[0].version = 20
    assert error(model, int8(model).model, x=normal(1, 4, 64, scale=1e-3)) < 0.03


def test_an_input_that_is_only_passed_on_is_no_cache():
    graph = "(float[B,S,64] x, float[B,P,64] p) => (float[B,T,64] y) { m = MatMul(x, w)  y = Concat<axis=1>(p, m) }"
    assert forms(int8(with_weights(graph, w=weights(64, 64)))) == {"dynamic": 1}


def test_the_layers_behind_a_waveforms_frames_get_many_rows():
    random = np.random.default_rng(0)
    model = with_weights(
        """(float[B,1,T] x) => (float[B,F,64] y) {
            c = Conv<strides = [320]>(x, k)  t = Transpose<perm = [0, 2, 1]>(c)  n = LayerNormalization(t, g)
            y = MatMul(n, w) }""",
        k=random.standard_normal((64, 1, 400)),
        g=np.ones(64),
        w=random.standard_normal((64, 64)),
    )
    np.savez("a.npz", x=random.standard_normal((1, 1, 8000)))
    done = report("optimize", save(model, "m.onnx"), "-o", "o.onnx", "--precision", "int8", "--data", "a.npz")
    assert not [each for each in done["quantization"]["weights_only"] if "MatMul" in each["at"]]
