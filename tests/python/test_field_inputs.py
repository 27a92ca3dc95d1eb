"""Inputs for models that take more than a few normal numbers."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import execute, parse, report, run, save, with_weights
from onnx import numpy_helper

RANDOM = np.random.default_rng(0)


def with_ml(graph):
    header = '<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 2]> g '
    return onnx.parser.parse_model(header + graph)


def verified(model, *flags):
    done = report("optimize", save(model, "a.onnx"), "-o", "b.onnx", "--overwrite", "--require-verified", *flags)
    return done["verification"]["input_sets"]


def synthetic(model, *names):
    """The values of these inputs in the first set."""
    run("run", save(model, "a.onnx"), "-o", "tests")
    files = sorted(Path("tests").glob("**/test_data_set_0/input_*.pb"))
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in map(onnx.load_tensor, files)}
    return [tensors[name] for name in names]


@pytest.mark.parametrize(
    "framing",
    ["y = STFT(s, hop, window)", "t = Transpose<perm = [0,2,1]>(s)  y = Conv<strides = [160]>(t, w)"],
)
def test_audio_has_several_frames(framing):
    shape = "?,?,?,?" if "STFT" in framing else "?,?,?"
    model = with_weights(
        f"(float[N,T] x) => (float[{shape}] y) {{ s = Unsqueeze(x, last)  {framing} }}",
        last=[2],
        hop=160,
        window=np.hanning(400),
        w=RANDOM.standard_normal((4, 1, 400)),
    )
    assert all(400 + 4 * 160 <= int(re.search(r"x(\d+)", each)[1]) < 8000 for each in verified(model))


def test_lengths_fit_the_input_that_they_mask():
    model = with_weights(
        """(float[N,T] x, int64[N] n) => (float[N,T] y) { s = Shape(x)  t = Gather(s, one)  r = Range(zero, t, one)
            u = Unsqueeze(n, axes)  m = Less(r, u)  y = Where(m, x, fill)  }""",
        one=1,
        zero=0,
        axes=[1],
        fill=0.0,
    )
    x, lengths = synthetic(model, "x", "n")
    assert lengths[0] == x.shape[1]
    assert x.shape[1] / 2 <= lengths.min() <= lengths.max() <= x.shape[1]


def test_each_column_takes_its_own_categories():
    model = with_ml("""(string[N,2] x, int64[N] n) => (float[?,?,?] a, float[?,?,?] b, float[N,2] c)
        <int64[1] zero = {0}, int64[1] one = {1}> {
        p = Gather<axis = 1>(x, zero)  a = ai.onnx.ml.OneHotEncoder<cats_strings = ["red", "blue"], zeros = 0>(p)
        q = Gather<axis = 1>(x, one)  b = ai.onnx.ml.OneHotEncoder<cats_strings = ["S", "M", "L"], zeros = 0>(q)
        c = ai.onnx.ml.OneHotEncoder<cats_int64s = [1990, 2020], zeros = 0>(n) }""")
    assert len(verified(model, "--precision", "fp16")) == 3


def test_token_ids_that_come_as_floats_are_whole_and_cover_the_table():
    graph = "(float[4,50] x) => (float[4,50,8] y) { i = Cast<to = 6>(x)  y = Gather(w, i) }"
    table = RANDOM.standard_normal((90, 8))
    [ids] = synthetic(with_weights(graph, w=table), "x")
    assert (ids == ids.round()).all()
    table[-1] = 0
    run("compare", "a.onnx", save(with_weights(graph, w=table), "c.onnx"), status=3)


CONTAINERS = {
    "optional": """(float[N,2] x, optional(float[N,2]) c) => (float[N,2] y) { h = OptionalHasElement(c)
        y = If(h) <then_branch = a () => (float[N,2] p) { g = OptionalGetElement(c)  p = Add(x, g) },
                   else_branch = b () => (float[N,2] q) { q = $OP(x) }> }""",
    "sequence": """(float[N,2] x, seq(float[?,2]) c) => (float[?,2] y) {
        j = ConcatFromSequence<axis = 0>(c)  k = $OP(j)  y = Concat<axis = 0>(x, k) }""",
    "map": """(float[N,2] x, map(string, float[]) c) => (float[N,2] y) {
        v = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(c)  k = $OP(v)  y = Add(x, k) }""",
}
X = np.ones((1, 2), np.float32)


def container_model(kind, op="Tanh"):
    return with_ml(CONTAINERS[kind].replace("$OP", op))


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("flags", ["", "--precision fp16"])
def test_containers_are_made_up_and_an_optional_is_also_left_out(kind, flags):
    verified(container_model(kind), *flags.split())
    run("compare", "a.onnx", save(container_model(kind, "Sin"), "c.onnx"), status=3)


@pytest.mark.parametrize(
    ("kind", "arrays", "value"),
    [
        ("optional", {}, None),
        ("optional", {"c": 2 * X}, 2 * X),
        ("sequence", {"c[0]": X, "c[1]": np.zeros((3, 2))}, [X, np.zeros((3, 2), np.float32)]),
        ("sequence", {"c": [X, 2 * X]}, [X, 2 * X]),
        ("map", {"c[keys]": ["b"], "c[values]": [0.5]}, {"b": 0.5}),
    ],
)
def test_data_holds_containers(kind, arrays, value):
    np.savez("d.npz", x=X, **arrays)
    model = container_model(kind)
    verified(model, "--data", "d.npz", "--precision", "fp16")

    Path("set").mkdir()
    onnx.save_tensor(numpy_helper.from_array(X, "x"), "set/input_0.pb")
    if kind == "map":
        values = numpy_helper.from_list([np.array(each, np.float32) for each in value.values()])
        stored = onnx.MapProto(name="c", key_type=onnx.TensorProto.STRING, string_keys=[b"b"], values=values)
    else:
        stored = (numpy_helper.from_optional if kind == "optional" else numpy_helper.from_list)(value, "c")
    Path("set/input_1.pb").write_bytes(stored.SerializeToString())
    from_npz, from_pb = (verified(model, "--data", path)[0] for path in ("d.npz", "set"))
    assert from_npz.removeprefix("d.npz") == from_pb.removeprefix("set")

    # A model that ignores the container and gives the right answer for this one.
    wanted = execute(model, x=X, **({} if value is None else {"c": value}))["y"]
    fixed = with_ml(CONTAINERS[kind].partition("{")[0] + "{ y = Identity(w) }")
    fixed.graph.initializer.append(numpy_helper.from_array(wanted, "w"))
    run("compare", "a.onnx", save(fixed, "c.onnx"), "--data", "d.npz")


@pytest.mark.parametrize(
    ("kind", "arrays", "words"),
    [
        ("sequence", {}, "names such as 'c[0]'"),
        ("sequence", {"c[0]": X, "c[2]": X}, "no 'c[1]'"),
        ("sequence", {"c[0]": np.ones(3)}, "'c[0]' has the shape 3"),
        ("map", {"c[keys]": ["a"]}, "no 'c[values]'"),
        ("map", {"c[keys]": ["a"], "c[values]": [1.0, 2.0]}, "differ in length"),
        ("map", {"c": X}, "names such as 'c[keys]'"),
    ],
)
def test_a_container_that_does_not_fit_is_refused(kind, arrays, words):
    np.savez("d.npz", x=X, **arrays)
    error = run("optimize", save(container_model(kind), "a.onnx"), "-o", "b.onnx", "--data", "d.npz", status=2).stderr
    assert "d.npz" in error
    assert words in error


def test_large_samples_are_cropped_but_the_users_data_is_not():
    graph = "(float[1,64,H,W] x) => (float[1,?,?,?] y) { y = Conv(x, w) }"
    model = with_weights(graph, w=RANDOM.standard_normal((256, 64, 5, 5)) / 40)
    Path("a.samples").mkdir()
    np.savez("a.samples/0.npz", x=RANDOM.standard_normal((1, 64, 128, 192), np.float32))
    assert "1x64x64x96" in verified(model)[0]
    assert "1x64x128x192" in verified(model, "--data", "a.samples")[0]


def test_a_sample_is_run_whole_if_the_model_rejects_it_cropped():
    graph = """(float[1,64,H,W] x) => (float[1,?,?,?] y) { c = Conv(x, w)  m = ReduceMax<keepdims = 0>(c)
        z = Mul(m, zero)  n = Cast<to = 7>(z)  i = Add(n, far)  y = Gather<axis = 2>(c, i) }"""
    model = with_weights(graph, w=RANDOM.standard_normal((256, 64, 5, 5)) / 40, zero=1e-9, far=[100])
    Path("a.samples").mkdir()
    np.savez("a.samples/0.npz", x=RANDOM.standard_normal((1, 64, 128, 192), np.float32))
    assert "1x64x128x192" in verified(model)[0]


def test_batch_indices_stay_inside_the_batch():
    model = parse("(float[2,3,8,8] x, float[30,4] r, int64[30] i) => (float[30,3,1,1] y) { y = RoiAlign(x, r, i) }")
    assert set(synthetic(model, "i")[0]) == {0, 1}


def test_only_the_column_that_holds_the_batch_index_is_whole():
    model = with_weights(
        """(float[2,3,8,8] x, float[30,5] r) => (float[30,3,1,1] y) { c = Gather<axis = 1>(r, zero)  i = Cast<to = 7>(c)
            b = Slice(r, one, five, one)  y = RoiAlign(x, b, i) }""",
        zero=0,
        one=[1],
        five=[5],
    )
    [regions] = synthetic(model, "r")
    assert set(regions[:, 0]) == {0, 1}
    assert (regions[:, 1:] % 1).all()
