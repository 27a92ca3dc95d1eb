"""Axes that share a name may differ, and what a result does assume is recorded in it."""

import json

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, parse, report, run, save, with_weights
from runtime_models import nodes_of, normal

KEY = "onnxsmith.assumptions"


@pytest.mark.parametrize("target", ["cpu", "onnx", "cuda"])
@pytest.mark.parametrize(
    ("graph", "shapes"),
    [
        (
            """(float[D,D] x) => (float[D,D] y) { t = Transpose(x)  s = Shape(x)  y = Reshape(t, s) }""",
            {"x": (2, 3)},
        ),
        (
            """(float[S] source, float[S] target) => (float[S] y) <int64[1] zero = {0}> {
            s = Shape(target)  y = Slice(source, zero, s) }""",
            {"source": (5,), "target": (2,)},
        ),
        (
            """(float[S] source, float[S] target) => (float[1] y) {
            a = Shape(source)  b = Shape(target)  d = Sub(a, b)  y = Cast<to = 1>(d) }""",
            {"source": (5,), "target": (2,)},
        ),
        (
            """(float[B,4] row, float[B,4] rows) => (float[B,4] y) { s = Shape(rows)  y = Expand(row, s) }""",
            {"row": (1, 4), "rows": (3, 4)},
        ),
    ],
)
def test_axes_of_one_name_keep_their_own_sizes(graph, shapes, target):
    model = parse(graph)
    result = onnxsmith.optimize(model, target=target)
    assert result.verified
    assert result.report["assumptions"] == []
    assert result.model.graph.input == model.graph.input
    feeds = {name: normal(*shape) for name, shape in shapes.items()}
    np.testing.assert_array_equal(execute(result.model, **feeds)["y"], execute(model, **feeds)["y"])


def test_an_equality_that_the_graph_demands_is_used():
    model = parse("""(float[N,2] a, float[N,2] b) => (float[N,4] both, float[N,2] y) {
        both = Concat<axis = 1>(a, b)  s = Shape(b)  y = Reshape(a, s) }""")
    assert not nodes_of(onnxsmith.optimize(model).model, "Shape")


def test_synthetic_inputs_tell_such_axes_apart():
    for name, axis in [("height", 0), ("width", 1)]:
        body = f"s = Shape<start = {axis}, end = {axis + 1}>(x)  y = Cast<to = 1>(s)"
        save(parse(f"(float[D,D] x) => (float[1] y) {{ {body} }}"), f"{name}.onnx")
    run("compare", "height.onnx", "width.onnx", status=3)


def test_a_model_that_needs_them_equal_in_a_hidden_way_is_still_verified():
    assert onnxsmith.optimize(parse("(float[D,D] x) => (float y) { y = Det(x) }")).verified


def cross_attention():
    body = """k = MatMul(source, wk)  v = MatMul(source, wv)
        t = Transpose<perm = [0,2,1]>(k)  s = MatMul(target, t)  p = Softmax(s)  y = MatMul(p, v)"""
    # With values as wide as the keys, ONNX Runtime would give two tensors one buffer, by the names of their sizes.
    weights = {"wk": normal(8, 8) / 3, "wv": normal(8, 4)}
    return with_weights(f"(float[B,S,8] target, float[B,S,8] source) => (float[B,S,4] y) {{ {body} }}", **weights)


def test_fused_attention_takes_two_lengths_and_fails_loudly_on_two_batch_sizes():
    model = cross_attention()
    result = onnxsmith.optimize(model, require_fused=True)
    feeds = {"target": normal(2, 3, 8), "source": normal(2, 5, 8)}
    np.testing.assert_allclose(execute(result.model, **feeds)["y"], execute(model, **feeds)["y"], atol=1e-5)
    assert "axis 0 of 'source' equals axis 0 of 'target'" in result.report["assumptions"]
    for batches in [(1, 2), (2, 1)]:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            execute(result.model, target=normal(batches[0], 3, 8), source=normal(batches[1], 5, 8))


def test_real_inputs_that_differ_there_rule_the_assumption_out():
    result = onnxsmith.optimize(cross_attention(), data={"target": normal(2, 3, 8), "source": normal(1, 5, 8)})
    assert result.verified
    assert not any("equals" in line for line in result.report["assumptions"])


@pytest.mark.parametrize("flags", ["", "--target cuda", "--target onnx --opset 23", "--disable fuse-embedding"])
def test_no_mix_of_sizes_gives_another_result_silently(flags):
    run("optimize", EXAMPLE, "-o", "out.onnx", *flags.split())
    names = [each.name for each in onnx.load(EXAMPLE).graph.input]
    compared = 0
    for odd in names:
        for usual, other in [((2, 3), (1, 3)), ((2, 3), (2, 1)), ((1, 3), (2, 3)), ((2, 1), (2, 3))]:
            random = np.random.default_rng(0)
            feeds = {name: random.integers(0, 2, other if name == odd else usual) for name in names}
            try:
                wanted, got = execute(str(EXAMPLE), **feeds), execute("out.onnx", **feeds)
            except Exception:
                continue
            for name in wanted:
                np.testing.assert_allclose(got[name], wanted[name], atol=1e-4, strict=True)
            compared += 1
    assert compared > 0


def test_shapes_may_give_one_name_two_sizes():
    model = parse("(float[S] a, float[S] b, float[S] c) => (float y) { y = Concat<axis = 0>(a, b, c) }")
    for shapes, sizes in [
        ({"a": [3]}, [3, 3, 3]),
        ({"a": [3], "b": [4]}, [3, 4, 0]),
        ({"a": [3], "c": [None]}, [3, 3, 0]),
    ]:
        pinned = onnxsmith.optimize(model, shapes=shapes).model
        assert [each.type.tensor_type.shape.dim[0].dim_value for each in pinned.graph.input] == sizes
    image = parse("(float[D,D] x) => (float[D,D] y) { y = Neg(x) }")
    assert onnxsmith.optimize(image, shapes={"x": [2, 5]}).verified


def test_assumptions_are_recorded_shown_carried_on_and_obeyed():
    assumed = report("optimize", EXAMPLE, "-o", "a.onnx", "--assume", "no-padding")["assumptions"]
    [promise] = [line for line in assumed if "holds only ones" in line]
    assert report("inspect", "a.onnx")["assumptions"] == assumed
    assert promise in run("inspect", "a.onnx").stdout
    assert promise in report("optimize", "a.onnx", "-o", "b.onnx", "--precision", "int8")["assumptions"]
    run("edit", "a.onnx", "-o", "c.onnx", "--rename", "attention_mask=keep")
    assert promise.replace("attention_mask", "keep") in report("inspect", "c.onnx")["assumptions"]

    assert report("compare", EXAMPLE, "a.onnx")["same"]
    names = [each.name for each in onnx.load(EXAMPLE).graph.input]
    np.savez("padded.npz", **{name: np.array([[1, 1, 0]]) for name in names})
    assert promise in report("compare", EXAMPLE, "a.onnx", "--data", "padded.npz", status=3)["violations"][0]
    run("edit", "a.onnx", "-o", "bare.onnx", "--remove-metadata", KEY)
    run("compare", EXAMPLE, "bare.onnx", status=3)


@pytest.mark.parametrize("entry", ["{", json.dumps({"version": 2}), json.dumps({"version": 1, "axes": [3]})])
def test_a_damaged_or_later_record_is_refused_by_name(entry):
    model = parse("(float[N] x) => (float[N] y) { y = Neg(x) }")
    onnx.helper.set_model_props(model, {KEY: entry})
    save(model, "m.onnx")
    for words in ["optimize m.onnx -o o.onnx", "inspect m.onnx", "compare m.onnx m.onnx"]:
        assert f"m.onnx: its metadata entry '{KEY}'" in run(*words.split(), status=2).stderr
    run("edit", "m.onnx", "-o", "o.onnx", "--remove-metadata", KEY)
    assert report("inspect", "o.onnx")["assumptions"] == []


@pytest.mark.parametrize("flags", ["", "--precision int8", "--precision fp16", "--target cuda --precision fp16"])
def test_sizes_that_only_the_runtimes_own_fusions_reject_do_not_stop_the_check(flags):
    body = "s = Add(x, skip)  n = LayerNormalization(s, g, g)  y = MatMul(n, w)"
    graph = f"(float[B,S,32] x, float[B,S,32] skip) => (float[B,S,32] y) {{ {body} }}"
    save(with_weights(graph, g=normal(32), w=normal(32, 32)), "m.onnx")
    assert report("optimize", "m.onnx", "-o", "o.onnx", *flags.split())["verified"]


def test_pins_that_break_a_recorded_tie_are_refused():
    fused = onnxsmith.optimize(cross_attention()).model
    with pytest.raises(onnxsmith.InputError, match="axis 0 of 'source' equals"):
        onnxsmith.optimize(fused, shapes={"target": [2, 3, 8], "source": [1, 5, 8]})


def test_layers_that_cut_one_mask_to_their_caches_share_the_cut():
    layer = """k{0} = Concat<axis = 2>(past{0}, q{0})  t{0} = Transpose<perm = [0,1,3,2]>(k{0})
        n{0} = Shape<start = 2, end = 3>(k{0})  m{0} = Slice(mask, zero, n{0}, last)  s{0} = MatMul(q{0}, t{0})
        b{0} = Add(s{0}, m{0})  p{0} = Softmax(b{0})  q{1} = MatMul(p{0}, k{0})  """
    inputs = "float[1,2,S,8] q0, float[1,2,P,8] past0, float[1,2,P,8] past1, float[1,1,1,T] mask"
    body = layer.format(0, 1) + layer.format(1, 2)
    model = with_weights(f"({inputs}) => (float[1,2,S,8] q2) {{ {body} }}", zero=[0], last=[3])
    assert len(nodes_of(onnxsmith.optimize(model, require_fused=True).model, "Slice")) == 1
