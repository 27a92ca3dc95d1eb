"""The edits that pool a model's first output, or keep its last position."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, parse, report, run, save, with_weights
from encoders import MASKS, batches, embedder, encoder, token_ids
from int8_support import kinds, weights

FEEDS = {
    "input_ids": np.arange(1, 16).reshape(3, 5),
    "attention_mask": np.array([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 1, 0, 1, 0]]),
}
POOLS = {
    "mean": lambda states, kept: states[kept].mean(0),
    "max": lambda states, kept: states[kept].max(0),
    "first": lambda states, _: states[0],
    "last": lambda states, kept: states[kept][-1],
}


def vectors(pooling, *, normalize):
    states = execute(EXAMPLE, **FEEDS)["last_hidden_state"]
    pooled = np.stack([POOLS[pooling](*each) for each in zip(states, FEEDS["attention_mask"] == 1, strict=True)])
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True) if normalize else pooled


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("pooling", POOLS)
def test_pooling_gives_a_vector_for_each_text(pooling, normalize):
    done = onnxsmith.edit(EXAMPLE, "out.onnx", pooling=pooling, normalize=normalize, require_verified=True)
    assert done.verified
    onnx.checker.check_model("out.onnx", full_check=True)
    got = execute("out.onnx", **FEEDS)
    np.testing.assert_allclose(got["sentence_embedding"], vectors(pooling, normalize=normalize), atol=1e-5)


@pytest.mark.parametrize("pooling", POOLS)
def test_a_pooled_model_needs_no_promise(pooling):
    pooled = onnxsmith.edit(encoder("y = Identity(h)", outputs="float[B,S,16] y"), pooling=pooling).model
    assert kinds(onnxsmith.optimize(pooled, require_verified=True).model)["NonZero"] == 1


@pytest.mark.parametrize(
    ("mask", "mark"), [*((each, 0) for each in MASKS.values()), ("bias = Where(is_key, lowest, zero)", 1)]
)
def test_pooling_finds_the_mask_and_its_mark_in_the_attention(mask, mark):
    model = encoder("y = Identity(h)", mask, outputs="float[B,S,16] y", weights=64)
    model.graph.input.append(onnx.helper.make_tensor_value_info("places", onnx.TensorProto.INT64, ["B", "S"]))
    feeds = next(batches(np.random.default_rng(0), shape=(3, 6)))
    kept = feeds["mask"] == 1
    feeds |= {"mask": feeds["mask"] ^ mark, "places": feeds["mask"] * 0}
    wanted = [each[tokens].mean(0) for each, tokens in zip(execute(model, **feeds)["y"], kept, strict=True)]
    pooled = onnxsmith.edit(model, pooling="mean", require_verified=True).model
    np.testing.assert_allclose(execute(pooled, **feeds)["sentence_embedding"], wanted, atol=1e-5)


@pytest.mark.parametrize(("mask", "wanted"), [("m", 1), ("none", 2)])
def test_a_mask_can_be_named_and_may_cover_a_cache(mask, wanted):
    model = parse("(float[B,S,1] x, int64[B,T] m, float[1,1,1,1] past) => (float[B,S,1] y) { y = Abs(x) }")
    feeds = {"x": np.array([[[1], [3]]], np.float32), "m": np.array([[0, 1, 0]]), "past": weights(1, 1, 1, 1)}
    pooled = onnxsmith.edit(model, pooling="mean", mask=mask, shapes={"x": [1, 2, 1], "m": [1, 3]}).model
    assert execute(pooled, **feeds)["sentence_embedding"].tolist() == [[wanted]]


@pytest.mark.parametrize("pad", [0, 1, 2, 7])
def test_pooling_finds_the_padding_among_token_ids(pad):
    model, feeds = embedder(f"Equal(mask, {{{pad}}})"), token_ids(pad)
    states = execute(model, **feeds)["y"]
    done = report("edit", save(model, "m.onnx"), "-o", "out.onnx", "--pooling", "mean")
    assert done["pooled"] == f"where 'mask' is not {pad}"
    wanted = [states[0].mean(0), states[1, :3].mean(0)]
    np.testing.assert_allclose(execute("out.onnx", **feeds)["sentence_embedding"], wanted, atol=1e-5)


@pytest.mark.parametrize("is_pad", ["Less(mask, {3})", "Greater(mask, {0})", "Greater(mask, {6})"])
def test_pooling_does_not_guess_among_several_ids(is_pad):
    words = "edit", save(embedder(is_pad), "m.onnx"), "-o", "out.onnx", "--pooling", "mean"
    assert "a rule that is not understood" in run(*words, status=2).stderr
    assert "no single one of them" in run(*words, "--mask", "mask", status=2).stderr


def test_pooling_does_not_take_the_mask_of_another_sequence():
    graph = """(float[B,5,4] x, float[B,5,4] source, bool[B,5] m) => (float[B,5,4] y)
        <float zero = {0}, float low = {-1e9}, int64[1] one = {1}> {
        row = Unsqueeze(m, one)  bias = Where(row, zero, low)  keys = Transpose<perm = [0,2,1]>(source)
        s = MatMul(x, keys)  t = Add(s, bias)  p = Softmax(t)  y = MatMul(p, source) }"""
    words = "edit", save(parse(graph), "m.onnx"), "-o", "out.onnx", "--pooling", "mean"
    assert "two sequences" in run(*words, status=2).stderr
    assert report(*words, "--mask", "none")["pooled"] == "all positions"


def sentence_folder(settings, *modules, place="onnx/model.onnx"):
    listed = [{"type": f"sentence_transformers.models.{kind}", "path": kind} for kind in ("Transformer", *modules)]
    path = save(onnx.load(EXAMPLE), Path("st", place))
    Path("st/Pooling").mkdir()
    Path("st/Pooling/config.json").write_text(json.dumps(settings))
    Path("st/modules.json").write_text("\ufeff" + json.dumps(listed, indent=1), newline="\r\n")
    return path


@pytest.mark.parametrize(
    ("settings", "modules", "pooling"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, ["Pooling", "Normalize"], "mean"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, ["Pooling"], "first"),
        ({"pooling_mode": "lasttoken"}, ["Pooling", "Normalize"], "last"),
    ],
)
def test_a_sentence_transformers_folder_says_which(settings, modules, pooling):
    run("edit", sentence_folder(settings, *modules), "-o", "out.onnx", "--pooling", "auto")
    wanted = vectors(pooling, normalize="Normalize" in modules)
    np.testing.assert_allclose(execute("out.onnx", **FEEDS)["sentence_embedding"], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "modules", "message"),
    [
        ({}, ["Pooling", "Dense"], "modules.json: --pooling cannot add its Dense module"),
        ({}, [], "has no Pooling module"),
        ({"pooling_mode": "weightedmean"}, ["Pooling"], "config.json: --pooling has no 'weightedmean'"),
        ({"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}, ["Pooling"], "'cls_token' with"),
        ({"include_prompt": False}, ["Pooling"], "leaves the prompt out"),
        ({"pooling_mode": 3}, ["Pooling"], "cannot be read"),
    ],
)
def test_a_head_that_does_more_is_refused(settings, modules, message):
    model = sentence_folder(settings, *modules, place="model.onnx")
    assert message in run("edit", model, "-o", "out.onnx", "--pooling", "auto", status=2).stderr


@pytest.mark.parametrize(
    ("graph", "flags", "message"),
    [
        ("(float[B,S,4] x) => (float[B,S,4] y) { y = Neg(x) }", "--pooling auto", "no modules.json"),
        ("(float[B,4] x) => (float[B,4] y) { y = Neg(x) }", "--pooling mean", "[batch, positions, features]"),
        ("(float[B,4] x) => (float[B,4] y) { y = Neg(x) }", "--last-position", "[batch, positions, features]"),
        ("(float[B,S,4] x, bool[B,S] m) => (float[B,S,4] y) { y = Neg(x) }", "--pooling mean", "Pass --mask m"),
        ("(float[B,3,4] x, bool[B,9] m) => (float[B,3,4] y) { y = Neg(x) }", "--pooling max --mask m", "one entry for"),
        ("(float[B,S,4] x) => (float[B,S,4] y) { y = Neg(x) }", "--pooling first --mask x", "needs no mask"),
        ("(float[B,S,4] x) => (float[B,S,4] y) { y = Neg(x) }", "--pooling max --last-position", "exclude each other"),
    ],
)
def test_what_cannot_be_summarized_is_refused(graph, flags, message):
    assert message in run("edit", save(parse(graph), "m.onnx"), "-o", "out.onnx", *flags.split(), status=2).stderr


@pytest.mark.parametrize("flags", ["--pooling mean", "--pooling first", "--pooling max --mask none", "--last-position"])
def test_features_ahead_of_the_positions_are_refused(flags):
    model = save(encoder("y = Transpose<perm = [0,2,1]>(h)", outputs="float[B,16,S] y"), "m.onnx")
    assert "positions last" in run("edit", model, "-o", "out.onnx", *flags.split(), status=2).stderr


def test_a_pooled_output_keeps_the_name_that_it_is_given():
    run("edit", EXAMPLE, "-o", "out.onnx", "--pooling", "mean", "--rename", "last_hidden_state=v", "attention_mask=m")
    got = execute("out.onnx", input_ids=FEEDS["input_ids"], m=FEEDS["attention_mask"])
    np.testing.assert_allclose(got["v"], vectors("mean", normalize=False), atol=1e-5)


HEAD = "(float[B,S,16] r) { n = LayerNormalization(x, g)  r = MatMul(n, w) }"


@pytest.mark.parametrize(
    "body",
    [
        "n = LayerNormalization(x, g)  y = MatMul(n, w)",
        "s = Shape(x)  f = Flatten<axis = 2>(x)  p = Gemm(f, w)  y = Reshape(p, s)",
        f"y = If(c) <then_branch = a () => {HEAD}, else_branch = b () => {HEAD}>",
    ],
    ids=["plain", "flattened", "merged"],
)
def test_the_head_gets_the_last_position_only(body):
    graph = f"(float[B,S,16] x, bool c) => (float[B,S,16] y, float[B,S,16] cache) {{ {body}  cache = Neg(x) }}"
    model = with_weights(graph, w=weights(16, 16), g=np.ones(16))
    done = report("edit", save(model, "m.onnx"), "-o", "out.onnx", "--last-position")
    assert done["verified"]
    assert not done["warnings"]
    onnx.checker.check_model("out.onnx", full_check=True)
    edited = onnx.load("out.onnx")
    assert edited.graph.output[0].type.tensor_type.shape.dim[1].dim_value == 1
    graphs = [each.g for node in edited.graph.node for each in node.attribute if each.HasField("g")] or [edited.graph]
    for each in graphs:
        assert [node.input[0] for node in each.node if node.op_type == "Gather"][:1] == ["x"]
    feeds = {"x": weights(2, 5, 16), "c": np.array(1, bool)}
    wanted, got = execute(model, **feeds), execute(edited, **feeds)
    np.testing.assert_allclose(got["y"], wanted["y"][:, -1:], atol=1e-5)
    np.testing.assert_array_equal(got["cache"], wanted["cache"])


def test_a_last_position_that_saves_no_work_says_so():
    model = save(parse("(float[B,S,4] x) => (float[B,S,4] y) { y = Softmax<axis = 1>(x) }"), "m.onnx")
    assert "still computed for all positions" in run("edit", model, "-o", "out.onnx", "--last-position").stderr
