"""Spelled-out attention and int8 for OpenVINO, as far as the CPU can judge them."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import execute, report, save
from runtime_models import attributes_of, constants_of, nodes_of, normal, runtime_model

INT8 = ["--precision=int8", "--data=data"]


def attention(key_offset=0):
    heads = "[{0}] {0}1 = MatMul(x, w{0}) {0}2 = Add({0}1, b{0}) {0}3 = Reshape({0}2, split) "
    heads += "{0}4 = Transpose<perm = [0, 2, {1}]>({0}3)"
    random = np.random.default_rng(0)
    weights = {f"w{name}": random.standard_normal((32, 32), np.float32) / 8 for name in "qkv"}
    weights |= {f"b{name}": normal(32) * (key_offset if name == "k" else 0.1) for name in "qkv"}
    graph = f"""(float[B,9,32] x) => (float[B,9,32] y) <int64[4] split = {{0, 0, 2, 16}}, int64[3] merge = {{0, 0, 32}}>
        {{ {heads.format("q", "1, 3")} {heads.format("k", "3, 1")} {heads.format("v", "1, 3")}
        s = MatMul(q4, k4) p = Softmax(s) o = MatMul(p, v4) r = Transpose<perm = [0, 2, 1, 3]>(o)
        y = Reshape(r, merge) }}"""
    return runtime_model(graph, **weights)


def compiled(model, shape, *flags):
    """The result, and its relative error on other inputs."""
    samples = np.random.default_rng(1).standard_normal((9, *shape), np.float32)
    Path("data").mkdir()
    for number, x in enumerate(samples[1:]):
        np.savez(f"data/{number}.npz", x=x)
    assert report("optimize", save(model, "in.onnx"), "-o", "out.onnx", *flags)["verified"]
    result = onnx.load("out.onnx")
    got, want = (execute(each, x=samples[0])["y"] for each in (result, model))
    return result, np.linalg.norm(got - want) / np.linalg.norm(want)


@pytest.mark.parametrize(("flags", "fires"), [([], True), (["--disable=split-heads-first"], False)])
def test_keys_are_split_into_heads_before_they_are_turned(flags, fires):
    model, error = compiled(attention(), (2, 9, 32), "--target=openvino", *flags)
    assert ({"perm": [0, 2, 3, 1]} in map(attributes_of, nodes_of(model, "Transpose"))) == fires
    assert error < 1e-5


@pytest.mark.parametrize(
    ("key_offset", "flags", "rounded"),
    [
        (0, ["--target=openvino"], 2),
        (0, ["--target=onnx"], 0),
        (0, ["--target=openvino", "--exclude=k"], 0),
        (100, ["--target=openvino"], 0),
    ],
)
def test_queries_and_keys_are_rounded_where_that_moves_the_weights_little(key_offset, flags, rounded):
    model, error = compiled(attention(key_offset), (2, 9, 32), *INT8, *flags)
    constants = constants_of(model)
    assert sum(constants[each.input[2]].dtype == np.int8 for each in nodes_of(model, "QuantizeLinear")) == rounded
    assert error < (0.1 if key_offset == 0 else 0.5)


@pytest.mark.parametrize(("target", "roundings"), [("openvino", 2), ("onnx", 4)])
def test_a_convolution_rounds_its_result_only_where_the_kernel_must(target, roundings):
    graph = "(float[B,8,20] x) => (float[B,8,16] y) { a = Conv(x, w) b = Erf(a) c = Conv(b, w2) y = Erf(c) }"
    model = runtime_model(graph, w=normal(16, 8, 3) / 5, w2=normal(8, 16, 3) / 7)
    result, error = compiled(model, (2, 8, 20), *INT8, "--target", target)
    assert len(nodes_of(result, "QuantizeLinear")) == roundings
    assert error < 0.05


@pytest.mark.parametrize("activation", ["Relu(a)", "Clip(a, low, high)", "Identity(a)"])
@pytest.mark.parametrize(("length", "target", "shields"), [("L", "openvino", 1), (20, "openvino", 0), ("L", "onnx", 0)])
def test_the_bias_of_a_convolution_of_open_size_is_shielded(activation, length, target, shields):
    graph = f"""(float[B,8,{length}] x) => (float[B,8,?] y) <float low = {{0}}, float high = {{1.5}}>
        {{ a = Conv(x, w, b) r = {activation} c = Conv(r, w2) y = Erf(c) }}"""
    model = runtime_model(graph, w=normal(16, 8, 3) / 5, b=normal(16), w2=normal(8, 16, 3) / 7)
    result, error = compiled(model, (2, 8, 20), *INT8, "--target", target)
    assert len(nodes_of(result, "Mul")) == shields
    assert error < 0.05
