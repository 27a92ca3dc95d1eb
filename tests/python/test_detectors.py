"""What a detector selects is compared as a set."""

import numpy as np
import onnx
import pytest
from conftest import report, run, save, with_weights

COUNT = 40
APART = np.array([[10 * i, 0, 10 * i + 8, 8] for i in range(COUNT)], np.float32)
HEADS = {
    "nms": """b = Unsqueeze(boxes, zero)  q = Reshape(s, row)  kept = NonMaxSuppression(b, q, most, overlap, least)
              i = Gather<axis = 1>(kept, two)""",
    "topk": "best, i = TopK(s, most)",
    "threshold": "g = Greater(s, least)  where = NonZero(g)  i = Squeeze(where, zero)",
}


def detector(head, path, nudge=0.0, most=20, least=0.25, overlap=0.5, shift=0.0, loop=False):
    """Adds `nudge` to the scores, and gives the boxes and scores that it keeps."""
    steps = f"{HEADS[head]}  y = Gather(moved, i)  p = Gather(s, i)"
    if loop:
        steps = f"""ys, ps = Loop(two, "") <body = b(int64 n, bool go) => (bool on, float[?,4] y, float[?] p) {{
                    on = Identity(go)  {steps} }}>  y = Gather(ys, first)  p = Gather(ps, first)"""
        steps = steps.replace("y = Gather(moved", "y1 = Gather(moved").replace("p = Gather(s,", "p1 = Gather(s,")
        steps = steps.replace("float[?,4] y, float[?] p", "float[?,4] y1, float[?] p1")
    model = with_weights(
        f"""(float[{COUNT}] x, float[{COUNT},4] boxes) => (float[?,4] y, float[?] p) {{
            s = Add(x, nudge)  moved = Add(boxes, shift)  {steps} }}""",
        nudge=np.broadcast_to(nudge, COUNT).astype(float),
        shift=float(shift),
        most=[most],
        least=[least],
        overlap=[overlap],
        zero=[0],
        first=0,
        two=2,
        row=[1, 1, -1],
    )
    save(model, path)


def compared(head, scores, boxes=APART, status=0, loop=False, **changes):
    np.savez("d.npz", x=np.float32(scores), boxes=boxes)
    detector(head, "a.onnx", loop=loop)
    detector(head, "b.onnx", loop=loop, **changes)
    return run("compare", "a.onnx", "b.onnx", "--data", "d.npz", status=status)


# Pairs of equal scores, one of them on the threshold and one at the twentieth place.
TIED = np.roll(np.repeat(np.linspace(0.85, -0.1, COUNT // 2), 2), -1)
NUDGE = np.resize([-1e-6, 1e-6, 1e-6, -1e-6], COUNT)


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("sign", [1, -1])
def test_near_ties_may_change_places_and_cross_the_cut(head, sign, loop):
    compared(head, TIED, nudge=sign * NUDGE, loop=loop)


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize(
    ("head", "change"),
    [
        ("nms", {"least": 0.6}),
        ("nms", {"most": 19}),
        ("nms", {"most": 21}),
        ("nms", {"nudge": -0.9 * (np.arange(COUNT) == 3)}),
        ("topk", {"nudge": -0.9 * (np.arange(COUNT) == 3)}),
        ("topk", {"most": 19}),
        ("threshold", {"least": 0.3}),
        ("threshold", {"least": 0.2}),
    ],
)
def test_a_lost_or_added_object_fails(head, change, loop):
    compared(head, np.linspace(0.9, 0, COUNT), status=3, loop=loop, **change)


@pytest.mark.parametrize("head", HEADS)
def test_the_kept_boxes_are_still_compared(head):
    assert "'y'" in compared(head, TIED, status=3, nudge=NUDGE, shift=3).stderr


def test_either_of_two_tied_boxes_may_suppress_the_other_but_one_must():
    pairs = APART.copy()
    pairs[1::2] = pairs[::2] + 1
    scores = np.repeat(np.linspace(0.9, 0, COUNT // 2), 2)
    compared("nms", scores, pairs, nudge=NUDGE)
    assert "are added" in compared("nms", scores, pairs, status=3, overlap=0.9).stderr


@pytest.mark.parametrize("head", ["nms", "threshold"])
def test_where_nothing_is_detected_scores_and_boxes_are_compared_all_the_same(head):
    faint = np.linspace(0.1, 0, COUNT)
    assert "Not verified" not in compared(head, faint).stdout
    compared(head, faint, status=3, nudge=0.01 * (np.arange(COUNT) == 30))
    compared(head, faint, status=3, shift=3)


def test_a_map_in_which_nothing_is_likely_is_judged_by_its_logits():
    weights = np.random.default_rng(0).standard_normal((1, 3, 3, 3)) / 20
    graph = "(float[1,3,H,W] x) => (float[1,1,?,?] y) { c = Conv(x, w, b)  y = Sigmoid(c) }"
    save(with_weights(graph, w=weights, b=[-15.0]), "a.onnx")
    run("optimize", "a.onnx", "-o", "b.onnx", "--precision", "fp16", "--require-verified")
    assert onnx.load("b.onnx").graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    save(with_weights(graph, w=weights, b=[-15.1]), "c.onnx")
    run("compare", "a.onnx", "c.onnx", status=3)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_detector_with_many_near_ties_converts_whole(precision):
    random = np.random.default_rng(0)
    model = with_weights(
        """(float[600,64] x) => (float[100,4] y, float[100] best) {
            h = MatMul(x, w)  r = Relu(h)  t = MatMul(r, v)  l = ReduceMean<axes = [1], keepdims = 0>(t)  s = Sigmoid(l)
            best, i = TopK(s, most)  b = MatMul(r, u)  y = Gather(b, i) }""",
        w=random.standard_normal((64, 64)) / 8,
        v=random.standard_normal((64, 32)) / 2,
        u=random.standard_normal((64, 4)),
        most=[100],
    )
    done = report("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--precision", precision, "--require-verified")
    assert not [warning for warning in done["warnings"] if "more precise" in warning]
    assert [each["name"] for each in done["verification"]["outputs"]] == ["y", "best"]


def differs(graph, first, second, **weights):
    """Whether two spellings of `$` in the graph are told apart."""
    for name, step in (("a.onnx", first), ("b.onnx", second)):
        save(with_weights(graph.replace("$", step), **weights), name)
    run("compare", "a.onnx", "a.onnx")
    run("compare", "a.onnx", "b.onnx", status=3)


def test_a_threshold_far_below_all_scores_ties_nothing_and_the_order_of_boxes_counts():
    graph = "(float[1,1,40] x) => (int64[?,3] y) { s = $(x)  y = NonMaxSuppression(boxes, s, most, overlap, least) }"
    for most in (5, 40):
        differs(graph, "Identity", "Neg", boxes=APART[None], most=[most], overlap=[0.5], least=[-3e38])


def test_masked_scores_tie_no_others():
    graph = "(float[2,40] x) => (int64[2,5] y) { h = $(x)  s = Where(valid, h, fill)  v, y = TopK(s, k) }"
    differs(graph, "Identity", "Neg", valid=np.arange(40) < [[40], [3]], fill=-1e9, k=[5])


def test_the_lower_ranks_of_peaked_probabilities_count():
    graph = "(float[1,40] x) => (int64[1,5] y) { h = $(x)  l = Add(h, peak)  s = Softmax(l)  v, y = TopK(s, k) }"
    differs(graph, "Identity", "Neg", peak=20.0 * (np.arange(40) == 7), k=[5])


def test_a_further_wrong_selection_is_not_hidden_by_a_right_one():
    graph = "(float[40] x) => (int64[5] y, int64[5] z) { v, y = TopK(x, k)  $ }"
    differs(graph, "z = Abs(y)", "w, z = TopK<largest = 0>(x, k)", k=[5])


@pytest.mark.parametrize("change", [{"least": 0.99}, {"overlap": 0.0}, {"most": 1}])
def test_where_nothing_is_detected_the_limits_are_compared(change):
    compared("nms", np.linspace(0.1, 0, COUNT), status=3, **change)


def test_a_faint_map_is_still_compared_with_a_model_that_has_no_such_sigmoid():
    graph = "(float[1,1,8,8] x) => (float[1,1,8,8] y) { l = Sub(x, far)  $ }"
    differs(graph, "y = Sigmoid(l)", "p = Sigmoid(l)  m = ReduceMax(p)  y = Div(p, m)", far=10.0, one=1.0)
    spelled = "n = Neg(l)  e = Exp(n)  d = Add(e, one)  y = Reciprocal(d)"
    run("compare", "a.onnx", save(with_weights(graph.replace("$", spelled), far=10.0, one=1.0), "c.onnx"))


def test_a_quantized_ranking_that_loses_its_best_is_refused():
    random = np.random.default_rng(0)
    # What all columns share takes the whole range of the levels, and what ranks them is lost.
    weights = 3 * random.standard_normal((64, 1)) + random.standard_normal((64, 2000)) / 30
    graph = "(float[8,64] x) => (int64[8,10] y) { s = MatMul(x, w)  v, y = TopK(s, k) }"
    path = save(with_weights(graph, w=weights, k=[10]), "a.onnx")
    assert "what the TopK" in run("optimize", path, "-o", "b.onnx", "--precision", "int4", status=3).stderr


@pytest.mark.parametrize(("shift", "status"), [(-1e-5, 0), (-0.5, 3)])
def test_a_kept_box_may_round_to_the_next_pixel_only_from_its_edge(shift, status):
    graph = """(float[1,1,40] x) => (int64[?,4] y) { kept = NonMaxSuppression(boxes, x, most)
        i = Gather<axis = 1>(kept, two)  b = Gather(flat, i)  m = Add(b, shift)  y = Cast<to = 7>(m) }"""
    for name, each in (("a.onnx", 1e-5), ("b.onnx", shift)):
        save(with_weights(graph, boxes=APART[None], flat=APART + 1, most=[5], two=2, shift=each), name)
    run("compare", "a.onnx", "b.onnx", status=status)
