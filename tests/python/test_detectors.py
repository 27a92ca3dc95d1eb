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
