"""A lossy result that misses its budget keeps the few guilty layers precise, and starts again only where it must."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import execute, report, run, save, with_weights

WIDTH = 32
DEPTH = 30


def with_a_delicate_layer(place):
    """One layer adds a large number, and the next takes it off again. Neither shows a loss by itself."""
    random = np.random.default_rng(0)
    weights = {f"w{i}": np.linalg.qr(random.standard_normal((WIDTH, WIDTH)))[0] for i in range(DEPTH)}
    large = random.standard_normal((WIDTH, WIDTH)) * 40
    weights["up"] = np.hstack([large + np.eye(WIDTH), large])
    weights["down"] = np.vstack([np.eye(WIDTH), -np.eye(WIDTH)])
    steps = [f"[layer{i}] h{i + 1} = MatMul({'d' if i == place else f'h{i}'}, w{i})" for i in range(DEPTH)]
    steps.insert(place, f"[up] u = MatMul(h{place}, up)  [down] d = MatMul(u, down)")
    return with_weights(f"(float[B,{WIDTH}] h0) => (float[B,{WIDTH}] h{DEPTH}) {{ {' '.join(steps)} }}", **weights)


def chaotic(depth=40, width=64):
    random = np.random.default_rng(0)
    weights = {f"w{i}": random.standard_normal((width, width)) * 2.2 / width**0.5 for i in range(depth)}
    body = " ".join(f"[layer{i}] p{i} = MatMul(h{i}, w{i})  h{i + 1} = Tanh(p{i})" for i in range(depth))
    outputs = f"float[B,{width}] h{depth // 2}, float[B,{width}] h{depth}"
    return with_weights(f"(float[B,{width}] h0) => ({outputs}) {{ {body} }}", **weights)


def raised(done):
    return [each["at"] for each in done["fp16"]["kept_in_fp32"] if "too far" in each["reason"]]


@pytest.mark.parametrize("place", [0, 11, DEPTH - 1])
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_only_the_guilty_layers_stay_in_fp32(place, target):
    model = with_a_delicate_layer(place)
    done = report("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--precision", "fp16", "--target", target)
    assert done["verified"] and done["error_budget"]["attempts"] == 1
    assert sorted(raised(done)) == ["MatMul node 'down'", "MatMul node 'up'"]
    assert {each["name"] for each in done["error_budget"]["worst_layers"][:2]} == set(raised(done))
    x = np.random.default_rng(1).standard_normal((8, WIDTH)).astype(np.float16)
    (wanted,), (got,) = execute(model, h0=x.astype(np.float32)).values(), execute("b.onnx", h0=x).values()
    np.testing.assert_allclose(got, wanted, atol=0.03)


def test_a_second_attempt_knows_what_the_users_rules_have_done():
    model = with_a_delicate_layer(5)
    model.graph.node.append(onnx.helper.make_node("Softsign", [f"h{DEPTH}"], ["y"]))
    model.graph.output[0].name = "y"
    Path("my.rules").write_text(
        "<version: 1> rule cap (x) => (y) { y = Softsign(x) } replace { s = Softsign(x)  y = Min(s, 2) }"
    )
    words = ["optimize", save(model, "a.onnx"), "-o", "b.onnx", "--rules", "my.rules", "--overwrite"]
    once = report(*words, "--precision", "int4", "--no-verify")
    again = report(*words, "--precision", "int4", "--max-error", 0.6)
    assert "error_budget" not in once and again["error_budget"]["attempts"] > 0
    assert again["operators_after"]["Min"] == once["operators_after"]["Min"] == again["user_rules"]["cap"]["applied"]


def test_max_fp32_is_a_bound_and_is_not_advised_when_it_allows_all():
    words = ["optimize", save(with_a_delicate_layer(5), "a.onnx"), "-o", "b.onnx", "--precision", "fp16", "--no-blame"]
    assert "--max-fp32" in report(*words, "--max-fp32", 0.01, status=3)["error"]
    assert "--max-fp32" not in report(*words, "--max-fp32", 1, "--tolerance", 1e-5, status=3)["error"]


def test_a_result_that_resumed_has_the_same_bytes_each_time():
    save(with_a_delicate_layer(7), "a.onnx")
    for name, threads in [("b.onnx", 1), ("c.onnx", 2)]:
        run("optimize", "a.onnx", "-o", name, "--precision", "fp16", "--threads", threads)
    assert Path("b.onnx").read_bytes() == Path("c.onnx").read_bytes()


def test_a_refusal_names_the_worst_output_and_the_layers_and_advises_no_data_that_was_given():
    np.savez("d.npz", h0=np.random.default_rng(1).standard_normal((32, 64), np.float32))
    words = ["optimize", save(chaotic(), "a.onnx"), "-o", "b.onnx", "--precision", "fp16", "--data", "d.npz"]
    done = report(*words, status=3)
    worst = max(done["verification"]["outputs"], key=lambda each: each["relative_error"])
    assert f"output '{worst['name']}'" in done["error"]
    assert done["error_budget"]["worst_layers"][0]["name"] in done["error"]
    assert "--data" not in done["error"] and "--max-fp32" in done["error"]
    assert not Path("b.onnx").exists()

    allowed = report(*words, "--max-fp32", 1)
    assert allowed["verified"]
    assert 0.6 < allowed["weight_bytes_after"] / allowed["weight_bytes_before"] < 1
    assert "MatMul node 'layer0'" in raised(allowed) and "MatMul node 'layer39'" not in raised(allowed)
