import numpy as np
import onnx
import onnxsmith
from conftest import EXAMPLE, execute, parse


def with_changed_bias(layer):
    model = onnx.load(EXAMPLE)
    node = next(node for node in model.graph.node if node.name == f"/bert/encoder/layer.{layer}/intermediate/dense/Add")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.linspace(0, 0.3, 64, dtype=np.float32), "changed"))
    node.input[0 if "bias" in node.input[0] else 1] = "changed"
    return model, node.output[0]


def test_models_part_at_the_changed_layer():
    changed, tensor = with_changed_bias(1)
    found = onnxsmith.compare(EXAMPLE, changed, layers=True)
    assert not found
    assert found.report["first_difference"]["candidate"] == tensor
    assert onnxsmith.compare(EXAMPLE, EXAMPLE, layers=True).report["first_difference"] is None


def test_tensors_line_up_without_common_names():
    changed, tensor = with_changed_bias(0)
    made = [name for node in changed.graph.node for name in node.output if name != "last_hidden_state"]
    names = {name: f"t{i}" for i, name in enumerate(made)}
    del changed.graph.value_info[:]
    for node in changed.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    first = onnxsmith.compare(EXAMPLE, changed, layers=True).report["first_difference"]
    assert (first["reference"], first["candidate"], first["paired_by"]) == (tensor, names[tensor], "values")


def test_a_difference_that_vanishes_is_not_the_first_and_cosines_are_exact():
    graph = """(float[300] x) => (float[300] y) {{
        harmless = {}(x)  size = Abs(harmless)  wrong = {}(size)  y = Neg(wrong) }}"""
    models = parse(graph.format("Abs", "Sin")), parse(graph.format("Neg", "Tanh"))
    x = np.random.default_rng(0).standard_normal(300, np.float32)
    first = onnxsmith.compare(*models, layers=True, data={"x": x}).report["first_difference"]
    a, b = (execute(model, x=x)["y"] for model in models)
    assert first["candidate"] == "wrong"
    np.testing.assert_allclose(first["cosine"], a @ b / np.linalg.norm(a) / np.linalg.norm(b), rtol=1e-6)
