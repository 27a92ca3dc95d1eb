import json
import random
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, ZOO, execute, parse, report, run, save, stored_tensors
from test_edit import BRANCHES, LOOP

IMAGE = """(float[B,3,H,W] image) => (float[B,3,H,W] y) <int64[3] flat = {0, 3, -1}> {
    rows = Reshape(image, flat)  tokens = Relu(rows)  size = Shape(image)
    back = Reshape(tokens, size)  y = Neg(back) }"""


def run_parts(folder, feeds):
    wiring = json.loads(Path(folder, "parts.json").read_text())
    assert wiring["version"] == 1
    known = dict(feeds)
    for part in wiring["parts"]:
        onnx.checker.check_model(Path(folder, part["file"]))
        known.update(execute(Path(folder, part["file"]), **{name: known[name] for name in part["inputs"]}))
    return {name: known[name] for name in wiring["outputs"]}


def test_the_tail_gets_the_size_of_the_input_and_not_the_input():
    parts = onnxsmith.split(parse(IMAGE), "parts", at="tokens", require_verified=True)
    assert [each.name for each in onnxsmith.inspect(parts.files[1]).inputs] == ["tokens", "image_shape"]
    image = np.random.default_rng(0).standard_normal((2, 3, 5, 7), np.float32)
    np.testing.assert_array_equal(run_parts("parts", {"image": image})["y"], -np.maximum(image, 0))


def test_sizes_that_the_cut_shows_are_not_passed():
    model = parse("""(float[B,S] x) => (float[B,S] y) {
        t = Exp(x)  size = Shape(x)  ones = ConstantOfShape<value = float[1] {1}>(size)  y = Add(t, ones) }""")
    tail = onnxsmith.extract(model, inputs="t", require_verified=True).model
    assert execute(tail, t=np.zeros((1, 2), np.float32))["y"].tolist() == [[1, 1]]


def test_whatever_else_crosses_becomes_an_input():
    model = parse("""(float[N] x, float[N] late) => (float[N] y) {
        skip = Abs(x)  cut = Exp(skip)  sum = Add(cut, skip)  y = Mul(sum, late) }""")
    done = onnxsmith.extract(model, inputs="cut", outputs="y", require_verified=True)
    assert [each.name for each in done.model.graph.input] == ["cut", "skip", "late"]
    assert [node.op_type for node in done.model.graph.node] == ["Add", "Mul"]
    assert "'skip' crosses the cut" in done.warnings[0]


@pytest.mark.parametrize(("graph", "output", "takes"), [(BRANCHES, "other", "x"), (LOOP, "d", "v")])
def test_extract_cuts_out_of_a_subgraph(graph, output, takes):
    piece = onnxsmith.extract(parse(graph), outputs=output, require_verified=True).model
    assert [each.name for each in piece.graph.input] == [takes]
    assert len(piece.graph.node) == 1


def test_random_operators_are_not_repeated_in_two_parts():
    model = parse("(float[4] x) => (float[4] y) { r = RandomNormal<shape = [4]>()  t = Add(x, r)  y = Sub(t, r) }")
    parts = onnxsmith.split(model, "parts", at="t", require_verified=True)
    assert "RandomNormal" not in onnxsmith.inspect(parts.files[1]).operators
    assert onnxsmith.compare(model, parts.output)


def test_compare_runs_the_parts_as_they_are_now():
    save(parse(IMAGE), "whole.onnx")
    run("split", "whole.onnx", "-o", "parts", "--at", "tokens")
    done = report("compare", "parts/parts.json", "whole.onnx", "--shape", "image=1x3x6x10")
    assert done["input_sets"][0] == "image 1x3x6x10"
    tail = onnx.load("parts/part2.onnx")
    tail.graph.node[-1].op_type = "Abs"
    onnx.save(tail, "parts/part2.onnx")
    assert report("compare", "whole.onnx", "parts", "--layers", status=3)["first_difference"]["candidate"] == "y"
    wiring = Path("parts/parts.json")
    wiring.write_text(wiring.read_text().replace('"version": 1', '"version": 2'))
    assert "its version is 2" in run("compare", "whole.onnx", wiring, status=2).stderr


def test_narrow_places_leave_out_the_inside_of_a_residual_block():
    blocks = " ".join(f"a{i} = Relu(x{i})  b{i} = Sin(a{i})  x{i + 1} = Add(x{i}, b{i})" for i in range(1, 6))
    model = parse(f"(float[2,8] x0) => (float[2,8] x6) {{ x1 = Abs(x0) {blocks} }}")
    cuts = onnxsmith.inspect(model, cuts=True).report["cuts"]
    assert [(cut["name"], cut["bytes"]) for cut in cuts] == [(f"x{i}", 64) for i in range(1, 6)]


@pytest.mark.parametrize(
    ("graph", "at", "message"),
    [(BRANCHES, "inner", "inside the If"), (IMAGE, "image", "is an input"), (IMAGE, "y", "nothing would come after")],
)
def test_impossible_cuts_are_refused(graph, at, message):
    assert message in run("split", save(parse(graph), "m.onnx"), "-o", "parts", "--at", at, status=2).stderr
    assert not Path("parts").exists()


def test_an_output_beside_the_first_cut_does_not_take_the_second_along():
    model = parse("""(float[N] x) => (float[N] y, float[N] cache) {
        q = Sin(x)  k = Cos(x)  cache = Neg(k)  y = Mul(q, cache) }""")
    assert len(onnxsmith.split(model, "parts", at=["q", "k"], require_verified=True).files) == 3


def test_a_folder_with_other_files_is_never_replaced():
    Path("project/code").mkdir(parents=True)
    with pytest.raises(onnxsmith.InputError, match="holds 'code'"):
        onnxsmith.split(parse(IMAGE), "project", at="tokens", overwrite=True)
    for _ in range(2):
        onnxsmith.split(parse(IMAGE), "parts", at="tokens", overwrite=True, external_data=True)
    save(parse(IMAGE), "folder/m.onnx")
    assert (
        "holds the input"
        in run("split", "folder/m.onnx", "-o", "folder", "--at", "tokens", "--overwrite", status=2).stderr
    )


@pytest.mark.parametrize("path", [EXAMPLE, *sorted(ZOO.glob("*/model.onnx"))], ids=lambda path: path.parent.name)
def test_parts_equal_the_whole_at_random_cuts(path):
    graph = onnx.load(path).graph
    read = {name for node in graph.node for name in node.input}
    tensors = [name for node in graph.node if node.op_type != "Constant" for name in node.output if name in read]
    generator = random.Random(path.parent.name)
    cuts = generator.sample(tensors, 2)
    feeds = stored_tensors(path.parent / "test_data_set_0", "input", graph.input) or {
        each.name: np.array([[1, 1, 0]]) for each in graph.input
    }
    wanted = execute(path, **feeds)
    try:
        onnxsmith.split(path, "parts", at=cuts, require_verified=True)
    except onnxsmith.InputError as error:
        assert "an earlier cut" in str(error)
        onnxsmith.split(path, "parts", at=cuts[0], require_verified=True)
    for name, got in run_parts("parts", feeds).items():
        np.testing.assert_allclose(got, wanted[name], rtol=1e-4, atol=1e-5)
