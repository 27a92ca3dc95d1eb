"""Padded tokens are dropped where nothing reads them, and only there."""

import json

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, report, run, save
from encoders import FEED_FORWARDS, MASKS, READERS, batches, embedder, encoder, token_ids
from int8_support import error, kinds

PADDED = {"x": np.random.default_rng(0).standard_normal((2, 6, 16), np.float32)}
PADDED["mask"] = np.array([[1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0]])
STATES = {"reader": "y = Identity(h)", "outputs": "float[B,S,16] y"}


def optimized(model, **options):
    return onnxsmith.optimize(model, require_verified=True, **options).model


def rows_computed(model, feeds):
    """None if no token is ever dropped."""
    found = [node.output[0] for node in model.graph.node if node.op_type == "NonZero"]
    if not found:
        return None
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    probed.graph.output.append(onnx.helper.make_empty_tensor_value_info(found[0]))
    return execute(probed, **feeds)[found[0]].shape[1]


def assert_same(model, result, feeds):
    wanted, got = execute(model, **feeds), execute(result, **feeds)
    for name, each in wanted.items():
        np.testing.assert_allclose(got[name], each, atol=2e-4, rtol=2e-4, err_msg=str(feeds["mask"]))


@pytest.mark.parametrize("seed", range(56))
def test_random_encoders_keep_their_results(seed):
    random = np.random.default_rng(seed)
    reader, mask = list(READERS)[seed % len(READERS)], random.choice(list(MASKS))
    shape = [None, None, (3, 7), (1, 7)][random.integers(4)]
    width = 640 if seed % 5 == 0 else 16
    model = encoder(
        READERS[reader],
        MASKS[mask],
        FEED_FORWARDS[random.choice(list(FEED_FORWARDS))],
        sizes="{},{}".format(*shape) if shape else "B,S",
        width=width,
        norm_first=random.random() < 0.5,
        turns_keys=random.random() < 0.3,
    )
    result = optimized(model)
    assert kinds(result)["NonZero"] == 1, (reader, mask)
    for feeds in batches(random, width, shape):
        # Twice the lowest float is infinite, and the original gives NaN.
        if feeds["mask"].max() < 2 or mask != "lowest":
            assert_same(model, result, feeds)


@pytest.mark.parametrize("mask", MASKS)
def test_only_the_real_tokens_are_computed(mask):
    result = optimized(encoder(READERS["mean"], MASKS[mask]))
    assert rows_computed(result, PADDED) == 9
    # The first position always stays.
    assert rows_computed(result, PADDED | {"mask": PADDED["mask"][:, ::-1].copy()}) == 10
    assert rows_computed(result, PADDED | {"mask": PADDED["mask"] * [[0], [1]]}) <= 9


@pytest.mark.parametrize("mask", ["pairs", "causal"])
def test_a_padded_query_that_gives_nan_still_does(mask):
    model = encoder(READERS["last token"], MASKS[mask].replace("lowest", "minus_inf"))
    result = optimized(model, data=[PADDED])
    assert kinds(result)["NonZero"] == 1
    for feeds in list(batches(np.random.default_rng(4)))[:5]:
        assert_same(model, result, feeds)


def test_a_position_that_is_read_stays_although_it_is_masked():
    assert rows_computed(optimized(encoder(READERS["last"])), PADDED) == 10


CONVOLUTION = """@cf = Transpose<perm = [0,2,1]>(@n)  @mixed = Conv<pads = [1,1]>(@cf, $@taps[W,W,3])
    @cl = Transpose<perm = [0,2,1]>(@mixed)  @u = MatMul(@cl, $@w1[W,F])  @f = MatMul(@u, $@w2[F,W])"""


@pytest.mark.parametrize(
    "parts",
    [
        {"reader": "y = ReduceMean<axes = [1], keepdims = 0>(h)"},
        {"reader": "y = ReduceMax<axes = [1], keepdims = 0>(h)"},
        {"reader": "shifted = Add(h, column)  y = ReduceSum(shifted, a1)"},
        {"reader": "p = Softmax<axis = 1>(h)  kept = Mul(p, column)  y = ReduceSum(kept, a1)"},
        {"reader": "sums = CumSum(h, i1)  y = Gather<axis = 1>(sums, back)"},
        {"reader": READERS["lowered maximum"].replace("Mul(pad, huge)", "Mul(pad, finite)").replace("Sub(h", "Add(h")},
        {"outputs": "float[] y, float[B,S,16] h"},
        {"mask": "past = LessOrEqual(ahead, i0)  bias = Where(past, zero, lowest)", "reader": READERS["mean"]},
        {"mask": "off = Sub(one, row)  bias = Mul(off, slope)"},
        {"weights": 2048},
        STATES,
    ],
)
def test_tokens_stay_where_they_are_read_or_nothing_is_gained(parts):
    model = encoder(**parts)
    result = optimized(model)
    assert rows_computed(result, PADDED) is None
    assert_same(model, result, PADDED)


@pytest.mark.parametrize(
    "parts",
    [
        {"feed_forward": CONVOLUTION, "reader": READERS["mean"]},
        {"outputs": "float[] y, float[B,S,16] l1_x", "reader": READERS["mean"]},
        {"reader": "pad = Sub(one, column)  kept = Mul(h, pad)  y = ReduceSum(kept, a1)"},
    ],
    ids=["convolution", "an inner output", "the padding's sum"],
)
def test_what_reads_padded_tokens_gets_them_right(parts):
    model = encoder(**parts, weights=4_000_000)
    result = optimized(model)
    for feeds in [PADDED, *list(batches(np.random.default_rng(0)))[:5]]:
        assert_same(model, result, feeds)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "cuda"},
        {"target": "dml"},
        {"target": "onnx", "opset": 23},
        {"dims": {"B": 2, "S": 6}},
        {"assume": "no-padding"},
        {"precision": "int8", "quant_format": "QDQ"},
        {"disable": "drop-padded-tokens"},
    ],
    ids=str,
)
def test_sizes_do_not_depend_on_the_data_where_that_is_unwanted(options):
    assert kinds(optimized(encoder(), **options))["NonZero"] == 0


def test_a_finite_mask_value_is_recorded():
    def statements(mask):
        return " ".join(onnxsmith.optimize(encoder(mask=MASKS[mask])).report["assumptions"])

    assert "finite value" in statements("finite")
    assert "finite value" not in statements("lowest")


@pytest.mark.parametrize("first", [{"target": "onnx", "opset": 23}, {"disable": "drop-padded-tokens"}, {}], ids=str)
def test_attention_that_is_fused_already_loses_its_padding_once(first):
    model = encoder(READERS["mean"])
    result = optimized(optimized(model, **first))
    assert kinds(result)["NonZero"] == 1
    assert kinds(result)["Softmax"] == 0
    assert rows_computed(result, PADDED) == 9
    assert_same(model, result, PADDED)


def with_standard_attention(reader, **attributes):
    model = encoder(READERS[reader], "square = Shape(ahead)  bias = Expand(is_key, square)")
    model.opset_import[0].version, model.ir_version = 23, 11
    for node in model.graph.node:
        layer = node.output[0][:3]
        if node.output[0][3:] == "k":
            node.attribute[0].ints[:] = [0, 2, 1, 3]
        if node.output[0][3:] == "c":
            node.op_type, node.input[:] = "Attention", [layer + "q", layer + "k", layer + "v", "bias"]
            node.attribute.extend(onnx.helper.make_attribute(*each) for each in attributes.items())
    kept = [node for node in model.graph.node if node.output[0][2:] not in ("_raw", "_s", "_m", "_p")]
    model.graph.ClearField("node")
    model.graph.node.extend(kept)
    return model


def test_the_standard_attention_keeps_its_tokens_if_it_caps_its_scores():
    assert rows_computed(optimized(with_standard_attention("first", softcap=2.0)), PADDED) is None


@pytest.mark.parametrize("reader", ["first", "mean"])
def test_the_standard_attention_stays_and_keeps_its_own_meaning_of_an_empty_row(reader):
    model = with_standard_attention(reader)
    result = optimized(model)
    assert [node.domain for node in result.graph.node if node.op_type == "Attention"] == [""] * 3
    assert rows_computed(result, PADDED) == 9
    for feeds in batches(np.random.default_rng(3)):
        assert_same(model, result, feeds)


@pytest.mark.parametrize("options", [{"precision": "int8"}, {"precision": "int8", "data": True}, {"precision": "fp16"}])
def test_it_combines_with_less_precision(options):
    model, random = encoder(READERS["mean"], width=64), np.random.default_rng(1)
    data = [each for _ in range(8) for each in list(batches(random, 64))[:2]]
    if options.get("data"):
        options = options | {"data": data}
    result = optimized(model, keep_io_types=True, **options)
    feeds = PADDED | {"x": random.standard_normal((2, 6, 64), np.float32)}
    assert rows_computed(result, feeds) == 9
    assert error(model, result, **feeds) < 0.1


def test_smoothing_reaches_the_values_through_the_packed_rows():
    model, random = encoder(READERS["mean"], width=64), np.random.default_rng(1)
    for each in model.graph.initializer:
        if each.name.endswith("_wv"):
            uneven = onnx.numpy_helper.to_array(each) * np.geomspace(0.01, 3, 64, dtype=np.float32)
            each.CopyFrom(onnx.numpy_helper.from_array(uneven, each.name))
    result = optimized(model, precision="int8", data=[next(batches(random, 64)) for _ in range(16)])
    attended = {node.output[0] for node in result.graph.node if node.op_type == "MultiHeadAttention"}
    assert [name.endswith("_smoothed") for name in attended] == [True] * 3
    assert error(model, result, **next(batches(random, 64))) < 0.1


@pytest.mark.parametrize("mask", MASKS)
def test_the_promise_gives_zeros_at_padding_and_the_rest_unchanged(mask):
    model = encoder(mask=MASKS[mask], weights=2048, **STATES)
    result = optimized(model, assume="padding-unread")
    assert rows_computed(result, PADDED) == 9
    for feeds in list(batches(np.random.default_rng(2)))[:5]:
        wanted = np.where(feeds["mask"][..., None], execute(model, **feeds)["y"], 0)
        np.testing.assert_allclose(execute(result, **feeds)["y"], wanted, atol=2e-4)


def test_the_promise_follows_a_mask_that_marks_padding_with_one():
    model = encoder(mask="bias = Where(is_key, lowest, zero)", weights=2048, **STATES)
    feeds = PADDED | {"mask": 1 - PADDED["mask"]}
    got = execute(optimized(model, assume="padding-unread"), **feeds)["y"]
    np.testing.assert_allclose(got, execute(model, **feeds)["y"] * PADDED["mask"][..., None], atol=2e-4)


@pytest.mark.parametrize("pad", [0, 1, 2, 7])
def test_the_promise_zeroes_only_the_padding_among_token_ids(pad):
    model, feeds = embedder(f"Equal(mask, {{{pad}}})"), token_ids(pad)
    result = optimized(model, assume="padding-unread")
    assert rows_computed(result, feeds) == 8
    wanted = execute(model, **feeds)["y"] * (feeds["mask"] != pad)[..., None]
    np.testing.assert_allclose(execute(result, **feeds)["y"], wanted, atol=2e-4)


def test_the_promise_covers_labels_and_spares_what_only_has_the_same_sizes():
    reader = """labels = ArgMax<axis = 2, keepdims = 0>(h)  y = Gather<axis = 1>(h, i0)
        z = MatMul(y, $one_class[W,1])"""
    model = encoder(reader, outputs="int64[2,16] labels, float[2,16] y, float[2,1] z", sizes="2,16", weights=2048)
    done = onnxsmith.optimize(model, assume="padding-unread", require_verified=True)
    assert [line for line in done.report["assumptions"] if "nobody" in line] == [
        "nobody reads 'labels' where 'mask' is 0; it holds zeros there"
    ]


def test_the_promise_is_recorded_for_compare_and_follows_a_rename():
    run("optimize", EXAMPLE, "-o", "fast.onnx", "--assume", "padding-unread")
    assert report("compare", EXAMPLE, "fast.onnx")["same"]
    run("edit", "fast.onnx", "-o", "named.onnx", "--rename", "last_hidden_state=states", "attention_mask=mask")
    entry = {each.key: each.value for each in onnx.load("named.onnx").metadata_props}["onnxsmith.assumptions"]
    assert json.loads(entry)["unread"] == [{"output": "states", "mask": "mask", "mark": 0}]
    run("edit", "fast.onnx", "-o", "bare.onnx", "--remove-metadata", "onnxsmith.assumptions")
    run("compare", EXAMPLE, "bare.onnx", status=3)


def test_the_check_still_compares_the_real_positions():
    run("optimize", save(encoder(weights=2048, **STATES), "m.onnx"), "-o", "fast.onnx", "--assume", "padding-unread")
    save(encoder("y = Neg(h)", outputs=STATES["outputs"], weights=2048), "other.onnx")
    run("compare", "other.onnx", "fast.onnx", status=3)


def test_a_promise_without_effect_says_so_unless_there_is_no_mask():
    done = run("optimize", EXAMPLE, "-o", "gpu.onnx", "--assume", "padding-unread", "--target", "cuda")
    assert "drops no token: target cuda" in done.stderr
    run("edit", EXAMPLE, "-o", "plain.onnx", "--freeze", "attention_mask=1", "--dim", "batch=1,sequence=4")
    assert not report("optimize", "plain.onnx", "-o", "out.onnx", "--assume", "padding-unread")["warnings"]
