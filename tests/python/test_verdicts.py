"""What leaves with exit status 0 has passed its check, output by output."""

from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, execute, parse, report, run, save, with_weights


def tanh_layers(depth, gain, width=64, outputs="", more=""):
    """With a gain of 3, each layer amplifies an error by about a third."""
    random = np.random.default_rng(0)
    weights = {f"w{i}": random.standard_normal((width, width)) * gain / width**0.5 for i in range(depth)}
    body = " ".join(f"p{i} = MatMul(h{i}, w{i})  h{i + 1} = Tanh(p{i})" for i in range(depth))
    return with_weights(f"(float[B,{width}] h0) => (float[B,{width}] h{depth}{outputs}) {{ {body} {more} }}", **weights)


def rows(count, width=64):
    return np.random.default_rng(1).standard_normal((count, width), np.float32)


def verdicts(done):
    return {each["name"]: each["verdict"] for each in done["verification"]["outputs"]}


def cosine(a, b):
    return float((a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))


@pytest.mark.parametrize("depth", [20, 32, 64])
@pytest.mark.parametrize("flags", ["", "--data d.npz --tolerance 0.01", "--target cuda", "--no-calibrate"])
def test_fp16_of_a_model_that_amplifies_rounding_is_refused_with_the_figures_of_its_parts(depth, flags):
    save(tanh_layers(depth, 3), "a.onnx")
    np.savez("d.npz", h0=rows(32))
    done = report("optimize", "a.onnx", "-o", "b.onnx", "--precision", "fp16", *flags.split(), status=3)
    assert verdicts(done) == {f"h{depth}": "different"}
    assert len(done["verification"]["parts"]) == 2 * depth
    assert 0 < done["verification"]["parts"][0]["relative_error"] < 0.002
    assert "--judge-by-parts" in done["error"]
    assert ("--data" in done["error"]) == ("--data" not in flags)
    assert not Path("b.onnx").exists()


def test_one_flag_accepts_it_on_those_figures_and_other_outputs_are_still_compared():
    model = tanh_layers(64, 3, outputs=", float[B,64] early", more="early = Softsign(h1)")
    done = onnxsmith.optimize(model, precision="fp16", judge_by_parts=True).report
    assert done["verified"]
    assert verdicts(done) == {"h64": "same by parts", "early": "same"}
    assert done["weight_bytes_after"] == done["weight_bytes_before"] / 2


def test_an_output_that_amplifies_rounding_excuses_no_other():
    """The second output overflows, which only measuring would have prevented."""
    more = "k = Constant<value_float = 300.0>()  a = Mul(h1, k)  b = Mul(h2, k)  c = Mul(b, a)  hot = Softsign(c)"
    save(tanh_layers(64, 3, outputs=", float[B,64] hot", more=more), "a.onnx")
    words = ["optimize", "a.onnx", "-o", "b.onnx", "--precision", "fp16", "--no-calibrate", "--no-blame"]
    done = report(*words, "--judge-by-parts", status=3)
    assert verdicts(done)["hot"] == "different"
    assert "output 'hot'" in done["error"]


def test_an_output_with_nothing_to_compare_is_not_verified_by_its_neighbour():
    model = parse("(float[N] x) => (float[N] y, float[N] nan) { y = Abs(x)  z = Sub(x, x)  nan = Div(z, z) }")
    done = onnxsmith.optimize(model).report
    assert not done["verified"]
    assert verdicts(done) == {"y": "same", "nan": "unchecked"}


# Right by itself, but ONNX Runtime folds the Pad into the MaxPool, which pads with minus infinity.
PAD_RULE = "rule pad (const z, x) => (y) { y = Concat <axis = 2> (z, x) } replace { y = Pad (x, [0, 0, 1, 0, 0, 0]) }"


@pytest.mark.parametrize("flags", ["", "--memory-limit 300M", "--target cuda", "--target cuda --precision fp16"])
def test_the_runtimes_own_optimizations_are_tried_in_segments_and_for_gpus(flags):
    more = "a = Abs(s)  n = Neg(a)  c = Concat<axis = 2>(zero, n)  pooled = MaxPool<kernel_shape = [2]>(c)"
    model = tanh_layers(24 if "memory" in flags else 1, 1, 1024, ", float[1,1,6] pooled", more)
    model.graph.input.append(onnx.helper.make_tensor_value_info("s", onnx.TensorProto.FLOAT, [1, 1, 6]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((1, 1, 1), np.float32), "zero"))
    Path("pad.rules").write_text(PAD_RULE)
    words = ["optimize", save(model, "a.onnx"), "-o", "b.onnx", "--no-blame", *flags.split()]
    assert "default optimization level, output 'pooled'" in run(*words, "--rules", "pad.rules", status=3).stderr
    assert report(*words)["verified"]


def test_what_the_runtime_does_to_the_original_too_is_not_the_results_fault():
    model = parse("""(float[1,1,6] s) => (float[1,1,6] y) <int64[6] pads = {0, 0, 1, 0, 0, 0}> {
        a = Abs(s)  n = Neg(a)  c = Pad(n, pads)  y = MaxPool<kernel_shape = [2]>(c) }""")
    result = onnxsmith.optimize(model)
    assert result.verified
    assert "the original changes in the same way" in result.warnings[0]


@pytest.mark.parametrize("command", ["optimize", "quantize"])
@pytest.mark.parametrize("target", ["cpu", "onnx"])
def test_layers_are_raised_until_the_floor_is_met(command, target):
    model, x = tanh_layers(12, 3), rows(256)
    result = getattr(onnxsmith, command)(model, precision="int4", target=target)
    assert result.verified
    assert result.report["quantization"]["raised"]
    assert result.report["weight_bytes_after"] < 0.4 * result.report["weight_bytes_before"]
    assert cosine(execute(model, h0=x)["h12"], execute(result.model, h0=x)["h12"]) > 0.9


def one_guilty_layer(label=False):
    """The fourth of eight layers errs as little as any other, but a near copy of it is taken off its result."""
    random = np.random.default_rng(0)
    weights = {f"w{i}": np.linalg.qr(random.standard_normal((64, 64)))[0] for i in range(8)}
    weights["common"] = random.standard_normal((1, 64, 64))
    weights["w3"] += weights["common"][0]
    steps = [f"h{i + 1} = MatMul(h{i}, w{i})" for i in range(8)]
    steps[3] = "p = MatMul(h3, w3)  q = MatMul(h3, common)  h4 = Sub(p, q)"
    output = "int64[1,B] label" if label else "float[1,B,64] h8"
    last = "label = ArgMax<axis = -1, keepdims = 0>(h8)" if label else ""
    return with_weights(f"(float[1,B,64] h0) => ({output}) {{ {' '.join(steps)} {last} }}", **weights)


def test_only_the_layer_with_the_largest_effect_on_the_output_is_raised():
    done = onnxsmith.quantize(one_guilty_layer()).report["quantization"]
    assert done["raised"] == [{"name": "w3", "to": "int8"}]
    assert done["matrices"] == {"int4": 7, "int8": 1}


def test_labels_are_judged_where_there_is_no_float_output():
    model, x = one_guilty_layer(label=True), rows(400)[None]
    result = onnxsmith.quantize(model, data={"h0": x}, method="search")
    assert np.mean(execute(model, h0=x)["label"] == execute(result.model, h0=x)["label"]) >= 0.9


def test_max_error_moves_the_floor_either_way():
    model = tanh_layers(12, 3)
    loose = onnxsmith.quantize(model, max_error=2).report["quantization"]
    assert loose["matrices"] == {"int4": 12}
    assert loose["loss"][0]["cosine"] < 0.8
    tight = onnxsmith.quantize(EXAMPLE, max_error=0.003).report["quantization"]
    assert tight["raised"]
    assert max(each["relative_error"] for each in tight["loss"]) <= 0.003


def test_a_floor_that_only_floats_would_meet_writes_nothing():
    body = "p = MatMul(x, w)  y = Sin(p)"
    model = with_weights(f"(float[B,64] x) => (float[B,64] y) {{ {body} }}", w=100 * rows(64))
    words = ["optimize", save(model, "a.onnx"), "-o", "b.onnx", "--precision", "int8"]
    done = report(*words, status=3)
    assert "at least 0.9 is needed" in done["error"]
    assert not Path("b.onnx").exists()
    assert verdicts(report(*words, "--judge-by-parts")) == {"y": "same by parts"}


def test_a_masks_fill_does_not_hide_the_loss():
    more = "fill = Constant<value_float = -1e9>()  masked = Where(keep, h12, fill)"
    model = tanh_layers(12, 3, outputs=", float[B,64] masked", more=more)
    del model.graph.output[0]
    model.graph.input.append(onnx.helper.make_tensor_value_info("keep", onnx.TensorProto.BOOL, ["B", 64]))
    assert onnxsmith.quantize(model).report["quantization"]["raised"]


@pytest.mark.parametrize(
    ("graph", "flags", "cause"),
    [
        ("(float[N,4] x) => (float[N,4] y) { y = Relu(x) }", "", "pin it with --shape or --dim"),
        ("(float[2,2] x) => (float y) { y = Det(x) }", "", "the compiler has no such operator"),
        ("(float[2,2] x) => (float y) { y = Det(x) }", "--split auto", "no part of it would run on the NPU"),
        ("(float[2,4] x) => (float[2,4] y) { p = Mul(x, x)  y = Log(p) }", "", "a power spectrum"),
    ],
)
@pytest.mark.parametrize("check", [[], ["--no-verify"]])
def test_a_result_that_its_target_cannot_run_is_no_success(graph, flags, cause, check):
    words = ["optimize", save(parse(graph), "a.onnx"), "-o", "b", "--target", "rk3588", *flags.split(), *check]
    assert cause in run(*words, status=3).stderr
    assert not Path("b").exists()
    run(*words, "--allow-misfits")


def test_an_operator_that_cannot_be_made_standard_fails_target_onnx():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 17, "com.microsoft" : 1]>
        g (float[3,3] x) => (float[3,3] y) { y = com.microsoft.Inverse(x) }""")
    with pytest.raises(onnxsmith.VerificationError, match="target onnx has no kernel for the Inverse node"):
        onnxsmith.optimize(model, target="onnx")


def test_a_large_mean_does_not_hide_the_loss():
    model = tanh_layers(16, 3, 64, ", float[B,64] y", "k = Constant<value_float = 5.0>()  y = Add(h16, k)")
    del model.graph.output[0]
    [loss] = onnxsmith.quantize(model, max_error=2).report["quantization"]["loss"]
    assert loss["cosine"] > 0.9 > 0.7 > loss["correlation"]
    assert onnxsmith.quantize(model).report["quantization"]["loss"][0]["correlation"] >= 0.7


def test_labels_with_layers_of_their_own_are_judged_beside_floats():
    model = one_guilty_layer(label=True)
    model.graph.output.append(onnx.helper.make_tensor_value_info("h1", onnx.TensorProto.FLOAT, [1, "B", 64]))
    done = onnxsmith.quantize(model, data={"h0": rows(400)[None]}, method="search").report["quantization"]
    assert {each["name"]: each["cosine"] for each in done["loss"]}["label"] >= 0.9


@pytest.mark.parametrize(
    "step",
    [
        "g = Cast<to = 1>(open)  p = MatMul(t, w)  y = Mul(p, g)",
        """y = If(open) <then_branch = a() => (float[B,64] p) { p = MatMul(t, w) },
                         else_branch = b() => (float[B,64] q) { q = Neg(x) }>""",
    ],
)
def test_a_loss_that_no_input_shows_is_not_verified(step):
    body = f"t = Tanh(x)  peak = ReduceMax<keepdims = 0>(x)  open = Greater(peak, far)  {step}"
    model = with_weights(f"(float[B,64] x) => (float[B,64] y) {{ {body} }}", w=rows(64), far=100.0)
    assert "--data" in onnxsmith.quantize(model).report["not_verified_because"]
